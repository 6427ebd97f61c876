#include "sim/board/board_model.hpp"

#include <Vmrc_board_1.h>
#include <Vmrc_board_2.h>

#include <stdexcept>

namespace mrc::sim {
namespace {

std::unique_ptr<VerilatedContext> random_context(int seed) {
  auto context = std::make_unique<VerilatedContext>();
  context->threads(1);
  context->randReset(2);
  context->randSeed(seed);
  return context;
}

template <typename Model>
class VerilatedBoard final : public BoardModel {
 public:
  VerilatedBoard(uint32_t ports, int seed) : context_{random_context(seed)} {
    Model& m = model_;
    pins = {&m.clk_i, &m.rst_i, &m.tx_clk_i, &m.uart_rx_i, &m.uart_tx_o, &m.leds_o, {}};
    for (uint32_t p = 0; p < ports; ++p) {
      pins.ports.push_back({&m.rgmii_tx_clk_o[p], &m.rgmii_tx_ctl_o[p], &m.rgmii_txd_o[p],
                            &m.rgmii_rx_clk_i[p], &m.rgmii_rx_ctl_i[p], &m.rgmii_rxd_i[p],
                            &m.phy_rst_no[p], &m.mdc_o[p], &m.mdio_o[p], &m.mdio_oe_o[p],
                            &m.mdio_i[p]});
    }
  }
  // A model finds its context through this thread's, as it ends.
  ~VerilatedBoard() override { Verilated::threadContextp(context_.get()); }

  void eval() override { model_.eval(); }
  void check_assertions(bool on) override { context_->assertOn(on); }

 private:
  std::unique_ptr<VerilatedContext> context_;
  Model model_{context_.get()};
};

}  // namespace

std::unique_ptr<BoardModel> BoardModel::make(uint32_t ports, int seed) {
  if (ports == 1) return std::make_unique<VerilatedBoard<Vmrc_board_1>>(ports, seed);
  if (ports == 2) return std::make_unique<VerilatedBoard<Vmrc_board_2>>(ports, seed);
  throw std::invalid_argument{"a board has 1 or 2 ports"};
}

}  // namespace mrc::sim
