#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "mrc/unix_socket.hpp"

namespace mrc::test {

/// A pseudo-terminal. The code under test opens `path()`, and the test is at the far end.
class Terminal {
 public:
  Terminal() {
    if (!far_end_ || unlockpt(far_end_.get()) != 0) throw std::runtime_error{"no terminal"};
    path_ = ptsname(far_end_.get());
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int far_end() const { return far_end_.get(); }

  void type(std::string_view text) const {
    if (write(far_end_.get(), text.data(), text.size()) != std::ssize(text)) {
      throw std::runtime_error{"the terminal takes no more"};
    }
  }
  void hang_up() { far_end_ = {}; }

 private:
  protocol::Descriptor far_end_{posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
  std::string path_;
};

}  // namespace mrc::test
