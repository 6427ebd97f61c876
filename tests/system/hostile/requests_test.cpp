// Requests that are cut short, ask for what was never granted, or never stop coming.
#include <fmt/core.h>

#include "tests/system/hostile/victim.hpp"

namespace mrc::sim::trial {
namespace {

using enum layout::CompletionStatus;

class HostileRequests : public Victim {
 protected:
  /// On a new QP, since each refusal ends one.
  void expect_refused(uint64_t va, uint32_t key, const std::function<void(Packet&)>& edit = {}) {
    SCOPED_TRACE(fmt::format("address {:#x}, key {:#x}", va, key));
    connect();
    Packet packet = write(0, kMtu);
    packet.reth.va = va;
    packet.reth.rkey = key;
    if (edit) edit(packet);
    const std::vector<Packet> acks = of_kind(exchange(packet), Opcode::kAck);
    ASSERT_THAT(acks, SizeIs(1));
    EXPECT_EQ(acks[0].aeth.syndrome, Syndrome::kAccessError);
    EXPECT_EQ(bytes_written_, 0);
  }

  void send_on_first_port(wire::Bytes frame) {
    const Time start = std::max(flood_end_, bed_->now());
    flood_end_ = start + wire_time(frame.size(), plan_.wire_mbps);
    address_to(frame, 0, 0);
    bed_->network().deliver({.frame = std::move(frame)}, start);
  }

  /// Fills one port for a while. The other QPs must get messages through before it ends.
  std::vector<Packet> flood(const std::function<wire::Bytes(uint32_t)>& make) {
    const Time duration = 12 * plan_.round_trip(kMtu);
    const Time frames = duration / wire_time(make(0).size(), plan_.wire_mbps);
    for (uint32_t index = 0; index < frames; ++index) send_on_first_port(make(index));
    session_->run_until(bed_->now() + duration / 4);
    const uint64_t before = bystanders_messages();
    session_->run_until(flood_end_);
    EXPECT_GT(bystanders_messages(), before);
    return settle();
  }

