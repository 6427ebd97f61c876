#include "mrc/serial_port.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "mrc/error.hpp"

namespace mrc {
namespace {

using std::chrono::nanoseconds;

speed_t speed_of(uint32_t baud) {
  constexpr std::array<std::pair<uint32_t, speed_t>, 9> kSpeeds{{{115'200, B115200},
                                                                 {230'400, B230400},
                                                                 {460'800, B460800},
                                                                 {500'000, B500000},
                                                                 {921'600, B921600},
                                                                 {1'000'000, B1000000},
                                                                 {1'500'000, B1500000},
                                                                 {2'000'000, B2000000},
                                                                 {3'000'000, B3000000}}};
  std::string known;
  for (const auto& [rate, speed] : kSpeeds) {
    if (rate == baud) return speed;
    known += fmt::format(" {}", rate);
  }
  throw Error{fmt::format("the baud rate is {}, but must be one of{}", baud, known)};
}

[[noreturn]] void throw_gone(const std::string& path, const char* why) {
  throw DeviceLost{fmt::format("{} has gone away: {}", path, why)};
}

}  // namespace

SerialPort::SerialPort(std::string path, uint32_t baud)
    : path_{std::move(path)},
      descriptor_{open(path_.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)} {
  if (descriptor_ < 0) throw Error{fmt::format("cannot open {}: {}", path_, std::strerror(errno))};
  try {
    configure(baud);
  } catch (...) {
    close(descriptor_);
    throw;
  }
}

SerialPort::~SerialPort() { close(descriptor_); }

void SerialPort::configure(uint32_t baud) const {
  termios settings{};
  if (tcgetattr(descriptor_, &settings) != 0) {
    throw Error{fmt::format("{} is not a serial port", path_)};
  }
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    throw Error{fmt::format("another program is using {}", path_)};
  }
  cfmakeraw(&settings);
  settings.c_cflag = (settings.c_cflag | CLOCAL | CREAD) & ~(CSTOPB | CRTSCTS);
  settings.c_iflag &= ~IXOFF;
  if (cfsetspeed(&settings, speed_of(baud)) != 0 ||
      tcsetattr(descriptor_, TCSANOW, &settings) != 0 || tcflush(descriptor_, TCIOFLUSH) != 0) {
    throw Error{fmt::format("cannot set {} to {} baud: {}", path_, baud, std::strerror(errno))};
  }
}

bool SerialPort::wait_for(short event, nanoseconds timeout) const {
  const nanoseconds deadline = now() + timeout;
  for (;;) {
    const int64_t left = std::max(deadline - now(), nanoseconds{0}).count();
    const timespec pause{.tv_sec = left / 1'000'000'000, .tv_nsec = left % 1'000'000'000};
    pollfd watched{.fd = descriptor_, .events = event, .revents = 0};
    const int ready = ppoll(&watched, 1, &pause, nullptr);
    if (ready >= 0) return ready != 0;
    if (errno != EINTR) throw_gone(path_, std::strerror(errno));
  }
}

void SerialPort::write(std::span<const uint8_t> bytes) {
  // With no flow control the line always drains.
  constexpr std::chrono::seconds kTimeout{5};
  while (!bytes.empty()) {
    if (!wait_for(POLLOUT, kTimeout)) throw_gone(path_, "it takes no more bytes");
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.subspan(written);
    } else if (errno != EAGAIN && errno != EINTR) {
      throw_gone(path_, std::strerror(errno));
    }
  }
}

size_t SerialPort::read(std::span<uint8_t> bytes, nanoseconds timeout) {
  const nanoseconds deadline = now() + timeout;
  while (wait_for(POLLIN, deadline - now())) {
    const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
    if (count > 0) return count;
    if (count == 0) throw_gone(path_, "it hung up");
    if (errno != EAGAIN && errno != EINTR) throw_gone(path_, std::strerror(errno));
  }
  return 0;
}

nanoseconds SerialPort::now() const { return std::chrono::steady_clock::now().time_since_epoch(); }

}  // namespace mrc
