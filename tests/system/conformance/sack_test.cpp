// When a responder sends a SACK, and what it holds (OCP MRC 1.0, sections 7.5.2 and 7.5.5).
#include <algorithm>
#include <set>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

Packet asking(Packet packet) {
  packet.bth.ar = true;
  return packet;
}

Packet congested(Packet packet) {
  packet.ip.ecn = Ecn::kCongested;
  return packet;
}

std::vector<Packet> run_of(const std::vector<Packet>& packets, int first, int end) {
  return {packets.begin() + first, packets.begin() + end};
}

class Sack : public Conformance {
 protected:
  /// Connects, and returns a long message, of which no packet but the last asks for anything.
  std::vector<Packet> start() {
    connect();
    return message({0, 400 * kMtu});
  }

  /// The PSNs whose arrival fired these SACKs, counted from the first and in order.
  std::vector<int> causes(const Traffic& traffic) {
    std::vector<int> positions;
    positions.reserve(traffic.sacks.size());
    for (const Seen& sack : traffic.sacks) {
      positions.push_back(psn_distance(peer_psn(0), sack.seth.cack_psn + sack.seth.ack_psn_offset));
    }
    std::ranges::sort(positions);
    return positions;
  }
};

TEST_P(Sack, VolumeFiresNoSoonerThanItShouldAndASmallPacketCountsAs1024) {
  connection_.sack_bytes = 3 * 1024;
  const std::vector<Packet> packets = start();
  const Traffic traffic = exchange(run_of(packets, 0, 11));
  EXPECT_THAT(causes(traffic), ElementsAre(3, 7));
  EXPECT_THAT(traffic, SizeIs(2));

  // Any SACK clears the count, here from two packets.
  exchange(asking(packets[11]));
  exchange({packets[12], asking(packets[13])});
  EXPECT_THAT(causes(exchange(run_of(packets, 14, 19))), ElementsAre(17));
}

TEST_P(Sack, VolumeCountsALargePacketByItsPayload) {
  connection_.mtu = 2048;
  connection_.sack_bytes = 4096;
  const std::vector<Packet> packets = start();
  EXPECT_THAT(causes(exchange(run_of(packets, 0, 4))), ElementsAre(2));
}

TEST_P(Sack, ArRtxAndCeEachFireOneThatDescribesThatPacket) {
  const std::vector<Packet> packets = start();
  Bytes outer_mark = frame(packets[4]);
  mark_congested(outer_mark);
  EXPECT_THAT(exchange(packets[0]), IsEmpty());

  for (const Bytes& bytes : {frame(asking(packets[1])), frame(resent(packets[2])),
                             frame(congested(packets[3])), outer_mark}) {
    const Packet cause = decode(bytes);
    const Traffic traffic = exchange(bytes);
    EXPECT_THAT(traffic.acks, SizeIs(cause.bth.ar ? 1 : 0));
    EXPECT_THAT(traffic, SizeIs(1 + traffic.acks.size()));
    const Seen sack = only(traffic.sacks);
    EXPECT_EQ(sack.seth.cack_psn, cause.bth.psn);
    EXPECT_EQ(sack.seth.ack_psn_offset, 0);
    EXPECT_EQ(sack.seth.entropy, cause.entropy());
    EXPECT_EQ(sack.seth.m, cause.congested() ? 1 : 0);
    EXPECT_EQ(sack.bth.rtx, cause.bth.rtx);
    EXPECT_FALSE(sack.seth.pr);
    EXPECT_EQ(sack.seth.mpr, 0);
  }
}

TEST_P(Sack, OneFollowsWhenTheHolesBelowAnArClose) {
  const std::vector<Packet> packets = start();
  EXPECT_EQ(only(exchange(asking(packets[2])).sacks).seth.cack_psn, peer_psn(-1));
  EXPECT_THAT(exchange(packets[0]), IsEmpty());
  const Seth seth = only(exchange(packets[1]).sacks).seth;
  EXPECT_EQ(seth.cack_psn, peer_psn(2));
  EXPECT_EQ(seth.ack_psn_offset, -1);
  EXPECT_EQ(seth.entropy, packets[1].entropy());
  EXPECT_THAT(exchange(packets[3]), IsEmpty());
}

TEST_P(Sack, OneFollowsThoseHolesEvenIfNewOnesHaveOpened) {
  const std::vector<Packet> packets = start();
  exchange({asking(packets[1]), packets[5]});
  EXPECT_EQ(only(exchange(packets[0]).sacks).seth.cack_psn, peer_psn(1));
}

