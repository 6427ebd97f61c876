#include "sim/host/host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/host/access_log.hpp"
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

Host::Host(const Settings& settings, const MakeNic& make_nic, Cables& cables, Advance advance,
           AccessLog* log)
    : memory_{settings.dma_address_bits, violations_},
      nic_{make_nic({.memory = memory_, .cables = cables, .violations = violations_})},
      firmware_{std::make_unique<FirmwareCore>(*nic_, settings.slow_path)},
      advance_{std::move(advance)},
      timeout_{kTimeoutLatencies * settings.dma_latency +
               Clock{settings.nic_clock_khz}.edge(kTimeoutCycles)} {
  if (log == nullptr) return;
  log_ = std::make_unique<DriverLog>(*log, *nic_, "driver");
  nic_->observe_dma([this, log](const DmaBurst& burst) { log->add(*nic_, burst); });
}

Host::~Host() = default;

uint32_t Host::read_register(uint32_t address) {
  nic_->host_port().read(address);
  flush_writes();
  const uint32_t value = nic_->host_port().last_read().value;
  if (log_) log_->on_read(address, value);
  return value;
}

void Host::write_register(uint32_t address, uint32_t value) {
  if (log_) log_->on_write(address, value);
  nic_->host_port().write(address, value);
}

uint64_t Host::map(std::span<std::byte> buffer) { return memory().map(buffer); }

void Host::unmap(uint64_t dma_address) noexcept { memory().unmap(dma_address); }

bool Host::wait_for_interrupt(std::chrono::nanoseconds timeout) {
  // A write that is on its way may be about to lower it.
  const RegisterPort& port = nic_->host_port();
  return wait([&port] { return port.interrupt() && port.quiet(); },
              std::min(timeout, kLongestWait).count() * kNanosecond);
}

std::optional<std::chrono::nanoseconds> Host::simulated_clock() {
  return std::chrono::nanoseconds{nic_->started() ? nic_->now() / kNanosecond : 0};
}

void Host::flush_writes() {
  if (wait([this] { return nic_->host_port().quiet(); }, timeout_)) return;
  const std::string reason =
      fmt::format("{}: the NIC does not answer a register access", nic_->name());
  halt(reason);
  throw SimulationError{reason};
}

void Host::stop_logging_registers() { log_.reset(); }

void Host::halt(const std::string& reason) {
  if (!halted_) halted_ = reason;
}

bool Host::wait(const std::function<bool()>& done, Time timeout) {
  if (halted_) throw SimulationError{*halted_};
  const Time limit = nic_->now() + timeout;
  while (!done()) {
    if (!(nic_->started() ? advance_(limit) : advance_alone(limit))) return done();
  }
  return true;
}

bool Host::advance_alone(Time limit) {
  try {
    return nic_->step(limit);
  } catch (const SimulationError& error) {
    halt(error.what());
    throw;
  }
}

}  // namespace mrc::sim
