#include "sim/workload/exchange_host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/check/pattern.hpp"
#include "sim/report/bottleneck/flow_watch.hpp"

namespace mrc::sim {
namespace {

using enum Word::Kind;

constexpr uint64_t kRegionBase = 0x7E34'FFFF'0000;
constexpr uint64_t kGuardBytes = ExchangePlan::kGuardBytes;
constexpr uint64_t kSendDepth = 512;
/// So that a receive is in place long before the message that takes it.
constexpr uint64_t kReceiveDepth = 2 * kSendDepth;

QueuePairOptions depths(const ExchangePlan::Peer& peer) {
  const auto depth = [](uint64_t messages, uint64_t most) {
    return static_cast<uint32_t>(std::clamp<uint64_t>(messages, 1, most));
  };
  return {.send_depth = depth(peer.sends, kSendDepth),
          .receive_depth = depth(peer.receives, kReceiveDepth)};
}

}  // namespace

ExchangeHost::ExchangeHost(Application& application, ExchangeState& state)
    : application_{&application},
      state_{&state},
      scenario_{&application.scenario()},
      plan_{&state.plan.hosts.at(application.host)} {
  source_.hold(0, plan_->pattern_bytes, source_pattern(scenario_->seed, plan_->pattern_offset));
  if (const uint64_t bytes = state.plan.ring_offsets.back(); bytes != 0) {
    source_.attach(plan_->pattern_bytes, vectors_.emplace(bytes).bytes());
  }
  for (const auto& [peer, messages] : plan_->peers) {
    channels_[peer] = {.peer = peer, .receives_to_post = messages.receives};
  }
}

std::span<std::byte> ExchangeHost::ring_vectors(uint32_t ring) const {
  return !vectors_ ? std::span<std::byte>{}
                   : vectors_->bytes().subspan(state_->plan.ring_offsets[ring],
                                               2 * scenario_->rings[ring].bytes);
}

bool ExchangeHost::set_up() {
  if (!cq_) register_buffers();
  // It connects to each lower host as it goes, and to the higher ones once all its QPs exist.
  for (auto next = channels_.lower_bound(next_peer_); next != channels_.end(); ++next) {
    auto& [peer, channel] = *next;
    if (!channel.qp) {
      std::for_each(next, peer < application_->host ? std::next(next) : channels_.end(),
                    [this](auto& entry) { make_qp(entry.second); });
    }
    if (!connect(channel)) return false;
    next_peer_ = peer + 1;
  }
  for (const Flow* flow : std::exchange(timed_, {})) {
    call_at(flow->start, [this, flow] { start(*flow, flow->start); });
  }
  return true;
}

void ExchangeHost::register_buffers() {
  ProtectionDomain& domain = application_->domain();
  const auto make_region = [&](PatternMemory& buffer, uint64_t size, bool remote_write) {
    return std::make_unique<MemoryRegion>(
        domain, DeviceRange{buffer.map(application_->memory(), 0, size), size},
        RegionOptions{.remote_write = remote_write, .iova = kRegionBase});
  };
  landing_region_ = make_region(landing_, plan_->landing_bytes + kGuardBytes, true);
  source_region_ = make_region(
      source_, plan_->pattern_bytes + state_->plan.ring_offsets.back() + kGuardBytes, false);
  uint32_t entries = 0;
  for (const auto& [peer, messages] : plan_->peers) {
    entries += depths(messages).send_depth + depths(messages).receive_depth;
  }
  cq_ = std::make_unique<CompletionQueue>(domain.nic(), entries);
}

void ExchangeHost::make_qp(Channel& channel) {
  channel.qp = std::make_unique<QueuePair>(application_->domain(), *cq_, *cq_,
                                           depths(plan_->peers.at(channel.peer)));
  by_qpn_[channel.qp->number()] = &channel;
  application_->tell(channel.peer, kChannelReady, 0, channel.qp->number(), landing_region_->key());
}

bool ExchangeHost::connect(Channel& channel) {
  if (!channel.peer_qpn) return false;
  application_->cluster->connect_end({application_->host, *channel.qp}, channel.peer,
                                     *channel.peer_qpn);
  post_receives(channel);
  return true;
}

uint64_t ExchangeHost::source_offset(const Flow& flow) const {
  const ExchangePlan::Place& place = state_->plan.places[flow.id];
  if (!place.ring || !vectors_) return place.source_offset;
  return plan_->pattern_bytes +
         (state_->rings[*place.ring].source(flow.id).data() - vectors_->bytes().data());
}

void ExchangeHost::call_at(Time time, std::function<void()> action) {
  ++application_->unfinished;
  application_->nic().call_at(time, [this, action = std::move(action)] {
    --application_->unfinished;
    action();
  });
}

void ExchangeHost::start(const Flow& flow, Time now) {
  ++application_->unfinished;  // Until its receiver retires it.
  state_->sendings[flow.id].start = now;
  Channel& channel = channels_.at(flow.dst);
  if (FlowWatch* watch = application_->flow_watch()) {
    watch->begin(flow.id, channel.qp->number(), now, {.immediate = flow.immediate});
  }
  for (uint32_t message = 0; message < message_count(flow); ++message) {
    channel.waiting.push_back({flow.id, message});
  }
  post_sends(channel);
}

void ExchangeHost::post_sends(Channel& channel) {
  std::vector<SendRequest> requests;
  while (!channel.waiting.empty() && requests.size() < channel.qp->send_room()) {
    const Message message = channel.waiting.front();
    channel.posted.splice(channel.posted.end(), channel.waiting, channel.waiting.begin());
    const Flow& flow = scenario_->flows[message.flow];
    const ExchangePlan::Place& place = state_->plan.places[flow.id];
    const uint64_t offset = message_offset(flow, message.index);
    requests.push_back({.id = message.id(),
                        .gather = {source_region_->slice(source_offset(flow) + offset,
                                                         message_size(flow, message.index))},
                        .remote_address = kRegionBase + place.landing_offset + offset,
                        .remote_key = channel.remote_key,
                        .immediate = flow.immediate ? std::optional{message.flow} : std::nullopt});
    application_->tell(flow.dst, kFlowPosted, flow.id, message.index,
                       place.ring ? digest(state_->rings[*place.ring].source(flow.id)) : 0);
  }
  if (channel.qp->post_send(requests) != requests.size()) throw Error{"a send ring lost its room"};
}

void ExchangeHost::post_receives(Channel& channel) {
  const std::vector<uint64_t> ids(
      std::min<uint64_t>(channel.receives_to_post, channel.qp->receive_room()));
  channel.receives_to_post -= channel.qp->post_receive(ids);
}

void ExchangeHost::hear(const Word& word) {
  if (word.kind == kChannelReady) {
    Channel& channel = channels_.at(word.from);
    channel.peer_qpn = static_cast<uint32_t>(word.first);
    channel.remote_key = static_cast<uint32_t>(word.second);
  } else if (word.kind == kActivated) {
    state_->triggers.hear(word.to, {word.subject, word.from, word.time});
  } else if (word.kind == kFlowPosted) {
    on_posted(scenario_->flows[word.subject], word);
  } else {
    on_sent(scenario_->flows[word.subject], word);
  }
}

// A message needs two links to get here, so this always comes first.
void ExchangeHost::on_posted(const Flow& flow, const Word& word) {
  const auto message = static_cast<uint32_t>(word.first);
  const ExchangePlan::Place& place = state_->plan.places[flow.id];
  if (place.ring) {
    landing_.attach(place.landing_offset, chunks_.try_emplace(flow.id, flow.bytes()).first->second);
  } else if (message == 0) {
    const uint64_t position = state_->plan.hosts.at(flow.src).pattern_offset + place.source_offset;
    landing_.expect(place.landing_offset, flow.bytes(), source_pattern(scenario_->seed, position));
  }
  state_->landings[flow.id].digest = word.second;
  if (flow.immediate) channels_.at(flow.src).expected.push_back({flow.id, message});
}

void ExchangeHost::on_sent(const Flow& flow, const Word& word) {
  FlowLanding& landing = state_->landings[flow.id];
  if (word.second != 0) {
    check_bytes(flow, static_cast<uint32_t>(word.first), "at its send completion");
  } else {
    landing.failure_heard = std::min(landing.failure_heard, application_->heard(word));
  }
  ++landing.sent;
  retire_if_ended(flow);
}

void ExchangeHost::poll(Time now) {
  std::array<Completion, 8> batch;
  while (const size_t count = cq_->poll(batch)) {
    for (const Completion& completion : std::span{batch}.first(count)) {
      ++application_->completions;
      Channel& channel = *by_qpn_.at(completion.qpn);
      if (completion.receive) {
        on_receive_completion(channel, completion, now);
      } else {
        on_send_completion(channel, completion, now);
      }
    }
  }
}

void ExchangeHost::on_send_completion(Channel& channel, const Completion& completion, Time now) {
  if (channel.posted.empty()) throw Error{"a send completed that was never posted"};
  const Message message = channel.posted.front();
  channel.posted.pop_front();
  const Flow& flow = scenario_->flows[message.flow];
  FlowSending& sending = state_->sendings[flow.id];
  if (completion.id != message.id()) violate(flow, "a later message completed in its place");
  const bool succeeded = completion.status == CompletionStatus::kSuccess;
  if (!succeeded && !sending.failure) sending.failure = completion.status;
  application_->tell(flow.dst, kFlowSent, flow.id, message.index, succeeded ? 1 : 0);
  sending.finish = now;
  post_sends(channel);
  if (++sending.sent != message_count(flow) || sending.failure) return;
  if (FlowWatch* watch = application_->flow_watch()) watch->end(flow.id, now);
  if (flow.on_sent) state_->triggers.activate(*flow.on_sent, flow.src, now);
}

void ExchangeHost::on_receive_completion(Channel& channel, const Completion& completion, Time now) {
  // A failed receiver fails its sender too, or leaves it stuck; either is reported.
  if (completion.status != CompletionStatus::kSuccess) return;
  post_receives(channel);
  if (channel.expected.empty()) {
    return application_->violations.record(fmt::format(
        "host{} received an immediate that host{} did not send", application_->host, channel.peer));
  }
  const Message message = channel.expected.front();
  channel.expected.pop_front();

  const Flow& flow = scenario_->flows[message.flow];
  FlowLanding& landing = state_->landings[flow.id];
  const uint64_t size = message_size(flow, message.index);
  if (completion.immediate != flow.id || completion.length != size) {
    violate(flow, fmt::format("was received with immediate {} and {} bytes, not {} and {}",
                              completion.immediate, completion.length, flow.id, size));
  }
  check_bytes(flow, message.index, "at its receive completion");
  if (++landing.received != message_count(flow) || landing.failure_heard <= now) return;
  if (const auto ring = state_->plan.places[flow.id].ring)
    state_->rings[*ring].receive(flow.id, chunks_.at(flow.id));
  retire_if_ended(flow);
  if (flow.on_received) state_->triggers.activate(*flow.on_received, flow.dst, now);
}

void ExchangeHost::retire_if_ended(const Flow& flow) {
  FlowLanding& landing = state_->landings[flow.id];
  const bool failed = landing.failure_heard != kNever;
  if (landing.retired || landing.sent != message_count(flow)) return;
  if (!failed && flow.immediate && landing.received != landing.sent) return;
  landing.retired = true;
  --application_->unfinished;
  // A failed flow's packets may still land.
  if (failed) return;
  landing_.remove(state_->plan.places[flow.id].landing_offset);
  chunks_.erase(flow.id);
}

void ExchangeHost::check_bytes(const Flow& flow, uint32_t message, std::string_view when) {
  const ExchangePlan::Place& place = state_->plan.places[flow.id];
  if (place.ring) {
    // Partial sums are costly to work out again. The totals are compared byte for byte.
    if (digest(chunks_.at(flow.id)) == state_->landings[flow.id].digest) return;
    return violate(flow, fmt::format("its chunk is wrong {}", when));
  }
  if (const auto wrong = landing_.find_wrong_byte(
          place.landing_offset + message_offset(flow, message), message_size(flow, message))) {
    violate(flow, fmt::format("byte {} of message {} is wrong {}", *wrong, message, when));
  }
}

void ExchangeHost::check_untouched() {
  for (const auto& [buffer, name] : {std::pair{&landing_, "landing"}, {&source_, "source"}}) {
    if (const std::optional<uint64_t> stray = buffer->take_stray_write()) {
      application_->violations.record(
          fmt::format("host{}'s {} buffer was written at byte {}, where nothing was due",
                      application_->host, name, *stray));
    }
  }
}

void ExchangeHost::violate(const Flow& flow, std::string_view what) {
  application_->violations.record(
      fmt::format("flow {}, {}->{}: {}", flow.shown_id(), flow.src, flow.dst, what));
}

}  // namespace mrc::sim
