#include "sim/network/clos/fabric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "sim/network/clos/output_port.hpp"
#include "sim/network/clos/router.hpp"

namespace mrc::sim {
namespace {

constexpr std::array<std::string_view, 4> kKindNames{"host", "leaf", "spine", "core"};

}  // namespace

class Fabric::Switches {
  struct Switch;

  struct Egress {
    OutputPort port;
    Switch* peer = nullptr;  ///< Null towards a host or another part.
    bool scheduled = false;  ///< An event waits for the port to fall free.
  };

  struct Switch {
    std::uint32_t plane = 0;
    Node self;
    Router router;
    std::unordered_map<std::uint32_t, Egress> outputs;  ///< By neighbour, made on first use.
  };

  struct HostUplink {
    Link link;
    Switch* leaf = nullptr;  ///< Null if it is another part's.
    std::uint64_t frames_sent = 0;
  };

  /// Either a port falls free, or a packet has reached a switch and passed its latency.
  struct Event {
    Time time = 0;
    std::uint64_t link = 0;
    std::uint64_t sequence = 0;  ///< Orders frames that a host sent at one instant.
    Egress* free_port = nullptr;
    Switch* receiver = nullptr;
    Packet packet;

    /// Nothing in the key depends on when the event was made. Ports go first, so that a packet
    /// finds the room that was made at the instant it came.
    [[nodiscard]] std::tuple<Time, bool, std::uint64_t, std::uint64_t> key() const {
      return {time, receiver != nullptr, link, sequence};
    }
  };

  static constexpr auto kLater = [](const Event& left, const Event& right) {
    return left.key() > right.key();
  };

 public:
  Switches(ClosSettings settings, Observer* observer, FabricPart part)
      : settings_{std::move(settings)}, observer_{observer}, part_{part} {
    statistics_.planes.resize(settings_.fabric.planes);
    for (const Fault& fault : settings_.faults) {
      statistics_.faults.push_back({.at = fault.at, .every = fault.every});
    }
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
    count_sending(packet, statistics_.planes[plane]);
    const LinkEnds ends = host_link(host, plane);
    HostUplink& uplink = uplink_at(ends);
    if (!uplink.link.carry(packet, sent)) return;
    send_on(ends, uplink.leaf, sent + fabric.link_latency, uplink.frames_sent++, std::move(packet));
  }

  std::vector<Crossing> take_crossings() { return std::exchange(crossings_, {}); }

  std::vector<std::uint64_t> take_drops() { return std::exchange(drops_, {}); }

  [[nodiscard]] std::vector<std::uint64_t> frames_inside() const {
    std::vector<std::uint64_t> serials;
    for (const Event& event : events_) {
      if (event.receiver != nullptr) serials.push_back(event.packet.frame.serial);
    }
    for (const auto& [id, at] : switches_) {
      for (const auto& [next, egress] : at.outputs) egress.port.list_queued(serials);
    }
    return serials;
  }

  void accept(const Crossing::Ticket& ticket, Frame frame) {
    push({.time = ticket.due,
          .link = ticket.link,
          .sequence = ticket.sequence,
          .receiver = switch_at(ticket.plane, {ticket.kind, ticket.index}),
          .packet = {std::move(frame), ticket.whole_write}});
  }

  [[nodiscard]] Time next_event() const { return events_.empty() ? kNever : events_.front().time; }

  void run_until(Time time, std::vector<Delivery>& deliveries) {
    while (!events_.empty() && events_.front().time <= time) {
      std::ranges::pop_heap(events_, kLater);
      Event event = std::move(events_.back());
      events_.pop_back();
      now_ = event.time;
      if (event.receiver != nullptr) {
        forward(*event.receiver, event.link, std::move(event.packet), deliveries);
      } else {
        event.free_port->scheduled = false;
        serve(*event.free_port, deliveries);
      }
    }
    // Running for ever only means running dry.
    if (time != kNever) now_ = std::max(now_, time);
  }

  [[nodiscard]] LinkEnds host_link(std::uint32_t host, std::uint32_t plane) const {
    return {plane, {NodeKind::kHost, host}, {NodeKind::kLeaf, settings_.fabric.leaf_of(host)}};
  }

  [[nodiscard]] const ClosSettings& settings() const { return settings_; }
  [[nodiscard]] const FabricStatistics& statistics() const { return statistics_; }

 private:
  void count_sending(Packet& packet, PlaneLoad& load) {
    ++load.frames;
    load.bytes += packet.frame.bytes.size();
    const IpFrame headers{packet.frame.bytes};
    const auto sending = headers.valid() ? headers.sending() : IpFrame::Sending::kNotAWrite;
    if (sending == IpFrame::Sending::kNotAWrite) return;
    packet.whole_write = true;
    ++load.write_packets;
    ++(sending == IpFrame::Sending::kFirst ? statistics_.packets.data : statistics_.packets.resent);
  }

