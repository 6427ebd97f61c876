#include "mrc/socket_device.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <string>

#include "mrc/open_device.hpp"
#include "mrc/serve_protocol.hpp"
#include "mrc/unix_socket.hpp"

namespace mrc {
namespace {

using protocol::Descriptor;
using protocol::Operation;
using protocol::Request;
using std::chrono::nanoseconds;

constexpr size_t kLongestPayload = size_t{1} << 20;
constexpr size_t kMostHeldBytes = 4096;

bool in_mailbox(uint32_t address) {
  return address - layout::kMailboxAddr < layout::kMailboxCount * layout::kMailboxStride;
}

/// No thread forks while the result is held.
std::unique_lock<std::mutex> hold_off_forks() {
  static std::mutex mutex;
  static std::once_flag registered;
  std::call_once(registered, [] {
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  });
  return std::unique_lock{mutex};
}

}  // namespace

/// The socket, on which one request at a time is answered.
class SocketDevice::Channel {
 public:
  struct Answer {
    uint64_t value = 0;
    std::string payload;
  };

  explicit Channel(const std::filesystem::path& path)
      : path_{path}, socket_{protocol::connect_to(path)} {
    if (!socket_) {
      throw Error{fmt::format("{}: no server answers there: {}", path_, std::strerror(errno))};
    }
    // It is about to be given this process's memory.
    if (protocol::peer_of(socket_).uid != geteuid()) {
      throw Error{fmt::format("{}: the server belongs to another user", path_)};
    }
  }

  // The server closes its end once it has let go of this process's memory.
  ~Channel() {
    if (getpid() != process_) return;
    shutdown(socket_.get(), SHUT_WR);
    char rest = 0;
    while (protocol::receive_some(socket_, {&rest, 1}, interrupt_) > 0) {
    }
  }

  /// Unless `at_once`, the request may wait for the next one.
  void post(Request request, bool at_once) {
    const auto lock = enter();
    hold(request);
    if (at_once || held_.size() >= kMostHeldBytes) flush(-1);
  }

  /// A request with no reply. It goes even if there is no descriptor to pass.
  void pass(Request request, const Descriptor& passed) {
    const auto lock = enter();
    hold(request);
    flush(passed.get());
  }

  Answer call(Request request, int passed = -1) {
    const auto lock = enter();
    hold(request);
    flush(passed);
    protocol::Reply reply;
    receive(protocol::bytes_of(reply));
    if (reply.bytes > kLongestPayload) lose();
    Answer answer{reply.value, std::string(reply.bytes, '\0')};
    receive(answer.payload);
    if (reply.refused != 0) throw Error{fmt::format("{}: {}", path_, answer.payload)};
    return answer;
  }

  [[nodiscard]] int interrupt() const { return interrupt_.get(); }

 private:
  std::unique_lock<std::mutex> enter() {
    if (getpid() != process_) throw Error{"the child of a fork cannot use its parent's device"};
    return std::unique_lock{mutex_};
  }
  void hold(Request& request) { held_.append(protocol::bytes_of(request).data(), sizeof request); }
  void flush(int passed) {
    if (!protocol::send_all(socket_, std::exchange(held_, {}), passed)) lose();
  }
  void receive(std::span<char> bytes) {
    while (!bytes.empty()) {
      const ssize_t count = protocol::receive_some(socket_, bytes, interrupt_);
      if (count <= 0) lose();
      bytes = bytes.subspan(count);
    }
  }
  [[noreturn]] void lose() {
    shutdown(socket_.get(), SHUT_RDWR);  // So that every later call fails too.
    throw DeviceLost{fmt::format("{}: the server has gone", path_)};
  }

