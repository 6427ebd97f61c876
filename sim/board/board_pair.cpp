#include "sim/board/board_pair.hpp"

#include <algorithm>

namespace mrc::sim {

using std::chrono::nanoseconds;

BoardPair::BoardPair(uint32_t ports) {
  for (uint32_t n = 0; n < 2; ++n) boards_[n] = std::make_unique<Board>(*this, ports, n);
  for (uint32_t n = 0; n < 2; ++n) {
    for (uint32_t port = 0; port < ports; ++port) {
      boards_[n]->cables.emplace_back(boards_[n]->model->pins.ports[port],
                                      boards_[1 - n]->model->pins.ports[port]);
    }
  }
  run_for(ClockedBoard::kResetTime);
  for (const auto& board : boards_) {
    board->end_power_up();
    for (Cable& cable : board->cables) cable.bad_bursts = 0;
  }
}

nanoseconds BoardPair::now() const { return nanoseconds{time_fs_ / ClockedBoard::kFsPerNs}; }

void BoardPair::run_for(nanoseconds time) {
  for (const uint64_t end = time_fs_ + time.count() * ClockedBoard::kFsPerNs; time_fs_ < end;)
    step();
}

void BoardPair::set_plugged(uint32_t port, bool plugged) {
  for (const auto& board : boards_) {
    board->cables.at(port).plugged = plugged;
    board->phys.at(port).set_link(plugged);
  }
}

void BoardPair::press_reset(uint32_t board) {
  *boards_.at(board)->model->pins.rst = 1;
  run_for(ClockedBoard::kResetTime);
  *boards_.at(board)->model->pins.rst = 0;
}

void BoardPair::step() {
  Board& a = *boards_[0];
  Board& b = *boards_[1];
  time_fs_ = std::min({a.core.next_fs, b.core.next_fs, a.transmit.next_fs, b.transmit.next_fs});
  if (time_fs_ == a.transmit.next_fs) return step_transmit(0);
  if (time_fs_ == b.transmit.next_fs) return step_transmit(1);
  (time_fs_ == a.core.next_fs ? a : b).step_core();
}

void BoardPair::step_transmit(uint32_t number) {
  Board& board = *boards_[number];
  board.step_transmit();
  for (uint32_t port = 0; port < board.cables.size(); ++port) {
    const auto frame = board.cables[port].carry();
    if (frame && on_frame) on_frame(number, port, *frame);
  }
  boards_[1 - number]->model->eval();
}

void BoardPair::Stream::write(std::span<const uint8_t> bytes) {
  line_.to_board.insert(line_.to_board.end(), bytes.begin(), bytes.end());
}

size_t BoardPair::Stream::read(std::span<uint8_t> bytes, nanoseconds timeout) {
  for (const nanoseconds end = now() + timeout; line_.from_board.empty() && now() < end;) {
    pair_.step();
  }
  const std::ptrdiff_t count = std::min(std::ssize(bytes), std::ssize(line_.from_board));
  std::copy_n(line_.from_board.begin(), count, bytes.begin());
  line_.from_board.erase(line_.from_board.begin(), line_.from_board.begin() + count);
  return static_cast<size_t>(count);
}

}  // namespace mrc::sim
