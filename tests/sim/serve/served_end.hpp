#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "mrc/driver.hpp"
#include "mrc/socket_device.hpp"
#include "tests/support/process.hpp"

namespace mrc::sim {

/// What one end of a connection tells the other.
struct Card {
  IpAddress address{};
  uint32_t qpn = 0;
  GatherEntry buffer;
};

/// One client with a buffer, its region, a CQ and a QP.
struct ServedEnd {
  static constexpr uint32_t kBytes = 64 * 1024;

  ServedEnd(const std::string& socket, uint32_t host, bool controller = true)
      : device{socket, host, controller} {}

  [[nodiscard]] Card card() const {
    return {device.info().address(), qp.number(), region.slice(0, kBytes)};
  }

  /// With windows that every QP can have.
  void connect(const Card& other) {
    peer = other;
    settings.peer_address = other.address;
    settings.peer_qpn = other.qpn;
    settings.send = settings.receive = {.mpr = 1, .max_wimm = 16};
    qp.connect(settings);
  }
  void pair_with(ServedEnd& other) {
    connect(other.card());
    other.connect(card());
  }

  static std::byte pattern(size_t index) { return std::byte(1 + index % 251); }
  void fill() {
    for (size_t i = 0; i < kBytes; ++i) bytes[i] = pattern(i);
  }
  /// Whether the buffer has the pattern in its first `length` bytes, and nothing after them.
  [[nodiscard]] bool holds(size_t length) const {
    for (size_t i = 0; i < kBytes; ++i) {
      if (bytes[i] != (i < length ? pattern(i) : std::byte{})) return false;
    }
    return true;
  }

  /// Of the start of this buffer to the start of the peer's.
  [[nodiscard]] SendRequest request(uint32_t length) const {
    return {.gather = {region.slice(0, length)},
            .remote_address = peer.buffer.address,
            .remote_key = peer.buffer.key};
  }
  void post(const SendRequest& posted) {
    if (!qp.post_send(posted)) throw std::runtime_error{"the send ring is full"};
  }
  Completion completion() {
    Completion found;
    if (!eventually([&] { return cq.poll({&found, 1}) == 1; })) {
      throw std::runtime_error{"no completion came"};
    }
    return found;
  }
  CompletionStatus write(uint32_t length) {
    post(request(length));
    return completion().status;
  }
  AsyncEvent event() {
    nic.wait_for_event(std::chrono::minutes{1});
    if (const std::optional<AsyncEvent> found = nic.next_async_event()) return *found;
    throw std::runtime_error{"no event came"};
  }

  SocketDevice device;
  Nic nic{device};
  ProtectionDomain domain{nic};
  std::vector<std::byte> bytes{kBytes};
  MemoryRegion region{domain, bytes, {.remote_write = true}};
  CompletionQueue cq{nic, 128};
  QueuePair qp{domain, cq, cq};
  Connection settings = device.info().connection;
  Card peer;
};

}  // namespace mrc::sim
