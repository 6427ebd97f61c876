#pragma once

#include <cstdint>

#include "sim/network/frame.hpp"

namespace mrc::sim {

/// A frame on its way into a NIC.
struct Arrival {
  Time last_bit = 0;
  Frame frame;
  bool bad_fcs = false;
};

/// What a NIC's ports are plugged into.
class Cables {
 public:
  virtual ~Cables() = default;
  [[nodiscard]] virtual uint32_t mbps(uint32_t port, Time now) const = 0;
  /// The MAC has the whole frame, whose last bit will leave at `last_bit`.
  virtual void sent(uint32_t port, Frame frame, Time now, Time last_bit) = 0;
  /// The NIC is about to get the start of the frame.
  virtual void receiving(uint32_t port, const Arrival& arrival, Time now) = 0;
};

}  // namespace mrc::sim
