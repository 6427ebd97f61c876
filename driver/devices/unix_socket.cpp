#include "mrc/unix_socket.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "mrc/error.hpp"

namespace mrc::protocol {
namespace {

/// Room for one passed descriptor.
struct Control {
  alignas(cmsghdr) char bytes[CMSG_SPACE(sizeof(int))]{};
};

}  // namespace

Descriptor::~Descriptor() {
  const int earlier = errno;
  if (number_ >= 0) close(number_);
  errno = earlier;
}

sockaddr_un socket_address(const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string& text = path.native();
  if (text.empty()) throw Error{"the socket's path is empty"};
  if (text.size() >= sizeof address.sun_path) {
    throw Error{fmt::format("{}: the path is too long: a socket's has at most {} bytes", text,
                            sizeof address.sun_path - 1)};
  }
  text.copy(address.sun_path, text.size());
  return address;
}

Descriptor connect_to(const std::filesystem::path& path, int flags) {
  const sockaddr_un address = socket_address(path);
  Descriptor made{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)};
  while (made &&
         connect(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EINTR) return {};
  }
  return made;
}

ucred peer_of(const Descriptor& socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool send_all(const Descriptor& socket, std::span<const char> bytes, int passed) {
  while (!bytes.empty()) {
    iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
    msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
    Control control;
    if (passed >= 0) {
      const cmsghdr header{
          .cmsg_len = CMSG_LEN(sizeof passed), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      std::memcpy(control.bytes, &header, sizeof header);
      std::memcpy(control.bytes + CMSG_LEN(0), &passed, sizeof passed);
      message.msg_control = control.bytes;
      message.msg_controllen = sizeof control.bytes;
    }
    const ssize_t sent = sendmsg(socket.get(), &message, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return false;
    bytes = bytes.subspan(sent);
    passed = -1;
  }
  return true;
}

ssize_t receive_some(const Descriptor& socket, std::span<char> bytes, Descriptor& passed) {
  iovec piece{bytes.data(), bytes.size()};
  Control control;
  // Without the padding, in which a second descriptor would fit.
  msghdr message{.msg_iov = &piece,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes,
                 .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC));
  const cmsghdr* header = count > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS &&
      header->cmsg_len == CMSG_LEN(sizeof(int))) {
    int number = -1;
    std::memcpy(&number, control.bytes + CMSG_LEN(0), sizeof number);
    passed = Descriptor{number};
  }
  return count;
}

}  // namespace mrc::protocol
