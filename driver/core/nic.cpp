#include "mrc/nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "driver/core/words.hpp"
#include "mrc/device_info.hpp"
#include "mrc/event_rings.hpp"

namespace mrc {
namespace {

constexpr uint32_t kIdentity = 0x4D52'4331;  // "MRC1"
constexpr uint32_t kVersion = 2;

void check_identity(Device& device) {
  if (const uint32_t found = device.read_register(layout::kDeviceIdentityAddr);
      found != kIdentity) {
    throw Error{fmt::format("the device is not an MRC NIC: its identity is {:#010x}", found)};
  }
  if (const uint32_t found = device.read_register(layout::kDeviceVersionAddr); found != kVersion) {
    throw Error{fmt::format("the NIC's register map is version {}, but this driver needs {}", found,
                            kVersion)};
  }
}

/// The status once neither kind of reset is under way, or nothing after `timeout`.
std::optional<layout::DeviceStatus> status_when_ready(Device& device,
                                                      std::chrono::nanoseconds timeout) {
  std::chrono::nanoseconds pause = std::chrono::microseconds{1};
  for (std::chrono::nanoseconds waited{0};; waited += pause) {
    const auto status =
        layout::DeviceStatus::unpack(device.read_register(layout::kDeviceStatusAddr));
    if (status.ready && !status.resetting) return status;
    if (waited >= timeout) return std::nullopt;
    pause = std::max(pause, waited / 4);
    device.wait_for_interrupt(pause);  // Only a sleep: no interrupt is enabled.
  }
}

Limits read_limits(Device& device) {
  return {
      .ports = device.read_register(layout::kDevicePortsAddr),
      .port_mbps = device.read_register(layout::kDevicePortMbpsAddr),
      .clock_khz = device.read_register(layout::kDeviceClockKhzAddr),
      .dma_address_bits = device.read_register(layout::kDeviceDmaAddressBitsAddr),
      .qps = device.read_register(layout::kDeviceQpsAddr),
      .cqs = device.read_register(layout::kDeviceCqsAddr),
      .keys = device.read_register(layout::kDeviceKeysAddr),
      .window_slots = device.read_register(layout::kDeviceWindowSlotsAddr),
      .cache_entries = device.read_register(layout::kDeviceCacheEntriesAddr),
      .stash_entries = device.read_register(layout::kDeviceStashEntriesAddr),
  };
}

uint32_t address_of(std::span<const layout::Counter> counters, std::string_view name) {
  for (const layout::Counter& counter : counters) {
    if (counter.name == name) return counter.address;
  }
  throw Error{fmt::format("there is no counter named '{}'", name)};
}

/// Pools are carved in powers of two.
uint32_t equal_share(uint32_t pool, uint32_t qp_count, uint32_t most) {
  return std::min(std::bit_floor(pool / std::max(qp_count, 1U)), most);
}

}  // namespace

uint32_t Limits::largest_mpr(uint32_t qp_count) const {
  return equal_share(window_slots / kPacketsPerMpr, qp_count, kMaxMpr);
}

uint32_t Limits::largest_max_wimm(uint32_t qp_count) const {
  return equal_share(stash_entries, qp_count, kMaxWimm);
}

void Nic::reset_function(Device& device, std::chrono::nanoseconds timeout) {
  check_identity(device);
  device.write_register(layout::kDeviceInterruptEnableAddr, 0);
  device.write_register(layout::kDeviceResetAddr, layout::FunctionReset{.start = true}.pack());
  if (!status_when_ready(device, timeout)) {
    throw DeviceLost{fmt::format("the NIC's reset did not end within {} ns, so its DMA may go on",
                                 timeout.count())};
  }
}

Nic::Nic(Device& device, std::chrono::nanoseconds command_timeout)
    : device_{device}, command_timeout_{command_timeout} {
  check_identity(device_);
  const std::optional<layout::DeviceStatus> status = status_when_ready(device_, command_timeout_);
  if (!status) {
    throw Error{fmt::format("the NIC was not ready after {} ns", command_timeout_.count())};
  }
  limits_ = read_limits(device_);
  qps_.resize(limits_.qps);
  cqs_.resize(limits_.cqs);
  const DeviceInfo* const info = device_.description();
  if (const NetworkConfig* network =
          info != nullptr ? &info->network : device_.configured_network()) {
    planes_in_use_ = static_cast<uint32_t>(network->ports.size());
    priority_dscp_ = network->priority_dscp;
  }

  // An earlier driver may have moved it.
  command_producer_ =
      static_cast<uint8_t>(device_.read_register(layout::kDeviceCommandProducerAddr));
  // If that driver was killed, its event rings lie in memory that is about to be given out again.
  if (status->events_open && device_.has_own_memory()) run(layout::CommandOpcode::kCloseEvents, 0);
}

Nic::~Nic() {
  if (event_rings_) destroy(layout::CommandOpcode::kCloseEvents, 0);
}

uint32_t Nic::links_up() {
  return layout::DeviceStatus::unpack(device_.read_register(layout::kDeviceStatusAddr)).link_up;
}

uint64_t Nic::read_counter(uint32_t address) {
  const uint64_t low = device_.read_register(address);  // Latches the high word.
  return uint64_t{device_.read_register(address + 4)} << 32 | low;
}

uint64_t Nic::counter(std::string_view name) {
  return read_counter(address_of(layout::kTransportCounters, name));
}

uint64_t Nic::port_counter(uint32_t port, std::string_view name) {
  const uint32_t offset =
      in_range("the port", port, 0, limits_.ports - 1) * layout::kPortCountersStride;
  return read_counter(address_of(layout::kPortCounters, name) + offset);
}

std::vector<CounterValue> Nic::counters() {
  std::vector<CounterValue> values;
  for (const layout::Counter& entry : layout::kTransportCounters) {
    values.push_back({entry.name, read_counter(entry.address)});
  }
  return values;
}

std::vector<CounterValue> Nic::port_counters(uint32_t port) {
  std::vector<CounterValue> values;
  for (const layout::Counter& entry : layout::kPortCounters) {
    values.push_back({entry.name, port_counter(port, entry.name)});
  }
  return values;
}

EventRings& Nic::event_rings() {
  if (!event_rings_) {
    auto rings = std::make_unique<EventRings>(device_);
    run_with(layout::CommandOpcode::kOpenEvents, 0, rings->arguments());
    event_rings_ = std::move(rings);
  }
  return *event_rings_;
}

CompletionQueue* Nic::next_completion_event() {
  while (const std::optional<uint32_t> cq = event_rings().take_fired()) {
    if (*cq >= cqs_.size()) throw Error{"the NIC reported an impossible completion event"};
    if (cqs_[*cq] != nullptr) return cqs_[*cq];
  }
  return nullptr;
}

void Nic::select_interrupts(layout::InterruptCauses causes) {
  if (interrupt_enable_ == causes.pack()) return;
  interrupt_enable_ = causes.pack();
  device_.write_register(layout::kDeviceInterruptEnableAddr, causes.pack());
}

void Nic::enable_event_interrupts() {
  event_rings();
  event_interrupts_ = true;
  select_interrupts({.completion = true, .async_event = true});
}

bool Nic::wait_for_event(std::chrono::nanoseconds timeout) {
  enable_event_interrupts();
  // An interrupt may be that of an event that has been taken. If they keep coming, the device is
  // holding back the doorbell that says so, and a read sends it on.
  constexpr int kUsualWakes = 4;
  constexpr int kMostWakes = 16;
  for (int wake = 0; events_.empty() && event_rings_->empty(); ++wake) {
    if (wake == kMostWakes) throw Error{"the NIC interrupts, but its events do not reach memory"};
    if (wake >= kUsualWakes) device_.read_register(layout::kDeviceInterruptStatusAddr);
    if (!device_.wait_for_interrupt(timeout)) return !event_rings_->empty();
  }
  return true;
}

void Nic::abandon() noexcept {
  firmware_lost_ = true;
  abandoned_ = true;
}

}  // namespace mrc
