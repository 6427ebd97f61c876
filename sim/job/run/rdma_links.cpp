#include "sim/job/run/rdma_links.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mrc::sim {
namespace {

/// The buffers' own addresses would make frames differ from run to run.
constexpr uint64_t kStagingBase = 0x7D56'FFFF'0000;

// An immediate holds a slice's label or a count of credits, under these two bits.
constexpr uint32_t kIsCredit = 1U << 31;
constexpr uint32_t kLaneShift = 30;
constexpr uint32_t kValueMask = (1U << kLaneShift) - 1;

/// A slice's request has its channel and its slot for an id.
constexpr uint64_t kCreditId = ~uint64_t{0};

uint32_t lane_index(const Channel& channel) {
  return channel.lane == Channel::kMessageLane ? 1 : 0;
}

}  // namespace

RdmaLinks::RdmaLinks(const Job& job, uint32_t rank, ProtectionDomain& domain,
                     Communicator& communicator)
    : job_{&job},
      communicator_{&communicator},
      send_region_{domain, communicator.send_memory(), {.iova = kStagingBase}},
      receive_region_{
          domain, communicator.receive_memory(), {.remote_write = true, .iova = kStagingBase}} {
  for (const uint32_t index : job.ranks[rank].channels) {
    const Channel& channel = job.channels[index];
    if (channel.in_node) continue;
    auto& channels =
        channel.from == rank ? peers_[channel.to].channels_to : peers_[channel.from].channels_from;
    channels.at(lane_index(channel)) = index;
  }
  const uint32_t qps = job.settings.pipelining.qps;
  uint32_t entries = 0;
  for (const auto& [other, peer] : peers_) {
    for (uint32_t index = 0; index < qps; ++index) {
      entries += depths(peer, index).send_depth + depths(peer, index).receive_depth;
    }
  }
  CompletionQueue& cq = cq_.emplace(domain.nic(), entries);
  for (auto& [other, peer] : peers_) {
    peer.connections.resize(qps);
    for (uint32_t index = 0; index < qps; ++index) {
      Link& link = peer.connections[index];
      link = {other, index, std::make_unique<QueuePair>(domain, cq, cq, depths(peer, index))};
      by_qpn_[link.qp->number()] = &link;
    }
  }
}

// Credits bound what can come, so a receive is always in place. They all take the first QP.
QueuePairOptions RdmaLinks::depths(const Peer& peer, uint32_t index) const {
  const uint32_t qps = job_->settings.pipelining.qps;
  const auto count = [&](const auto& slices_of, const auto& credits_of) {
    uint32_t depth = 1;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      if (slices_of[lane]) depth += (job_->channels[*slices_of[lane]].slots + qps - 1) / qps;
      if (!credits_of[lane] || index != 0) continue;
      const Channel& channel = job_->channels[*credits_of[lane]];
      depth += channel.slots / channel.credit_batch();
    }
    return depth;
  };
  return {.send_depth = count(peer.channels_to, peer.channels_from),
          .receive_depth = count(peer.channels_from, peer.channels_to)};
}

void RdmaLinks::on_connected(uint32_t peer, uint32_t remote_key) {
  peers_.at(peer).remote_key = remote_key;
  for (const Link& link : peers_.at(peer).connections) {
    const std::vector<uint64_t> ids(link.qp->receive_room());
    if (link.qp->post_receive(ids) != ids.size()) throw Error{"a receive ring lost its room"};
  }
}

void RdmaLinks::send(const OutgoingSlice& slice) {
  const Channel& channel = job_->channels[slice.channel];
  Peer& peer = peers_.at(channel.to);
  const uint64_t slot = slice.number % channel.slots;
  enqueue(peer.connections[slice.number % peer.connections.size()],
          {.id = uint64_t{slice.channel} << 32 | slice.send_slot,
           .gather = {send_region_.slice(slice.bytes.data() - communicator_->send_memory().data(),
                                         slice.bytes.size())},
           .remote_address =
               kStagingBase + channel.receive_offset + slot * job_->settings.pipelining.slice_bytes,
           .remote_key = peer.remote_key,
           .immediate = lane_index(channel) << kLaneShift | slice.label});
}

void RdmaLinks::return_credits(uint32_t channel, uint32_t slots) {
  Peer& peer = peers_.at(job_->channels[channel].from);
  enqueue(peer.connections.front(),
          {.id = kCreditId,
           .remote_address = kStagingBase,
           .remote_key = peer.remote_key,
           .immediate = kIsCredit | lane_index(job_->channels[channel]) << kLaneShift | slots});
}

void RdmaLinks::enqueue(Link& link, const SendRequest& request) {
  if (link.waiting.empty()) unflushed_.push_back(&link);
  link.waiting.push_back(request);
}

void RdmaLinks::flush() {
  for (Link* link : unflushed_) {
    const auto posted = static_cast<std::ptrdiff_t>(link->qp->post_send(link->waiting));
    link->waiting.erase(link->waiting.begin(), link->waiting.begin() + posted);
  }
  std::erase_if(unflushed_, [](const Link* link) { return link->waiting.empty(); });
}

uint64_t RdmaLinks::poll() {
  uint64_t total = 0;
  std::array<Completion, 8> batch;
  while (const size_t count = cq_->poll(batch)) {
    for (const Completion& completion : std::span{batch}.first(count)) on_completion(completion);
    total += count;
  }
  return total;
}

void RdmaLinks::on_completion(const Completion& completion) {
  Link& link = *by_qpn_.at(completion.qpn);
  if (completion.status != CompletionStatus::kSuccess) {
    // A flush only follows from the error that ended the QP.
    if (!failure_ || failure_->status == CompletionStatus::kFlushed) {
      failure_ = {completion.status, link.peer};
    }
  } else if (completion.receive) {
    on_received(link, completion);
  } else if (completion.id != kCreditId) {
    communicator_->on_sent(static_cast<uint32_t>(completion.id >> 32),
                           static_cast<uint32_t>(completion.id));
  }
}

void RdmaLinks::on_received(Link& link, const Completion& completion) {
  if (!link.qp->post_receive(0)) throw Error{"a receive ring lost its room"};
  const Peer& peer = peers_.at(link.peer);
  const uint32_t lane = completion.immediate >> kLaneShift & 1;
  const uint32_t value = completion.immediate & kValueMask;
  const bool is_credit = (completion.immediate & kIsCredit) != 0;
  const std::optional<uint32_t> channel =
      (is_credit ? peer.channels_to : peer.channels_from).at(lane);
  if (!channel) {
    throw Error{fmt::format("immediate {:#x} came from rank {}, which sends no such thing",
                            completion.immediate, link.peer)};
  }
  if (is_credit) return communicator_->on_credits(*channel, value);
  const uint64_t number = link.slices_received.at(lane)++ * peer.connections.size() + link.index;
  communicator_->on_arrived(*channel, number, {value, completion.length});
}

}  // namespace mrc::sim
