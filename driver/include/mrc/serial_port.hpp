#pragma once

#include <string>

#include "mrc/byte_stream.hpp"

namespace mrc {

/// A terminal device such as /dev/ttyUSB1, at 8N1 with no flow control. One program at a time may
/// have it. If it goes away, reading and writing throw DeviceLost.
class SerialPort final : public ByteStream {
 public:
  static constexpr uint32_t kDefaultBaud = 1'000'000;

  explicit SerialPort(std::string path, uint32_t baud = kDefaultBaud);
  ~SerialPort() override;

  void write(std::span<const uint8_t> bytes) override;
  size_t read(std::span<uint8_t> bytes, std::chrono::nanoseconds timeout) override;
  [[nodiscard]] std::chrono::nanoseconds now() const override;

 private:
  void configure(uint32_t baud) const;
  [[nodiscard]] bool wait_for(short event, std::chrono::nanoseconds timeout) const;

  std::string path_;
  int descriptor_;
};

}  // namespace mrc
