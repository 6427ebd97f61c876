#include "sim/job/run/communicator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

/// A rank may have nothing to stage, and there is no empty mapping.
constexpr uint64_t kLeastMemory = 4096;
constexpr uint32_t kLabelMask = (1U << 30) - 1;

}  // namespace

Communicator::Communicator(const Job& job, uint32_t rank, uint64_t seed, RankHost& host,
                           Listener& listener)
    : job_{&job},
      rank_{rank},
      seed_{seed},
      host_{&host},
      listener_{&listener},
      send_memory_{std::max(job.ranks[rank].send_bytes, kLeastMemory)},
      receive_memory_{std::max(job.ranks[rank].receive_bytes, kLeastMemory)} {
  for (const uint32_t channel : job.ranks[rank].channels) {
    if (job.channels[channel].from == rank) {
      senders_.emplace(channel, Sending{{job, channel, send_memory_, host}});
    } else {
      receivers_.emplace(channel, Receiving{{job, channel, receive_memory_, host}});
    }
  }
}

Communicator::Sending& Communicator::sending_to(uint32_t peer, uint32_t lane) {
  return senders_.at(job_->find_channel(rank_, peer, lane).value());
}

Communicator::Receiving& Communicator::receiving_from(uint32_t peer, uint32_t lane) {
  return receivers_.at(job_->find_channel(peer, rank_, lane).value());
}

Transfer::Complain Communicator::complaint_about(const Operation& operation, uint32_t rank) {
  return [this, &operation, rank](std::string_view what) {
    host_->violate(
        fmt::format("{} of rank {}: {}", job_->graph.program(rank).label(operation), rank, what));
  };
}

void Communicator::begin_collective(const Operation& operation, uint32_t iteration,
                                    uint32_t activity) {
  const uint32_t group = job_->group_of(operation, rank_);
  const uint64_t key = RandomStream{seed_, {iteration, group, operation.tag}}.next();
  const std::vector<Pipe> pipes =
      pipes_of(operation.collective, operation.amount, job_->groups[group].ranks, rank_,
               job_->settings.pipelining);
  collective_.clear();
  collective_.reserve(pipes.size());  // The channels point into it.
  for (const Pipe& pipe : pipes) {
    Receiving* in =
        pipe.from ? &receiving_from(*pipe.from, job_->lane_of(pipe, *pipe.from, rank_)) : nullptr;
    Sending* out = pipe.to ? &sending_to(*pipe.to, job_->lane_of(pipe, rank_, *pipe.to)) : nullptr;
    Transfer& transfer = collective_.emplace_back(
        pipe, Transfer::Identity{key, static_cast<uint32_t>(key & kLabelMask), activity},
        in == nullptr ? nullptr : &in->end, out == nullptr ? nullptr : &out->end,
        complaint_about(operation, rank_));
    if (in != nullptr) in->collective = &transfer;
    if (out != nullptr) out->collective = &transfer;
  }
  open_transfers_ = collective_.size();
  for (Transfer& transfer : collective_) advance_collective(&transfer);
}

void Communicator::advance_collective(Transfer* transfer) {
  if (transfer == nullptr) return;
  transfer->advance();
  if (!transfer->done()) return;
  const Pipe& pipe = transfer->pipe();
  if (pipe.from) receiving_from(*pipe.from, job_->lane_of(pipe, *pipe.from, rank_)).collective = {};
  if (pipe.to) sending_to(*pipe.to, job_->lane_of(pipe, rank_, *pipe.to)).collective = {};
  if (--open_transfers_ != 0) return;

  const Transfer* slowest = nullptr;
  for (const Transfer& each : collective_) {
    if (each.pipe().to && (slowest == nullptr || each.backlog() > slowest->backlog()))
      slowest = &each;
  }
  listener_->on_transferred(transfer->identity().activity, slowest);
}

