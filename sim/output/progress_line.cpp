#include "sim/output/progress_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using Duration = ProgressLine::Clock::duration;

constexpr const char* kEraseLine = "\r\x1b[K";
constexpr Duration kTerminalInterval = 100ms;
constexpr Duration kFirstLine = 5s;
constexpr Duration kLongestInterval = 10min;

std::string roughly(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 2 * 3600) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds < 2 * 86400) return fmt::format("{:.1f} hours", seconds / 3600);
  return fmt::format("{:.1f} days", seconds / 86400);
}

}  // namespace

ProgressLine::ProgressLine(std::FILE* stream, std::size_t runs)
    : stream_{stream},
      terminal_{stream != nullptr && isatty(fileno(stream)) == 1},
      runs_{runs},
      next_update_{terminal_ ? kTerminalInterval : kFirstLine} {}

void ProgressLine::begin_run() {
  ++run_;
  if (terminal_) show(label() + "Bringing up the NICs");
}

void ProgressLine::update(Time now, double fraction, Clock::time_point wall) {
  if (!began_) began_ = wall;
  const Duration spent = wall - *began_;
  if (stream_ == nullptr || spent < next_update_) return;
  next_update_ = spent + (terminal_ ? kTerminalInterval : std::min(spent, kLongestInterval));
  show(fmt::format("{}{:.1f}% delivered after {:.1f} us; {}", label(), 100 * fraction,
                   static_cast<double>(now) / kMicrosecond, time_left(fraction, spent)));
}

void ProgressLine::erase() {
  if (terminal_) show("");
}

std::string ProgressLine::label() const {
  return runs_ == 1 ? "" : fmt::format("Run {} of {}: ", run_, runs_);
}

std::string ProgressLine::time_left(double fraction, Duration spent) const {
  const double done = (static_cast<double>(run_) - 1 + fraction) / static_cast<double>(runs_);
  if (done <= 0) return "the time left is not known yet";
  const double seconds = std::chrono::duration<double>{spent}.count();
  return fmt::format("about {} left", roughly(seconds * std::max(1 - done, 0.0) / done));
}

void ProgressLine::show(const std::string& text) {
  std::fputs((terminal_ ? kEraseLine + text : text + '\n').c_str(), stream_);
}

}  // namespace mrc::sim
