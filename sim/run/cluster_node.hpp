#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "sim/capture/ordered_capture.hpp"
#include "sim/check/wire_checker.hpp"
#include "sim/kernel/working_set.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/report/bottleneck/flow_watch.hpp"
#include "sim/run/cluster.hpp"

namespace mrc::sim {

class HostObserver;
class NicHarness;

/// A host, its open driver, and its side of the cables. While it runs it changes nothing outside
/// itself: what it has for the rest of the cluster waits in its lists.
class Cluster::Node final : public Cables {
 public:
  struct Sending {
    uint32_t port;
    Time last_bit;
    Frame frame;
  };

  Node(Cluster& cluster, uint32_t number);

  /// Enters the scenario's time.
  void join(Time now);

  /// Gives the NIC its `inbox`.
  void hand_over();
  void run_until(Time time);

  [[nodiscard]] uint32_t mbps(uint32_t port, Time now) const override;
  void sent(uint32_t port, Frame frame, Time now, Time last_bit) override;
  void receiving(uint32_t port, const Arrival& arrival, Time now) override;

  // What each frame needs lies together, and first.
 private:
  Cluster* cluster_;
  HostObserver* observer_;

 public:
  uint32_t index;
  uint32_t ports_in_use = 0;
  wire::WireChecker* checker;
  std::vector<Time> violation_times;  ///< Of those that the checker kept.
  std::vector<Delivery> inbox;
  std::vector<Sending> sendings;
  std::vector<OrderedCapture::Record> captured;
  std::vector<std::pair<Time, uint64_t>> fresh_payloads;
  std::unique_ptr<FlowWatch> flow_watch;  ///< Or null.

  NicHarness* rtl = nullptr;  ///< Its NIC, for a trace, unless that is another kind.
  Host host;
  Nic driver{host, host.timeout()};
  ProtectionDomain domain{driver};
  WorkingSet working_set;

 private:
  std::unique_ptr<SimulatedNic> make_nic(Cluster& cluster, const NicConnectors& connectors);
  void watch_flows();
  void follow_links(Time time);
};

}  // namespace mrc::sim
