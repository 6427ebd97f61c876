#include "mrc/uart_device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "driver/core/words.hpp"

namespace mrc {
namespace {

using std::chrono::nanoseconds;
using Opcode = BoardLink::Opcode;
using Word = std::array<uint8_t, 4>;

static_assert(std::endian::native == std::endian::little, "Words cross the line little-endian");

constexpr uint32_t kProtocolVersion = 1;
constexpr uint64_t kAlignment = 128;  // That of a send ring.

constexpr uint32_t kEthernetAddr = 0x10'0000;
constexpr uint32_t kEthernetStride = 0x1000;
constexpr uint32_t kEthernetCountersOffset = 0x20;
constexpr std::array<std::string_view, 8> kEthernetCounters{
    "rx_nic",  "rx_cpu",   "rx_cpu_dropped", "rx_bad_fcs",
    "rx_runt", "rx_giant", "rx_error",       "tx_frames"};

uint32_t board_address(uint64_t dma_address) {
  return in_range("a DMA address", dma_address, 0, UINT32_MAX);
}

}  // namespace

UartDevice::UartDevice(ByteStream& stream, const BoardLinkOptions& options)
    : stream_{stream}, link_{stream, options} {
  const uint32_t greeting = read_word(Opcode::kHello, 0);
  if (const uint32_t version = greeting & 0xFF; version != kProtocolVersion) {
    throw Error{fmt::format("the board's UART protocol is version {}, but this driver needs {}",
                            version, kProtocolVersion)};
  }
  memory_bytes_ = greeting >> 8;
  interrupt_enable_ = read_word(Opcode::kReadRegister, layout::kDeviceInterruptEnableAddr);
}

void UartDevice::reset() {
  link_.request(Opcode::kReset, 0, {}, {});
  interrupt_enable_ = 0;
}

EthernetStatus UartDevice::ethernet_status(uint32_t port) {
  in_range("the port", port, 0, read_register(layout::kDevicePortsAddr) - 1);
  const uint32_t base = kEthernetAddr + port * kEthernetStride;
  const uint32_t bits = read_register(base);
  const auto has = [bits](int bit) { return (bits >> bit & 1) != 0; };
  EthernetStatus status{.phy_found = has(5),
                        .phy_address = bits >> 8 & 0x1F,
                        .link = has(0),
                        .seeking_next_hop = has(7),
                        .underrun = has(6),
                        .counters = {}};
  for (uint32_t i = 0; i < kEthernetCounters.size(); ++i) {
    status.counters.push_back(
        {kEthernetCounters[i], read_register(base + kEthernetCountersOffset + 4 * i)});
  }
  return status;
}

// Whatever arrives between requests is a late copy of an earlier reply.
void UartDevice::sleep(nanoseconds time) {
  std::array<uint8_t, 512> ignored{};
  for (const nanoseconds end = now() + time; now() < end;) stream_.read(ignored, end - now());
}

uint32_t UartDevice::read_word(Opcode opcode, uint32_t address) {
  Word word{};
  link_.request(opcode, address, {}, word);
  return std::bit_cast<uint32_t>(word);
}

uint32_t UartDevice::read_register(uint32_t address) {
  return read_word(Opcode::kReadRegister, address);
}

void UartDevice::write_register(uint32_t address, uint32_t value) {
  link_.request(Opcode::kWriteRegister, address, std::bit_cast<Word>(value), {});
  if (address == layout::kDeviceInterruptEnableAddr) interrupt_enable_ = value;
}

uint64_t UartDevice::find_room(size_t size) const {
  uint64_t start = 0;
  uint64_t largest = 0;
  for (const auto& [address, taken] : mappings_) {
    if (address - start >= size) return start;
    largest = std::max(largest, address - start);
    start = std::min<uint64_t>((address + taken + kAlignment - 1) / kAlignment * kAlignment,
                               memory_bytes_);
  }
  if (memory_bytes_ - start >= size) return start;
  throw Error{fmt::format("the board's memory has room for {} more bytes of its {}, but not for {}",
                          std::max(largest, memory_bytes_ - start), memory_bytes_, size)};
}

uint64_t UartDevice::map(std::span<std::byte> buffer) {
  const uint64_t address = find_room(buffer.size());
  copy_to_device(address, buffer);
  mappings_.emplace(address, buffer.size());
  return address;
}

void UartDevice::unmap(uint64_t dma_address) noexcept { mappings_.erase(dma_address); }

void UartDevice::copy_to_device(uint64_t dma_address, std::span<const std::byte> bytes) {
  const std::span all{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  for (size_t done = 0; done < all.size(); done += BoardLink::kMaxWrite) {
    link_.request(Opcode::kWriteMemory, board_address(dma_address + done),
                  all.subspan(done, std::min(all.size() - done, BoardLink::kMaxWrite)), {});
  }
}

void UartDevice::copy_from_device(uint64_t dma_address, std::span<std::byte> bytes) {
  const std::span all{reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()};
  for (size_t done = 0; done < all.size(); done += BoardLink::kMaxRead) {
    link_.request(Opcode::kReadMemory, board_address(dma_address + done), {},
                  all.subspan(done, std::min(all.size() - done, BoardLink::kMaxRead)));
  }
}

// The line has no interrupt, so this polls, less often as the wait grows.
bool UartDevice::wait_for_interrupt(nanoseconds timeout) {
  constexpr nanoseconds kLongestPause = std::chrono::milliseconds{20};
  for (const nanoseconds start = now();;) {
    const nanoseconds waited = now() - start;
    if ((read_register(layout::kDeviceInterruptStatusAddr) & interrupt_enable_) != 0) return true;
    if (waited >= timeout) return false;
    sleep(std::min({waited / 16, timeout - waited, kLongestPause}));
  }
}

}  // namespace mrc
