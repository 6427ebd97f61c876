#include "sim/network/clos/fabric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <optional>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "sim/kernel/thread_team.hpp"
#include "sim/kernel/working_set.hpp"
#include "sim/network/clos/frame_seeds.hpp"
#include "sim/network/clos/switch.hpp"

namespace mrc::sim {

/// Moves in steps of a link's latency, within which no switch can affect another.
class Fabric::Switches {
  struct HostUplink {
    Link link;
    Switch* leaf = nullptr;  ///< Null if it is another part's.
    std::uint64_t frames_sent = 0;
  };

 public:
  Switches(ClosSettings settings, Observer* observer, FabricPart part)
      : settings_{std::move(settings)},
        observer_{observer},
        part_{part},
        at_hosts_{empty_statistics(settings_)} {
    if (std::ranges::any_of(settings_.faults, is_random)) seeds_.emplace(settings_.seed);
  }

  void send(std::uint32_t host, std::uint32_t plane, Frame frame, Time sent) {
    const FabricSettings& fabric = settings_.fabric;
    if (host >= fabric.hosts() || plane >= fabric.planes) {
      throw std::logic_error{fmt::format("the fabric has no port {} of host {}", plane, host)};
    }
    if (sent + fabric.link_latency < now_) {
      throw std::logic_error{fmt::format("host {} sent a frame into the fabric's past", host)};
    }

    Packet packet{.frame = std::move(frame)};
    count_sending(packet, at_hosts_.planes[plane]);
    if (seeds_) {
      const IpFrame headers{packet.frame.bytes};
      packet.seed = seeds_->next(host, headers.valid() ? headers.identity() : IpFrame::Identity{});
    }
    const LinkEnds ends = host_link(host, plane);
    HostUplink& uplink = uplink_at(ends);
    if (!uplink.link.carry(packet, sent)) return;
    send_on(ends, uplink.leaf, sent + fabric.link_latency, uplink.frames_sent++, std::move(packet));
  }

  std::vector<Crossing> take_crossings() { return std::exchange(crossings_, {}); }

  std::vector<std::uint64_t> take_drops() { return std::exchange(drops_, {}); }

  [[nodiscard]] std::vector<std::uint64_t> frames_inside() const {
    std::vector<std::uint64_t> serials;
    for (const Switch* at : busy_) at->list_frames(serials);
    return serials;
  }

  void accept(const Crossing::Ticket& ticket, Frame frame) {
    give(*switch_at(ticket.plane, {ticket.kind, ticket.index}),
         {ticket.due,
          ticket.link,
          ticket.sequence,
          {std::move(frame), ticket.whole_write, ticket.seed}});
  }

  [[nodiscard]] Time next_event() const { return next_event_; }

  void run_until(Time time, std::vector<Delivery>& deliveries) {
    while (next_event_ != kNever && next_event_ <= time) {
      now_ = std::min(time, next_event_ + settings_.fabric.link_latency);
      run_step(deliveries);
    }
    // Running for ever only means running dry.
    if (time != kNever) now_ = std::max(now_, time);
  }

  [[nodiscard]] LinkEnds host_link(std::uint32_t host, std::uint32_t plane) const {
    return {plane, {NodeKind::kHost, host}, {NodeKind::kLeaf, settings_.fabric.leaf_of(host)}};
  }

  [[nodiscard]] const ClosSettings& settings() const { return settings_; }

  [[nodiscard]] FabricStatistics statistics() const {
    FabricStatistics all = at_hosts_;
    for (const auto& [id, at] : switches_) all.add(at.statistics());
    return all;
  }

 private:
  /// With fewer, waking the other threads costs more than it saves.
  static constexpr std::size_t kPacketsForThreads = 1024;

  void count_sending(Packet& packet, PlaneLoad& load) {
    ++load.frames;
    load.bytes += packet.frame.bytes.size();
    const IpFrame headers{packet.frame.bytes};
    const auto sending = headers.valid() ? headers.sending() : IpFrame::Sending::kNotAWrite;
    if (sending == IpFrame::Sending::kNotAWrite) return;
    packet.whole_write = true;
    ++load.write_packets;
    ++(sending == IpFrame::Sending::kFirst ? at_hosts_.packets.data : at_hosts_.packets.resent);
  }

  void run_step(std::vector<Delivery>& deliveries) {
    std::size_t packets = 0;
    due_.clear();
    for (Switch* at : busy_) {
      if (at->next_event() > now_) continue;
      due_.push_back(at);
      packets += at->packets_coming();
    }
    if (part_.team != nullptr && packets >= kPacketsForThreads) {
      part_.team->run(due_.size(), [this](std::size_t index) { due_[index]->run_until(now_); });
      for (Switch* at : due_) collect_from(*at, deliveries);
    } else {
      for (Switch* at : due_) {
        at->run_until(now_);
        collect_from(*at, deliveries);  // While it is in the cache. Nothing is due in this step.
      }
    }

    next_event_ = kNever;
    std::erase_if(busy_, [this](Switch* at) {
      next_event_ = std::min(next_event_, at->next_event());
      at->listed = at->next_event() != kNever;
      return !at->listed;
    });
  }

