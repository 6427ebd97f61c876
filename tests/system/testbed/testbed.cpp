#include "tests/system/testbed/testbed.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/kernel/simulation_error.hpp"
#include "sim/nic/fast/fast_nic.hpp"
#include "sim/nic/rtl/model_loader.hpp"
#include "sim/nic/rtl/nic_harness.hpp"
#include "sim/run/part_settings.hpp"
#include "sim/wire/codec.hpp"
#include "tests/system/testbed/stressed_nic.hpp"

namespace mrc::sim::trial {
namespace {

Scenario scenario_of(const Plan& plan, uint32_t host) {
  Scenario scenario{.seed = plan.seed, .profile = plan.profile};
  scenario.profile.port_mbps = plan.wire_mbps;
  scenario.host.dma_latency = plan.hosts[host].dma_latency;
  scenario.host.stall = plan.hosts[host].stall;
  scenario.host.bus = plan.hosts[host].bus;
  scenario.host.reads = plan.hosts[host].reads;
  scenario.fabric.planes = plan.planes;
  return scenario;
}

wire::Network checked_network(const Plan& plan) {
  const NetworkConfig& config = plan.network;
  const auto stalls = [](const HostPlan& host) { return host.bus_stress.ethernet_out; };
  return {.udp_port = static_cast<uint16_t>(config.options.udp_port),
          .swap_entropy = config.options.swap_entropy,
          .swap_pdcids = config.options.swap_pdcids,
          .nack_beyond_window = config.options.nack_beyond_window,
          .macs_stall = std::ranges::any_of(plan.hosts, stalls)};
}

}  // namespace

/// A host, its cables and its open driver.
class Testbed::Station final : public Cables, public Device {
 public:
  Station(Testbed& bed, uint32_t number)
      : index{number},
        host{host_settings(scenario_of(bed.plan(), number)),
             [this, &bed](const NicConnectors& connectors) { return make_nic(bed, connectors); },
             *this, [&bed](Time limit) { return bed.advance(limit); }},
        links{(1U << bed.plan().planes) - 1},
        bed_{&bed} {
    host.nic().start(bed.now() + 1);
    host.nic().observe_dma([this](const DmaBurst& burst) {
      const bool is_event = burst.bytes == sizeof(uint32_t) &&
                            burst.address - event_rings < sizeof(layout::EventRings);
      if (bed_->on_dma && !is_event) bed_->on_dma(index, burst);
    });
  }

  void open() {
    driver = std::make_unique<Nic>(*this, host.timeout());
    driver->configure_network(network_config(bed_->plan(), index));
    domain = std::make_unique<ProtectionDomain>(*driver);
    driver->enable_event_interrupts();
    event_rings = last_mapped;
  }

  [[nodiscard]] uint32_t mbps(uint32_t /*port*/, Time /*now*/) const override {
    return bed_->plan().wire_mbps;
  }
  void sent(uint32_t port, Frame frame, Time /*now*/, Time last_bit) override {
    bed_->sent(index, port, std::move(frame), last_bit);
  }
  void receiving(uint32_t port, const Arrival& arrival, Time now) override {
    if (!arrival.bad_fcs) bed_->checker_.on_receive(index, port, now, arrival.frame.bytes);
  }

  uint32_t read_register(uint32_t address) override { return host.read_register(address); }
  void write_register(uint32_t address, uint32_t value) override {
    host.write_register(address, value);
  }
  uint64_t map(std::span<std::byte> buffer) override { return last_mapped = host.map(buffer); }
  void unmap(uint64_t address) noexcept override { host.unmap(address); }
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override {
    return host.wait_for_interrupt(timeout);
  }

  uint32_t index;
  NicHarness* rtl = nullptr;  ///< Null for the fast model.
  Host host;
  uint32_t links;
  uint64_t last_mapped = 0;
  uint64_t event_rings = 0;
  std::unique_ptr<Nic> driver;
  std::unique_ptr<ProtectionDomain> domain;

 private:
  std::unique_ptr<SimulatedNic> make_nic(const Testbed& bed, const NicConnectors& connectors) {
    const Plan& plan = bed.plan();
    if (plan.has_fast_model(index)) {
      fast::Settings settings = fast_settings(scenario_of(plan, index), index);
      settings.first_time = plan.hosts[index].first_tick * NicHarness::kTick;
      return fast::make_nic(settings, connectors);
    }
    Rng rng{plan.seed, {4, index, bed.boots_}};
    auto harness = std::make_unique<NicHarness>(
        harness_settings(scenario_of(plan, index), index),
        std::make_unique<StressedNic>(*bed.nics_[index], plan.hosts[index], rng.next()),
        connectors);
    rtl = harness.get();
    return harness;
  }

