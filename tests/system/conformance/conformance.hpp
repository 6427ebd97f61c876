// The fixture of the conformance tests. The test is the peer of one QP, which the real driver and
// firmware have set up on a simulated NIC. Every test also fails on any violation that the wire
// checker or a bus model sees.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mrc/driver.hpp"
#include "sim/wire/codec.hpp"
#include "tests/sim/wire/packet_maker.hpp"
#include "tests/system/conformance/bench.hpp"

namespace mrc::sim::wire {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

/// Bytes of the region.
struct Extent {
  std::size_t offset;
  std::size_t size;
};

/// What matters of a completion.
struct Done {
  std::uint64_t id = 0;
  CompletionStatus status = CompletionStatus::kSuccess;
  std::uint32_t immediate = 0;  ///< This and the next are 0 but for a message received.
  std::uint32_t length = 0;
  bool solicited = false;
  bool operator==(const Done&) const = default;
};
std::ostream& operator<<(std::ostream& out, const Done& done);

class Conformance : public testing::TestWithParam<const char*> {
 protected:
  static constexpr std::uint32_t kMtu = 256;
  static constexpr std::uint32_t kQpn = 0x12'3405;
  static constexpr std::uint32_t kPeerQpn = 0xAB'CD21;
  static constexpr std::uint32_t kKey = 0x5EC2'E703;
  static constexpr std::uint64_t kVa = 0x7F12'3456'0001;
  static constexpr std::size_t kRegionBytes = 128 << 10;
  /// What the NIC's own writes name.
  static constexpr std::uint32_t kPeerKey = 0xC0FF'EE11;
  static constexpr std::uint64_t kPeerVa = 0x1'FFFF'FF03;
  /// The NIC is at downlink 2 of leaf 1, and its peer at downlink 1 of leaf 3.
  static constexpr std::uint32_t kPlace = 0x1002;
  static constexpr std::uint32_t kPeerPlace = 0x3001;
  static constexpr std::uint32_t kUplinks = 4;

  Conformance();
  ~Conformance() override;
  void TearDown() override;

  /// Makes a new QP, over a zeroed region, from the settings below. A test may call it again.
  void connect();

  /// The nth PSN of the peer's packets, and of the NIC's.
  [[nodiscard]] std::uint32_t peer_psn(int n) const;
  [[nodiscard]] std::uint32_t nic_psn(int n) const;
  /// Long beside the NIC's own delays, and a valid timeout.
  [[nodiscard]] std::chrono::nanoseconds period() const;
  static Time to_time(std::chrono::nanoseconds duration) { return duration.count() * kNanosecond; }

  /// The peer's next message, which brings these bytes of the region to their expected values.
  std::vector<Packet> message(Extent extent, std::optional<std::uint32_t> immediate = {});
  Packet write(Extent extent, std::optional<std::uint32_t> immediate = {});

  /// Addressed to the MAC of `port`.
  [[nodiscard]] Bytes frame(Packet packet, std::uint32_t port = 0) const;
  void send(const Packet& packet, std::uint32_t port = 0);
  /// Sends, then settles.
  Traffic exchange(const Bytes& bytes, bool bad_fcs = false);
  Traffic exchange(const Packet& packet, std::uint32_t port = 0);
  Traffic exchange(const std::vector<Packet>& packets);
  Traffic settle() { return bench_->settle(); }

  /// A write of the first `size` bytes of `data_`. Requests have the ids 0, 1, 2 and so on.
  SendRequest request(std::size_t size, std::optional<std::uint32_t> immediate = {});
  void post(const SendRequest& to_post);
  /// The writes, ordered by PSN.
  static std::vector<Seen> by_psn(const Traffic& traffic);

  /// Whether exactly these bytes of the region, and none around it, have been written.
  [[nodiscard]] testing::AssertionResult written(const std::vector<Extent>& extents) const;
  /// Whether these bytes have been written, whatever else has.
  [[nodiscard]] bool holds(Extent extent) const;
  void zero_region();
  /// Those not yet taken. Receives have the ids 0, 1, 2 and so on.
  std::vector<Done> completions();
  /// Whether the QP is in the error state, with this event and no other.
  testing::AssertionResult failed_with(EventKind kind);
  QpState state();

  // Settings, for a test to change before connect(). The scenario and the CQ's capacity count only
  // the first time.
  Scenario scenario_;
  NetworkConfig network_;
  mrc::Connection connection_;
  Routing peer_routing_ = Routing::kSrv6;
  std::uint32_t receives_ = 8;
  std::uint32_t cq_capacity_ = 512;

  const Bytes data_ = random_bytes(kRegionBytes, 1);
  Connection agreed_;
  PacketMaker peer_{{}, {}, kMtu};

  // Each is destroyed before what it stands on.
  Bytes source_bytes_ = data_;
  Bytes region_bytes_;
  std::unique_ptr<Bench> bench_;
  std::unique_ptr<mrc::Nic> nic_;
  std::unique_ptr<ProtectionDomain> domain_;
  std::unique_ptr<MemoryRegion> source_;
  std::unique_ptr<MemoryRegion> region_;
  std::unique_ptr<CompletionQueue> cq_;
  std::unique_ptr<QueuePair> qp_;

 private:
  void boot();
  void watch();

  std::uint64_t next_id_ = 0;
};

/// Runs the tests of a suite on these profiles, or on every one.
#define MRC_CONFORMANCE_SUITE_ON(Suite, ...)                              \
  INSTANTIATE_TEST_SUITE_P(Profiles, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& profile) { return std::string{profile.param}; })
#define MRC_CONFORMANCE_SUITE(Suite) MRC_CONFORMANCE_SUITE_ON(Suite, "8x100g", "1x100g", "2x1g")

}  // namespace mrc::sim::wire
