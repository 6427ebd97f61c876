#include "sim/board/board_pair.hpp"

#include <algorithm>

namespace mrc::sim {
namespace {

using std::chrono::nanoseconds;
using namespace std::chrono_literals;

constexpr uint64_t kFsPerNs = 1'000'000;
constexpr nanoseconds kResetTime = 2us;

// Each oscillator is off by its own amount, within Ethernet's 100 ppm.
constexpr std::array<int, 2> kCorePpm{83, -71};
constexpr std::array<int, 2> kTransmitPpm{-97, 89};

uint64_t period_fs(double hertz, int ppm = 0) {
  return static_cast<uint64_t>(1e15 / (hertz * (1 + ppm * 1e-6)));
}

}  // namespace

BoardPair::Board::Board(BoardPair& pair, uint32_t ports, uint32_t number)
    : model{BoardModel::make(ports, static_cast<int>(number) + 1)},
      uart{period_fs(MRC_BOARD_BAUD)},
      stream{pair, uart},
      core{period_fs(MRC_BOARD_CLOCK_KHZ * 1e3, kCorePpm.at(number)), 5'000'003ULL * number},
      transmit{period_fs(2 * 125e6, kTransmitPpm.at(number)), 1'300'021ULL * (number + 1)} {
  for (uint32_t port = 0; port < ports; ++port) phys.emplace_back(1 + 2 * number + port);
  for (uint32_t port = 0; port < ports; ++port) model->pins.ports[port].phy = &phys[port];
  *model->pins.rst = 1;
  model->check_assertions(false);  // They would judge random bits until the reset has spread.
}

BoardPair::BoardPair(uint32_t ports) {
  for (uint32_t n = 0; n < 2; ++n) boards_[n] = std::make_unique<Board>(*this, ports, n);
  for (uint32_t n = 0; n < 2; ++n) {
    for (uint32_t port = 0; port < ports; ++port) {
      boards_[n]->cables.emplace_back(boards_[n]->model->pins.ports[port],
                                      boards_[1 - n]->model->pins.ports[port]);
    }
  }
  run_for(kResetTime);
  for (const auto& board : boards_) {
    *board->model->pins.rst = 0;
    board->model->check_assertions(true);
    board->uart.from_board.clear();
    for (Cable& cable : board->cables) cable.bad_bursts = 0;
  }
}

nanoseconds BoardPair::now() const { return nanoseconds{time_fs_ / kFsPerNs}; }

void BoardPair::run_for(nanoseconds time) {
  for (const uint64_t end = time_fs_ + time.count() * kFsPerNs; time_fs_ < end;) step();
}

void BoardPair::set_plugged(uint32_t port, bool plugged) {
  for (const auto& board : boards_) {
    board->cables.at(port).plugged = plugged;
    board->phys.at(port).set_link(plugged);
  }
}

void BoardPair::press_reset(uint32_t board) {
  *boards_.at(board)->model->pins.rst = 1;
  run_for(kResetTime);
  *boards_.at(board)->model->pins.rst = 0;
}

void BoardPair::step() {
  Board& a = *boards_[0];
  Board& b = *boards_[1];
  time_fs_ = std::min({a.core.next_fs, b.core.next_fs, a.transmit.next_fs, b.transmit.next_fs});
  if (time_fs_ == a.transmit.next_fs) return step_transmit(0);
  if (time_fs_ == b.transmit.next_fs) return step_transmit(1);
  step_core(time_fs_ == a.core.next_fs ? a : b);
}

void BoardPair::step_core(Board& board) {
  const BoardPins& pins = board.model->pins;
  board.core.next_fs += board.core.step_fs;
  *pins.uart_rx = board.uart.drive(time_fs_);
  *pins.clk = 1;
  board.model->eval();
  // Nothing happens on the falling edge, so the next edge of the faster clock may bring it.
  *pins.clk = 0;

  board.uart.sample(time_fs_, *pins.uart_tx != 0);
  for (size_t p = 0; p < pins.ports.size(); ++p) {
    const PortPins& port = pins.ports[p];
    *port.mdio_in = board.phys[p].step(*port.phy_rst_n != 0, *port.mdc != 0, *port.mdio_out != 0,
                                       *port.mdio_enabled != 0);
  }
}

void BoardPair::step_transmit(uint32_t number) {
  Board& board = *boards_[number];
  board.transmit.next_fs += board.transmit.step_fs;
  *board.model->pins.tx_clk ^= 1;
  board.model->eval();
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
