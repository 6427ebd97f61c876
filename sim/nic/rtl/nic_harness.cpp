#include "sim/nic/rtl/nic_harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/kernel/random.hpp"
#include "sim/kernel/simulation_error.hpp"

namespace mrc::sim {
namespace {

constexpr int kResetCycles = 8;

enum Bus : uint8_t { kHostRegisters, kFirmwareRegisters, kFirstSlave };

/// From the response to one of the firmware's accesses to the next one's address.
constexpr Cycle kFirmwareAccessCycles = 2;

Stalls stalls_for(const HarnessSettings& settings, uint64_t bus) {
  constexpr uint64_t kStallStream = 0x7374'616C'6C;  // "stall"
  return {RandomStream{settings.seed, {kStallStream, settings.host, bus}}.next(), settings.stall};
}

}  // namespace

NicHarness::NicHarness(const HarnessSettings& settings, std::unique_ptr<NicModel> model,
                       const NicConnectors& connectors)
    : name_{settings.name()},
      clock_{settings.clock_khz},
      skip_idle_{settings.skip_idle},
      register_latency_{clock_.cycle_at(settings.dma_latency / 2)},
      violations_{&connectors.violations},
      model_{std::move(model)},
      pins_{model_->pins()},
      host_port_{*this,
                 {"host's register bus", pins_.host_registers, *violations_,
                  stalls_for(settings, kHostRegisters)},
                 pins_.host_interrupt},
      firmware_port_{*this,
                     {"firmware's register bus", pins_.firmware_registers, *violations_,
                      stalls_for(settings, kFirmwareRegisters)},
                     pins_.firmware_interrupt} {
  firmware_port_.latency = kFirmwareAccessCycles;
  host_port_.vector_lines = pins_.vectors;
  if (settings.bus != HostBus::kIdeal) {
    bridge_ = std::make_unique<PcieBridge>(
        PcieLink::Settings{settings.bus, settings.reads, settings.dma_latency}, clock_, *this,
        host_port_.bus, pins_);
  }
  const auto add_slave = [&](std::string name, const AxiPins& pins) {
    slaves_.emplace_back(
        std::move(name), pins, connectors.memory, *violations_,
        AxiSlave::Settings{.read_latency = clock_.cycle_at(settings.dma_latency),
                           .write_latency = register_latency_,
                           .stalls = stalls_for(settings, kFirstSlave + slaves_.size()),
                           .writes_completions = slaves_.empty(),
                           .bridge = bridge_.get()});
  };
  add_slave("ring bus", pins_.ring);
  for (uint32_t lane = 0; lane < pins_.dma.size(); ++lane) {
    add_slave(fmt::format("lane {}'s bus", lane), pins_.dma[lane]);
    ports_.emplace_back(lane, pins_.ports[lane], clock_, settings.port_mbps, connectors.cables,
                        *violations_);
  }
  set_links(settings.links_up);
  reset();
}

void NicHarness::reset() {
  *pins_.reset = 1;
  for (int edge = 0; edge < kResetCycles; ++edge) {
    model_->settle();
    rise();
  }
  *pins_.reset = 0;
}

void NicHarness::start(Time now) {
  const Cycle first = clock_.cycle_at(now);
  origin_ = cycle_ - first;
  cycle_ = first;
  started_ = true;
  host_port_.latency = register_latency_;
}

void NicHarness::stop() {
  started_ = false;
  host_port_.latency = 0;
}

void NicHarness::set_links(uint32_t up) {
  for (size_t port = 0; port < pins_.ports.size(); ++port) {
    *pins_.ports[port].link_up = up >> port & 1;
  }
  busy_ = true;
}

void NicHarness::call_at(Time time, std::function<void()> action) {
  timers_.emplace(clock_.cycle_at(time), std::move(action));
}

Cycle NicHarness::next_input() const {
  if (busy_) return cycle_;
  Cycle next = std::min(host_port_.bus.next_cycle(), firmware_port_.bus.next_cycle());
  if (next != kNoCycle) next -= origin_;
  for (const EthernetPort& port : ports_) next = std::min(next, port.next_cycle());
  return next;
}

// The deadline wraps, so it is read as a distance from the ticks that the NIC last saw.
Cycle NicHarness::deadline() const {
  if (*pins_.deadline_valid == 0) return kNoCycle;
  const auto unseen = static_cast<uint32_t>(ticks(cycle_)) - *pins_.time;
  const int64_t ahead = int64_t{static_cast<int32_t>(*pins_.deadline - *pins_.time)} - unseen;
  return ahead <= 0 ? cycle_ : clock_.cycle_at((ticks(cycle_) + ahead) * kTick) - origin_;
}

Cycle NicHarness::next_cycle() const {
  if (busy_) return cycle_;
  Cycle next = std::min(next_input(), deadline());
  if (started_ && !timers_.empty()) next = std::min(next, timers_.begin()->first);
  return std::max(next, cycle_);
}

Time NicHarness::next_event() const {
  const Cycle next = next_cycle();
  return next == kNoCycle ? kNever : clock_.edge(next);
}

bool NicHarness::step(Time limit) {
  if (!begin_edge(limit)) return false;
  finish_edge();
  return true;
}

bool NicHarness::begin_edge(Time limit) {
  const Cycle next = skip_idle_ ? next_cycle() : cycle_;
  if (next == kNoCycle || clock_.edge(next) > limit) {
    cycle_ = std::max(cycle_, clock_.cycle_at(limit + 1));
    return false;
  }
  cycle_ = next;
  while (started_ && !timers_.empty() && timers_.begin()->first <= cycle_) {
    timers_.extract(timers_.begin()).mapped()();
  }

  const Time time = now();
  const Cycle bus = cycle();
  *pins_.time = static_cast<uint32_t>(ticks(cycle_));
  host_port_.bus.drive(bus);
  firmware_port_.bus.drive(bus);
  // Posted payload may land in the same cycle as its completion, and another process may be
  // looking.
  for (size_t slave = 1; slave < slaves_.size(); ++slave) slaves_[slave].drive(bus);
  slaves_.front().drive(bus);
  for (EthernetPort& port : ports_) port.drive(cycle_, time);
  model_->settle();
  return true;
}

void NicHarness::finish_edge() {
  const Time time = now();
  const Cycle bus = cycle();
  host_port_.bus.sample();
  firmware_port_.bus.sample();
  for (AxiSlave& slave : slaves_) slave.sample(bus);
  for (EthernetPort& port : ports_) port.sample(time);
  rise();

  busy_ = *pins_.idle == 0;
  if (!busy_ && !std::ranges::all_of(slaves_, &AxiSlave::quiet)) {
    if (!std::ranges::all_of(slaves_, &AxiSlave::answered)) {
      violations_->record("idle_o is high with a DMA burst in progress");
    }
    busy_ = true;
  }
  if (bridge_) {
    bridge_->advance(bus, slaves_);
    busy_ = busy_ || bridge_->busy();
  }
  if (slaves_.front().take_landed() && started_ && on_completion_) on_completion_();
  for (const auto& action : after_edge_) action();
  ++cycle_;
}

void NicHarness::rise() {
  ++edges_run_;
  if (model_->rise(now())) return;
  const std::string when =
      started_ ? fmt::format("at {} ns", now() / kNanosecond) : "outside the run's traffic";
  throw SimulationError{
      fmt::format("{}: an RTL assertion failed {}; Verilator's message names it", name_, when)};
}

}  // namespace mrc::sim
