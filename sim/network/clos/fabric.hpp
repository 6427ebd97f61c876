#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sim/network/clos/address_plan.hpp"
#include "sim/network/clos/observer.hpp"
#include "sim/network/clos/statistics.hpp"
#include "sim/network/frame.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Which of several Fabric objects this is, when they divide the switches among them.
struct FabricPart {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

/// A packet on a link to a switch of another part.
struct Crossing {
  struct Ticket {
    Time due = 0;
    std::uint64_t link = 0;
    std::uint64_t sequence = 0;
    std::uint32_t plane = 0;
    NodeKind kind = NodeKind::kLeaf;
    std::uint32_t index = 0;
    bool whole_write = false;
  };

  std::uint32_t part = 0;
  Ticket ticket;
  Frame frame;
};

/// Every plane's switches and links, the hosts' links included. All times are the
/// scenario's, so a caller whose clock began with bring-up subtracts that.
///
/// The outcome depends neither on the order of `send` calls for different ports nor on how
/// `run_until` cuts up time, nor on the number of parts.
class Fabric {
 public:
  explicit Fabric(const Scenario& scenario, Observer* observer = nullptr, FabricPart part = {});
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric();

  /// Takes a frame whose last bit leaves the NIC at `sent`. The host paces its own port. Throws
  /// std::logic_error if the frame would reach its leaf before the last `run_until`.
  void send(std::uint32_t host, std::uint32_t plane, Frame frame, Time sent);

  /// When a switch next has work, or kNever.
  [[nodiscard]] Time next_event() const;

  /// Runs the switches through `time`, and appends each frame that started down a host's link.
  /// These are handed over early: afterwards the caller has every frame that arrives by `time`
  /// plus the link latency, and some later ones. Each port's frames come in order of arrival.
  void run_until(Time time, std::vector<Delivery>& deliveries);

  /// What has left for other parts since the last call. Each is due more than a link's latency
  /// after it left, and its part must accept it before running that far.
  std::vector<Crossing> take_crossings();
  void accept(const Crossing::Ticket& ticket, Frame frame);

  /// The serial numbers of the frames that switches have dropped since the last call, for want of
  /// room or of a route. A switch knows nothing of those that a fault takes.
  std::vector<std::uint64_t> take_drops();
  /// Those of the frames that are in a queue or on their way to a switch.
  [[nodiscard]] std::vector<std::uint64_t> frames_inside() const;

  /// The rate of a host's link, for `wire_time`. A `slow` fault lowers it.
  [[nodiscard]] std::uint32_t link_mbps(std::uint32_t host, std::uint32_t plane, Time time) const;

  /// Bit n is set when port n has a signal. Ports beyond the fabric's planes never have.
  [[nodiscard]] std::uint32_t links_up(std::uint32_t host, Time time) const;

  /// The first moment later than `time` at which `links_up` may change, or kNever.
  [[nodiscard]] Time next_link_change(std::uint32_t host, Time time) const;

  [[nodiscard]] const FabricStatistics& statistics() const;

 private:
  class Network;
  std::unique_ptr<Network> network_;
};

}  // namespace mrc::sim
