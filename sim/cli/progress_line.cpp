#include "sim/cli/progress_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace mrc::sim {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";
constexpr std::chrono::milliseconds kInterval{100};

}  // namespace

ProgressLine::ProgressLine(std::string label)
    : label_{std::move(label)}, terminal_{isatty(STDERR_FILENO) == 1} {
  if (terminal_) fmt::print(stderr, "{}Bringing up the NICs", label_);
}

ProgressLine::~ProgressLine() {
  if (terminal_) std::fputs(kEraseLine, stderr);
}

void ProgressLine::update(Time now, double fraction) {
  if (!terminal_) return;
  const auto wall = std::chrono::steady_clock::now();
  if (wall < next_update_) return;
  next_update_ = wall + kInterval;
  fmt::print(stderr, "{}{}{:3.0f}% of the packets delivered after {:.1f} us", kEraseLine, label_,
             100 * fraction, static_cast<double>(now) / kMicrosecond);
}

}  // namespace mrc::sim
