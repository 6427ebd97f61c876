#include "tests/sim/check/exchange.hpp"

namespace mrc::sim::wire {
namespace {

using RequesterChecks = Exchange;

TEST_F(RequesterChecks, FaultsOfSegmentationAreFlaggedInWhateverOrderPacketsLeave) {
  const std::initializer_list<Fault> faults_of_a_middle{
      {"length does not suit", [](Packet& p) { p.payload.resize(252); }},
      {"inside another", [](Packet& p) { p.bth.opcode = Opcode::kWriteFirst; }},
      {"has MSN 2, not 1", [](Packet& p) { ++p.meth.msn; }},
      {"has va 0x7000, not 0x7100", [](Packet& p) { p.reth.va -= kMtu; }},
      {"differs from the start", [](Packet& p) { ++p.meth.rqmsn; }},
      {"differs from the start", [](Packet& p) { ++p.reth.rkey; }},
      {"differs from the start", [](Packet& p) { ++p.reth.dmalen; }},
      {"to 512 bytes",
       [](Packet& p) {
         p.bth.opcode = Opcode::kWriteLast;
         p.bth.ar = true;
       }},
      {"yet rtx is 1", [](Packet& p) { p.bth.rtx = true; }},
      {"before the connection's first", [](Packet& p) { p.bth.psn = kFirst - 1; }},
  };
  for (const Fault& fault : faults_of_a_middle) {
    std::array order{0, 1, 2};
    do {
      connect();
      std::vector<Packet> packets = message(3 * kMtu);
      fault.plant(packets[1]);
      for (const int i : order) send(packets[i]);
      EXPECT_TRUE(flags(fault.words));
    } while (std::ranges::next_permutation(order).found);
  }
}

TEST_F(RequesterChecks, AMessageMustStartAndEndWhereItSays) {
  std::vector<Packet> packets = message(2 * kMtu);
  packets[1].bth.opcode = Opcode::kWriteMiddle;
  deliver(packets);
  EXPECT_TRUE(flags("to 512 bytes"));

  connect();
  packets[0].bth.opcode = Opcode::kWriteMiddle;
  send(packets[0]);
  EXPECT_TRUE(flags("never began"));
}

TEST_F(RequesterChecks, AFinalPacketAsksForAnAcknowledgement) {
  Packet packet = message(0).front();
  packet.bth.ar = false;
  send(packet);
  EXPECT_TRUE(flags("lacks ar"));
}

TEST_F(RequesterChecks, RqmsnCountsOnlyImmediatesAndWrapsWithMsn) {
  connection_.a.first_msn = connection_.a.first_rqmsn = 0xFFFF;
  connection_.b.max_wimm = 8;
  connect();
  deliver(message(300, 1));
  deliver(message(300));
  deliver(message(0, 2));
  EXPECT_TRUE(clean());

  Packet packet = message(4, 3).front();
  ++packet.meth.rqmsn;
  send(packet);
  EXPECT_TRUE(flags("has RQMSN 2, not 1"));
}

TEST_F(RequesterChecks, OnlyALinkThatWasDownExplainsAResendOfWhatNeverLeft) {
  std::vector<Packet> packets = message(130 * kMtu);
  for (const int swallowed : {0, 127, 128}) {
    packets[swallowed].bth.rtx = true;
    packets[swallowed].ip.dscp = CodePoints{}.resend;
    packets[swallowed].outer->dscp = CodePoints{}.resend;
  }
  checker_.on_links(kResponder, true);
  send(packets[0]);
  EXPECT_TRUE(flags("yet rtx is 1"));

  connect();
  checker_.on_links(kRequester, true);
  deliver(packets[0]);
  checker_.on_links(kRequester, false);
  send(packets[127]);
  receive(responder_.sack(packets[0], kFirst));
  EXPECT_TRUE(clean());
  send(packets[128]);  // The window had no room for it until the link was back.
  EXPECT_TRUE(flags("yet rtx is 1"));
}

TEST_F(RequesterChecks, AResendRepeatsTheFirstSend) {
  for (const Fault& fault : std::initializer_list<Fault>{
           {"yet rtx is 0", [](Packet& p) { p.bth.rtx = false; }},
           {"headers differ", [](Packet& p) { ++p.reth.va; }},
           {"headers differ", [](Packet& p) { ++p.meth.msn; }},
           {"headers differ", [](Packet& p) { ++p.immediate; }},
           {"payload differs", [](Packet& p) { ++p.payload.back(); }},
       }) {
    connect();
    const Packet first = message(9, 1).front();
    send(first);
    send(stamped(resent(first), 5));
    EXPECT_TRUE(clean());
    Packet again = resent(first);
    fault.plant(again);
    send(again);
    EXPECT_TRUE(flags(fault.words));
  }
}

TEST_F(RequesterChecks, OnlyATransportAckFreesAResendsPayload) {
  const Packet first = message(9).front();
  Packet changed = resent(first);
  ++changed.payload[0];
  deliver(first);
  deliver(responder_.ack(kFirst, 1));
  send(changed);
  EXPECT_TRUE(clean());

  connect();
  deliver(first);
  deliver(responder_.sack(first, kFirst));
  send(changed);
  EXPECT_TRUE(flags("payload differs"));
}

TEST_F(RequesterChecks, ADynamicMprBindsOnceThePacketsOnTheirWayHaveLeft) {
  connection_.a.dynamic_mpr = connection_.b.dynamic_mpr = true;
  connection_.b.mpr = 16;
  const auto after = [&](std::initializer_list<std::pair<std::uint32_t, std::uint8_t>> sacks) {
    connect();
    const std::vector<Packet> packets = message(1100 * kMtu);
    for (int i = 0; i < 3; ++i) deliver(packets[i]);
    for (const auto& [cack, mpr] : sacks) {
      Packet sack = responder_.sack(packets[cack], kFirst + cack);
      sack.seth.mpr = mpr;
      deliver(sack);
    }
    for (int i = 3; i < 1000; ++i) send(packets[i]);
    const bool clean_so_far = clean();
    for (int i = 1000; i < 1100; ++i) send(packets[i]);
    return clean_so_far;
  };
  EXPECT_TRUE(after({{0, 1}}));
  EXPECT_TRUE(flags("beyond the dynamic MPR"));
  after({{0, 1}, {1, 16}});
  EXPECT_TRUE(clean());
  after({{1, 16}, {0, 1}});
  EXPECT_TRUE(clean());
  after({{0, 0}});
  EXPECT_TRUE(flags("never with it"));
}

TEST_F(RequesterChecks, ProbesAndEndpointOperationsMayComeAtAnyTime) {
  const Packet probe = requester_.probe(7);
  deliver(probe);
  deliver(responder_.sack(probe, kFirst - 1));
  for (const Opcode opcode : {Opcode::kEndpointRequest, Opcode::kEndpointResponse}) {
    Packet packet = responder_.ack(7, 0);
    packet.bth.opcode = opcode;
    packet.bth.dqp = 2;
    deliver(packet);
  }
  EXPECT_TRUE(clean());
}

TEST_F(RequesterChecks, OnlyCumulativeFeedbackThatArrivedOpensTheMpr) {
  const std::vector<Packet> packets = message(200 * kMtu);
  const Packet opening = responder_.sack(packets[0], kFirst);
  const auto after = [&](const auto& feedback) {
    connect();
    for (int i = 0; i < 128; ++i) deliver(packets[i]);
    feedback();
    send(packets[128]);
  };

  after([&] { receive(opening); });
  EXPECT_TRUE(clean());
  send(packets[129]);
  EXPECT_TRUE(flags("beyond the MPR"));

  after([&] { send(opening); });
  EXPECT_TRUE(flags("beyond the MPR"));
  after([&] { receive(responder_.sack(packets[5], kFirst - 1)); });
  EXPECT_TRUE(flags("beyond the MPR"));
  after([&] { receive(responder_.sack(packets[128], kFirst + 128)); });
  EXPECT_TRUE(flags("beyond the MPR"));
  after([&] {
    Bytes frame = encode(opening);
    frame.back() ^= 1;
    checker_.on_receive(kRequester, 0, 0, frame);
  });
  EXPECT_TRUE(flags("beyond the MPR"));
}

TEST_F(RequesterChecks, AnImmediateMayNotStartUntilAnAckMakesRoom) {
  for (const bool ack_first : {true, false}) {
    connect();
    const Packet first = message(1, 1).front();
    deliver(first);
    deliver(message(1, 2));
    deliver(message(1));
    deliver(responder_.sack(first, kFirst + 2));
    const std::vector<Packet> third = message(2 * kMtu, 3);
    if (ack_first) deliver(responder_.ack(kFirst, 1));
    send(third[0]);
    deliver(responder_.ack(kFirst, 1));
    send(third[1]);
    EXPECT_TRUE(ack_first ? clean() : flags("max_wimm is 2"));
  }
}

TEST_F(RequesterChecks, APsnMayNeverAppear) {
  const std::vector<Packet> packets = message(3 * kMtu);
  send(packets[0]);
  send(packets[2]);
  EXPECT_TRUE(clean());
}

}  // namespace
}  // namespace mrc::sim::wire
