#include "mrc/nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "driver/core/words.hpp"
#include "mrc/device_info.hpp"

namespace mrc {
namespace {

constexpr uint32_t kIdentity = 0x4D52'4331;  // "MRC1"
constexpr uint32_t kVersion = 1;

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

Nic::Nic(Device& device, std::chrono::nanoseconds command_timeout)
    : device_{device}, command_timeout_{command_timeout} {
  if (const uint32_t found = device_.read_register(layout::kDeviceIdentityAddr);
      found != kIdentity) {
    throw Error{fmt::format("the device is not an MRC NIC: its identity is {:#010x}", found)};
  }
  if (const uint32_t found = device_.read_register(layout::kDeviceVersionAddr); found != kVersion) {
    throw Error{fmt::format("the NIC's register map is version {}, but this driver needs {}", found,
                            kVersion)};
  }
  wait_until_ready();
  limits_ = read_limits(device_);
  qps_.resize(limits_.qps);
  cqs_.resize(limits_.cqs);
  const DeviceInfo* const info = device_.description();
  if (const NetworkConfig* network =
          info != nullptr ? &info->network : device_.configured_network()) {
    planes_in_use_ = static_cast<uint32_t>(network->ports.size());
    priority_dscp_ = network->priority_dscp;
  }

  // An earlier driver may have moved these.
  command_producer_ =
      static_cast<uint8_t>(device_.read_register(layout::kDeviceCommandProducerAddr));
  event_consumer_ = static_cast<uint8_t>(device_.read_register(layout::kDeviceEventConsumerAddr));
}

void Nic::wait_until_ready() {
  std::chrono::nanoseconds pause = std::chrono::microseconds{1};
  std::chrono::nanoseconds waited{0};
  while (!layout::DeviceStatus::unpack(device_.read_register(layout::kDeviceStatusAddr)).ready) {
    if (waited >= command_timeout_) {
      throw Error{fmt::format("the NIC was not ready after {} ns", waited.count())};
    }
    device_.wait_for_interrupt(pause);  // Only a sleep: no interrupt is enabled yet.
    waited += pause;
    pause = std::max(pause, waited / 4);
  }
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

CompletionQueue* Nic::next_completion_event() {
  for (;;) {
    const uint32_t word = device_.read_register(layout::kDeviceCompletionEventAddr);
    const auto event = layout::CompletionEvent::unpack(word);
    if (!event.valid) return nullptr;
    // A NIC that has left the bus reads as all ones, and would keep this loop going.
    if (event.cq >= cqs_.size() || event.pack() != word) {
      throw Error{"the NIC reported an impossible completion event"};
    }
    if (cqs_[event.cq] != nullptr) return cqs_[event.cq];
  }
}

void Nic::select_interrupts(layout::InterruptCauses causes) {
  if (interrupt_enable_ == causes.pack()) return;
  interrupt_enable_ = causes.pack();
  device_.write_register(layout::kDeviceInterruptEnableAddr, causes.pack());
}

void Nic::enable_event_interrupts() {
  event_interrupts_ = true;
  select_interrupts({.completion = true, .async_event = true});
}

bool Nic::wait_for_event(std::chrono::nanoseconds timeout) {
  enable_event_interrupts();
  return !events_.empty() || device_.wait_for_interrupt(timeout);
}

void Nic::abandon() noexcept {
  firmware_lost_ = true;
  abandoned_ = true;
}

}  // namespace mrc