// A slice's label names the send, whose tag and size the receiver finds in the sender's program.
void Communicator::begin_send(uint32_t operation, uint32_t activity) {
  const Operation& send = job_->graph.program(rank_).operations[operation];
  const uint32_t peer = job_->graph.peer(send, rank_);
  Sending& sending = sending_to(peer, Channel::kMessageLane);
  const uint64_t key = RandomStream{seed_, {sending.messages_begun++}}.next();
  sending.messages.emplace_back(
      direct_pipe(rank_, peer, rank_, send.amount, job_->settings.pipelining),
      Transfer::Identity{key, operation, activity}, nullptr, &sending.end,
      complaint_about(send, rank_));
  advance_sends(sending);
}

void Communicator::advance_sends(Sending& sending) {
  advance_collective(sending.collective);
  while (!sending.messages.empty()) {
    sending.messages.front().advance();
    if (!sending.messages.front().all_posted()) return;
    sending.posted_messages.splice(sending.posted_messages.end(), sending.messages,
                                   sending.messages.begin());
  }
}

void Communicator::on_sent(uint32_t channel, uint32_t send_slot) {
  Sending& sending = senders_.at(channel);
  const ChannelSender::Posted posted = sending.end.on_sent(send_slot);
  posted.transfer->on_sent(host_->now() - posted.time);
  if (posted.transfer != sending.collective && posted.transfer->done()) {
    listener_->on_transferred(posted.transfer->identity().activity, posted.transfer);
    sending.posted_messages.remove_if(
        [&](const Transfer& each) { return &each == posted.transfer; });
  }
  advance_sends(sending);
}

void Communicator::on_credits(uint32_t channel, uint32_t slots) {
  Sending& sending = senders_.at(channel);
  sending.end.on_credits(slots);
  advance_sends(sending);
}

void Communicator::on_arrived(uint32_t channel, uint64_t number, ChannelReceiver::Arrival arrival) {
  Receiving& receiving = receivers_.at(channel);
  const Channel& plan = job_->channels[channel];
  if (!receiving.end.on_arrived(number, arrival)) {
    return host_->violate(fmt::format("slice {} from rank {} had no credit", number, plan.from));
  }
  if (plan.lane == Channel::kMessageLane) return advance_receives(receiving, plan);
  advance_collective(receiving.collective);
}

void Communicator::advance_receives(Receiving& receiving, const Channel& channel) {
  while (receiving.end.front() && (receiving.message || begin_receive(receiving, channel))) {
    receiving.message->advance();
    if (!receiving.message->done()) return;
    const uint32_t operation = receiving.message->identity().label;
    const uint64_t number = receiving.messages_begun - 1;
    receiving.message.reset();
    listener_->on_message({{static_cast<uint32_t>(number / channel.messages), channel.from,
                            job_->graph.program(channel.from).operations[operation].tag},
                           static_cast<uint32_t>(number)});
  }
}

bool Communicator::begin_receive(Receiving& receiving, const Channel& channel) {
  const std::vector<Operation>& operations = job_->graph.program(channel.from).operations;
  const uint32_t label = receiving.end.front().value().label;
  if (label >= operations.size() || operations[label].kind != Operation::Kind::kSend) {
    host_->violate(fmt::format("a slice from rank {} has label {}, which is none of its sends",
                               channel.from, label));
    return false;
  }
  const Operation& send = operations[label];
  const uint64_t key = RandomStream{seed_, {receiving.messages_begun++}}.next();
  receiving.message.emplace(
      direct_pipe(channel.from, rank_, rank_, send.amount, job_->settings.pipelining),
      Transfer::Identity{key, label}, &receiving.end, nullptr, complaint_about(send, channel.from));
  return true;
}

uint64_t Communicator::bytes_sent(bool in_node) const {
  uint64_t bytes = 0;
  for (const auto& [channel, sending] : senders_) {
    if (job_->channels[channel].in_node == in_node) bytes += sending.end.bytes_posted();
  }
  return bytes;
}

}  // namespace mrc::sim
