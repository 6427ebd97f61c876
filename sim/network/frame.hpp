#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

using MacAddress = std::array<std::uint8_t, 6>;
/// In network order. An IPv4 address is held IPv4-mapped, as ::ffff:a.b.c.d.
using IpAddress = std::array<std::uint8_t, 16>;

/// An Ethernet frame without its FCS. Pass it on with std::move.
struct Frame {
  std::vector<std::uint8_t> bytes;
  /// A `corrupt` fault flipped one of its bits. Only checkers and statistics may look at this.
  bool corrupted = false;
  /// The NIC that shows it to its cables has summed its iCRC with the simulator's own codec, so the
  /// checker would learn nothing by doing the same. The fabric never sees it set.
  bool summed = false;
  /// Tells it from every other frame, for whoever keeps account of them. Otherwise 0.
  std::uint64_t serial = 0;
};

/// A frame on its last link, to port `plane` of `host`.
struct Delivery {
  std::uint32_t host = 0;
  std::uint32_t plane = 0;
  Time arrival = 0;  ///< Of its last bit.
  Frame frame;
};

}  // namespace mrc::sim
