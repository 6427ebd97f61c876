#include "sim/board/cable.hpp"

#include <algorithm>

namespace mrc::sim {
namespace {

bool loops_back(const PortPins& port) { return port.phy != nullptr && port.phy->loopback(); }

}  // namespace

std::optional<std::vector<uint8_t>> Cable::carry() {
  const bool rising = *from_.tx_clk != 0;
  RgmiiPins sent{*from_.txd, *from_.tx_ctl != 0};
  if (loops_back(from_)) {
    *from_.rxd = sent.data & ~dead_lines;
    *from_.rx_ctl = sent.control;
    *from_.rx_clk = rising;
    sent = {};
  }
  if (rising) injecting_ = source_.bytes_left() != 0;
  const RgmiiPins passed = injecting_ ? source_.before_edge(rising) : sent;

  if (!loops_back(to_)) {
    *to_.rxd = plugged ? passed.data : 0;
    *to_.rx_ctl = plugged && passed.control;
    if (plugged || ++unplugged_edges_ % 5 == 0) *to_.rx_clk = rising;
  }

  sink_.after_edge(rising, sent);
  return sink_.bursts.empty() ? std::nullopt : take_frame();
}

std::optional<std::vector<uint8_t>> Cable::take_frame() {
  constexpr size_t kPreambleBytes = 8, kLeastFrameBytes = 60, kFcsBytes = 4, kLeastGap = 12;
  const RgmiiSink::Burst burst = std::move(sink_.bursts.front());
  sink_.bursts.clear();
  if (burst.bytes.size() >= kPreambleBytes + kLeastFrameBytes + kFcsBytes) {
    std::vector<uint8_t> frame{burst.bytes.begin() + kPreambleBytes, burst.bytes.end() - kFcsBytes};
    if (!burst.error && burst.gap_before >= kLeastGap && on_the_wire(frame) == burst.bytes) {
      return frame;
    }
  }
  ++bad_bursts;
  return std::nullopt;
}

}  // namespace mrc::sim