  void forward(Switch& at, std::uint64_t link, Packet packet, std::vector<Delivery>& deliveries) {
    const Router::Decision decision = at.router.route(IpFrame{packet.frame.bytes}, now_);
    if (const auto* cause = std::get_if<std::string_view>(&decision)) {
      count_unroutable(at, link, packet, *cause);
      note_drop(packet.frame.serial);
      return;
    }
    Egress& egress = egress_to(at, std::get<Node>(decision));
    egress.port.enqueue(std::move(packet), now_);
    for (const std::uint64_t serial : egress.port.take_drops()) note_drop(serial);
    if (!egress.scheduled) serve(egress, deliveries);
  }

  void note_drop(std::uint64_t serial) {
    if (serial != 0) drops_.push_back(serial);
  }

  void count_unroutable(const Switch& at, std::uint64_t link, const Packet& packet,
                        std::string_view cause) {
    count_loss(packet, statistics_);
    if (packet.frame.corrupted || statistics_.unroutable++ != 0) return;
    statistics_.first_unroutable = {now_, link};
    statistics_.unroutable_cause = fmt::format(
        "at {} {} of plane {}, {}", kKindNames.at(static_cast<std::size_t>(at.self.kind)),
        at.self.index, at.plane, cause);
  }

  void serve(Egress& egress, std::vector<Delivery>& deliveries) {
    OutputPort& port = egress.port;
    if (!port.empty() && port.free_at() <= now_) {
      if (auto packet = port.transmit(now_)) pass_on(egress, std::move(*packet), deliveries);
    }
    if (port.empty()) return;
    egress.scheduled = true;
    push({.time = port.free_at(), .link = port.ends().id(), .free_port = &egress});
  }

  void pass_on(const Egress& egress, Packet packet, std::vector<Delivery>& deliveries) {
    const LinkEnds& ends = egress.port.ends();
    const Time arrival = egress.port.free_at() + settings_.fabric.link_latency;
    if (ends.to.kind == NodeKind::kHost) {
      deliveries.push_back({ends.to.index, ends.plane, arrival, std::move(packet.frame)});
    } else {
      send_on(ends, egress.peer, arrival, 0, std::move(packet));
    }
  }

  void send_on(const LinkEnds& ends, Switch* receiver, Time arrival, std::uint64_t sequence,
               Packet packet) {
    const Time due = arrival + settings_.fabric.switch_latency;
    if (receiver != nullptr) {
      return push({.time = due,
                   .link = ends.id(),
                   .sequence = sequence,
                   .receiver = receiver,
                   .packet = std::move(packet)});
    }
    crossings_.push_back(
        {part_of(ends.plane, ends.to),
         {due, ends.id(), sequence, ends.plane, ends.to.kind, ends.to.index, packet.whole_write},
         std::move(packet.frame)});
  }

  [[nodiscard]] std::uint32_t part_of(std::uint32_t plane, Node node) const {
    return (plane + node.index) % part_.count;
  }

  void push(Event event) {
    events_.push_back(std::move(event));
    std::ranges::push_heap(events_, kLater);
  }

  /// Null unless it is a switch of this part.
  Switch* switch_at(std::uint32_t plane, Node node) {
    if (node.kind == NodeKind::kHost || part_of(plane, node) != part_.index) return nullptr;
    const std::uint64_t id = std::uint64_t{plane} << 32 | node.id();
    if (const auto found = switches_.find(id); found != switches_.end()) return &found->second;
    return &switches_.emplace(id, Switch{plane, node, {settings_, plane, node}}).first->second;
  }

  Egress& egress_to(Switch& at, Node next) {
    if (const auto found = at.outputs.find(next.id()); found != at.outputs.end())
      return found->second;
    Egress egress{.port = {settings_, {at.plane, at.self, next}, statistics_, observer_},
                  .peer = switch_at(at.plane, next)};
    return at.outputs.emplace(next.id(), std::move(egress)).first->second;
  }

  HostUplink& uplink_at(const LinkEnds& ends) {
    if (const auto found = uplinks_.find(ends.id()); found != uplinks_.end()) return found->second;
    HostUplink uplink{{settings_, ends, statistics_, observer_}, switch_at(ends.plane, ends.to)};
    return uplinks_.emplace(ends.id(), std::move(uplink)).first->second;
  }

  const ClosSettings settings_;
  Observer* observer_;
  FabricPart part_;
  FabricStatistics statistics_;
  std::vector<Crossing> crossings_;
  std::vector<std::uint64_t> drops_;
  // Events point into these maps, whose elements never move.
  std::unordered_map<std::uint64_t, Switch> switches_;
  std::unordered_map<std::uint64_t, HostUplink> uplinks_;
  std::vector<Event> events_;  ///< A heap, with the earliest in front.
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

const FabricStatistics& Fabric::statistics() const { return switches_->statistics(); }

}  // namespace mrc::sim
