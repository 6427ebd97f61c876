#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "mrc/layout/instrument.hpp"
#include "mrc/uart_device.hpp"

namespace mrc::ctl {

/// Ports count from 0.
struct PhyRegister {
  uint32_t port = 0;
  uint32_t number = 0;
  std::optional<uint32_t> mmd;  ///< Default: a register of clause 22.
};

struct WrongByte {
  uint32_t offset;
  uint8_t value;
};

/// The PC's side of a board's test instrument. Calls throw Error if firmware does not answer.
class Instrument {
 public:
  /// The device must outlive it. `timeout` is for firmware's answer, and for a PHY to wake.
  Instrument(UartDevice& device, std::chrono::nanoseconds timeout)
      : device_{device}, timeout_{timeout} {}

  [[nodiscard]] UartDevice& device() const { return device_; }
  /// Asks less often as the wait grows. False if it is still not so after `timeout`.
  bool await(const std::function<bool()>& holds, std::chrono::nanoseconds timeout);

  /// These two throw Error if the PHY does not answer.
  uint32_t read_phy(const PhyRegister& place);
  void write_phy(const PhyRegister& place, uint16_t value);

  /// They are measured against the core's clock, over the last 4,096 of its cycles.
  uint32_t transmit_clock_khz();
  uint32_t receive_clock_khz(uint32_t port);
  /// Returns once the MAC has the last of them.
  void send_test_frames(uint32_t port, uint32_t count);

  void clear_checker();
  void start_stream(const layout::instrument::StreamQueues& queues);
  void stop_stream();
  layout::instrument::StreamReport report();
  /// Only once a report has counted one.
  WrongByte first_wrong_byte();

 private:
  uint32_t read(uint32_t address);
  void write(uint32_t address, uint32_t value);
  void request(layout::instrument::Request request);
  uint32_t access_phy(const PhyRegister& place, uint32_t value);
  uint32_t clock_khz(uint32_t address);

  template <typename Record>
  void give(const Record& record);

  UartDevice& device_;
  std::chrono::nanoseconds timeout_;
};

}  // namespace mrc::ctl
