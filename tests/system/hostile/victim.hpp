// The test is the peer of one QP, and may send it anything. Meanwhile a second pair of QPs on the
// same NIC, in another domain, exchanges messages under the scoreboard.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "sim/wire/codec.hpp"
#include "tests/sim/wire/packet_maker.hpp"
#include "tests/system/testbed/on_profile.hpp"

namespace mrc::sim::trial {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using wire::Opcode;
using wire::Packet;
using wire::Syndrome;

class Victim : public OnProfile {
 protected:
  static constexpr uint32_t kMtu = 256;
  static constexpr uint32_t kGrantedBytes = 8192;
  static constexpr uint32_t kMarginBytes = 4096 + 67;

  Victim();
  /// The other QPs must have kept going, and nothing outside the granted region have changed.
  void TearDown() override;

  /// Makes a new QP from the settings below, with 32 receives. A test may call it again.
  void connect();

  /// The peer's next message, to `offset` in the granted region.
  Packet write(uint32_t offset, uint32_t length, std::optional<uint32_t> immediate = {});
  /// Posts a write of the QP's own. Requests have the ids 0, 1, 2 and so on.
  void post(uint32_t length);
  /// The nth PSN of the QP's own packets.
  [[nodiscard]] uint32_t own_psn(int32_t n) const;

  /// Frames take the ports in turn, and follow each other at the line rate.
  void send(wire::Bytes frame);
  void send(const Packet& packet) { send(wire::encode(packet)); }
  /// Runs until the last frame has arrived.
  void drain();
  /// Runs until it has been dealt with, and returns what the peer has been sent since last time.
  std::vector<Packet> settle();
  std::vector<Packet> exchange(const Packet& packet);

  /// Of those not yet taken.
  std::vector<CompletionStatus> statuses();
  [[nodiscard]] uint64_t bystanders_messages() { return bed_->tally()["messages delivered"]; }
  /// Whether the region holds the payload of a packet from write().
  [[nodiscard]] bool holds(const Packet& packet) const;
  /// Sends a good write, which must be placed and acknowledged.
  void expect_working();

  static std::vector<Packet> of_kind(const std::vector<Packet>& packets, Opcode opcode);

  // Settings for connect().
  Connection terms_;
  wire::Routing peer_routing_ = wire::Routing::kSrv6;
  bool ipv4_ = false;
  QueuePairOptions options_;
  uint32_t cq_capacity_ = 256;
  uint64_t granted_address_ = 0x7F12'3456'0001;  ///< Counts only the first time.

  wire::PacketMaker peer_{{}, {}, kMtu};
  uint64_t bytes_written_ = 0;
  std::vector<EventKind> events_;
  /// One that the other QPs have sent, with their key and an address in their region.
  Packet overheard_;

  // Each is destroyed before what it stands on.
  wire::Bytes storage_;
  std::span<uint8_t> memory_;  ///< The granted region, with a margin on each side.
  std::unique_ptr<Testbed> bed_;
  std::unique_ptr<ProtectionDomain> domain_;
  std::unique_ptr<MemoryRegion> granted_;
  std::unique_ptr<MemoryRegion> local_;  ///< All of `memory_`, with no right to write.
  std::unique_ptr<CompletionQueue> cq_;
  std::unique_ptr<QueuePair> qp_;
  std::unique_ptr<Session> session_;
  uint64_t cq_address_ = 0;
  uint64_t ring_address_ = 0;
  uint64_t local_dma_address_ = 0;

 private:
  void boot();

  wire::Bytes pristine_;
  wire::Endpoint outsider_;
  std::vector<Packet> heard_;
  std::vector<Time> wire_free_;
  uint32_t frames_ = 0;
  uint64_t next_id_ = 0;
};

}  // namespace mrc::sim::trial
