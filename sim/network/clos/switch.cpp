#include "sim/network/clos/switch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "sim/kernel/working_set.hpp"

namespace mrc::sim {
namespace {

constexpr std::array<std::string_view, 4> kKindNames{"host", "leaf", "spine", "core"};

}  // namespace

FabricStatistics empty_statistics(const ClosSettings& settings) {
  FabricStatistics statistics;
  statistics.planes.resize(settings.fabric.planes);
  for (const Fault& fault : settings.faults) {
    statistics.faults.push_back({.at = fault.at, .every = fault.every});
  }
  return statistics;
}

Switch::Switch(const ClosSettings& settings, std::uint32_t plane, Node self, Observer* observer)
    : settings_{&settings},
      plane_{plane},
      self_{self},
      observer_{observer},
      router_{settings, plane, self},
      statistics_{empty_statistics(settings)} {}

void Switch::accept(Ingress ingress) {
  next_event_ = std::min(next_event_, ingress.time);
  coming_.push_back(std::move(ingress));
}

// In a large fabric the frames and the ports have left the cache. So each stage prefetches for the
// next, and the misses overlap.
void Switch::route_due(Time time) {
  for (const Egress* egress : backlogged_) prefetch(egress, sizeof *egress);
  prefetch(coming_.data(), coming_.size() * sizeof(Ingress));
  prefetch(departures.data(), std::min(departures.capacity(), coming_.size()) * sizeof(Departure));
  due_.clear();
  for (Ingress& ingress : coming_) {
    if (ingress.time > time) continue;
    due_.push_back({ingress.time, &ingress});
    prefetch(ingress.packet.frame.bytes.data(), kCacheLineBytes);
  }
  // Nothing in the order depends on when the switch was told of a packet.
  std::ranges::sort(due_, [](const Due& left, const Due& right) {
    if (left.time != right.time) return left.time < right.time;
    return std::tie(left.ingress->link, left.ingress->sequence) <
           std::tie(right.ingress->link, right.ingress->sequence);
  });
  for (auto& [now, ingress, egress] : due_) {
    const Router::Decision decision = router_.route(IpFrame{ingress->packet.frame.bytes}, now);
    if (const auto* cause = std::get_if<std::string_view>(&decision)) {
      count_unroutable(*ingress, *cause);
    } else {
      egress = &egress_to(std::get<Node>(decision));
      prefetch(egress, sizeof *egress);
    }
  }
  for (const Egress* egress : backlogged_) egress->port.prefetch_queues();
  for (const Due& each : due_) {
    if (each.egress != nullptr && !each.egress->backlogged) each.egress->port.prefetch_queues();
  }
  for (const Egress* egress : backlogged_) egress->port.prefetch_next_frames();
}

// Ports do not affect each other, so each is brought up to date only when a packet comes for it.
void Switch::run_until(Time time) {
  route_due(time);
  for (const Due& each : due_) {
    if (each.egress != nullptr) forward(*each.ingress, *each.egress);
  }
  std::erase_if(coming_, [time](const Ingress& ingress) { return ingress.time <= time; });
  next_event_ = kNever;
  for (const Ingress& ingress : coming_) next_event_ = std::min(next_event_, ingress.time);
  std::erase_if(backlogged_, [&](Egress* egress) {
    drain(*egress, time);
    egress->backlogged = !egress->port.empty();
    if (egress->backlogged) next_event_ = std::min(next_event_, egress->port.free_at());
    return !egress->backlogged;
  });
}

void Switch::forward(Ingress& ingress, Egress& egress) {
  const Time now = ingress.time;
  OutputPort& port = egress.port;
  // The port goes first, so that a packet finds the room that was made at the instant it came.
  drain(egress, now);
  port.enqueue(std::move(ingress.packet), now);
  for (const std::uint64_t serial : port.take_drops()) {
    if (serial != 0) drops.push_back(serial);
  }
  if (!port.empty() && port.free_at() <= now) transmit(egress, now);
  if (!port.empty() && !std::exchange(egress.backlogged, true)) backlogged_.push_back(&egress);
}

void Switch::count_unroutable(const Ingress& ingress, std::string_view cause) {
  const Frame& frame = ingress.packet.frame;
  count_loss(ingress.packet, statistics_);
  if (frame.serial != 0) drops.push_back(frame.serial);
  if (frame.corrupted || statistics_.unroutable++ != 0) return;
  statistics_.first_unroutable = {ingress.time, ingress.link};
  statistics_.unroutable_cause =
      fmt::format("at {} {} of plane {}, {}", kKindNames.at(static_cast<std::size_t>(self_.kind)),
                  self_.index, plane_, cause);
}

Switch::Egress& Switch::egress_to(Node next) {
  std::vector<std::unique_ptr<Egress>>& outputs = outputs_.at(static_cast<std::size_t>(next.kind));
  const std::size_t index =
      next.kind == NodeKind::kHost ? settings_->fabric.downlink_of(next.index) : next.index;
  if (index >= outputs.size()) outputs.resize(index + 1);
  if (!outputs[index]) {
    outputs[index] = std::make_unique<Egress>(
        Egress{.port = {*settings_, {plane_, self_, next}, statistics_, observer_}});
  }
  return *outputs[index];
}

void Switch::drain(Egress& egress, Time time) {
  while (!egress.port.empty() && egress.port.free_at() <= time) {
    transmit(egress, egress.port.free_at());
  }
}

void Switch::transmit(Egress& egress, Time time) {
  std::optional<Packet> packet = egress.port.transmit(time);
  if (!packet) return;
  const Node to = egress.port.ends().to;
  const Time arrival = egress.port.free_at() + settings_->fabric.link_latency;
  if (to.kind == NodeKind::kHost) {
    deliveries.push_back({to.index, plane_, arrival, std::move(packet->frame)});
  } else {
    departures.push_back({&egress, arrival, std::move(*packet)});
  }
}

void Switch::list_frames(std::vector<std::uint64_t>& serials) const {
  for (const Ingress& ingress : coming_) serials.push_back(ingress.packet.frame.serial);
  for (const Egress* egress : backlogged_) egress->port.list_queued(serials);
}

}  // namespace mrc::sim
