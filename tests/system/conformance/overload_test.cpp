// The window in packets that NACKs of small packets, and a receiver's lack of buffer, bring in.
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Overload : public Conformance {
 protected:
  static constexpr int kFirst = 16;

  Overload() { receives_ = 0; }

  std::vector<Seen> send_first(std::size_t packet_bytes = kMtu) {
    connect();
    for (int packet = 0; packet < kFirst; ++packet) post(request(packet_bytes));
    return by_psn(settle());
  }

  /// Acknowledges everything, and returns what the NIC sends once it has weighed that.
  std::vector<Seen> round_after(const Seen& last) {
    const Packet sack = peer_.sack(last, last.bth.psn);
    send(sack);
    std::vector<Seen> sent = by_psn(bench_->run_for(to_time(period())));
    send(sack);
    const std::vector<Seen> more = by_psn(settle());
    sent.insert(sent.end(), more.begin(), more.end());
    std::ranges::sort(sent, {},
                      [&](const Seen& packet) { return psn_distance(nic_psn(0), packet.bth.psn); });
    return sent;
  }

  /// How many packets follow those first sent, once one of them is still outstanding.
  std::size_t room_after(const std::vector<Seen>& sent) {
    exchange(peer_.sack(sent[kFirst - 2], nic_psn(kFirst - 2)));
    post(request(24 * connection_.mtu));
    return std::ranges::count(settle().writes, false,
                              [](const Seen& packet) { return packet.bth.rtx; });
  }
};

TEST_P(Overload, EachLackOfBufferTakesOnePacketAndCleanRoundsGiveEverMoreBack) {
  std::vector<Seen> sent = send_first();
  for (const int refused : {0, 1, 2}) {
    const auto reason =
        std::array{NackReason::kNoBuffer, NackReason::kNoBitmap, NackReason::kNoResource}[refused];
    EXPECT_THAT(exchange(peer_.nack(sent[refused], reason)).writes, SizeIs(1));
  }
  post(request(kRegionBytes));
  EXPECT_THAT(settle(), IsEmpty());

  std::vector<std::size_t> rounds;
  for (int round = 0; round < 8; ++round) {
    sent = round_after(sent.back());
    ASSERT_FALSE(sent.empty());
    EXPECT_TRUE(sent.back().bth.ar) << round;
    rounds.push_back(sent.size());
  }
  EXPECT_THAT(rounds, ElementsAre(14, 15, 17, 21, 29, 45, 77, 128));
}

TEST_P(Overload, APacketBeyondItWaitsAndCutsNoFurther) {
  const std::vector<Seen> sent = send_first();
  for (const int refused : {0, 1}) exchange(peer_.nack(sent[refused], NackReason::kNoBuffer));
  EXPECT_THAT(exchange(peer_.nack(sent[14], NackReason::kNoBuffer)), IsEmpty());
  Packet sack = peer_.sack(sent[13], nic_psn(-1));
  sack.seth.bitmap = 0b111'1111'1111'1001;  // Packets 2 to 13.
  send(sack);
  EXPECT_THAT(bench_->run_for(to_time(period())), IsEmpty());
  send(peer_.sack(sent[0], nic_psn(0)));
  EXPECT_EQ(only(bench_->run_for(to_time(period())).writes).bth.psn, nic_psn(14));
}

TEST_P(Overload, OneTrimDoesNotBringItInButASecondOfTheSameSmallPacketDoes) {
  connection_.mtu = 2048;
  for (const auto& [bytes, trims, room] :
       {std::tuple{1024, 1, 24U}, {1024, 2, 15U}, {1024, 3, 14U}, {1100, 3, 24U}}) {
    const std::vector<Seen> sent = send_first(bytes);
    Seen copy = sent[0];
    for (int trim = 0; trim < trims; ++trim) {
      copy = only(exchange(peer_.nack(copy, NackReason::kTrimmedLastHop)).writes);
    }
    EXPECT_EQ(room_after(sent), room) << bytes << " bytes, " << trims << " trims";
  }
}

TEST_P(Overload, InAStallEachTrimHalvesItDownToOnePacket) {
  connection_.fast_loss = 4 * period();
  for (const auto& [trims, room] : {std::pair{1, 8U}, {2, 4U}, {4, 1U}}) {
    const std::vector<Seen> sent = send_first(8);
    bench_->run_for(3 * to_time(period()));
    for (int trimmed = trims - 1; trimmed >= 0; --trimmed) {
      exchange(peer_.nack(sent[trimmed], NackReason::kTrimmedLastHop));
    }
    EXPECT_EQ(room_after(sent), room) << trims;
  }
}

TEST_P(Overload, ItsLossesBlameNoPathUntilItIsOver) {
  connection_.blame = true;
  connection_.timeout = 8 * period();
  const Time timeout = 9 * to_time(period());
  std::vector<Seen> sent = send_first(8);
  exchange(peer_.nack(sent[0], NackReason::kNoBuffer));
  const Traffic during = bench_->run_for(timeout);
  EXPECT_THAT(during.writes, testing::Not(IsEmpty()));
  EXPECT_THAT(during.others, IsEmpty());

  post(request(kRegionBytes));
  for (int round = 0; round < 4; ++round) sent = round_after(sent.back());
  EXPECT_THAT(bench_->run_for(timeout).others, testing::Not(IsEmpty()));
}

MRC_CONFORMANCE_SUITE(Overload);

}  // namespace
}  // namespace mrc::sim::wire
