#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace mrc::sim {

class MdioPhy;

struct PortPins {
  uint8_t *tx_clk, *tx_ctl, *txd;
  uint8_t *rx_clk, *rx_ctl, *rxd;
  uint8_t *phy_rst_n, *mdc, *mdio_out, *mdio_enabled, *mdio_in;
  const MdioPhy* phy = nullptr;  ///< The one on these pins, if there is one.
};

struct BoardPins {
  uint8_t *clk, *rst, *tx_clk;
  uint8_t *uart_rx, *uart_tx, *leds;
  std::vector<PortPins> ports;
};

/// mrc_board, with the firmware in its RAM and every other bit random.
class BoardModel {
 public:
  /// Throws std::invalid_argument unless there are 1 or 2 ports.
  static std::unique_ptr<BoardModel> make(uint32_t ports, int seed);

  virtual ~BoardModel() = default;
  virtual void eval() = 0;
  virtual void check_assertions(bool on) = 0;

  BoardPins pins{};
};

}  // namespace mrc::sim
