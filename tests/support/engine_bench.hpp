// A bench for one of the transport's engines, which sets up QPs through registers as firmware does.
//
// Tests count PSNs and MSNs from a QP's first. Those lie just short of the wrap, so every test
// crosses it.
#pragma once

#include <bit>
#include <cstdint>

#include "mrc/layout/registers.hpp"
#include "tests/support/rtl_bench.hpp"

namespace mrc::test {

inline constexpr std::uint32_t kQps = 32;  // As in mrc_bench_pkg.
inline constexpr std::uint32_t kDefaultQp = 5;
inline constexpr std::uint32_t kPsnMask = 0xFF'FFFF;
inline constexpr std::uint32_t kMsnMask = 0xFFFF;
inline constexpr std::uint32_t kFirstPsn = kPsnMask - 1;
inline constexpr std::uint32_t kFirstMsn = kMsnMask - 1;
inline constexpr std::uint32_t kFirstRqmsn = kMsnMask;

/// An enabled window of 128 x `mpr` packets. Only one QP at a time may have an `mpr` above 2.
inline layout::WindowSettings window_of(std::uint32_t qp, std::uint32_t mpr) {
  return {.enable = true,
          .size_log = static_cast<std::uint32_t>(std::bit_width(mpr - 1)),
          .mpr = mpr,
          .base = mpr <= 2 ? 2 * qp : 2 * kQps};
}

/// The model has the register port of mrc_bench_firmware, and `idle_o`.
template <typename Model>
class EngineBench : public RtlBench<Model> {
 public:
  using RtlBench<Model>::RtlBench;

  /// Chooses the QP that later calls are about. Connecting a QP also chooses it.
  void use(std::uint32_t qp) { qp_ = qp; }
  [[nodiscard]] std::uint32_t qp() const { return qp_; }

  /// Runs until all input has been taken, and the engine says that it is idle.
  void settle() {
    bool had_input = true;
    bool was_idle = false;
    this->wait_until([&] {
      const bool done = !had_input && was_idle;
      had_input = has_input();
      was_idle = this->rtl().idle_o != 0;
      return done;
    });
  }

  /// Flips the epoch.
  void fence() { operate({.fence = true}); }
  /// Breaks the rule that the engines are held, and run dry, before a QP's state is loaded.
  void never_hold() { write(0, 0); }

 protected:
  [[nodiscard]] virtual bool has_input() const = 0;

  void power_up() {
    this->rtl().write_i = 0;
    this->reset();
    await_firmware();
  }

  /// Writes a word of the QP's settings, which is named by its address for QP 0.
  void configure(std::uint32_t address, std::uint32_t word) {
    const bool is_option = address >= layout::kQpOptionsAddr;
    write(address + qp_ * (is_option ? layout::kQpOptionsStride : layout::kQpsStride), word);
  }

  void init_send(std::uint32_t first_psn) {
    configure(layout::kQpsSendWindowAddr, 0);
    write(layout::kControlInitSendPsnAddr, first_psn);
    write(layout::kControlInitSendNumbersAddr, layout::FirstNumbers{kFirstMsn, kFirstRqmsn}.pack());
    operate({.index = qp_, .init_send = true});
  }

  void init_receive(std::uint32_t first_psn, const layout::WindowSettings& window) {
    configure(layout::kQpsReceiveWindowAddr, 0);
    write(layout::kControlInitReceivePsnAddr, first_psn);
    write(layout::kControlInitReceiveNumbersAddr,
          layout::FirstNumbers{kFirstMsn, kFirstRqmsn}.pack());
    write(layout::kControlInitReceiveWindowAddr, window.pack());
    operate({.index = qp_, .init_receive = true});
  }

 private:
  void write(std::uint32_t address, std::uint32_t word) {
    this->rtl().address_i = address;
    this->rtl().data_i = word;
    this->pulse(this->rtl().write_i);
  }

  void operate(const layout::Operation& operation) {
    write(layout::kControlOperationAddr, operation.pack());
    await_firmware();
  }

  void await_firmware() {
    this->wait_until([this] { return this->rtl().busy_o == 0; });
  }

  std::uint32_t qp_ = kDefaultQp;
};

}  // namespace mrc::test
