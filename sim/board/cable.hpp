#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/board/board_model.hpp"
#include "sim/board/phy_model.hpp"

namespace mrc::sim {

/// One direction of a cable with its two PHYs, which pass a MAC's pins and clock to the other MAC.
/// A PHY in loopback returns them to its own instead.
class Cable {
 public:
  Cable(const PortPins& from, const PortPins& to) : from_{from}, to_{to} {}

  /// Call it after each edge of the sender's clock. Returns a frame that has just ended, without
  /// its preamble and FCS.
  std::optional<std::vector<uint8_t>> carry();

  /// Sends the receiver a frame from elsewhere, in place of whatever the sender sends meanwhile.
  void inject(std::span<const uint8_t> frame) { source_.send(on_the_wire(frame)); }

  /// While it is false the receiver gets no data, and a slow clock.
  bool plugged = true;
  /// The data lines that stay low in the sender's loopback.
  uint8_t dead_lines = 0;
  /// Bursts with a bad preamble, FCS or gap, or with the error signal.
  uint32_t bad_bursts = 0;

 private:
  std::optional<std::vector<uint8_t>> take_frame();

  PortPins from_;
  PortPins to_;
  RgmiiSource source_;
  RgmiiSink sink_;
  bool injecting_ = false;
  uint32_t unplugged_edges_ = 0;
};

}  // namespace mrc::sim
