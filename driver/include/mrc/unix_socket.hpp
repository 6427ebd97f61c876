// The system calls that both ends of a served NIC's socket need.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <span>
#include <utility>

namespace mrc::protocol {

/// Owns a file descriptor, or -1.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_{number} {}
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const noexcept { return number_; }
  explicit operator bool() const noexcept { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Throws Error for a path that is empty or too long.
sockaddr_un socket_address(const std::filesystem::path& path);

/// A connected stream socket, or none, with errno set. `flags` are those of socket().
Descriptor connect_to(const std::filesystem::path& path, int flags = 0);

/// Who is at the other end. On failure the user is -1.
ucred peer_of(const Descriptor& socket);

/// Sends `bytes`, and with them `passed` unless it is -1. False unless all went.
bool send_all(const Descriptor& socket, std::span<const char> bytes, int passed = -1);

/// As recv(). A descriptor that comes with the bytes replaces `passed`.
ssize_t receive_some(const Descriptor& socket, std::span<char> bytes, Descriptor& passed);

template <typename Message>
std::span<char> bytes_of(Message& message) {
  return {reinterpret_cast<char*>(&message), sizeof message};
}

}  // namespace mrc::protocol
