#include "firmware/platform/registers.hpp"

#include "firmware/platform/bits.hpp"
#include "firmware/platform/capacity.hpp"

namespace mrc::firmware {
namespace {

bool table_fits(uint32_t size, uint32_t capacity) {
  return is_power_of_two(size) && size <= capacity;
}

bool fits(const Sizes& sizes) {
  return sizes.ports <= kMaxPorts && table_fits(sizes.qps, kMaxQps) &&
         table_fits(sizes.cqs, kMaxCqs) && table_fits(sizes.keys, kMaxKeys) &&
         sizes.window_slots >= kWindowUnit && sizes.window_slots <= kMaxWindowSlots &&
         sizes.cache_entries >= sizes.window_slots / kWindowUnit &&
         sizes.stash_entries >= sizes.qps;
}

}  // namespace

void Registers::start() {
  constexpr uint32_t kReady = layout::DeviceStatus{.ready = true}.pack();
  if (!wait_until(layout::kDeviceStatusAddr, kReady, kReady)) return;
  sizes_ = {
      .ports = read(layout::kDevicePortsAddr),
      .dma_address_bits = read(layout::kDeviceDmaAddressBitsAddr),
      .qps = read(layout::kDeviceQpsAddr),
      .cqs = read(layout::kDeviceCqsAddr),
      .keys = read(layout::kDeviceKeysAddr),
      .window_slots = read(layout::kDeviceWindowSlotsAddr),
      .cache_entries = read(layout::kDeviceCacheEntriesAddr),
      .stash_entries = read(layout::kDeviceStashEntriesAddr),
      .pool_evs = read(layout::kDevicePoolEvsAddr),
  };
  omitted_ = layout::Omitted::unpack(read(layout::kDeviceOmittedAddr));
  faulty_ = !fits(sizes_);
}

void Registers::operate(layout::Operation operation) {
  run(layout::kControlOperationAddr, operation.pack(), layout::kControlOperationAddr);
}

layout::PathResult Registers::operate_on_path(layout::PathOperation operation) {
  run(layout::kControlPathOperationAddr, operation.pack(), layout::kControlPathResultAddr);
  return layout::PathResult::unpack(read(layout::kControlPathResultAddr));
}

void Registers::send_endpoint_packet(layout::EndpointSend packet) {
  run(layout::kControlEndpointSendAddr, packet.pack(), layout::kControlEndpointSendAddr);
}

void Registers::run(uint32_t address, uint32_t value, uint32_t busy_address) {
  constexpr uint32_t kBusy = layout::Operation{.busy = true}.pack();
  static_assert(kBusy == layout::PathResult{.busy = true}.pack() &&
                kBusy == layout::EndpointSend{.busy = true}.pack() &&
                kBusy == layout::PostedEvent{.busy = true}.pack());
  if (faulty_) return;
  write(address, value);
  faulty_ = !wait_until(busy_address, kBusy, 0);
}

bool Registers::can_reach(uint64_t dma_address, uint64_t length) const {
  // In halves, since a shift of 64 bits would take a routine of its own.
  const uint32_t spare = 64 - sizes_.dma_address_bits;
  const uint64_t highest = spare < 32 ? join(~0U >> spare, ~0U) : ~0U >> (spare - 32);
  return dma_address <= highest && (length == 0 || length - 1 <= highest - dma_address);
}

bool Registers::wait_until(uint32_t address, uint32_t mask, uint32_t value) {
  for (uint32_t poll = 0; poll < kMaxPolls; ++poll) {
    if ((read(address) & mask) == value) return true;
  }
  return false;
}

}  // namespace mrc::firmware
