#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/nic/rtl/axi_slave.hpp"
#include "sim/nic/rtl/ethernet_port.hpp"
#include "sim/nic/rtl/nic_model.hpp"
#include "sim/nic/rtl/pcie_bridge.hpp"
#include "sim/nic/rtl/register_master.hpp"
#include "sim/nic/simulated_nic.hpp"

namespace mrc::sim {

struct HarnessSettings {
  uint32_t host = 0;
  uint32_t clock_khz = 0;
  uint32_t port_mbps = 0;
  uint32_t links_up = 0;  ///< From reset, as for set_links().
  Time dma_latency = 0;   ///< Of a read. Writes and register accesses take half.
  double stall = 0;       ///< The chance that a bus channel pauses in a cycle,
  uint64_t seed = 0;      ///< drawn from this and `host`.
  HostBus bus = HostBus::kIdeal;
  uint32_t reads = pcie::kDefaultReads;
  /// False clocks an idle NIC too, which must change nothing but the cost.
  bool skip_idle = true;

  [[nodiscard]] std::string name() const { return "host" + std::to_string(host); }
};

/// The RTL as a SimulatedNic: a model on each of its buses, and its clock. Edges on which nothing
/// can happen are skipped.
class NicHarness final : public SimulatedNic {
 public:
  static constexpr Time kTick = 128 * kNanosecond;

  NicHarness(const HarnessSettings& settings, std::unique_ptr<NicModel> model,
             const NicConnectors& connectors);
  NicHarness(const NicHarness&) = delete;
  NicHarness& operator=(const NicHarness&) = delete;

  RegisterPort& host_port() override {
    return bridge_ ? static_cast<RegisterPort&>(*bridge_) : host_port_;
  }
  RegisterPort& firmware_port() override { return firmware_port_; }
  void observe_dma(const DmaObserver& observer) override {
    for (AxiSlave& slave : slaves_) slave.observe(observer);
  }
  void on_completion(std::function<void()> action) override { on_completion_ = std::move(action); }

  void receive(uint32_t port, Arrival arrival) override {
    ports_.at(port).receive(std::move(arrival));
  }
  void set_links(uint32_t up) override;

  void start(Time now) override;
  void stop() override;
  [[nodiscard]] bool started() const override { return started_; }
  [[nodiscard]] Time now() const override { return clock_.edge(cycle_); }
  [[nodiscard]] Time next_event() const override;
  [[nodiscard]] bool idle() const override { return next_input() == kNoCycle; }
  bool step(Time limit) override;
  void call_at(Time time, std::function<void()> action) override;
  void after_event(std::function<void()> action) override {
    after_edge_.push_back(std::move(action));
  }

  [[nodiscard]] const std::string& name() const override { return name_; }
  /// The bus models go by it.
  [[nodiscard]] Cycle cycle() const override { return cycle_ + origin_; }
  [[nodiscard]] uint64_t events_run() const override { return edges_run_; }

  /// The halves of step(), between which a trace sees the clock low. False if no edge is due.
  bool begin_edge(Time limit);
  void finish_edge();

 private:
  struct Port final : RegisterPort {
    Port(const NicHarness& owner, RegisterMaster master, const uint8_t* line)
        : harness{&owner}, bus{std::move(master)}, interrupt_line{line} {}

    void write(uint32_t address, uint32_t value) override {
      bus.write(address, value, harness->cycle() + latency);
    }
    void read(uint32_t address) override { bus.read(address, harness->cycle() + latency); }
    [[nodiscard]] bool quiet() const override { return bus.quiet(); }
    [[nodiscard]] uint64_t reads_answered() const override { return bus.reads_answered(); }
    [[nodiscard]] Answer last_read() const override {
      return {bus.last_read(), bus.last_read_refused()};
    }
    [[nodiscard]] bool interrupt() const override { return *interrupt_line != 0; }
    [[nodiscard]] uint32_t vectors() const override {
      return vector_lines != nullptr ? *vector_lines : 0;
    }

    const NicHarness* harness;
    RegisterMaster bus;
    const uint8_t* interrupt_line;
    const uint8_t* vector_lines = nullptr;
    Cycle latency = 0;
  };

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
  Violations* violations_;
  std::unique_ptr<NicModel> model_;
  NicPins pins_;
  Port host_port_;
  Port firmware_port_;
  std::unique_ptr<PcieBridge> bridge_;  // Null on the ideal bus.
  std::vector<AxiSlave> slaves_;        // The rings', then each lane's.
  std::vector<EthernetPort> ports_;

  std::multimap<Cycle, std::function<void()>> timers_;
  std::function<void()> on_completion_;
  std::vector<std::function<void()>> after_edge_;

  Cycle cycle_ = 0;
  Cycle origin_ = 0;
  bool started_ = false;
  bool busy_ = true;  // The next edge is needed, whatever the inputs.
  uint64_t edges_run_ = 0;
};

}  // namespace mrc::sim
