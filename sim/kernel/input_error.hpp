#pragma once

#include <stdexcept>

namespace mrc::sim {

/// The user's input is wrong. Each line of the text is "file:line: cause"; the exit status is 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace mrc::sim
