// What the wire checker has to allow on a rough network, and where each allowance ends.
#include "tests/sim/check/exchange.hpp"

namespace mrc::sim::wire {
namespace {

using RoughNetwork = Exchange;

TEST_F(RoughNetwork, OnlyAStalledMacLetsAResendPassItsFirstCopy) {
  const Packet first = message(9).front();
  send(resent(first));
  EXPECT_TRUE(flags("yet rtx is 1"));

  connect({.macs_stall = true});
  send(resent(first));
  send(first);
  EXPECT_TRUE(clean());
  send(first);
  EXPECT_TRUE(flags("yet rtx is 0"));
}

TEST_F(RoughNetwork, CopiesThatWereTrimmedDifferentlyEachDrawOneNack) {
  const Packet packet = message(kMtu).front();
  const Packet cause = receive_trimmed(packet);
  receive_trimmed(packet, CodePoints{}.trimmed_last_hop);
  send(responder_.nack(cause, NackReason::kTrimmed));
  send(responder_.nack(cause, NackReason::kTrimmedLastHop));
  EXPECT_TRUE(clean());
  send(responder_.nack(cause, NackReason::kTrimmed));
  EXPECT_TRUE(flags("no packet"));
}

TEST_F(RoughNetwork, APacketHasArrivedOnlyIfItsOuterLengthIsExact) {
  constexpr std::size_t kLowByteOfOuterLength = 19;
  for (const int change : {-4, 4, 0}) {
    Bytes frame = encode(message(9).front());
    frame[kLowByteOfOuterLength] = static_cast<std::uint8_t>(frame[kLowByteOfOuterLength] + change);
    checker_.on_receive(kResponder, 0, 0, frame);
    EXPECT_EQ(checker_.packets_delivered(), change == 0 ? 1 : 0);
  }
}

}  // namespace
}  // namespace mrc::sim::wire
