// A responder and a peer's message numbers, for which OCP MRC 1.0 gives no first value (section
// 6.2.2.4).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Numbering : public Conformance {
 protected:
  /// The NIC is not told where the peer starts. Each immediate follows a plain write, whose RQMSN
  /// is undefined.
  std::vector<Packet> start(std::uint32_t first, std::uint32_t immediates) {
    receives_ = immediates;
    connect();
    Endpoint peer = agreed_.b;
    peer.first_rqmsn = static_cast<std::uint16_t>(first);
    peer.first_msn = static_cast<std::uint16_t>(3 * first);
    peer_ = {peer, agreed_.a, kMtu};
    std::vector<Packet> packets;
    for (std::uint32_t i = 0; i < immediates; ++i) {
      packets.push_back(write({0, 0}));
      packets.back().meth.rqmsn = static_cast<std::uint16_t>(0x9E37 * (i + 1));
      packets.push_back(write({4 * i, 4}, 100 + i));
    }
    return packets;
  }

  static std::vector<Done> received(std::uint32_t count) {
    std::vector<Done> all(count);
    for (std::uint32_t i = 0; i < count; ++i) all[i] = {i, CompletionStatus::kSuccess, 100 + i, 4};
    return all;
  }

  /// One at a time, so that none finds the NIC busy.
  std::vector<Seen> naks_for(const std::vector<Packet>& packets) {
    std::vector<Seen> naks;
    for (const Packet& packet : packets) {
      std::ranges::copy(exchange(packet).naks, std::back_inserter(naks));
    }
    return naks;
  }
};

TEST_P(Numbering, MayStartAnywhere) {
  for (const std::uint32_t first : {0, 1, 2, 0x7FFF, 0x8000, 0xFFFE}) {
    SCOPED_TRACE(first);
    EXPECT_THAT(naks_for(start(first, 3)), IsEmpty());
    EXPECT_EQ(completions(), received(3));
    EXPECT_TRUE(written({{0, 12}}));
  }
}

TEST_P(Numbering, TheFirstImmediateToArriveMayBeTheLastThatTheStashHolds) {
  for (const auto& [first, stash] : {std::pair{0U, 16U}, {0xFFF9U, 16U}, {0x1234U, 5U}}) {
    SCOPED_TRACE(first);
    connection_.receive.max_wimm = stash;
    std::vector<Packet> packets = start(first, stash + 2);
    std::reverse(packets.begin(), packets.begin() + 2 * stash);
    EXPECT_THAT(naks_for(packets), IsEmpty());
    EXPECT_EQ(completions(), received(stash + 2));
  }
}

TEST_P(Numbering, TooManyImmediatesAreRefusedWhereverItStarts) {
  const std::uint32_t stash = connection_.receive.max_wimm;
  for (const auto& [count, reversed] : {std::pair{stash + 1, false}, {2 * stash + 1, true}}) {
    SCOPED_TRACE(reversed);
    std::vector<Packet> packets = start(0xFFF9, count);
    std::rotate(packets.begin(), packets.begin() + 1, packets.end());
    if (reversed) std::reverse(packets.begin(), packets.end() - 1);
    const std::vector<Seen> naks = naks_for(packets);
    ASSERT_THAT(naks, testing::Not(IsEmpty()));
    EXPECT_EQ(naks[0].aeth.syndrome, Syndrome::kInvalidRequest);
    EXPECT_TRUE(failed_with(EventKind::kInvalidRequest));

    // Those before the one refused keep their own immediates.
    settle();
    std::vector<Done> done = completions();
    std::erase_if(done, [](const Done& each) { return each.status == CompletionStatus::kFlushed; });
    EXPECT_EQ(done, received(psn_distance(peer_psn(0), naks[0].bth.psn) / 2));
  }
}

MRC_CONFORMANCE_SUITE(Numbering);

}  // namespace
}  // namespace mrc::sim::wire
