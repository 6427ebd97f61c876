#pragma once

#include <stdexcept>
#include <string>

#include "mrc/layout/commands.hpp"

namespace mrc {

/// Whatever the driver throws. The message is meant for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The NIC no longer answers: its firmware has stopped, or its server has ended or dropped us.
class DeviceLost : public Error {
 public:
  using Error::Error;
};

using CommandStatus = layout::CommandStatus;

/// Firmware refused a command, and changed nothing.
class CommandError : public Error {
 public:
  CommandError(const std::string& message, CommandStatus status)
      : Error{message}, status_{status} {}

  [[nodiscard]] CommandStatus status() const noexcept { return status_; }

 private:
  CommandStatus status_;
};

}  // namespace mrc
