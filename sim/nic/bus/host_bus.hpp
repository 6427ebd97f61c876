// The buses between a NIC and its host, and what a transfer costs on PCIe.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// The ideal bus gives each of the NIC's masters its own path to memory.
enum class HostBus : std::uint8_t { kIdeal, kPcie3x16, kPcie4x16, kPcie5x16, kPcie6x16 };

inline constexpr std::array<std::string_view, 5> kHostBusNames{"ideal", "pcie3x16", "pcie4x16",
                                                               "pcie5x16", "pcie6x16"};

constexpr std::string_view name_of(HostBus bus) {
  return kHostBusNames.at(static_cast<std::size_t>(bus));
}

namespace pcie {

inline constexpr std::uint32_t kDefaultReads = 32;
inline constexpr std::uint32_t kMostReads = 1024;

inline constexpr std::uint64_t kMaxPayload = 256;
inline constexpr std::uint64_t kMaxReadRequest = 512;
/// A packet's header, framing and CRC. A completion's header is 4 bytes shorter, which is taken to
/// pay for the link's own acknowledgements.
inline constexpr std::uint64_t kOverhead = 24;

/// Of each direction: 16 lanes at 8 GT/s with 128b/130b coding, doubled for each generation.
constexpr std::uint64_t link_mbps(HostBus bus) {
  constexpr std::uint64_t kGen3Mbps = 16 * 8000 * 128 / 130;
  return (kGen3Mbps << static_cast<unsigned>(bus)) / 2;
}

constexpr Time link_time(HostBus bus, std::uint64_t bytes) {
  return static_cast<Time>((bytes * 8 * kMicrosecond + link_mbps(bus) - 1) / link_mbps(bus));
}

/// The aligned blocks that a transfer touches.
constexpr std::uint64_t blocks(std::uint64_t address, std::uint64_t bytes, std::uint64_t block) {
  return (address % block + bytes + block - 1) / block;
}

/// On the link, towards the host.
constexpr std::uint64_t write_bytes(std::uint64_t address, std::uint64_t bytes) {
  return 4 * blocks(address, bytes, 4) + kOverhead * blocks(address, bytes, kMaxPayload);
}
constexpr std::uint64_t read_request_bytes(std::uint64_t address, std::uint64_t bytes) {
  return kOverhead * blocks(address, bytes, kMaxReadRequest);
}
/// On the link, towards the NIC.
constexpr std::uint64_t read_data_bytes(std::uint64_t address, std::uint64_t bytes) {
  return write_bytes(address, bytes);
}

/// The most payload that one direction carries.
constexpr std::uint32_t payload_mbps(HostBus bus) {
  return static_cast<std::uint32_t>(link_mbps(bus) * kMaxPayload / (kMaxPayload + kOverhead));
}

}  // namespace pcie
}  // namespace mrc::sim
