#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "mrc/board_link.hpp"

namespace mrc::ctl {

struct Check {
  /// A warning is of something beyond the board, such as its cable.
  enum class Result : uint8_t { kPassed, kWarning, kFailed };

  std::string name;
  Result result = Result::kPassed;
  std::string found;
  std::string advice;  ///< What to try next, unless it passed.
};

struct SelfTestOptions {
  BoardLinkOptions link;
  /// For firmware, for a PHY to wake, and for a link.
  std::chrono::nanoseconds wait = std::chrono::seconds{5};
  uint32_t frames = 200;  ///< Through each PHY's loopback.
};

/// Resets a board and checks it, from the UART outwards. It leaves out what depends on a part that
/// has failed, and returns whether none has.
bool self_test(ByteStream& uart, const SelfTestOptions& options,
               const std::function<void(const Check&)>& show);

}  // namespace mrc::ctl
