#include "tests/rtl/board/bench.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "Vboard_port.h"

namespace mrc::test {

PortBench::PortBench(uint32_t core_mhz, uint32_t phy_address, uint32_t seed)
    : phy{phy_address},
      random{seed},
      context_{std::make_unique<VerilatedContext>()},
      core_half_ps_{500'000 / core_mhz + 1} {
  context_->randReset(2);
  context_->randSeed(static_cast<int>(seed));
  rtl_ = std::make_unique<Vboard_port>(context_.get());
  rtl_->clk_i = rtl_->tx_clk_i = rtl_->rgmii_rx_clk_i = 0;
  rtl_->bus_read_i = rtl_->bus_write_i = rtl_->tx_tvalid_i = 0;
  rtl_->rgmii_rx_ctl_i = rtl_->rgmii_rxd_i = 0;
  rtl_->phy_command_i = 0;
  context_->assertOn(false);  // Reset takes some cycles to reach every part.
  reset(32);
  context_->assertOn(true);
  run_us(1);
  to_wire = {};
  phy.violations = 0;
}

PortBench::~PortBench() {
  EXPECT_EQ(phy.violations, 0U);
  rtl_->final();
}

bool PortBench::link_up() const { return rtl_->link_up_o != 0; }
bool PortBench::interrupt() const { return rtl_->interrupt_o != 0; }

void PortBench::reset(uint32_t cycles) {
  from_nic.clear();
  sent_bytes_ = 0;
  rtl_->rst_i = 1;
  for (uint32_t cycle = 0; cycle < cycles; ++cycle) run_core_cycle();
  rtl_->rst_i = 0;
  arriving_.clear();
}

Bytes PortBench::frame(size_t bytes, uint16_t ether_type, uint8_t protocol) {
  Bytes frame(std::max<size_t>(bytes, 24));
  for (uint8_t& byte : frame) byte = static_cast<uint8_t>(random());
  frame[12] = static_cast<uint8_t>(ether_type >> 8);
  frame[13] = static_cast<uint8_t>(ether_type);
  frame[ether_type == 0x0800 ? 23 : 20] = protocol;
  frame.resize(bytes);
  return frame;
}

// Bytes that are not kept, and all of a beat that is not valid, are noise.
void PortBench::offer_word() {
  rtl_->tx_tvalid_i = !from_nic.empty() && !nic_pauses;
  rtl_->tx_tdata_i = static_cast<uint32_t>(random());
  if (rtl_->tx_tvalid_i == 0) return;
  const Bytes& frame = from_nic.front();
  const size_t bytes = std::min<size_t>(frame.size() - sent_bytes_, 4);
  for (size_t i = bytes; i-- > 0;)
    rtl_->tx_tdata_i = rtl_->tx_tdata_i << 8 | frame[sent_bytes_ + i];
  rtl_->tx_tkeep_i = static_cast<uint8_t>((1U << bytes) - 1);
  rtl_->tx_tlast_i = sent_bytes_ + bytes == frame.size();
  if (rtl_->tx_tready_o == 0) return;
  sent_bytes_ += bytes;
  if (rtl_->tx_tlast_i != 0) {
    from_nic.pop_front();
    sent_bytes_ = 0;
  }
}

void PortBench::take_word() {
  if (rtl_->rx_tvalid_o == 0 || rtl_->rst_i != 0) return;
  if (rtl_->rx_tlast_o == 0) {
    EXPECT_EQ(rtl_->rx_tkeep_o, 15);
  }
  for (int i = 0; i < 4; ++i) {
    if (rtl_->rx_tkeep_o >> i & 1)
      arriving_.push_back(static_cast<uint8_t>(rtl_->rx_tdata_o >> 8 * i));
  }
  if (rtl_->rx_tlast_o != 0)
    to_nic.push_back({std::exchange(arriving_, {}), rtl_->rx_tuser_o != 0});
}

// It ends just after a rising edge of the core's clock.
void PortBench::run_core_cycle() {
  offer_word();
  for (;;) {
    const uint64_t now = std::min({next_core_ps_, next_tx_ps_, next_rx_ps_});
    if (now == next_tx_ps_) {
      next_tx_ps_ += 4000;
      rtl_->tx_clk_i ^= 1;
      rtl_->eval();
      to_wire.after_edge(rtl_->rgmii_tx_clk_o != 0, {rtl_->rgmii_txd_o, rtl_->rgmii_tx_ctl_o != 0});
    } else if (now == next_rx_ps_) {
      next_rx_ps_ += 3999;
      if (!rx_clock_runs) continue;
      const sim::RgmiiPins pins = from_wire.before_edge(rtl_->rgmii_rx_clk_i == 0);
      rtl_->rgmii_rxd_i = pins.data;
      rtl_->rgmii_rx_ctl_i = pins.control;
      rtl_->rgmii_rx_clk_i ^= 1;
      rtl_->eval();
    } else {
      next_core_ps_ += core_half_ps_;
      rtl_->clk_i ^= 1;
      rtl_->eval();
      if (rtl_->clk_i != 0) break;
    }
  }
  take_word();
  rtl_->mdio_i =
      phy.step(rtl_->phy_rst_no != 0, rtl_->mdc_o != 0, rtl_->mdio_o != 0, rtl_->mdio_oe_o != 0);
}

bool PortBench::run_until(const std::function<bool()>& done, double microseconds) {
  const uint64_t end = next_core_ps_ + static_cast<uint64_t>(microseconds * 1e6);
  while (!done()) {
    if (next_core_ps_ >= end) return false;
    run_core_cycle();
  }
  return true;
}

void PortBench::run_us(double microseconds) {
  run_until([] { return false; }, microseconds);
}

void PortBench::drain() {
  EXPECT_TRUE(run_until([&] { return from_nic.empty() && from_wire.bytes_left() == 0; }, 50'000));
  run_us(15);  // Long enough for a queue's worth of frames of one word.
}

uint32_t PortBench::access(uint32_t address, bool write, uint32_t value) {
  rtl_->bus_addr_i = static_cast<uint16_t>(address / 4);
  rtl_->bus_wdata_i = value;
  rtl_->bus_read_i = !write;
  rtl_->bus_write_i = write;
  for (int cycle = 1; cycle <= 3; ++cycle) {
    run_core_cycle();
    rtl_->bus_read_i = rtl_->bus_write_i = 0;
    rtl_->bus_addr_i = static_cast<uint16_t>(random() % 1024);
    rtl_->bus_wdata_i = static_cast<uint32_t>(random());
    EXPECT_EQ(rtl_->bus_done_o != 0, cycle == 3);
  }
  return rtl_->bus_rdata_o;
}

}  // namespace mrc::test
