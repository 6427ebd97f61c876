#include "sim/board/clocked_board.hpp"

#include <array>

namespace mrc::sim {
namespace {

// Each oscillator is off by its own amount, within Ethernet's 100 ppm.
constexpr std::array<int, 2> kCorePpm{83, -71};
constexpr std::array<int, 2> kTransmitPpm{-97, 89};

uint64_t period_fs(double hertz, int ppm = 0) {
  return static_cast<uint64_t>(1e15 / (hertz * (1 + ppm * 1e-6)));
}

}  // namespace

ClockedBoard::ClockedBoard(uint32_t ports, uint32_t number)
    : model{BoardModel::make(ports, static_cast<int>(number) + 1)},
      uart{period_fs(MRC_BOARD_BAUD)},
      core{period_fs(MRC_BOARD_CLOCK_KHZ * 1e3, kCorePpm.at(number)), 5'000'003ULL * number},
      transmit{period_fs(2 * 125e6, kTransmitPpm.at(number)), 1'300'021ULL * (number + 1)} {
  for (uint32_t port = 0; port < ports; ++port) phys.emplace_back(1 + 2 * number + port);
  for (uint32_t port = 0; port < ports; ++port) model->pins.ports[port].phy = &phys[port];
  *model->pins.rst = 1;
  model->check_assertions(false);  // They would judge random bits until the reset has spread.
}

void ClockedBoard::end_power_up() {
  *model->pins.rst = 0;
  model->check_assertions(true);
  uart.from_board.clear();
}

void ClockedBoard::step_core() {
  const BoardPins& pins = model->pins;
  const uint64_t time_fs = core.next_fs;
  core.next_fs += core.step_fs;
  *pins.uart_rx = uart.drive(time_fs);
  *pins.clk = 1;
  model->eval();
  // Nothing happens on the falling edge, so the next edge of the faster clock may bring it.
  *pins.clk = 0;

  uart.sample(time_fs, *pins.uart_tx != 0);
  for (size_t p = 0; p < pins.ports.size(); ++p) {
    const PortPins& port = pins.ports[p];
    *port.mdio_in = phys[p].step(*port.phy_rst_n != 0, *port.mdc != 0, *port.mdio_out != 0,
                                 *port.mdio_enabled != 0);
  }
}

void ClockedBoard::step_transmit() {
  transmit.next_fs += transmit.step_fs;
  *model->pins.tx_clk ^= 1;
  model->eval();
}

}  // namespace mrc::sim
