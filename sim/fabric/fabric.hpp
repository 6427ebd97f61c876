#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sim/fabric/address_plan.hpp"
#include "sim/fabric/frame.hpp"
#include "sim/fabric/statistics.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Every plane's leaves, spines and links, the hosts' links included. All times are the
/// scenario's, so a caller whose clock began with bring-up subtracts that.
///
/// The outcome depends neither on the order of `send` calls for different ports nor on how
/// `run_until` cuts up time.
class Fabric {
 public:
  explicit Fabric(const Scenario& scenario);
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