TEST_P(Sack, AMessageThatEndsWithoutArStillDrawsItsAck) {
  connect();
  Packet packet = write({0, 4});
  packet.bth.ar = false;
  EXPECT_EQ(only(exchange(packet).acks).aeth.msn, 1);
}

TEST_P(Sack, TheBitmapIsThatOfTheSpecificationsExample) {
  constexpr int kFirst = 406;
  connection_.receive.first_psn = kFirst;
  connection_.receive.mpr = 4;
  const std::vector<Packet> packets = start();

  // Five SACKs take lowest_unsacked_psn from 405 to 725.
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(only(exchange(resent(packets[800 - i - kFirst])).sacks).seth.sack_offset, 64 * i);
  }
  EXPECT_THAT(exchange({packets[673 - kFirst], packets[704 - kFirst], packets[705 - kFirst]}),
              IsEmpty());
  const Seth seth = only(exchange(resent(packets[680 - kFirst])).sacks).seth;
  EXPECT_EQ(seth.cack_psn, 405);
  EXPECT_EQ(seth.sack_offset, 268);
  EXPECT_EQ(seth.ack_psn_offset, 275);
  EXPECT_EQ(seth.bitmap, 0x1'8000'0081);
  EXPECT_EQ(seth.ooo_count, 9);

  // The next would start at 737, and so is pulled back to end just short of the highest PSN.
  const Seth next = only(exchange(resent(packets[740 - kFirst])).sacks).seth;
  EXPECT_EQ(next.sack_offset, 736 - 405);
  EXPECT_EQ(next.bitmap, 0xF000'0000'0000'0010);
}

/// The responder's state of Table 7-5, with PSNs counted from the first.
class Model {
 public:
  void accept(int psn, std::uint32_t nominal_size, bool fires) {
    const int before = cack_;
    held_.insert(psn);
    while (held_.erase(cack_ + 1) != 0) ++cack_;
    highest_ = std::max(highest_, psn);
    bytes_ += nominal_size;
    if (!fires) unsacked_ = cack_ != before ? std::max(unsacked_, cack_) : std::min(unsacked_, psn);
  }

  Seth sack(std::uint32_t first_psn) {
    int base = std::max(unsacked_, cack_);
    if (base + 64 >= highest_) base = std::max(highest_ - 64, cack_);
    unsacked_ = base + 64;
    Seth seth{.cack_psn = (first_psn + cack_) & kPsnMask,
              .sack_offset = static_cast<std::int16_t>(base - cack_),
              .ooo_count = static_cast<std::uint16_t>(held_.size()),
              .rcvd_bytes = (bytes_ + 255) / 256};
    for (int bit = 0; bit < 64; ++bit) {
      if (base + bit <= cack_ || held_.contains(base + bit)) seth.bitmap |= 1ULL << bit;
    }
    return seth;
  }

 private:
  std::set<int> held_;
  int cack_ = -1;
  int highest_ = -1;
  int unsacked_ = -1;
  std::uint32_t bytes_ = 0;
};

TEST_P(Sack, EachShowsTheStateThatTheRulesGiveAcrossThePsnWrap) {
  connection_.receive.first_psn = kPsnMask - 70;
  connection_.receive.mpr = 2;
  connection_.sack_bytes = 1 << 20;
  const std::vector<Packet> packets = start();

  // About half the packets move cack_psn along; the rest are strewn over the window.
  std::minstd_rand random{11};
  std::set<int> arrived;
  Model model;
  for (int step = 0, lowest = 0; step < 90; ++step) {
    int position = lowest + (random() % 2 == 0 ? 0 : static_cast<int>(random() % 220));
    while (!arrived.insert(position).second) ++position;
    while (arrived.contains(lowest)) ++lowest;
    const bool fires = random() % 3 == 0;
    SCOPED_TRACE(testing::Message() << "step " << step << ", packet " << position);

    model.accept(position, kMtu + 44 + 40, fires);
    const Traffic traffic = exchange(fires ? congested(packets[position]) : packets[position],
                                     step % scenario_.profile.ports);
    ASSERT_THAT(traffic, SizeIs(fires ? 1 : 0));
    if (!fires) continue;
    const Seth seth = only(traffic.sacks).seth;
    const Seth expected = model.sack(peer_psn(0));
    ASSERT_EQ(seth.cack_psn, expected.cack_psn);
    ASSERT_EQ(seth.sack_offset, expected.sack_offset);
    ASSERT_EQ(seth.bitmap, expected.bitmap);
    ASSERT_EQ(seth.ooo_count, expected.ooo_count);
    ASSERT_EQ(seth.rcvd_bytes, expected.rcvd_bytes);
  }
}

