#include "sim/host/host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/host/firmware_core.hpp"
#include "sim/kernel/simulation_error.hpp"

namespace mrc::sim {
namespace {

/// Far more than clearing the tables or a fence takes, yet only seconds to simulate.
constexpr Cycle kTimeoutCycles = 250'000;
constexpr Time kTimeoutLatencies = 64;
/// A longer wait is cut to this, to keep clear of the end of simulated time.
constexpr std::chrono::nanoseconds kLongestWait = std::chrono::hours{24};

}  // namespace

Host::Host(const Scenario& scenario, uint32_t index, Cables& cables, Advance advance,
           const Options& options)
    : harness_{scenario, index,
               options.make_model
                   ? options.make_model()
                   : make_nic_model(scenario.profile, fmt::format("host{}", index), options.trace),
               cables, options.skip_idle},
      firmware_{std::make_unique<FirmwareCore>(harness_)},
      advance_{std::move(advance)},
      timeout_{kTimeoutLatencies * scenario.host.dma_latency +
               harness_.clock().edge(kTimeoutCycles)} {
  harness_.after_edge([core = firmware_.get()] { core->step(); });
  if (AccessLog* log = options.log) {
    log_.emplace(*log, harness_, "driver");
    harness_.observe_dma([this, log](const DmaBurst& burst) { log->add(harness_, burst); });
  }
}

Host::~Host() = default;

uint32_t Host::read_register(uint32_t address) {
  harness_.read_register(address);
  flush_writes();
  const uint32_t value = harness_.host_registers().last_read();
  if (log_) log_->on_read(address, value);
  return value;
}

void Host::write_register(uint32_t address, uint32_t value) {
  if (log_) log_->on_write(address, value);
  harness_.write_register(address, value);
}

uint64_t Host::map(std::span<std::byte> buffer) { return memory().map(buffer); }

void Host::unmap(uint64_t dma_address) noexcept { memory().unmap(dma_address); }

bool Host::wait_for_interrupt(std::chrono::nanoseconds timeout) {
  return wait([this] { return harness_.host_interrupt(); },
              std::min(timeout, kLongestWait).count() * kNanosecond);
}

void Host::flush_writes() {
  if (wait([this] { return harness_.host_registers().quiet(); }, timeout_)) return;
  const std::string reason =
      fmt::format("{}: the NIC does not answer a register access", harness_.name());
  halt(reason);
  throw SimulationError{reason};
}

void Host::halt(const std::string& reason) {
  if (!halted_) halted_ = reason;
}

bool Host::wait(const std::function<bool()>& done, Time timeout) {
  if (halted_) throw SimulationError{*halted_};
  const Time limit = harness_.now() + timeout;
  while (!done()) {
    if (!(harness_.started() ? advance_(limit) : advance_alone(limit))) return done();
  }
  return true;
}

bool Host::advance_alone(Time limit) {
  try {
    if (!harness_.begin_edge(limit)) return false;
    harness_.finish_edge();
    return true;
  } catch (const SimulationError& error) {
    halt(error.what());
    throw;
  }
}

}  // namespace mrc::sim