  Testbed* bed_;
};

Testbed::Testbed(const Plan& plan, const std::optional<std::filesystem::path>& waveform)
    : plan_{&plan}, network_{plan, tally_}, nics_(plan.hosts.size()) {
  for (uint32_t index = 0; index < plan.hosts.size(); ++index) {
    if (plan.has_fast_model(index)) continue;
    const std::string name = fmt::format("host{}", index);
    if (plan.quick_build) {
      nics_[index] = make_nic_model(plan.profile.name, name);
      continue;
    }
    if (!trace_) {
      trace_.emplace(plan.profile.name, waveform.value_or(""));
      trace_->randomise_contents(Rng{plan.seed, {5}}.between<int>(1, INT32_MAX));
      traced_ = waveform.has_value();
    }
    nics_[index] = trace_->make_model(name);
  }
}

Testbed::~Testbed() {
  halt();
  if (trace_) trace_->close();
}

void Testbed::boot() {
  halt();
  stations_.clear();
  ++boots_;
  checker_ = wire::WireChecker{checked_network(*plan_)};
  for (uint32_t index = 0; index < nics_.size(); ++index) {
    stations_.push_back(std::make_unique<Station>(*this, index));
  }
  for (const auto& station : stations_) station->open();
}

void Testbed::halt() {
  for (const auto& station : stations_) station->host.halt(failure_.value_or("the NIC is halted"));
}

Host& Testbed::host(uint32_t index) { return stations_.at(index)->host; }
Nic& Testbed::driver(uint32_t index) { return *stations_.at(index)->driver; }
ProtectionDomain& Testbed::domain(uint32_t index) { return *stations_.at(index)->domain; }
uint64_t Testbed::last_mapped(uint32_t index) const { return stations_.at(index)->last_mapped; }

void Testbed::fail(const std::string& what) {
  if (!failure_) failure_ = fmt::format("at {} ns: {}", now_ / kNanosecond, what);
}

void Testbed::throw_if_failed() {
  if (!failure_) return;
  halt();
  throw SimulationError{*failure_};
}

bool Testbed::idle() {
  return std::ranges::all_of(stations_, [](auto& each) { return each->host.nic().idle(); });
}

void Testbed::run_for(Time duration) {
  for (const Time limit = now_ + duration; advance(limit);) {
  }
}

bool Testbed::advance(Time limit) {
  throw_if_failed();
  Time next = std::min(network_.next_arrival(), network_.next_link_change(now_));
  for (const auto& station : stations_) next = std::min(next, station->host.nic().next_event());
  now_ = std::max(now_, std::min(next, limit));
  try {
    follow_links();
    land_frames();
    clock_hosts();
  } catch (const SimulationError& error) {
    fail(error.what());
  }
  if (trace_ && traced_) trace_->dump(now_);
  throw_if_failed();
  return next <= limit;
}

void Testbed::follow_links() {
  for (const auto& station : stations_) {
    const uint32_t up = network_.links_up(station->index, now_);
    if (std::exchange(station->links, up) == up) continue;
    ++tally_["link changes"];
    station->host.nic().run_until(now_ - 1);
    station->host.nic().set_links(up);
    checker_.on_links(station->index, up != (1U << plan_->planes) - 1);
  }
}

void Testbed::land_frames() {
  while (network_.next_arrival() <= now_) {
    Flight flight = network_.take();
    Station& station = *stations_.at(flight.host);
    if ((station.links >> flight.port & 1) == 0) continue;
    const Time last_bit = now_ + wire_time(flight.frame.size(), plan_->wire_mbps);
    station.host.nic().run_until(now_ - 1);
    station.host.nic().receive(flight.port, {last_bit, {std::move(flight.frame)}, flight.bad_fcs});
  }
}

void Testbed::clock_hosts() {
  uint32_t clocked = 0;
  for (const auto& station : stations_) {
    if (station->rtl == nullptr) {
      station->host.nic().run_until(now_);
    } else if (station->rtl->begin_edge(now_)) {
      clocked |= 1U << station->index;
    }
  }
  if (trace_ && traced_ && clocked != 0) trace_->dump(now_ - plan_->profile.cycle() / 2);
  for (const auto& station : stations_) {
    if ((clocked >> station->index & 1) != 0) {
      station->rtl->finish_edge();
      ++cycles_;
    }
    if (const Violations& violations = station->host.violations(); violations.count() != 0) {
      fail(fmt::format("{}: {}", station->host.nic().name(), violations.first().front()));
    }
  }
}

void Testbed::sent(uint32_t host, uint32_t port, Frame frame, Time last_bit) {
  const wire::Packet packet =
      wire::decode(frame.bytes, {.udp_port = checked_network(*plan_).udp_port});
  const Verdict verdict = on_sent ? on_sent(host, packet) : Verdict{};
  if (verdict.judge) checker_.on_send(host, port, now_, frame.bytes);
  if (checker_.violation_count() != 0) fail(checker_.violations().front());
  if (port >= plan_->planes) return fail(fmt::format("host {} sent on unused port {}", host, port));
  if (verdict.carry) network_.carry(packet, std::move(frame.bytes), port, last_bit);
}

}  // namespace mrc::sim::trial
