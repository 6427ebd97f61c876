#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/network/clos/output_port.hpp"
#include "sim/network/clos/router.hpp"

namespace mrc::sim {

/// A router and its output ports. While it runs it changes nothing outside itself: what it has for
/// the rest of the fabric waits in its lists.
class Switch {
 public:
  /// A packet that has reached the switch and passed its latency.
  struct Ingress {
    Time time = 0;
    std::uint64_t link = 0;
    std::uint64_t sequence = 0;  ///< Orders frames that a host sent at one instant.
    Packet packet;
  };
  struct Egress {
    OutputPort port;
    Switch* peer = nullptr;  ///< For the fabric to fill in.
    bool backlogged = false;
  };
  /// A packet on its way to another switch.
  struct Departure {
    Egress* egress = nullptr;
    Time arrival = 0;
    Packet packet;
  };

  Switch(const ClosSettings& settings, std::uint32_t plane, Node self, Observer* observer);
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;

  void accept(Ingress ingress);
  /// Or kNever.
  [[nodiscard]] Time next_event() const { return next_event_; }
  [[nodiscard]] std::size_t packets_coming() const { return coming_.size(); }
  /// It must have been given every packet that is due by then.
  void run_until(Time time);

  /// Appends the serial numbers of the frames that are in a queue or on their way here.
  void list_frames(std::vector<std::uint64_t>& serials) const;
  [[nodiscard]] const FabricStatistics& statistics() const { return statistics_; }

  bool listed = false;  ///< For the fabric to fill in.
  std::vector<Departure> departures;
  std::vector<Delivery> deliveries;
  std::vector<std::uint64_t> drops;  ///< Serial numbers.

 private:
  struct Due {
    Time time = 0;
    Ingress* ingress = nullptr;
    Egress* egress = nullptr;  ///< Null if it has no route.
  };

  void route_due(Time time);
  void forward(Ingress& ingress, Egress& egress);
  void count_unroutable(const Ingress& ingress, std::string_view cause);
  Egress& egress_to(Node next);
  void drain(Egress& egress, Time time);
  void transmit(Egress& egress, Time time);

  const ClosSettings* settings_;
  std::uint32_t plane_;
  Node self_;
  Observer* observer_;
  Router router_;
  FabricStatistics statistics_;
  /// By the neighbour's kind and its index, or a host's downlink. Each is made on first use.
  std::array<std::vector<std::unique_ptr<Egress>>, 4> outputs_;
  std::vector<Egress*> backlogged_;
  std::vector<Ingress> coming_;
  std::vector<Due> due_;
  Time next_event_ = kNever;
};

/// With a record for each plane and fault, and nothing counted.
FabricStatistics empty_statistics(const ClosSettings& settings);

}  // namespace mrc::sim
