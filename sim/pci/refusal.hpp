#pragma once

#include <string>

#include "mrc/error.hpp"

namespace mrc::sim {

/// A request that changed nothing. The client gets `code`, an errno, and may go on.
class Refusal : public Error {
 public:
  Refusal(int code, const std::string& message) : Error{message}, code_{code} {}
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

}  // namespace mrc::sim