  Time flood_end_ = 0;
};
MRC_TRIAL_SUITE(HostileRequests);

TEST_P(HostileRequests, AWriteCutAtEveryLengthInEveryEnvelope) {
  for (const auto& [routing, ipv4] : {std::pair{wire::Routing::kEcmp, true},
                                      {wire::Routing::kStructured, false},
                                      {wire::Routing::kSrv6, true},
                                      {wire::Routing::kSrv6Srh, false}}) {
    peer_routing_ = routing;
    ipv4_ = ipv4;
    connect();
    const Packet whole = stamped(write(3, 70, 0xF00D), 99);
    const wire::Bytes frame = wire::encode(whole);
    for (auto end = frame.begin() + 1; end != frame.end(); ++end) send({frame.begin(), end});
    EXPECT_THAT(settle(), IsEmpty());
    EXPECT_EQ(bytes_written_, 0);

    exchange(whole);
    EXPECT_TRUE(holds(whole));
    EXPECT_THAT(statuses(), ElementsAre(kSuccess));
  }
}

TEST_P(HostileRequests, AWriteTrimmedAtEveryLength) {
  peer_routing_ = wire::Routing::kSrv6Srh;
  connect();
  const Packet whole = stamped(write(3, 70, 0xF00D), 99);
  const wire::Bytes frame = wire::trim(wire::encode(whole), 1000, wire::CodePoints{}.trimmed);
  for (auto end = frame.begin(); end != frame.end(); ++end) send({frame.begin(), end + 1});

  const std::vector<Packet> answers = settle();
  EXPECT_THAT(of_kind(answers, Opcode::kNack), SizeIs(answers.size()));
  EXPECT_FALSE(answers.empty());
  EXPECT_EQ(bytes_written_, 0);
  exchange(whole);
  EXPECT_TRUE(holds(whole));
  EXPECT_THAT(statuses(), ElementsAre(kSuccess));
}

TEST_P(HostileRequests, AKeyWithAnyOneBitWrong) {
  connect();
  for (int bit = 0; bit < 32; ++bit) expect_refused(granted_address_, granted_->key() ^ 1U << bit);
}

TEST_P(HostileRequests, KeysThatAreBlankStaleOrOnlyLocal) {
  connect();
  const RegionOptions options{.remote_write = true, .iova = 0};
  const uint32_t stale = MemoryRegion{*domain_, std::as_writable_bytes(memory_), options}.key();
  // Entries that were never written still hold what the RAM woke up with.
  for (const uint32_t key : {stale, 0U, ~0U, plan_.profile.keys / 2}) expect_refused(0, key);
  expect_refused(local_->address(), local_->key());
}

TEST_P(HostileRequests, TheKeyAndAddressOfAnotherDomainsLiveRegion) {
  connect();
  settle();
  const Packet theirs = overheard_;
  ASSERT_FALSE(theirs.payload.empty());
  expect_refused(theirs.reth.va, theirs.reth.rkey);
}

TEST_P(HostileRequests, AddressesThatAliasTheRegionInFewerBits) {
  connect();
  for (const int bit : {13, 16, 24, 31, 32, 33, 47, 48, 49, 63}) {
    expect_refused(granted_address_ + (uint64_t{1} << bit), granted_->key());
    expect_refused(granted_address_ - (uint64_t{1} << bit), granted_->key());
  }
}

TEST_P(HostileRequests, AddressesThatOverflowPastARegionAtTheTop) {
  granted_address_ = ~uint64_t{kGrantedBytes};
  connect();
  expect_working();
  for (const int64_t va : {-int64_t{kMtu}, -int64_t{kMtu} + 1, -2L, -1L, 0L}) {
    expect_refused(static_cast<uint64_t>(va), granted_->key());
  }
}

TEST_P(HostileRequests, AddressesThatOverflowIntoARegionAtTheBottom) {
  granted_address_ = 0;
  connect();
  expect_working();
  for (const int64_t va : {-int64_t{kMtu}, -int64_t{kMtu} + 1, -1L}) {
    expect_refused(static_cast<uint64_t>(va), granted_->key());
  }
}

TEST_P(HostileRequests, LaterPacketsOfAMessageThatLeaveTheRegion) {
  connect();
  for (const Opcode opcode : {Opcode::kWriteMiddle, Opcode::kWriteLast}) {
    for (const uint32_t dmalen : {2 * kMtu, 1U << 31}) {
      expect_refused(granted_address_ + kGrantedBytes - kMtu + 1, granted_->key(),
                     [&](Packet& packet) {
                       packet.bth.opcode = opcode;
                       packet.reth.dmalen = dmalen;
                     });
    }
  }
}

TEST_P(HostileRequests, AFloodOfProbes) {
  connect();
  const std::vector<Packet> answers =
      flood([&](uint32_t id) { return wire::encode(peer_.probe(static_cast<uint16_t>(id))); });
  EXPECT_FALSE(answers.empty());
  EXPECT_THAT(of_kind(answers, Opcode::kSack), SizeIs(answers.size()));
  expect_working();
}

TEST_P(HostileRequests, AFloodOfTrimmedHeaders) {
  connect();
  const Packet whole = write(0, kMtu);
  const std::vector<Packet> answers = flood([&](uint32_t index) {
    Packet packet = whole;
    packet.bth.psn += index % wire::kMprUnit;
    return wire::trim(wire::encode(packet), 128, wire::CodePoints{}.trimmed);
  });
  EXPECT_FALSE(answers.empty());
  EXPECT_THAT(of_kind(answers, Opcode::kNack), SizeIs(answers.size()));
  EXPECT_EQ(bytes_written_, 0);
  exchange(whole);
  EXPECT_TRUE(holds(whole));
}

TEST_P(HostileRequests, AFloodOfDuplicates) {
  connect();
  const Packet packet = write(0, 8, 0xF00D);
  flood([&](uint32_t) { return wire::encode(packet); });
  EXPECT_EQ(bytes_written_, 8);
  EXPECT_THAT(statuses(), ElementsAre(kSuccess));
  expect_working();
}

TEST_P(HostileRequests, AFloodOfEndpointRequestsLeavesFirmwareTimeForCommands) {
  connect();
  Packet request = peer_.probe(0);
  request.bth = {.opcode = Opcode::kEndpointRequest, .dqp = 2};
  const auto make = [&](uint32_t index) {
    request.bth.psn = index & 0xFFFF;
    request.erth = {.op = static_cast<uint8_t>(index % 3), .port_status_mask = index};
    return wire::encode(request);
  };
  EXPECT_THAT(of_kind(flood(make), Opcode::kEndpointResponse), testing::Not(IsEmpty()));

  const Time duration = 4000 * plan_.profile.cycle();
  const Time frames = duration / wire_time(make(0).size(), plan_.wire_mbps);
  for (uint32_t index = 0; index < frames; ++index) send_on_first_port(make(index));
  const Time start = bed_->now();
  session_->run_until(start + duration / 8);
  EXPECT_EQ(qp_->query().state, QpState::kReadyToSend);
  EXPECT_LT(bed_->now() - start, duration) << "the answer waited for the flood to end";
  session_->run_until(flood_end_);
  settle();
  expect_working();
}

// Only what the fixture checks holds here: the scoreboard, the wire's rules and the assertions.
TEST_P(HostileRequests, RandomHeadersWithAGoodIcrc) {
  Rng rng{plan_.seed, {7}};
  uint64_t written = 0;
  for (int round = 0; round < 12; ++round) {
    connect();
    for (int count = 0; count < 40; ++count) {
      const uint32_t length = rng.scaled(0, kMtu);
      const uint32_t offset = rng.pick({0U, kGrantedBytes - length});
      const auto immediate = rng.one_in(2) ? std::optional{1U} : std::nullopt;
      const Packet packet = write(offset, length, immediate);
      wire::Bytes frame = wire::encode(packet);
      const size_t bth = wire::encode_headers(packet).size() - 32 - (immediate ? 4 : 0);
      if (rng.one_in(4)) {
        frame[bth + rng.below(32)] ^= static_cast<uint8_t>(1U << rng.below(8));
        wire::reseal(frame);
        send(frame);
      }
      send(packet);
    }
    settle();
    written += bytes_written_;
  }
  EXPECT_GT(written, 0);
  connect();
  expect_working();
}

}  // namespace
}  // namespace mrc::sim::trial
