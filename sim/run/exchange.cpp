#include "sim/run/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/run/outcome.hpp"
#include "sim/run/pattern.hpp"
#include "sim/scenario/random.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kSourceStream = 0x73'7263;  // "src"
constexpr uint64_t kRingStream = 0x7269'6E67;  // "ring"
/// The buffers' own addresses would make frames differ from run to run.
constexpr uint64_t kRegionBase = 0x7E34'FFFF'0000;
/// Also what buffers are aligned to: the widest bus.
constexpr uint64_t kGuardBytes = 64;
constexpr std::byte kGuard{0x5A};
constexpr uint64_t kSendDepth = 512;
/// So that a receive is in place long before the message that takes it.
constexpr uint64_t kReceiveDepth = 2 * kSendDepth;

uint64_t aligned(uint64_t bytes) { return (bytes + kGuardBytes - 1) / kGuardBytes * kGuardBytes; }

// A matrix's flow may be longer than one write can be.
uint64_t message_bytes(const Flow& flow) { return std::min(flow.size, kMaxMessageBytes); }
uint64_t message_count(const Flow& flow) {
  return flow.size == 0 ? flow.count : (flow.bytes() - 1) / message_bytes(flow) + 1;
}

/// One message's part of a flow's bytes.
std::span<std::byte> part(std::span<std::byte> bytes, const Flow& flow, uint32_t message) {
  const std::span<std::byte> rest = bytes.subspan(message * message_bytes(flow));
  return rest.first(std::min(rest.size(), message_bytes(flow)));
}

uint32_t depth(uint64_t messages, uint64_t most) {
  return static_cast<uint32_t>(std::clamp<uint64_t>(messages, 1, most));
}

