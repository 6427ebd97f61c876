#pragma once

#include <random>
#include <stdexcept>
#include <vector>

#include "mrc/driver.hpp"
#include "mrc/uart_device.hpp"
#include "sim/board/board_pair.hpp"

namespace mrc::sim {

/// A simulated bit lasts 53 ns, so the longest reply takes under 300 us.
inline constexpr BoardLinkOptions kSimulatedLink{.timeout = std::chrono::microseconds{300}};

inline std::vector<std::byte> random_bytes(size_t count, uint32_t seed) {
  std::mt19937 random{seed};
  std::vector<std::byte> bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

inline IpAddress board_address(uint32_t board) {
  return parse_ip_address(board == 0 ? "fd00::a" : "fd00::b");
}

inline MacAddress board_mac(uint32_t board, uint32_t port) {
  return {2, 0x4D, 0x52, 0x43, static_cast<uint8_t>(board), static_cast<uint8_t>(port)};
}

/// The board is told its peer's IP address only, and must find the MAC address.
inline NetworkConfig board_network(uint32_t board, uint32_t ports) {
  NetworkConfig network{
      .address = board_address(board), .ipv4_address = 0x0A00'0001 + board, .mirror_replies = true};
  for (uint32_t port = 0; port < ports; ++port) {
    network.ports.push_back(
        {.mac = board_mac(board, port), .next_hop_address = board_address(1 - board)});
  }
  return network;
}

/// Asks until `holds`, which must itself let simulated time pass.
template <typename Condition>
void await(BoardPair& pair, const char* what, Condition holds) {
  for (const auto end = pair.now() + std::chrono::milliseconds{20}; !holds();) {
    if (pair.now() > end) throw std::runtime_error{std::string{"gave up waiting for "} + what};
  }
}

/// A PC with a board: a buffer to send from, one that the peer writes, and a QP.
struct BoardEnd {
  static constexpr uint32_t kQpn = 0x120;
  static constexpr uint32_t kSourceKey = 0x101;
  static constexpr uint32_t kTargetKey = 0x102;

  struct Sizes {
    size_t source;
    size_t target;
    uint32_t depth;
  };

  BoardEnd(ByteStream& stream, uint32_t board, Sizes sizes,
           const BoardLinkOptions& link = kSimulatedLink)
      : number{board},
        device{stream, link},
        source{random_bytes(sizes.source, 10 + board)},
        target(sizes.target),
        source_region{domain, source, {.iova = 0, .key = kSourceKey}},
        target_region{domain, target, {.remote_write = true, .iova = 0, .key = kTargetKey}},
        cq{nic, sizes.depth},
        qp{domain, cq, cq, {.send_depth = sizes.depth, .receive_depth = 1, .number = kQpn}} {
    nic.configure_network(board_network(board, nic.limits().ports));
  }
  /// Saves simulating the commands that would destroy each object.
  ~BoardEnd() { nic.abandon(); }

  void connect(BoardPair& pair, uint32_t mtu) {
    await(pair, "the next hops", [&] { return nic.links_up() + 1 == 1U << nic.limits().ports; });
    qp.connect({.peer_address = board_address(1 - number),
                .peer_qpn = kQpn,
                .mtu = mtu,
                .routing = Routing::kEcmp});
  }

  Completion next_completion(BoardPair& pair) {
    Completion completion;
    await(pair, "a completion", [&] { return cq.poll({&completion, 1}) == 1; });
    return completion;
  }

  const std::vector<std::byte>& read_back() {
    target_region.copy_from_device(0, target.size());
    return target;
  }

  uint32_t number;
  UartDevice device;
  Nic nic{device};
  ProtectionDomain domain{nic};
  std::vector<std::byte> source;
  std::vector<std::byte> target;
  MemoryRegion source_region;
  MemoryRegion target_region;
  CompletionQueue cq;
  QueuePair qp;
};

}  // namespace mrc::sim
