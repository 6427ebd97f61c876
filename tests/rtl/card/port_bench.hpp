// One port of a card, between a MAC and a stand-in for the NIC and the CPU, on three clocks.
#pragma once

#include <Vcard_port.h>

#include <bit>
#include <cstring>

#include "firmware/network/port_registers.hpp"
#include "sim/card/mac_model.hpp"
#include "sim/kernel/bits.hpp"
#include "tests/support/rtl_bench.hpp"

namespace mrc::test {

using sim::MacFrame;
using Frames = std::vector<MacFrame>;

class CardPortBench final : public sim::Clocked {
 public:
  enum class Count : std::uint8_t {
    kNic,
    kCpu,
    kCpuDropped,
    kOverflowed,
    kCut,
    kDropped,
    kSent = 7
  };

  explicit CardPortBench(double core_megahertz = 250) {
    m_.bus_read_i = m_.bus_write_i = m_.tick_i = 0;
    m_.rst_i = m_.mac_link_up_i = 1;
    clocks_.add(&m_.clk_i, *this, core_megahertz);
    mac_clocks_ = {&clocks_.add(&m_.mac_tx_clk_i, transmitter, sim::kMacMegahertz * 1.00009),
                   &clocks_.add(&m_.mac_rx_clk_i, receiver, sim::kMacMegahertz * 0.99993)};
    transmitter.on_frame = [this](MacFrame frame) { on_wire.push_back(std::move(frame)); };
    run_ns(200);
    context_->assertOn(true);
    m_.rst_i = 0;
    transmitter.in_reset = receiver.in_reset = false;
    run_until([this] { return link_up(); });
  }
  CardPortBench(const CardPortBench&) = delete;
  CardPortBench& operator=(const CardPortBench&) = delete;
  ~CardPortBench() override {
    EXPECT_EQ(violations_.first(), std::vector<std::string>{});
    EXPECT_FALSE(context_->gotError());
    Verilated::threadContextp(context_.get());
  }

  [[nodiscard]] sim::Time now() const { return clocks_.now(); }
  void run_ns(sim::Time time) { clocks_.run_for(time * sim::kNanosecond); }
  void run_until(const std::function<bool()>& holds) {
    for (const sim::Time end = now() + sim::kMillisecond; !holds(); clocks_.step()) {
      require(now() < end, "it finishes its work");
    }
  }
  /// Until nothing is on its way in either direction.
  void drain() {
    run_until([this] { return receiver.idle() && from_nic.empty(); });
    run_ns(3000);
  }

  [[nodiscard]] bool link_up() const { return m_.link_up_o != 0; }
  void set_link(bool up) { m_.mac_link_up_i = up ? 1 : 0; }
  void run_mac_clocks(bool run) {
    for (sim::Clocks::Clock* clock : mac_clocks_) clock->running = run;
  }
  /// The NIC is reset too, and forgets its frames.
  void press_reset() {
    m_.rst_i = 1;
    wait_cycles(16);
    m_.rst_i = 0;
  }

  std::uint32_t read(std::uint32_t address) { return access(m_.bus_read_i, address, 0); }
  void write(std::uint32_t address, std::uint32_t word) { access(m_.bus_write_i, address, word); }
  std::uint32_t count(Count which) {
    return read(firmware::port::kCountersAddr + 4 * static_cast<std::uint32_t>(which));
  }

 private:
  static std::unique_ptr<VerilatedContext> random_context() {
    static int seed = 0;
    auto context = std::make_unique<VerilatedContext>();
    context->threads(1);
    context->fatalOnError(false);
    context->assertOn(false);
    context->randReset(2);
    context->randSeed(++seed);
    return context;
  }

  void wait_cycles(std::uint64_t cycles) {
    run_until([this, end = cycle_ + cycles] { return cycle_ == end; });
  }

  std::uint32_t access(CData& strobe, std::uint32_t address, std::uint32_t word) {
    m_.bus_addr_i = static_cast<SData>(address / 4);
    m_.bus_wdata_i = word;
    strobe = 1;
    wait_cycles(1);
    strobe = 0;
    run_until([this] { return m_.bus_done_o != 0; });
    const std::uint32_t value = m_.bus_rdata_o;
    wait_cycles(1);
    return value;
  }

  void sample(sim::Time /*now*/) override {
    ++cycle_;
    if (m_.rst_i != 0) {
      from_nic.clear();
      arriving_.clear();
      sent_bytes_ = 0;
      return;
    }
    if (m_.tx_tvalid_i != 0 && !from_nic.empty()) {
      require(m_.tx_tready_o != 0 || sent_bytes_ == 0, "the NIC is not held back within a frame");
      if (m_.tx_tready_o != 0) sent_bytes_ += sim::kCardBeatBytes;
      if (sent_bytes_ >= from_nic.front().size()) {
        from_nic.pop_front();
        sent_bytes_ = 0;
      }
    }
    require(m_.rx_tvalid_o != 0 || arriving_.empty(), "only whole frames reach the NIC");
    if (m_.rx_tvalid_o == 0) return;
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(m_.rx_tdata_o.data());
    arriving_.insert(arriving_.end(), bytes, bytes + std::popcount(m_.rx_tkeep_o));
    if (m_.rx_tlast_o != 0) {
      (m_.rx_tuser_o != 0 ? bad_at_nic : at_nic).push_back(std::exchange(arriving_, {}));
    }
  }

  void drive(sim::Time /*now*/) override {
    m_.tx_tvalid_i = from_nic.empty() ? 0 : 1;
    if (from_nic.empty()) return;
    const std::size_t left = from_nic.front().size() - sent_bytes_;
    const std::size_t bytes = std::min(left, sim::kCardBeatBytes);
    std::memcpy(m_.tx_tdata_i.data(), &from_nic.front()[sent_bytes_], bytes);
    m_.tx_tkeep_i = sim::low_bits(bytes);
    m_.tx_tlast_i = bytes == left ? 1 : 0;
  }

  std::unique_ptr<VerilatedContext> context_ = random_context();
  Vcard_port m_{context_.get()};
  sim::Violations violations_;
  sim::Clocks clocks_{[this] { m_.eval(); }};
  std::array<sim::Clocks::Clock*, 2> mac_clocks_{};
  std::uint64_t cycle_ = 0;
  std::size_t sent_bytes_ = 0;
  MacFrame arriving_;

 public:
  sim::MacTransmitter transmitter{{m_.mac_tx_tdata_o.data(), &m_.mac_tx_tkeep_o, &m_.mac_tx_tlast_o,
                                   &m_.mac_tx_tuser_o, &m_.mac_tx_tvalid_o},
                                  &m_.mac_tx_tready_i,
                                  &m_.mac_tx_rst_i,
                                  violations_};
  sim::MacReceiver receiver{{m_.mac_rx_tdata_i.data(), &m_.mac_rx_tkeep_i, &m_.mac_rx_tlast_i,
                             &m_.mac_rx_tuser_i, &m_.mac_rx_tvalid_i},
                            &m_.mac_rx_rst_i};
  std::deque<MacFrame> from_nic;
  Frames on_wire, at_nic, bad_at_nic;
};

}  // namespace mrc::test
