#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "firmware/network/port_registers.hpp"
#include "firmware/platform/hardware.hpp"
#include "sim/board/phy_model.hpp"

class VerilatedContext;
class Vboard_port;  // NOLINT(readability-identifier-naming)

namespace mrc::test {

using Bytes = std::vector<uint8_t>;
namespace port = firmware::port;
using sim::on_the_wire;

/// mrc_board_port between a PHY and a NIC, with three unrelated clocks. As Hardware it is the bus.
class PortBench final : public firmware::Hardware {
 public:
  struct Received {
    Bytes bytes;
    bool faulty = false;
    bool operator==(const Received&) const = default;
  };

  /// The PHY's clock is 250 ppm faster than ours, which is more than Ethernet allows.
  explicit PortBench(uint32_t core_mhz = 75, uint32_t phy_address = 1, uint32_t seed = 1);
  ~PortBench();

  void reset(uint32_t cycles);
  void run_us(double microseconds);
  /// False if it is not so within the time.
  bool run_until(const std::function<bool()>& done, double microseconds);
  /// Until everything queued has gone through.
  void drain();

  uint32_t read_register(uint32_t address) override { return access(address, false, 0); }
  void write_register(uint32_t address, uint32_t value) override { access(address, true, value); }
  uint32_t status() { return read_register(port::kStatusAddr); }
  uint32_t count(port::Counter counter) {
    return read_register(port::kCountersAddr + 4 * static_cast<uint32_t>(counter));
  }
  [[nodiscard]] bool link_up() const;
  [[nodiscard]] bool interrupt() const;

  /// Random bytes, but for an EtherType and a protocol. The default is UDP over IPv6.
  Bytes frame(size_t bytes, uint16_t ether_type = 0x86DD, uint8_t protocol = 17);

  sim::MdioPhy phy;
  sim::RgmiiSource from_wire;
  sim::RgmiiSink to_wire;
  std::deque<Bytes> from_nic;
  std::vector<Received> to_nic;
  std::mt19937 random;
  bool rx_clock_runs = true;
  bool nic_pauses = false;

 private:
  uint32_t access(uint32_t address, bool write, uint32_t value);
  void run_core_cycle();
  void offer_word();
  void take_word();

  std::unique_ptr<VerilatedContext> context_;
  std::unique_ptr<Vboard_port> rtl_;
  uint64_t core_half_ps_;
  uint64_t next_core_ps_ = 0, next_tx_ps_ = 1234, next_rx_ps_ = 2901;
  size_t sent_bytes_ = 0;
  Bytes arriving_;
};

}  // namespace mrc::test
