#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "driver/api/guard.hpp"

namespace mrc::api {

/// getpid() without its system call. The answer is kept on a page that any kind of fork zeroes.
inline pid_t this_process() noexcept {
  static pid_t* const kept = []() -> pid_t* {
    void* const page =
        mmap(nullptr, sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool wiped = page != MAP_FAILED && madvise(page, sizeof(pid_t), MADV_WIPEONFORK) == 0;
    return wiped ? static_cast<pid_t*>(page) : nullptr;
  }();
  if (kept == nullptr) return getpid();
  const std::atomic_ref process{*kept};
  if (process.load(std::memory_order_relaxed) == 0) process.store(getpid());
  return process.load(std::memory_order_relaxed);
}

/// The process that made an object. The child of a fork must leave its copy alone: the descriptors
/// are still the parent's, and a lock may be held by a thread that the child does not have.
class Origin {
 public:
  [[nodiscard]] bool inherited() const noexcept { return this_process() != process_; }
  void refuse_if_inherited() const {
    if (inherited()) throw Failure{EACCES, "the child of a fork cannot use its parent's device"};
  }

 private:
  pid_t process_ = this_process();
};

}  // namespace mrc::api