  void collect_from(Switch& at, std::vector<Delivery>& deliveries) {
    for (auto& [egress, arrival, packet] : at.departures) {
      const LinkEnds& ends = egress->port.ends();
      if (egress->peer == nullptr) egress->peer = switch_at(ends.plane, ends.to);
      send_on(ends, egress->peer, arrival, 0, std::move(packet));
    }
    std::ranges::move(at.deliveries, std::back_inserter(deliveries));
    drops_.insert(drops_.end(), at.drops.begin(), at.drops.end());
    at.departures.clear();
    at.deliveries.clear();
    at.drops.clear();
  }

  void send_on(const LinkEnds& ends, Switch* receiver, Time arrival, std::uint64_t sequence,
               Packet packet) {
    const Time due = arrival + settings_.fabric.switch_latency;
    if (receiver != nullptr) return give(*receiver, {due, ends.id(), sequence, std::move(packet)});
    crossings_.push_back({part_of(ends.plane, ends.to),
                          {due, ends.id(), sequence, ends.plane, ends.to.kind, ends.to.index,
                           packet.whole_write, packet.seed},
                          std::move(packet.frame)});
  }

  void give(Switch& receiver, Switch::Ingress ingress) {
    if (!std::exchange(receiver.listed, true)) busy_.push_back(&receiver);
    next_event_ = std::min(next_event_, ingress.time);
    receiver.accept(std::move(ingress));
  }

  [[nodiscard]] std::uint32_t part_of(std::uint32_t plane, Node node) const {
    return (plane + node.index) % part_.count;
  }

  /// Null if it is another part's.
  Switch* switch_at(std::uint32_t plane, Node node) {
    if (part_of(plane, node) != part_.index) return nullptr;
    const std::uint64_t id = std::uint64_t{plane} << 32 | node.id();
    return &switches_.try_emplace(id, settings_, plane, node, observer_).first->second;
  }

  HostUplink& uplink_at(const LinkEnds& ends) {
    const std::size_t place = std::size_t{ends.from.index} * settings_.fabric.planes + ends.plane;
    if (place >= uplinks_.size()) uplinks_.resize(place + 1);
    std::unique_ptr<HostUplink>& uplink = uplinks_[place];
    if (!uplink) {
      uplink = std::make_unique<HostUplink>(
          HostUplink{{settings_, ends, at_hosts_, observer_}, switch_at(ends.plane, ends.to)});
    }
    keep_warm(*uplink);
    return *uplink;
  }

  const ClosSettings settings_;
  Observer* observer_;
  FabricPart part_;
  FabricStatistics at_hosts_;        // Each switch has its own.
  std::optional<FrameSeeds> seeds_;  // Only for random faults.
  std::vector<Crossing> crossings_;
  std::vector<std::uint64_t> drops_;
  std::unordered_map<std::uint64_t, Switch> switches_;  // Its elements never move.
  std::vector<std::unique_ptr<HostUplink>> uplinks_;    // By host and plane.
  std::vector<Switch*> busy_;                           // Those that have a next event.
  std::vector<Switch*> due_;                            // Those of them that run in this step.
  Time next_event_ = kNever;
  Time now_ = std::numeric_limits<Time>::min();
};

Fabric::Fabric(ClosSettings settings, Observer* observer, FabricPart part)
    : switches_{std::make_unique<Switches>(std::move(settings), observer, part)} {}

Fabric::~Fabric() = default;

void Fabric::send(std::uint32_t host, std::uint32_t plane, Frame frame, Time sent) {
  switches_->send(host, plane, std::move(frame), sent);
}

Time Fabric::latency() const { return switches_->settings().fabric.link_latency; }

Time Fabric::next_event() const { return switches_->next_event(); }

void Fabric::run_until(Time time, std::vector<Delivery>& deliveries) {
  switches_->run_until(time, deliveries);
}

std::vector<Crossing> Fabric::take_crossings() { return switches_->take_crossings(); }

void Fabric::accept(const Crossing::Ticket& ticket, Frame frame) {
  switches_->accept(ticket, std::move(frame));
}

std::vector<std::uint64_t> Fabric::take_drops() { return switches_->take_drops(); }

std::vector<std::uint64_t> Fabric::frames_inside() const { return switches_->frames_inside(); }

std::uint32_t Fabric::link_mbps(std::uint32_t host, std::uint32_t plane, Time time) const {
  const ClosSettings& settings = switches_->settings();
  return scaled_mbps(settings, speed_factor(settings, switches_->host_link(host, plane), time));
}

std::uint32_t Fabric::links_up(std::uint32_t host, Time time) const {
  const ClosSettings& settings = switches_->settings();
  std::uint32_t mask = 0;
  for (std::uint32_t plane = 0; plane < settings.fabric.planes; ++plane) {
    if (has_signal(settings, switches_->host_link(host, plane), time)) mask |= 1U << plane;
  }
  return mask;
}

Time Fabric::next_link_change(std::uint32_t host, Time time) const {
  Time next = kNever;
  for (const Fault& fault : switches_->settings().faults) {
    if (fault.kind == FaultKind::kDown &&
        affects(fault, switches_->host_link(host, fault.plane.value_or(0)))) {
      next = std::min(next, next_edge(fault, time));
    }
  }
  return next;
}

FabricStatistics Fabric::statistics() const { return switches_->statistics(); }

}  // namespace mrc::sim
