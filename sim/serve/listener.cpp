#include "sim/serve/listener.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "mrc/error.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {

Listener::Listener(std::filesystem::path path)
    : path_{std::move(path)},
      socket_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)} {
  sockaddr_un address{};
  try {
    address = protocol::socket_address(path_);
  } catch (const Error& error) {
    throw InputError{error.what()};
  }
  remove_stale_socket();
  const mode_t earlier = umask(S_IXUSR | S_IRWXG | S_IRWXO);
  const int failed = bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  umask(earlier);
  if (failed != 0 || listen(fd(), SOMAXCONN) != 0) refuse(std::strerror(errno));
  lstat(path_.c_str(), &file_);
}

// The path may since have been given to another server.
Listener::~Listener() {
  struct stat now {};
  if (lstat(path_.c_str(), &now) == 0 && now.st_dev == file_.st_dev && now.st_ino == file_.st_ino) {
    unlink(path_.c_str());
  }
}

void Listener::remove_stale_socket() const {
  struct stat found {};
  if (lstat(path_.c_str(), &found) != 0) return;
  if (!S_ISSOCK(found.st_mode)) refuse("something other than a socket is there");
  if (protocol::connect_to(path_, SOCK_NONBLOCK) || errno == EAGAIN) {
    refuse("a server is already listening there");
  }
  if (errno != ECONNREFUSED || unlink(path_.c_str()) != 0) refuse(std::strerror(errno));
}

void Listener::refuse(std::string_view cause) const {
  throw InputError{fmt::format("{}: cannot listen: {}", path_.string(), cause)};
}

protocol::Descriptor Listener::accept() {
  return protocol::Descriptor{accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
}

}  // namespace mrc::sim
