#include "tests/sim/check/exchange.hpp"

namespace mrc::sim::wire {
namespace {

TEST_F(Exchange, ARecoveryFromATrimAndALossIsClean) {
  const std::vector<Packet> packets = message(3 * kMtu + 1, 0xF00D);
  for (const int i : {1, 3, 0, 2}) send(packets[i]);
  receive(packets[3]);
  receive(packets[0]);
  deliver(responder_.sack(packets[3], kFirst));
  deliver(responder_.nack(receive_trimmed(packets[1]), NackReason::kTrimmed));
  deliver(resent(packets[1]));
  deliver(resent(packets[2]));
  deliver(responder_.ack(kFirst + 3, 1));
  deliver(responder_.sack(resent(packets[2]), kFirst + 3));

  // Another port may show older state, and a resend may cross its acknowledgement.
  deliver(responder_.sack(resent(packets[1]), kFirst + 1));
  deliver(responder_.ack(kFirst + 1, 0));
  deliver(resent(packets[0]));
  EXPECT_TRUE(clean());
  EXPECT_EQ(checker_.packets_delivered(), 4);
}

TEST_F(Exchange, ALongShuffledRunIsCleanWhicheverHostIsAhead) {
  std::minstd_rand random{7};
  std::uint32_t messages = 0;
  std::uint64_t total = 0;
  for (int round = 0; round < 200; ++round) {
    std::vector<Packet> packets;
    for (int immediates = 0; packets.size() < 100; ++messages) {
      const auto immediate =
          random() % 4 == 0 && immediates++ < 2 ? std::optional{9U} : std::nullopt;
      for (const Packet& packet : message(random() % (8 * kMtu), immediate)) {
        packets.push_back(packet);
      }
    }
    const std::uint32_t last = packets.back().bth.psn;
    const std::array answers{responder_.sack(packets.front(), last),
                             responder_.ack(last, messages)};
    const auto run_requester = [&] {
      std::ranges::shuffle(packets, random);
      for (const Packet& packet : packets) send(packet);
      for (const Packet& answer : answers) receive(answer);
    };
    if (round % 2 == 0) run_requester();
    std::ranges::shuffle(packets, random);
    for (const Packet& packet : packets) receive(packet);
    for (const Packet& answer : answers) send(answer);
    if (round % 2 == 1) run_requester();
    total += packets.size();
  }
  EXPECT_TRUE(clean());
  EXPECT_EQ(checker_.packets_delivered(), total);

  send(responder_.ack(kFirst + static_cast<std::uint32_t>(total) - 1, messages + 1));
  EXPECT_TRUE(flags("MSN should be"));
}

TEST_F(Exchange, APeerThatIsNotJudgedMaySendAnything) {
  connection_.a.judged = false;
  connect();
  std::minstd_rand random{3};
  Packet packet = message(kMtu).front();
  receive(packet);
  for (int i = 0; i < 5000; ++i) {
    packet.bth.opcode = Opcode{static_cast<std::uint8_t>(0xC0 + random() % 32)};
    packet.bth.psn = static_cast<std::uint32_t>(i % 2 == 0 ? random() : kFirst + random() % 4000);
    receive(packet);
  }
  send(responder_.ack(kFirst - 1, 0));
  EXPECT_TRUE(clean());
  send(responder_.ack(kFirst + 5000, 0));
  EXPECT_TRUE(flags("has not arrived"));
}

TEST_F(Exchange, EitherOfTwoDifferentCopiesOfAPsnMayHaveBeenTaken) {
  receive(message(2 * kMtu).front());
  Packet other = message(1).front();
  other.bth.psn = kFirst;
  receive(other);
  send(responder_.ack(kFirst, 0));
  send(responder_.ack(kFirst, 1));
  EXPECT_TRUE(clean());
}

TEST_F(Exchange, PeersWithTheSameQpNumberAreToldApart) {
  Connection other = connection_;
  ++other.a.qpn;
  other.b.host = other.b.address[1] = 9;
  checker_.add_connection(other);
  send(PacketMaker{other.a, other.b, kMtu}.message({}, 0, 0).front());
  send(message(4).front());
  EXPECT_TRUE(clean());
}

TEST_F(Exchange, AConnectionMadeAgainStartsAfresh) {
  const Packet packet = message(4).front();
  deliver(packet);
  checker_.add_connection(connection_);
  deliver(packet);
  EXPECT_TRUE(clean());
  EXPECT_EQ(checker_.packets_delivered(), 2);
}

TEST_F(Exchange, ViolationsAreAllCountedAndTheFirstAreKept) {
  for (int i = 0; i < 100; ++i) checker_.on_send(4, 2, 7000, {});
  EXPECT_EQ(checker_.violation_count(), 100);
  ASSERT_EQ(checker_.violations().size(), WireChecker::kViolationsKept);
  EXPECT_EQ(checker_.violations()[0],
            "host 4 port 2 at 7 ns sent [unreadable frame]: it ends inside the Ethernet header");
}

TEST_F(Exchange, AStuckConnectionIsDescribed) {
  const std::vector<Packet> packets = message(200 * kMtu);
  send(packets[0]);
  for (int i = 1; i < 128; ++i) deliver(packets[i]);
  EXPECT_EQ(checker_.describe(kRequester, connection_.a.qpn),
            "host 3 QP 65553: sent through PSN 125 (0 resends), heard cack 16777213 and 0 NACKs, "
            "0 of 0 messages ACKed, at its MPR; received nothing");
  EXPECT_EQ(checker_.describe(kResponder, connection_.b.qpn),
            "host 8 QP 34: sent nothing; received all before PSN 16777214 and 127 beyond, "
            "ACKed through PSN 16777213");
  EXPECT_EQ(checker_.describe(1, 1), "host 1 QP 1: not connected");
}

}  // namespace
}  // namespace mrc::sim::wire