bool all_are(std::span<const std::byte> bytes, std::byte value) {
  return bytes.empty() ||
         (bytes[0] == value && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace

Exchange::Buffer::Buffer(ProtectionDomain& domain, uint64_t bytes, bool remote_write)
    : memory{bytes + kGuardBytes},
      region{domain, memory.bytes(), {.remote_write = remote_write, .iova = kRegionBase}} {}

Exchange::Exchange(Cluster& cluster, Violations& violations)
    : cluster_{&cluster},
      scenario_{&cluster.scenario()},
      violations_{&violations},
      triggers_{*scenario_, std::bind_front(&Exchange::call_at, this),
                std::bind_front(&Exchange::start, this)},
      progress_(scenario_->flows.size()) {}

void Exchange::set_up() {
  for (const Flow& flow : scenario_->flows) {
    if (flow.shares_qp) plan(flow);
  }
  make_buffers();
  for (auto& [host, application] : applications_) {
    uint32_t entries = 0;
    for (const auto& [peer, channel] : application.by_peer) {
      entries += depth(channel.sends, kSendDepth) + depth(channel.receives, kReceiveDepth);
    }
    application.cq.emplace(cluster_->driver(host), entries);
    for (auto& [peer, channel] : application.by_peer) {
      channel.host = host;
      channel.qp.emplace(cluster_->domain(host), *application.cq, *application.cq,
                         QueuePairOptions{.send_depth = depth(channel.sends, kSendDepth),
                                          .receive_depth = depth(channel.receives, kReceiveDepth)});
      application.by_qpn[channel.qp->number()] = &channel;
      if (peer > host) continue;
      cluster_->connect({peer, *channel.peer->qp}, {host, *channel.qp});
      post_receives(channel);
      post_receives(*channel.peer);
    }
  }
  for (const Flow& flow : scenario_->flows) {
    if (!flow.shares_qp || flow.started_by) continue;
    call_at(flow.src, flow.start, [this, &flow] { start(flow.id, flow.start); });
  }
}

void Exchange::plan(const Flow& flow) {
  Application& sender = applications_[flow.src];
  Application& receiver = applications_[flow.dst];
  Progress& progress = progress_[flow.id];
  progress.source_offset = kGuardBytes * sender.flows_sent++;
  sender.source_bytes =
      std::max(sender.source_bytes, progress.source_offset + aligned(flow.bytes()));
  progress.landing_offset = receiver.landing_bytes + kGuardBytes;
  receiver.landing_bytes = progress.landing_offset + aligned(flow.bytes()) + kGuardBytes;

  Channel& out = sender.by_peer[flow.dst];
  Channel& in = receiver.by_peer[flow.src];
  out.peer = &in;
  in.peer = &out;
  out.sends += message_count(flow);
  if (flow.immediate) in.receives += message_count(flow);
}

// A source buffer holds the pattern, and then two vectors for each ring. Rings take in every host.
void Exchange::make_buffers() {
  uint64_t ring_bytes = 0;
  for (const Ring& ring : scenario_->rings) ring_bytes += aligned(2 * ring.bytes);
  for (auto& [host, application] : applications_) {
    application.landing.emplace(cluster_->domain(host), application.landing_bytes, true);
    application.source.emplace(cluster_->domain(host), application.source_bytes + ring_bytes,
                               false);
    const auto pattern = application.source->memory.bytes().first(application.source_bytes);
    fill_pattern(pattern, RandomStream{scenario_->seed, {kSourceStream, host}}.next());
    // Flows land on zeros, so no byte is right by chance.
    std::ranges::replace(pattern, std::byte{0}, std::byte{1});
  }

  uint64_t used = 0;
  for (const Ring& ring : scenario_->rings) {
    std::vector<std::span<std::byte>> vectors;
    for (uint32_t place = 0; place < ring.places; ++place) {
      const Application& own = applications_.at(scenario_->flows[ring.first_flow + place].src);
      vectors.push_back(
          own.source->memory.bytes().subspan(own.source_bytes + used, 2 * ring.bytes));
    }
    used += aligned(2 * ring.bytes);
    const uint64_t key = RandomStream{scenario_->seed, {kRingStream, ring.first_flow}}.next();
    RingSum& sum = rings_.emplace_back(ring, key, std::move(vectors));
    for (uint32_t flow = 0; flow < ring.steps() * ring.places; ++flow) {
      progress_[ring.first_flow + flow].ring = &sum;
    }
  }
}

std::span<std::byte> Exchange::source_of(const Flow& flow) const {
  const Progress& progress = progress_[flow.id];
  if (progress.ring != nullptr) return progress.ring->source(flow.id);
  return applications_.at(flow.src).source->memory.bytes().subspan(progress.source_offset,
                                                                   flow.bytes());
}

std::span<std::byte> Exchange::landing_of(const Flow& flow, uint64_t margin) const {
  return applications_.at(flow.dst).landing->memory.bytes().subspan(
      progress_[flow.id].landing_offset - margin, flow.bytes() + 2 * margin);
}

void Exchange::call_at(uint32_t host, Time time, std::function<void()> action) {
  ++under_way_;
  cluster_->host(host).harness().call_at(time, [this, action = std::move(action)] {
    --under_way_;
    action();
  });
}

void Exchange::start(uint32_t index, Time now) {
  const Flow& flow = scenario_->flows[index];
  ++under_way_;
  progress_[index].start = now;
  std::ranges::fill(landing_of(flow, kGuardBytes).first(kGuardBytes), kGuard);
  std::ranges::fill(landing_of(flow, kGuardBytes).last(kGuardBytes), kGuard);
  Channel& channel = applications_.at(flow.src).by_peer.at(flow.dst);
  for (uint32_t message = 0; message < message_count(flow); ++message) {
    channel.started.push_back({index, message});
  }
  post_sends(channel);
}

void Exchange::post_sends(Channel& channel) {
  const Buffer& source = *applications_.at(channel.host).source;
  const Buffer& landing = *applications_.at(channel.peer->host).landing;
  const size_t count =
      std::min<size_t>(channel.started.size() - channel.posted, channel.qp->send_room());
  std::vector<SendRequest> requests;
  for (const Message message : std::span{channel.started}.subspan(channel.posted, count)) {
    const Flow& flow = scenario_->flows[message.flow];
    const std::span<std::byte> from = part(source_of(flow), flow, message.index);
    const std::span<std::byte> to = part(landing_of(flow), flow, message.index);
    requests.push_back(
        {.id = message.id(),
         .gather = {source.region.slice(from.data() - source.memory.bytes().data(), from.size())},
         .remote_address = landing.region.address() + (to.data() - landing.memory.bytes().data()),
         .remote_key = landing.region.key(),
         .immediate = flow.immediate ? std::optional{message.flow} : std::nullopt});
  }
  channel.posted += channel.qp->post_send(requests);
}

void Exchange::post_receives(Channel& channel) {
  const std::vector<uint64_t> ids(
      std::min<uint64_t>(channel.receives - channel.receives_posted, channel.qp->receive_room()));
  channel.receives_posted += channel.qp->post_receive(ids);
}

void Exchange::poll(uint32_t host, Time now) {
  const auto found = applications_.find(host);
  if (found == applications_.end() || !found->second.cq) return;
  std::array<Completion, 8> batch;
  while (const size_t count = found->second.cq->poll(batch)) {
    for (const Completion& completion : std::span{batch}.first(count)) {
      ++completions_;
      Channel& channel = *found->second.by_qpn.at(completion.qpn);
      if (completion.receive) {
        on_receive_completion(channel, completion, now);
      } else {
        on_send_completion(channel, completion, now);
      }
    }
  }
}

void Exchange::on_send_completion(Channel& channel, const Completion& completion, Time now) {
  const Message message = channel.started.at(channel.completed++);
  const Flow& flow = scenario_->flows[message.flow];
  Progress& progress = progress_[flow.id];
  if (completion.id != message.id()) violate(flow, "a later message completed in its place");
  if (completion.status == CompletionStatus::kSuccess) {
    check_bytes(message, "at its send completion");
  } else if (!progress.failure) {
    progress.failure = completion.status;
  }
  progress.finish = now;
  post_sends(channel);
  if (++progress.sent != message_count(flow)) return;
  if (ended(flow)) retire(flow);
  if (flow.on_sent && !progress.failure) triggers_.activate(*flow.on_sent, flow.src, now);
}

void Exchange::on_receive_completion(Channel& channel, const Completion& completion, Time now) {
  // A failed receiver fails its sender too, or leaves it stuck; either is reported.
  if (completion.status != CompletionStatus::kSuccess) return;
  post_receives(channel);
  Channel& sender = *channel.peer;
  Message message;
  do {
    if (sender.received == sender.posted) {
      return violations_->record(fmt::format(
          "host{} received an immediate that host{} did not send", channel.host, sender.host));
    }
    message = sender.started[sender.received++];
  } while (!scenario_->flows[message.flow].immediate);

  const Flow& flow = scenario_->flows[message.flow];
  Progress& progress = progress_[flow.id];
  const std::span<std::byte> bytes = part(landing_of(flow), flow, message.index);
  if (completion.immediate != flow.id || completion.length != bytes.size()) {
    violate(flow, fmt::format("was received with immediate {} and {} bytes, not {} and {}",
                              completion.immediate, completion.length, flow.id, bytes.size()));
  }
  check_bytes(message, "at its receive completion");
  if (++progress.received != message_count(flow) || progress.failure) return;
  if (progress.ring != nullptr) progress.ring->receive(flow.id, bytes);
  if (ended(flow)) retire(flow);
  if (flow.on_received) triggers_.activate(*flow.on_received, flow.dst, now);
}

bool Exchange::ended(const Flow& flow) const {
  const Progress& progress = progress_[flow.id];
  return progress.sent == message_count(flow) &&
         (progress.failure || !flow.immediate || progress.received == progress.sent);
}

void Exchange::retire(const Flow& flow) {
  --under_way_;
  const Progress& progress = progress_[flow.id];
  if (progress.failure) return;  // Its packets may still land.
  applications_.at(flow.dst).landing->memory.clear(progress.landing_offset, flow.bytes());
}

void Exchange::check_bytes(Message message, std::string_view when) {
  const Flow& flow = scenario_->flows[message.flow];
  const std::span<std::byte> sent = part(source_of(flow), flow, message.index);
  const std::span<std::byte> landed = part(landing_of(flow), flow, message.index);
  if (std::memcmp(sent.data(), landed.data(), sent.size()) == 0) return;
  violate(flow,
          fmt::format("byte {} of message {} is wrong {}",
                      std::ranges::mismatch(sent, landed).in1 - sent.begin(), message.index, when));
}

void Exchange::check_untouched(const Flow& flow) {
  const std::span<std::byte> guarded = landing_of(flow, kGuardBytes);
  if (!all_are(guarded.first(kGuardBytes), kGuard) || !all_are(guarded.last(kGuardBytes), kGuard)) {
    violate(flow, "a guard byte beside it has changed");
  }
  if (!all_are(landing_of(flow), std::byte{0})) violate(flow, "was written after it had completed");
}

void Exchange::violate(const Flow& flow, std::string_view what) {
  violations_->record(
      fmt::format("flow {}, {}->{}: {}", flow.shown_id(), flow.src, flow.dst, what));
}

void Exchange::report(Result& result) {
  std::map<const RingSum*, uint32_t> steps_done;
  for (const Flow& flow : scenario_->flows) {
    const Progress& progress = progress_[flow.id];
    if (!progress.start) continue;
    FlowResult& outcome = result.flows[flow.id];
    outcome.started = true;
    outcome.start = *progress.start;
    outcome.messages = message_count(flow);
    outcome.status = progress.failure ? verbs_name(*progress.failure) : "unfinished";
    result.completion = std::max(result.completion, progress.finish);
    if (!ended(flow)) continue;
    outcome.finish = progress.finish;
    if (progress.failure) continue;
    outcome.status = "ok";
    check_untouched(flow);
    ++steps_done[progress.ring];
  }
  for (size_t index = 0; index < rings_.size(); ++index) {
    const Ring& ring = scenario_->rings[index];
    if (steps_done[&rings_[index]] != ring.steps() * ring.places) continue;
    if (const auto wrong = rings_[index].find_wrong_total()) violations_->record(*wrong);
  }
}

std::vector<StuckConnection> Exchange::stuck() {
  std::vector<StuckConnection> stuck;
  for (const Flow& flow : scenario_->flows) {
    const Progress& progress = progress_[flow.id];
    if (!progress.start || ended(flow)) continue;
    Channel& channel = applications_.at(flow.src).by_peer.at(flow.dst);
    stuck.push_back(
        {fmt::format("flow {}: {} of {} messages completed, {} receives", flow.shown_id(),
                     progress.sent, message_count(flow), progress.received),
         {flow.src, *channel.qp},
         {flow.dst, *channel.peer->qp}});
  }
  return stuck;
}

}  // namespace mrc::sim
