#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/kernel/clock.hpp"
#include "sim/kernel/violations.hpp"
#include "sim/nic/host_memory.hpp"
#include "sim/nic/rtl/axi_slave.hpp"
#include "sim/nic/rtl/ethernet_port.hpp"
#include "sim/nic/rtl/nic_model.hpp"
#include "sim/nic/rtl/register_master.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// A NIC with a model on each of its buses, and its clock. Edges on which nothing can
/// happen are skipped.
///
/// Only between start() and stop() does it keep the scenario's time. Before and after it runs
/// alone, for bring-up and for reading results: registers have no latency, and neither timers nor
/// the completion action run.
class NicHarness {
 public:
  static constexpr Time kTick = 128 * kNanosecond;

  NicHarness(const Scenario& scenario, uint32_t host, std::unique_ptr<NicModel> model,
             Cables& cables, bool skip_idle);
  NicHarness(const NicHarness&) = delete;
  NicHarness& operator=(const NicHarness&) = delete;

  void start(Time now);
  void stop() { started_ = false; }
  [[nodiscard]] bool started() const { return started_; }

  /// The edge being evaluated, or else the next on the grid.
  [[nodiscard]] Time now() const { return clock_.edge(cycle_); }
  /// The next edge with anything to do, or kNever.
  [[nodiscard]] Time next_event() const;
  /// Whether the NIC and its buses are at rest, even if a timer is running.
  [[nodiscard]] bool idle() const { return next_input() == kNoCycle; }

  /// Evaluates every edge through `limit`. Throws SimulationError if an assertion fails.
  void run_until(Time limit) {
    while (begin_edge(limit)) finish_edge();
  }
  /// The halves of one edge, between which a trace sees the clock low. False if none is due.
  bool begin_edge(Time limit);
  void finish_edge();

  /// Runs `action` just before the first edge at or after the scenario's `time`.
  void call_at(Time time, std::function<void()> action);
  /// `action` runs on each edge on which a completion reaches memory.
  void on_completion(std::function<void()> action) { on_completion_ = std::move(action); }
  /// `observer` sees every burst from now on, as do those added before it.
  void observe_dma(const DmaObserver& observer) {
    for (AxiSlave& slave : slaves_) slave.observe(observer);
  }
  /// `action` runs after each edge.
  void after_edge(std::function<void()> action) { after_edge_ = std::move(action); }

  void write_register(uint32_t offset, uint32_t value);
  void read_register(uint32_t offset);
  [[nodiscard]] const RegisterMaster& host_registers() const { return host_registers_; }
  RegisterMaster& firmware_registers() { return firmware_registers_; }
  /// The cycle count that the bus models go by. Unlike time, it does not restart.
  [[nodiscard]] Cycle bus_cycle() const { return cycle_ + origin_; }
  [[nodiscard]] bool host_interrupt() const { return *pins_.host_interrupt != 0; }
  [[nodiscard]] bool firmware_interrupt() const { return *pins_.firmware_interrupt != 0; }

  void receive(uint32_t port, Arrival arrival) { ports_.at(port).receive(std::move(arrival)); }
  /// Bit n is port n.
  void set_links(uint32_t up);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Clock& clock() const { return clock_; }
  HostMemory& memory() { return memory_; }
  [[nodiscard]] const Violations& violations() const { return violations_; }
  [[nodiscard]] uint64_t cycles_evaluated() const { return cycles_evaluated_; }

 private:
  void reset();
  void rise();
  [[nodiscard]] Cycle next_input() const;
  [[nodiscard]] Cycle next_cycle() const;
  [[nodiscard]] Cycle deadline() const;
  [[nodiscard]] int64_t ticks(Cycle cycle) const { return clock_.edge(cycle + origin_) / kTick; }

  std::string name_;
  Clock clock_;
  bool skip_idle_;
  Cycle register_latency_;
  Violations violations_;
  HostMemory memory_;
  std::unique_ptr<NicModel> model_;
  NicPins pins_;
  RegisterMaster host_registers_;
  RegisterMaster firmware_registers_;
  std::vector<AxiSlave> slaves_;  // The rings', then each lane's.
  std::vector<EthernetPort> ports_;

  std::multimap<Cycle, std::function<void()>> timers_;
  std::function<void()> on_completion_;
  std::function<void()> after_edge_;

  Cycle cycle_ = 0;
  Cycle origin_ = 0;
  bool started_ = false;
  bool busy_ = true;  // The next edge is needed, whatever the inputs.
  uint64_t cycles_evaluated_ = 0;
};

}  // namespace mrc::sim