  std::string path_;
  Descriptor socket_;
  Descriptor interrupt_;
  pid_t process_ = getpid();
  std::mutex mutex_;
  std::string held_;
};

SocketDevice::SocketDevice(const std::filesystem::path& socket, uint32_t host, bool controller)
    : channel_{std::make_unique<Channel>(socket)}, controller_{controller} {
  const Descriptor memory{open("/proc/self/mem", O_RDWR | O_CLOEXEC)};
  if (!memory) {
    throw Error{fmt::format("the NIC cannot reach this process's memory: /proc/self/mem: {}",
                            std::strerror(errno))};
  }
  const Request request{.operation = controller ? Operation::kOpenAsController : Operation::kOpen,
                        .value = host,
                        .length = protocol::kVersion};
  info_ = protocol::decode_info(channel_->call(request, memory.get()).payload);
  if (channel_->interrupt() < 0) throw Error{"no descriptor is left for the NIC's interrupt"};

  channel_->pass({Operation::kGiveMemoryMap},
                 Descriptor{open("/proc/self/maps", O_RDONLY | O_CLOEXEC)});
  // The server's copy must be the only one. With another, munmap would go on waiting for a server
  // that has gone.
  const auto no_forks = hold_off_forks();
  channel_->pass(
      {Operation::kWatchMemory},
      Descriptor{static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY))});
}

SocketDevice::~SocketDevice() = default;

std::unique_ptr<SocketDevice> SocketDevice::from_environment() {
  const DeviceChoice choice = DeviceChoice::from_environment();
  if (choice.socket.empty()) return nullptr;
  return std::make_unique<SocketDevice>(choice.socket, choice.host, choice.controller);
}

uint32_t SocketDevice::read_register(uint32_t address) {
  return static_cast<uint32_t>(
      channel_->call({.operation = Operation::kRead, .address = address}).value);
}

// A word of the mailbox has no effect before a later write.
void SocketDevice::write_register(uint32_t address, uint32_t value) {
  channel_->post({Operation::kWrite, value, address}, !in_mailbox(address));
}

uint64_t SocketDevice::map(std::span<std::byte> buffer) {
  const auto address = reinterpret_cast<uintptr_t>(buffer.data());
  return channel_->call({Operation::kMap, 0, address, buffer.size()}).value;
}

void SocketDevice::unmap(uint64_t dma_address) noexcept {
  try {
    channel_->call({.operation = Operation::kUnmap, .address = dma_address});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A server that is gone touches no memory.
  }
}

bool SocketDevice::wait_for_interrupt(nanoseconds timeout) {
  using Clock = std::chrono::steady_clock;
  const auto high = [this] { return channel_->call({Operation::kWait}).value != 0; };
  if (high()) return true;
  const auto deadline = Clock::now() + std::min<nanoseconds>(timeout, std::chrono::years{1});
  for (nanoseconds left = deadline - Clock::now(); left.count() > 0;
       left = deadline - Clock::now()) {
    const timespec span{left.count() / std::nano::den, left.count() % std::nano::den};
    pollfd interrupt{.fd = interrupt_fd(), .events = POLLIN};
    ppoll(&interrupt, 1, &span, nullptr);
    if (high()) return true;
  }
  return false;
}

int SocketDevice::interrupt_fd() const noexcept { return channel_->interrupt(); }

nanoseconds SocketDevice::simulated_time() {
  return nanoseconds{channel_->call({Operation::kTime}).value};
}

uint32_t SocketDevice::agree_first_psn(uint32_t qpn, const IpAddress& peer_address,
                                       uint32_t peer_qpn) {
  const Request request{Operation::kAgreeFirstPsn, qpn, protocol::digest(peer_address), peer_qpn};
  return static_cast<uint32_t>(channel_->call(request).value);
}

void SocketDevice::watch_ev_events(bool watch) {
  channel_->call({Operation::kWatchEvEvents, watch ? 1U : 0U});
}

std::vector<ServedQp> SocketDevice::queue_pairs() {
  const std::string payload = channel_->call({Operation::kListQps}).payload;
  std::vector<ServedQp> all(payload.size() / sizeof(ServedQp));
  payload.copy(reinterpret_cast<char*>(all.data()), all.size() * sizeof(ServedQp));
  return all;
}

}  // namespace mrc
