#pragma once

#include <unistd.h>

#include <cerrno>

#include "driver/api/guard.hpp"

namespace mrc::api {

/// The process that made an object. The child of a fork must leave its copy alone: the descriptors
/// are still the parent's, and a lock may be held by a thread that the child does not have.
class Origin {
 public:
  [[nodiscard]] bool inherited() const noexcept { return getpid() != process_; }
  void refuse_if_inherited() const {
    if (inherited()) throw Failure{EACCES, "the child of a fork cannot use its parent's device"};
  }

 private:
  pid_t process_ = getpid();
};

}  // namespace mrc::api
