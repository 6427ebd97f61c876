#pragma once

#include <cstdint>

#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {

/// The host's way to the registers, or firmware's. Outside the scenario's time an access is made at
/// once, which is what lets thousands of NICs be brought up in seconds.
class RegisterBus final : public RegisterPort {
 public:
  /// `timer` is kHostAccess or kFirmwareAccess.
  RegisterBus(Core& core, Timer timer, Violations& violations)
      : core_{core}, timer_{timer}, violations_{violations} {}

  void write(uint32_t address, uint32_t value) override {
    begin({.address = address, .value = value});
  }
  void read(uint32_t address) override { begin({.address = address, .is_read = true}); }
  [[nodiscard]] bool quiet() const override { return accesses_.empty(); }
  [[nodiscard]] uint64_t reads_answered() const override { return reads_answered_; }
  [[nodiscard]] Answer last_read() const override { return last_read_; }
  [[nodiscard]] bool interrupt() const override {
    return of_firmware() ? core_.registers.firmware_interrupt() : vectors() != 0;
  }
  [[nodiscard]] uint32_t vectors() const override {
    return of_firmware() ? 0 : core_.registers.vectors();
  }

  void set_timed(bool timed) { timed_ = timed; }
  /// Its timer.
  void run();

 private:
  struct Access {
    Time due = 0;
    uint32_t address = 0;
    uint32_t value = 0;
    bool is_read = false;
    bool made = false;  ///< A read whose value is on its way back.
    bool refused = false;
  };

  [[nodiscard]] bool of_firmware() const { return timer_ == kFirmwareAccess; }
  void begin(Access access);
  void make(Access& access);
  void end(const Access& access);

  Core& core_;
  Timer timer_;
  Violations& violations_;
  bool timed_ = false;
  RingQueue<Access> accesses_;
  Time free_ = 0;
  uint64_t reads_answered_ = 0;
  Answer last_read_;
};

}  // namespace mrc::sim::fast
