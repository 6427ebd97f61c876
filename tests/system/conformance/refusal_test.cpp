// The requests that a responder refuses with a NAK (OCP MRC 1.0, Tables 6-14 and 6-15).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

using enum Syndrome;

class Refusal : public Conformance {
 protected:
  Refusal() { receives_ = 0; }

  /// The connection's first packet is refused, writes nothing, and fails the QP.
  void expect_refused(const char* what, Packet packet, Syndrome syndrome) {
    SCOPED_TRACE(what);
    connect();
    packet.bth.psn = peer_psn(0);
    const Traffic traffic = exchange(packet);
    EXPECT_THAT(traffic.acks, IsEmpty());
    const Seen nak = only(traffic.naks);
    EXPECT_EQ(nak.aeth.syndrome, syndrome);
    EXPECT_EQ(nak.bth.psn, peer_psn(0));
    EXPECT_EQ(nak.aeth.msn, 0);
    EXPECT_TRUE(written({}));
    EXPECT_TRUE(failed_with(syndrome == kAccessError ? EventKind::kAccessError
                                                     : EventKind::kInvalidRequest));
  }

  Packet shaped(Opcode opcode, std::size_t size, std::uint32_t dmalen) {
    Packet packet = write({0, 0});
    packet.bth.opcode = opcode;
    packet.payload = random_bytes(size, 2);
    packet.reth.dmalen = dmalen;
    return packet;
  }

  Packet aimed(std::uint64_t va, std::uint32_t key) {
    Packet packet = write({0, 16});
    packet.reth.va = va;
    packet.reth.rkey = key;
    return packet;
  }
};

TEST_P(Refusal, AnUnsupportedOpcode) {
  connect();
  expect_refused("below the writes", shaped(Opcode{0xC4}, 8, 8), kInvalidRequest);
  expect_refused("above the writes", shaped(Opcode{0xCC}, 32, 8), kInvalidRequest);
}

TEST_P(Refusal, AWrongLength) {
  using enum Opcode;
  connect();
  expect_refused("Only below dmalen", shaped(kWriteOnly, 7, 8), kInvalidRequest);
  expect_refused("Only above dmalen", shaped(kWriteOnly, 1, 0), kInvalidRequest);
  expect_refused("Only above the MTU", shaped(kWriteOnly, kMtu + 4, kMtu + 4), kInvalidRequest);
  expect_refused("short First", shaped(kWriteFirst, kMtu - 4, 1000), kInvalidRequest);
  expect_refused("First of one packet", shaped(kWriteFirst, kMtu, kMtu), kInvalidRequest);
  expect_refused("long Middle", shaped(kWriteMiddle, kMtu + 4, 1000), kInvalidRequest);
  expect_refused("Last of another rest", shaped(kWriteLast, 5, kMtu + 4), kInvalidRequest);
  expect_refused("empty Last", shaped(kWriteLast, 0, 2 * kMtu), kInvalidRequest);
  expect_refused("Last of one packet", shaped(kWriteLast, 4, 4), kInvalidRequest);
}

TEST_P(Refusal, TheLengthIsCheckedBeforeTheKey) {
  connect();
  Packet packet = shaped(Opcode::kWriteOnly, 7, 8);
  packet.reth.rkey ^= 1;
  expect_refused("both wrong", packet, kInvalidRequest);
}

