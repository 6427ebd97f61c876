#include "tests/sim/check/exchange.hpp"

namespace mrc::sim::wire {
namespace {

class ResponderChecks : public Exchange {
 protected:
  /// A message of two packets, then one of three whose first is missing.
  void arrive() {
    connect();
    for (const int i : {0, 1, 3, 4}) receive(packets_[i]);
  }

  void expect_each_flagged(const Packet& sound, std::initializer_list<Fault> faults) {
    const auto answer = [&](const Packet& packet) {
      arrive();
      receive_trimmed(packets_[2]);
      send(packet);
    };
    answer(sound);
    EXPECT_TRUE(clean());
    for (const Fault& fault : faults) {
      Packet packet = sound;
      fault.plant(packet);
      answer(packet);
      EXPECT_TRUE(flags(fault.words));
    }
  }

  std::vector<Packet> packets_ = [this] {
    std::vector<Packet> packets = message(2 * kMtu);
    for (const Packet& packet : message(3 * kMtu)) packets.push_back(stamped(packet, 1000));
    return packets;
  }();
};

TEST_F(ResponderChecks, FaultsInASackAreFlagged) {
  Packet sack = responder_.sack(packets_[4], kFirst + 1);
  sack.seth.bitmap = 0b1101;
  sack.seth.ooo_count = 2;
  sack.seth.rcvd_bytes = 6;  // 2 x 340 + 2 x 344 bytes.
  expect_each_flagged(sack,
                      {
                          {"covers PSN 0,", [](Packet& p) { p.bth.psn = p.seth.cack_psn = 0; }},
                          {"bitmap has PSN 0,", [](Packet& p) { p.seth.bitmap |= 2; }},
                          {"bitmap has PSN 62,", [](Packet& p) { p.seth.bitmap |= 1ULL << 63; }},
                          {"bitmap has PSN 0,", [](Packet& p) { p.seth.sack_offset = 1; }},
                          {"ooo_count", [](Packet& p) { ++p.seth.ooo_count; }},
                          {"rcvd_bytes", [](Packet& p) { ++p.seth.rcvd_bytes; }},
                          {"MPR", [](Packet& p) { p.seth.mpr = 2; }},
                          {"no packet", [](Packet& p) { p.seth.ack_psn_offset = 1; }},
                          {"its entropy", [](Packet& p) { ++p.seth.entropy; }},
                          {"its rtx", [](Packet& p) { p.bth.rtx = true; }},
                          {"its m ", [](Packet& p) { p.seth.m = 1; }},
                          {"its timestamp", [](Packet& p) { --p.seth.tx_timestamp; }},
                          {"its timestamp", [](Packet& p) { p.seth.tx_timestamp += 100; }},
                      });
}

TEST_F(ResponderChecks, FaultsInANackAreFlagged) {
  expect_each_flagged(
      responder_.nack(decode(encode(packets_[2])), NackReason::kTrimmed),
      {
          {"no packet", [](Packet& p) { p.bth.psn = p.neth.nack_psn = 1; }},
          {"no packet", [](Packet& p) { p.neth.reason = NackReason::kTrimmedLastHop; }},
          {"its entropy", [](Packet& p) { ++p.neth.entropy; }},
          {"its rtx", [](Packet& p) { p.bth.rtx = true; }},
          {"its UDP length", [](Packet& p) { p.udp.length = 44; }},
          {"its timestamp", [](Packet& p) { p.neth.tx_timestamp = 0; }},
      });
  expect_each_flagged(
      responder_.nack(packets_[3], NackReason::kNoBuffer),
      {{"in silence", [](Packet& p) { p.neth.reason = NackReason::kBeyondWindow; }}});
}

TEST_F(ResponderChecks, FaultsInAnAckAreFlagged) {
  expect_each_flagged(responder_.ack(kFirst + 1, 1),
                      {
                          {"covers PSN 0,", [](Packet& p) { p.bth.psn = 0; }},
                          {"before the connection's", [](Packet& p) { p.bth.psn = kFirst - 2; }},
                          {"MSN should be 1", [](Packet& p) { ++p.aeth.msn; }},
                          {"MSN should be 0", [](Packet& p) { p.bth.psn = kFirst; }},
                      });
  expect_each_flagged(responder_.ack(kFirst + 1, 0, Syndrome::kAccessError),
                      {
                          {"covers PSN 0,", [](Packet& p) { p.bth.psn = 1; }},
                          {"MSN should be 0", [](Packet& p) { ++p.aeth.msn; }},
                      });
}

TEST_F(ResponderChecks, OnePacketDrawsOneNack) {
  const Packet nack = responder_.nack(receive_trimmed(packets_[0], CodePoints{}.trimmed_last_hop),
                                      NackReason::kTrimmedLastHop);
  send(nack);
  EXPECT_TRUE(clean());
  send(nack);
  EXPECT_TRUE(flags("no packet"));
}

TEST_F(ResponderChecks, AnAckNeverReachesARefusedPsn) {
  arrive();
  send(responder_.ack(kFirst + 1, 0, Syndrome::kAccessError));
  send(responder_.ack(kFirst, 0));
  EXPECT_TRUE(clean());
  send(responder_.ack(kFirst + 1, 1));
  EXPECT_TRUE(flags("both acknowledged and refused"));
}

TEST_F(ResponderChecks, APacketOfTheWrongLengthMayNotBeAcked) {
  packets_[0].payload.resize(8);
  arrive();
  send(responder_.ack(kFirst + 1, 1));
  EXPECT_TRUE(flags("opcode or length is wrong"));
}

TEST_F(ResponderChecks, WhatANicMustDropHasNotArrived) {
  const auto expect_dropped = [&](const Bytes& frame) {
    connect();
    checker_.on_receive(kResponder, 0, 0, frame);
    send(responder_.ack(kFirst, 0));
    EXPECT_TRUE(flags("has not arrived"));
    EXPECT_EQ(checker_.packets_delivered(), 0);
  };
  for (const auto spoil : std::initializer_list<void (*)(Packet&)>{
           [](Packet& p) { p.ip.src[9] = 1; },
           [](Packet& p) { p.ip.dst[9] = 1; },
           [](Packet& p) { ++p.udp.dport; },
           [](Packet& p) { ++p.bth.dqp; },
           [](Packet& p) { p.bth.pkey = 5; },
           [](Packet& p) { p.bth.opcode = Opcode{0x0A}; },
           [](Packet& p) { p.srh = Srh{.segments_left = 1, .segments = {{}}}; },
       }) {
    Packet packet = packets_[0];
    spoil(packet);
    expect_dropped(encode(packet));
  }
  Bytes frame = encode(packets_[0]);
  expect_dropped(trim(frame, frame.size(), CodePoints{}.trimmed));
  frame[200] ^= 1;
  expect_dropped(frame);
}

TEST_F(ResponderChecks, ReflectionFollowsTheFrameAsItArrived) {
  Bytes frame = encode(packets_[0]);
  mark_congested(frame);
  frame[54 + 24 + 3] ^= 1;  // The inner flow label, which the iCRC does not cover.
  checker_.on_receive(kResponder, 0, 0, frame);
  Packet sack = responder_.sack(decode(frame), kFirst);
  send(sack);
  EXPECT_TRUE(clean());
  sack.seth.m = 0;
  send(sack);
  EXPECT_TRUE(flags("its m "));
}

TEST_F(ResponderChecks, EntropyMayBeSwapped) {
  connect({.swap_entropy = true});
  receive(packets_[0]);
  Packet sack = responder_.sack(packets_[0], kFirst);
  Packet swapped = sack;
  swapped.seth.entropy = packets_[0].entropy(true);
  send(swapped);
  EXPECT_TRUE(clean());
  send(sack);
  EXPECT_TRUE(flags("its entropy"));
}

TEST_F(ResponderChecks, ServiceTimeIsNeverAddedToAPrivateUnit) {
  for (const bool private_unit : {false, true}) {
    connect();
    const Packet probe = stamped(requester_.probe(0x9999), 0xFFF0, private_unit);
    deliver(probe);
    now_ps_ += 100 * 128'000;
    Packet sack = responder_.sack(probe, kFirst - 1);
    sack.seth.tx_timestamp += 100;
    send(sack);
    EXPECT_TRUE(private_unit ? flags("its timestamp") : clean());
  }
}

}  // namespace
}  // namespace mrc::sim::wire
