// A plane with over 32 EVs keeps them in groups, and probes for them must not crowd out data.
#include <map>
#include <set>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Groups : public Conformance {
 protected:
  Groups() {
    receives_ = 0;
    connection_.send.mpr = 4;
  }

  void connect_over(std::uint32_t planes, std::uint32_t uplinks) {
    network_.ports.resize(planes);
    network_.uplinks = uplinks;
    connect();
  }

  static std::uint32_t spine_of(const Packet& packet) {
    return (packet.outer->dst[6] << 8 | packet.outer->dst[7]) & 0x7FF;
  }

  std::vector<Seen> send_packets(std::size_t count) {
    post(request(count * kMtu));
    return by_psn(settle());
  }

  /// Acknowledges the packets, and tells the NIC never to use the paths of those chosen.
  void condemn(const std::vector<Seen>& sent, const auto& chosen) {
    for (const Seen& packet : sent) {
      if (!chosen(packet)) continue;
      Packet sack = peer_.sack(packet, sent.back().bth.psn);
      sack.seth.m = 2;
      send(sack);
      bench_->run_for(to_time(period()) / 16);
    }
    last_ack_ = peer_.ack(sent.back().bth.psn, 1);
    exchange(last_ack_);
  }

  /// Repeats an ACK meanwhile, which keeps the timers' steps short.
  std::vector<Seen> probes_over(int half_periods) {
    std::vector<Seen> probes;
    for (int passed = 0; passed < half_periods; ++passed) {
      send(last_ack_);
      const std::vector<Seen> more = bench_->run_for(to_time(period()) / 2).others;
      probes.insert(probes.end(), more.begin(), more.end());
    }
    return probes;
  }

  Packet last_ack_;
};

TEST_P(Groups, AResendLeavesItsGroup) {
  for (const std::uint32_t groups : {2, 4, 8}) {
    connect_over(1, 32 * groups);
    for (const Seen& lost : send_packets(groups)) {
      const Seen again = only(exchange(peer_.nack(lost, NackReason::kTrimmedLastHop)).writes);
      EXPECT_EQ(spine_of(again) % groups, (spine_of(lost) + 1) % groups) << groups;
    }
  }
}

TEST_P(Groups, NothingTakesOneWhoseEvsAreAllDenied) {
  connection_.reorder = period() / 4;
  connection_.fast_loss = period();
  for (const auto& [groups, denied] : {std::pair{2U, 0U}, {2U, 1U}, {4U, 2U}, {8U, 5U}}) {
    SCOPED_TRACE(testing::Message() << "spines " << denied << " mod " << groups);
    connect_over(1, 32 * groups);
    for (std::uint32_t spine = denied; spine < 32 * groups; spine += groups)
      nic_->deny_uplink({0, spine});
    post(request(64 * kMtu));
    for (int message = 0; message < 12; ++message) send(write({0, 8}));
    const Traffic traffic = bench_->run_for(16 * to_time(period()));

    for (const auto* packets : {&traffic.writes, &traffic.sacks, &traffic.acks, &traffic.others}) {
      EXPECT_THAT(*packets, testing::Not(IsEmpty()));
      for (const Seen& packet : *packets) EXPECT_NE(spine_of(packet) % groups, denied) << packet;
    }
    std::set<std::uint32_t> used;
    for (const Seen& packet : traffic.writes) used.insert(spine_of(packet) % groups);
    EXPECT_THAT(used, SizeIs(groups - 1));
    for (std::uint32_t spine = denied; spine < 32 * groups; spine += groups)
      nic_->allow_uplink({0, spine});
  }
}

TEST_P(Groups, TheShareOfADeadOneIsSpreadOverTheRest) {
  connect_over(1, 128);
  condemn(send_packets(128), [](const Seen& packet) { return spine_of(packet) % 4 == 1; });
  std::map<std::uint32_t, int> shares;
  for (const Seen& packet : send_packets(256)) ++shares[spine_of(packet) % 4];
  EXPECT_FALSE(shares.contains(1));
  for (const auto& [group, share] : shares)
    EXPECT_THAT(share, testing::AllOf(testing::Gt(68), testing::Lt(108)));
}

TEST_P(Groups, APlaneIsLeftOnlyWhenAllOfItsGroupsAreDead) {
  if (scenario_.profile.ports < 2) GTEST_SKIP() << "it has one port";
  connect_over(2, 64);
  const auto in_plane_1 = [](const Seen& packet) { return packet.port == 1; };
  std::vector<Seen> sent;
  for (const std::uint32_t group : {0, 1}) {
    connect();
    sent = send_packets(144);  // Enough for every EV, though a plane may be passed over.
    condemn(sent, [&](const Seen& packet) {
      return in_plane_1(packet) && spine_of(packet) % 2 == group;
    });
    sent = send_packets(64);
    EXPECT_EQ(std::ranges::count_if(sent, in_plane_1), 32);
  }
  condemn(sent, in_plane_1);
  EXPECT_EQ(std::ranges::count_if(send_packets(64), in_plane_1), 0);
}

TEST_P(Groups, ProbesOfManyBadEvsKeepToASmallShareOfThePort) {
  connection_.probe_interval = period() / 4;
  connect_over(1, 256);
  condemn(send_packets(256), [](const Seen& packet) { return spine_of(packet) >= 8; });
  post(request(8));
  const Time span = 16 * to_time(period());
  Time busy = 0;
  for (const Seen& probe : probes_over(32)) {
    busy += wire_time(encode(probe).size(), scenario_.profile.port_mbps);
  }
  EXPECT_GT(busy, span / 25);
  EXPECT_LT(busy, span / 8);
}

TEST_P(Groups, AnEvThatNeverAnswersIsProbedLessOftenUntilItDoes) {
  connection_.probe_interval = period() / 2;
  connect_over(1, kUplinks);
  condemn(send_packets(kUplinks), [](const Seen& packet) { return spine_of(packet) == 1; });
  const Seen waiting = only(send_packets(1));
  EXPECT_GE(probes_over(60).size(), 48U);
  probes_over(20);
  const std::vector<Seen> late = probes_over(40);
  ASSERT_THAT(late, SizeIs(testing::AllOf(testing::Ge(4), testing::Le(5))));
  send(peer_.sack(late.back(), waiting.bth.psn - 1));
  EXPECT_GE(probes_over(10).size(), 8U);
}

MRC_CONFORMANCE_SUITE(Groups);

}  // namespace
}  // namespace mrc::sim::wire