TEST_P(Refusal, AKeyThatGivesNoRight) {
  connect();
  Bytes elsewhere(64);
  const auto buffer = std::as_writable_bytes(std::span{elsewhere});
  ProtectionDomain other_domain{*nic_};
  const MemoryRegion foreign{other_domain, buffer, {.remote_write = true, .iova = kVa}};
  const MemoryRegion local_only{*domain_, buffer, {.iova = kVa}};
  const std::uint32_t revoked =
      MemoryRegion{*domain_, buffer, {.remote_write = true, .iova = kVa}}.key();

  expect_refused("the same low bits", aimed(kVa, kKey ^ 0x8000'0000), kAccessError);
  expect_refused("another domain", aimed(kVa, foreign.key()), kAccessError);
  expect_refused("no remote write", aimed(kVa, local_only.key()), kAccessError);
  expect_refused("revoked", aimed(kVa, revoked), kAccessError);
  EXPECT_EQ(elsewhere, Bytes(64));
}

TEST_P(Refusal, BytesOutsideTheRegion) {
  connect();
  expect_refused("one before", aimed(kVa - 1, kKey), kAccessError);
  expect_refused("one after", aimed(kVa + kRegionBytes - 15, kKey), kAccessError);
  expect_refused("4 GiB on", aimed(kVa + (1ULL << 32), kKey), kAccessError);
  expect_refused("the top bit", aimed(kVa | 1ULL << 63, kKey), kAccessError);
  expect_refused("wrapping", aimed(~0ULL - 7, kKey), kAccessError);
}

TEST_P(Refusal, NotAMessageThatEndsWithTheRegionNorAnEmptyOneWithNoKey) {
  connect();
  const Extent end{kRegionBytes - 2 * kMtu - 3, 2 * kMtu + 3};
  EXPECT_EQ(only(exchange(message(end)).acks).aeth.msn, 1);
  Packet empty = write({0, 0});
  empty.reth = {};
  EXPECT_EQ(only(exchange(empty).acks).aeth.msn, 2);
  EXPECT_TRUE(written({end}));
}

TEST_P(Refusal, TheNakWaitsForEarlierPacketsAndNamesTheLowestFault) {
  receives_ = 2;
  connect();
  const Packet first = write({0, 16}, 7);
  const Packet second = write({16, 16});
  const Packet bad_key = aimed(kVa, kKey ^ 0x100);
  const Packet bad_length = shaped(Opcode::kWriteOnly, 7, 8);

  for (const Packet& packet : {bad_length, bad_key, second}) {
    const Traffic traffic = exchange(packet);
    EXPECT_THAT(traffic.naks, IsEmpty());
    EXPECT_THAT(traffic.acks, IsEmpty());
  }
  EXPECT_EQ(state(), QpState::kReadyToSend);

  const Seen nak = only(exchange(first).naks);
  EXPECT_EQ(nak.aeth.syndrome, kAccessError);
  EXPECT_EQ(nak.bth.psn, peer_psn(2));
  EXPECT_EQ(nak.aeth.msn, 2);
  EXPECT_TRUE(failed_with(EventKind::kAccessError));

  EXPECT_THAT(exchange(write({100, 16})).acks, IsEmpty());
  EXPECT_TRUE(written({{0, 32}}));
  EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kSuccess, 7, 16},
                                         Done{1, CompletionStatus::kFlushed}));
}

TEST_P(Refusal, OneImmediateMoreThanTheStashHolds) {
  receives_ = 3;
  connection_.receive.max_wimm = 2;
  connect();
  const Packet hole = write({0, 4});
  EXPECT_THAT(exchange({write({4, 4}, 1), write({8, 4}, 2), write({12, 4}, 3)}).naks, IsEmpty());

  const Seen nak = only(exchange(hole).naks);
  EXPECT_EQ(nak.aeth.syndrome, kInvalidRequest);
  EXPECT_EQ(nak.bth.psn, peer_psn(3));
  EXPECT_EQ(nak.aeth.msn, 3);
  EXPECT_TRUE(failed_with(EventKind::kInvalidRequest));
  settle();
  EXPECT_TRUE(written({{0, 12}}));
  EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kSuccess, 1, 4},
                                         Done{1, CompletionStatus::kSuccess, 2, 4},
                                         Done{2, CompletionStatus::kFlushed}));
}

TEST_P(Refusal, NotImmediatesThatTakeTurnsInTheStash) {
  receives_ = 5;
  connection_.receive.max_wimm = 1;
  connect();
  for (std::uint32_t i = 0; i < 5; ++i) {
    EXPECT_EQ(only(exchange(write({0, 4}, i)).acks).aeth.msn, i + 1);
    EXPECT_THAT(completions(), ElementsAre(Done{i, CompletionStatus::kSuccess, i, 4}));
  }
}

TEST_P(Refusal, AnImmediateWithNoReceivePosted) {
  receives_ = 1;
  connect();
  EXPECT_THAT(exchange(write({0, 4}, 1)).acks, SizeIs(1));
  const Traffic traffic = exchange(message({100, kMtu + 4}, 2));
  const Seen nak = only(traffic.naks);
  EXPECT_EQ(nak.aeth.syndrome, kOperationError);
  EXPECT_EQ(nak.bth.psn, peer_psn(2));
  EXPECT_EQ(nak.aeth.msn, 1);
  EXPECT_TRUE(failed_with(EventKind::kOperationError));
  EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kSuccess, 1, 4}));
}

MRC_CONFORMANCE_SUITE(Refusal);

}  // namespace
}  // namespace mrc::sim::wire
