// Which of the NIC's registers a driver's address names.
#pragma once

#include <cstdint>
#include <iterator>
#include <optional>

#include "mrc/layout/registers.hpp"

namespace mrc::sim {

inline constexpr uint32_t kWordBytes = 4;
inline constexpr uint32_t kCounterBytes = 8;

constexpr uint32_t mailbox_address(uint32_t word) {
  return layout::kMailboxAddr + word * layout::kMailboxStride;
}

/// The element of an array of registers in which `address` lies.
constexpr std::optional<uint32_t> element_at(uint64_t address, uint32_t base, uint32_t stride,
                                             uint32_t count) {
  const uint64_t index = (address - base) / stride;
  if (index >= count || address % kWordBytes != 0) return std::nullopt;
  return static_cast<uint32_t>(index);
}

/// Either half of one.
constexpr bool is_counter(uint64_t address, uint32_t ports) {
  return element_at(address, layout::kCountersAddr, kCounterBytes,
                    std::size(layout::kTransportCounters)) ||
         element_at(address, layout::kPortCountersAddr, layout::kPortCountersStride, ports);
}

struct Doorbell {
  enum class Kind : uint8_t { kSend, kReceive, kCq };

  Kind kind;
  uint32_t entry;
  uint32_t address;
};

constexpr std::optional<Doorbell> doorbell_at(uint64_t address) {
  const auto narrow = static_cast<uint32_t>(address);
  if (const auto qp = element_at(address, layout::kQpDoorbellsAddr, layout::kQpDoorbellsStride,
                                 layout::kQpDoorbellsCount)) {
    const uint32_t first = narrow - *qp * layout::kQpDoorbellsStride;
    if (first == layout::kQpDoorbellsSendAddr) return Doorbell{Doorbell::Kind::kSend, *qp, narrow};
    if (first == layout::kQpDoorbellsReceiveAddr) {
      return Doorbell{Doorbell::Kind::kReceive, *qp, narrow};
    }
  } else if (const auto cq = element_at(address, layout::kCqDoorbellsAddr,
                                        layout::kCqDoorbellsStride, layout::kCqDoorbellsCount)) {
    const uint32_t first = narrow - *cq * layout::kCqDoorbellsStride;
    if (first == layout::kCqDoorbellsConsumerAddr || first == layout::kCqDoorbellsArmAddr) {
      return Doorbell{Doorbell::Kind::kCq, *cq, narrow};
    }
  }
  return std::nullopt;
}

}  // namespace mrc::sim
