#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "mrc/unix_socket.hpp"

namespace mrc::sim {

/// A listening socket that only its owner can open. Its file goes with it.
class Listener {
 public:
  /// Replaces a socket on which nobody listens. Throws InputError for anything else at `path`.
  explicit Listener(std::filesystem::path path);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] int fd() const { return socket_.get(); }
  /// A connection that never blocks, or none, with errno set.
  protocol::Descriptor accept();

 private:
  void remove_stale_socket() const;
  [[noreturn]] void refuse(std::string_view cause) const;

  std::filesystem::path path_;
  protocol::Descriptor socket_;
  struct stat file_ {};
};

}  // namespace mrc::sim