TEST_P(Sack, RcvdBytesRoundsUpTheRunningTotalOfNominalSizes) {
  connect();
  const auto units_after = [&](const Packet& packet) {
    return only(exchange(packet).sacks).seth.rcvd_bytes;
  };
  EXPECT_EQ(units_after(write({0, 0})), 1);                  // 84 bytes.
  EXPECT_EQ(units_after(write({0, 85})), 1);                 // 256, with the pad.
  EXPECT_EQ(units_after(write({0, 1})), 2);                  // 344.
  EXPECT_EQ(units_after(stamped(write({0, 80}, 1), 0)), 3);  // 516, with a TSETH and an ImmDt.
}

TEST_P(Sack, AProbeIsAnsweredWithTheStateAndChangesNone) {
  const std::vector<Packet> packets = start();
  exchange({packets[0], packets[3]});
  for (const Packet& probe : {peer_.probe(0xBEEF), congested(peer_.probe(1))}) {
    const Traffic traffic = exchange(probe);
    EXPECT_THAT(traffic, SizeIs(1));
    const Seth seth = only(traffic.sacks).seth;
    EXPECT_TRUE(seth.pr);
    EXPECT_EQ(static_cast<std::uint16_t>(seth.ack_psn_offset), probe.peth.probe_id);
    EXPECT_EQ(seth.entropy, probe.entropy());
    EXPECT_EQ(seth.m, probe.congested() ? 1 : 0);
    EXPECT_EQ(seth.cack_psn, peer_psn(0));
    EXPECT_EQ(seth.sack_offset, 0);
    EXPECT_EQ(seth.bitmap, 0b1001);
    EXPECT_EQ(seth.ooo_count, 1);
    EXPECT_EQ(seth.rcvd_bytes, 3);
  }
}

TEST_P(Sack, WithoutServiceTimeATimestampIsEchoed) {
  connection_.service_time = false;
  connect();
  const auto returned = [&](const Packet& packet) {
    return only(exchange(packet).sacks).seth.tx_timestamp;
  };
  EXPECT_EQ(returned(stamped(write({0, 8}), 0x1234)), 0x1234);
  EXPECT_EQ(returned(stamped(write({0, 8}), 0x2345, true)), 0x2345);
  EXPECT_EQ(returned(stamped(peer_.probe(1), 0x3456)), 0x3456);
  EXPECT_EQ(returned(write({0, 8})), 0);
  Packet other_type = stamped(write({0, 8}), 0x4567);
  other_type.timestamp.ftype = 2;
  EXPECT_EQ(returned(other_type), 0);
}

TEST_P(Sack, ServiceTimeIsAddedToATimestampInTicks) {
  constexpr Time kTick = 128 * kNanosecond;
  constexpr Time kWrite = 4 * kMicrosecond;  // A SACK waits for the payload to reach memory.
  scenario_.host.dma_latency = 2 * kWrite;
  connect();
  for (const Packet& packet : {stamped(write({0, 8}), 0xFFF8), write({0, 8})}) {
    const Seen sack = only(exchange(packet).sacks);
    const auto added =
        static_cast<std::uint16_t>(sack.seth.tx_timestamp - packet.timestamp.tx_timestamp);
    EXPECT_GE(added, kWrite / kTick);
    EXPECT_LE(added, (sack.time - bench_->last_arrival()) / kTick + 1);
  }
  EXPECT_EQ(only(exchange(stamped(write({0, 8}), 99, true)).sacks).seth.tx_timestamp, 99);
}

TEST_P(Sack, TheHalvesOfTheEntropyMayBeSwapped) {
  network_.options.swap_entropy = true;
  connect();
  const Packet packet = write({0, 8});
  EXPECT_EQ(only(exchange(trim(frame(packet), 146, CodePoints{}.trimmed)).nacks).neth.entropy,
            packet.entropy(true));
  EXPECT_EQ(only(exchange(packet).sacks).seth.entropy, packet.entropy(true));
}

TEST_P(Sack, TheEntropyHoldsTheInnerFlowLabel) {
  connect();
  Packet packet = write({0, 8});
  packet.ip.flow_label = 0xA'BCDE;
  packet.udp.sport = 0xE741;
  EXPECT_EQ(only(exchange(packet).sacks).seth.entropy, 0xBCDE'E741);
}

MRC_CONFORMANCE_SUITE(Sack);

}  // namespace
}  // namespace mrc::sim::wire
