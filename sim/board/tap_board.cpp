#include "sim/board/tap_board.hpp"

#include <algorithm>
#include <utility>

#include "sim/kernel/time.hpp"

namespace mrc::sim {
namespace {

using std::chrono::nanoseconds;
using namespace std::chrono_literals;

/// Of one port at a time, so that a flood cannot stop the simulation.
constexpr int kMostReads = 1024;
/// The windows of four QPs.
constexpr size_t kMostToOne = 512;
// Broadcasts are held to what firmware can take, as by a switch's storm control.
constexpr size_t kMostToGroup = 8;
constexpr nanoseconds kGroupSpacing = 300us;

constexpr nanoseconds kBusyAfterOutput = 40us;
/// Firmware takes about this long over each byte of a frame that it answers, and over its headers.
constexpr nanoseconds kBusyForEachByte = 500ns;
constexpr nanoseconds kBusyAfterInput = 400us;
/// What a full ring of them takes.
constexpr nanoseconds kLongestBacklog = 8ms;

uint64_t femtoseconds(nanoseconds time) { return time.count() * ClockedBoard::kFsPerNs; }

}  // namespace

TapBoard::Port::Port(const PortPins& pins)
    : outward{pins, {.rx_clk = &ignored, .rx_ctl = &ignored, .rxd = &ignored}},
      inward{{.tx_clk = pins.tx_clk, .tx_ctl = &low, .txd = &low}, pins} {}

TapBoard::TapBoard(std::vector<TapInterface> taps)
    : taps_{std::move(taps)}, board_{static_cast<uint32_t>(taps_.size()), 0} {
  for (const PortPins& pins : board_.model->pins.ports) ports_.emplace_back(pins);
  for (Port& port : ports_) port.outward.plugged = false;  // The pins are random until the reset.
  run_for(ClockedBoard::kResetTime);
  board_.end_power_up();
  for (Port& port : ports_) port.outward.plugged = true;
}

void TapBoard::run_for(nanoseconds time) {
  const bool look_at_links = interfaces_.changed() || time_fs_ == 0;
  for (uint32_t number = 0; number < ports_.size(); ++number) {
    if (look_at_links) {
      ports_[number].inward.plugged = taps_[number].up();
      board_.phys[number].set_link(ports_[number].inward.plugged);
    }
    read(number);
  }
  if (look_at_links) stay_busy(kBusyAfterInput);
  if (board_.uart.busy()) stay_busy(kBusyAfterOutput);
  for (const uint64_t end = time_fs_ + femtoseconds(time); time_fs_ < end;) step();
}

void TapBoard::read(uint32_t number) {
  Port& port = ports_[number];
  for (int count = 0; count < kMostReads; ++count) {
    const std::span<const uint8_t> frame = taps_[number].read();
    if (frame.empty()) return;
    const bool to_group = (frame[0] & 1) != 0;
    if (to_group) {
      if (port.to_group.size() == kMostToGroup) port.to_group.pop_front();
      port.to_group.emplace_back(frame.begin(), frame.end());
    } else if (port.to_one.size() < kMostToOne) {
      port.to_one.emplace_back(frame.begin(), frame.end());
    }
  }
}

void TapBoard::feed(Port& port) {
  if (time_fs_ < port.wire_free_fs) return;
  const bool group_turn = !port.to_group.empty() && time_fs_ >= port.next_group_fs;
  Frames& queue = group_turn ? port.to_group : port.to_one;
  if (queue.empty()) return;
  const size_t bytes = queue.front().size();
  port.inward.inject(queue.front());
  queue.pop_front();
  port.wire_free_fs = time_fs_ + femtoseconds(nanoseconds{wire_time(bytes, 1000) / kNanosecond});
  if (group_turn) port.next_group_fs = time_fs_ + femtoseconds(kGroupSpacing);
  // Firmware takes frames one at a time, so their times add up.
  const nanoseconds work = kBusyAfterInput + static_cast<int64_t>(bytes) * kBusyForEachByte;
  busy_until_fs_ = std::min(std::max(busy_until_fs_, time_fs_) + femtoseconds(work),
                            time_fs_ + femtoseconds(kLongestBacklog));
}

void TapBoard::step() {
  time_fs_ = std::min(board_.core.next_fs, board_.transmit.next_fs);
  if (time_fs_ != board_.transmit.next_fs) return board_.step_core();
  board_.step_transmit();
  for (uint32_t number = 0; number < ports_.size(); ++number) {
    Port& port = ports_[number];
    feed(port);
    port.inward.carry();
    const auto frame = port.outward.carry();
    if (!frame || !port.outward.plugged) continue;
    taps_[number].write(*frame);
    stay_busy(kBusyAfterOutput);
  }
  board_.model->eval();
}

void TapBoard::stay_busy(nanoseconds time) {
  busy_until_fs_ = std::max(busy_until_fs_, time_fs_ + femtoseconds(time));
}

}  // namespace mrc::sim
