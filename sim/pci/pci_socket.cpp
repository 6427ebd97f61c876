#include "sim/pci/pci_socket.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <map>
#include <optional>

#include "mrc/serve_protocol.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/pci/hosted_nic.hpp"
#include "sim/pci/vfio_user.hpp"
#include "sim/serve/listener.hpp"

namespace mrc::sim {
namespace {

using protocol::Descriptor;

/// What one client may have served before the others get a turn.
constexpr int kReadsPerTurn = 256;
constexpr std::chrono::milliseconds kLongestTurn{50};

/// As recv(). One descriptor too many is let in, so that the excess is noticed.
ssize_t receive_with(const Descriptor& socket, std::span<char> bytes,
                     std::vector<Descriptor>& passed) {
  alignas(cmsghdr) char control[CMSG_SPACE((vfio_user::kMostDescriptors + 1) * sizeof(int))];
  iovec piece{bytes.data(), bytes.size()};
  msghdr message{
      .msg_iov = &piece, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC));
  const cmsghdr* const header = count > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return count;
  for (size_t at = CMSG_LEN(0); at < header->cmsg_len; at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, control + at, sizeof number);
    passed.emplace_back(number);
  }
  return count;
}

/// One function's socket, and its one client. It never blocks, and what goes wrong in it resets
/// that function alone.
class PciSocket final : public Attachment {
 public:
  PciSocket(uint32_t host, const std::string& path) : host_{host}, listener_{path} {}

  [[nodiscard]] uint32_t host() const override { return host_; }
  void attach(Cluster& cluster, Timeline& timeline) override {
    nic_.emplace(cluster, host_, timeline);
  }

  // A client that leaves its replies unread is not listened to meanwhile.
  [[nodiscard]] Watched watched() const override {
    return {pollfd{socket_.get(), static_cast<short>(unsent_.empty() ? POLLIN : POLLOUT)},
            pollfd{listener_.fd(), POLLIN}};
  }

  void on_polled(std::span<const pollfd> polled) override {
    try {
      if (polled[0].revents != 0 && !converse()) hang_up();
    } catch (const protocol::MalformedMessage& error) {
      tell_user(fmt::format("dropped the guest of host{}: {}", host_, error.what()));
      hang_up();
    }
    if (polled[1].revents != 0) accept();
  }

  void service() override { nic_->service(); }
  [[nodiscard]] bool busy() const override { return nic_->busy(); }
  [[nodiscard]] bool in_use() const override { return nic_->in_use(); }

 private:
  void accept() {
    // The next client waits while the last words of one that has left are being served.
    if (pollfd left{socket_.get(), POLLRDHUP}; poll(&left, 1, 0) == 1 && unsent_.empty()) return;
    Descriptor socket = listener_.accept();
    if (!socket) return;
    if (socket_) return tell_user(fmt::format("refused a second guest for host{}", host_));
    socket_ = std::move(socket);
    conversation_.emplace(nic_->function());
    nic_->function().logic().note(
        fmt::format("connected from process {}", protocol::peer_of(socket_).pid));
  }

  /// False once the client has gone.
  bool converse() {
    const auto deadline = Timeline::Clock::now() + kLongestTurn;
    for (int reads = 0; send_replies(); ++reads) {
      if (!unsent_.empty() || reads == kReadsPerTurn || Timeline::Clock::now() > deadline) {
        return true;
      }
      std::vector<Descriptor> passed;
      const ssize_t count = receive_with(socket_, conversation_->room(), passed);
      if (count <= 0) return count < 0 && errno == EAGAIN;
      unsent_ = conversation_->take(count, std::move(passed));
    }
    return false;
  }

  bool send_replies() {
    if (unsent_.empty()) return true;
    const ssize_t sent = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent < 0) return errno == EAGAIN || errno == EINTR;
    unsent_.erase(0, sent);
    return true;
  }

  void hang_up() {
    socket_ = {};
    conversation_.reset();
    unsent_.clear();
    nic_->function().logic().note("disconnected");
    nic_->function().unplug();
  }

  uint32_t host_;
  Listener listener_;
  std::optional<HostedNic> nic_;
  Descriptor socket_;
  std::optional<vfio_user::Conversation> conversation_;
  std::string unsent_;
};

}  // namespace

Attachments listen_for_guests(std::span<const std::string> choices, uint32_t hosts) {
  std::map<uint32_t, std::string> paths;
  for (const std::string& choice : choices) {
    const auto refuse = [&](std::string_view why) {
      throw InputError{fmt::format("--pci {}: {}", choice, why)};
    };
    uint32_t host = 0;
    const auto [end, error] = std::from_chars(choice.data(), choice.data() + choice.size(), host);
    if (error != std::errc{} || *end != '=' || end[1] == '\0') {
      refuse("it must be HOST=SOCKET, as in 0=/tmp/nic0.sock");
    }
    if (host >= hosts) refuse(fmt::format("the fabric has hosts 0 to {}", hosts - 1));
    if (!paths.emplace(host, end + 1).second) refuse("that host has a socket already");
  }
  Attachments sockets;
  for (const auto& [host, path] : paths) sockets.push_back(std::make_unique<PciSocket>(host, path));
  return sockets;
}

}  // namespace mrc::sim
