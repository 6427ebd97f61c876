#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace mrc::sim {

/// Runs a function on a stack of its own, so that it can pause in the middle of a call.
/// Destroying a paused fiber runs none of the destructors on its stack. The body must not throw.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Runs the body until it pauses. Once it has returned, this does nothing.
  void resume();
  /// Called by the body.
  void pause();

 private:
  static constexpr size_t kStackBytes = size_t{256} << 10;

  static void enter(unsigned self_high, unsigned self_low) noexcept;

  std::function<void()> body_;
  std::unique_ptr<std::byte[]> stack_;
  ucontext_t inside_{};
  ucontext_t outside_{};
  bool finished_ = false;
};

}  // namespace mrc::sim
