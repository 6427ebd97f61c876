// Transfers and queues that end exactly on an edge, or a byte to either side of it.
#include <set>

#include "sim/wire/packet.hpp"
#include "tests/system/directed/directed.hpp"

namespace mrc::sim::trial {
namespace {

using wire::Packet;

using Boundaries = Directed;
MRC_TRIAL_SUITE(Boundaries);

uint32_t ending_at(uint32_t end, uint32_t length) { return (end - length) % kPage; }

TEST_P(Boundaries, SourceAndTargetEachEndOnOrBesideAPageEnd) {
  std::vector<Message> messages;
  for (const uint32_t length : {1U, 2U, lane_bytes(), 257U}) {
    for (const uint32_t source_end : {kPage - 1, kPage, kPage + 1}) {
      for (const uint32_t target_end : {kPage - 1, kPage, kPage + 1}) {
        messages.push_back(
            {{{length, ending_at(source_end, length)}}, ending_at(target_end, length)});
      }
    }
  }
  for (const uint32_t offset : {kPage - 1, 0U, 1U}) messages.push_back({{{kPage, offset}}, offset});
  messages.push_back({{{1, kPage - 1}, {kPage - 2, 2}, {2, kPage - 1}, {1, 0}}, kPage - 1});
  deliver({pair_with(messages)});
}

// A pair's regions are just as long as its messages, and nothing is mapped beside them.
TEST_P(Boundaries, ARegionIsFilledToItsLastByteWhereItsPageEnds) {
  Succession pairs;
  for (const uint32_t length : {1U, lane_bytes() - 1, lane_bytes() + 1, kPage}) {
    pairs.push_back(pair_with({{{{length, ending_at(0, length)}}, ending_at(0, length)}}));
  }
  deliver(pairs);
}

TEST_P(Boundaries, TheLastBytesOfAWriteAtEveryAlignment) {
  std::vector<Message> messages;
  for (uint32_t start = 0; start < lane_bytes(); ++start) {
    for (uint32_t spill = 0; spill <= 4; ++spill) {
      const uint32_t length = 2 * lane_bytes() - start + spill - 1;
      messages.push_back({{{length, 7 * start + spill}}, start});
    }
  }
  deliver({pair_with(messages)});
}

TEST_P(Boundaries, EmptyMessagesAndEmptyPiecesSurviveLossAndDuplication) {
  plan_.impairments.write_loss = 0.15;
  plan_.impairments.duplication = 0.3;
  std::vector<Message> empty;
  std::vector<Message> mixed;
  for (uint32_t bits = 0; bits < 16; ++bits) {
    empty.push_back(
        {.is_inline = (bits & 1) != 0, .immediate = (bits & 2) != 0, .signalled = (bits & 4) != 0});
    mixed.push_back(empty.back());
    mixed.push_back({.gather = {{bits & 1}, {bits & 2}, {bits & 4}, {bits & 8}}});
  }
  Tally tally = deliver({pair_with(empty, 256), pair_with(mixed, 256)});
  EXPECT_GT(tally["frames lost"], 0);
  EXPECT_GT(tally["rx_duplicate"], 0);
}

TEST_P(Boundaries, TheWindowIsFilledExactlyBehindAHole) {
  for (const size_t count : {128, 129}) {
    PairPlan pair = pair_with(std::vector(count, Message{{{3}}}), 256);
    pair.ends[0].send_depth = 256;
    const uint32_t hole = pair.ends[0].terms.send.first_psn;
    std::set<uint32_t> seen;
    size_t seen_when_filled = 0;
    deliver({pair}, [&](const Packet& packet) {
      if (!wire::is_write(packet.bth.opcode)) return true;
      seen.insert(packet.bth.psn);
      if (packet.bth.psn != hole || seen_when_filled != 0) return true;
      if (seen.size() >= 128) seen_when_filled = seen.size();
      return seen_when_filled != 0;
    });
    EXPECT_EQ(seen_when_filled, 128);
  }
}

TEST_P(Boundaries, RingsAndTheStashAreFilledExactlyBehindAHole) {
  constexpr uint32_t kSize = 32;
  plan_.hosts[0].cqs = plan_.hosts[1].cqs = {Polling::kNowAndThen, Polling::kNowAndThen};
  PairPlan pair =
      pair_with(std::vector(3 * kSize, Message{.gather = {{5}}, .immediate = true}), 256);
  for (EndPlan& end : pair.ends) {
    end.send_depth = end.receive_depth = end.terms.send.max_wimm = kSize;
    end.receive_cq = 1;
  }
  std::set<uint16_t> seen;
  deliver({pair}, [&](const Packet& packet) {
    if (!wire::is_write(packet.bth.opcode)) return true;
    seen.insert(packet.meth.msn);
    return packet.meth.msn % kSize != 1 || seen.size() % kSize == 0;
  });
}

// Addresses wait while data flows and the reverse, in bursts that the two hosts cut differently.
TEST_P(Boundaries, CommandsAndDataSplitDifferentlyUnderBackPressure) {
  std::vector<Message> messages;
  for (uint32_t index = 0; index < 12; ++index) {
    const uint32_t size = 1 + index * lane_bytes() * 3 / 2;
    messages.push_back({.gather = {{size, kPage - 1}, {1, 5}, {size, kPage - size / 2}, {size, 3}},
                        .target_page_offset = kPage - 2 * size,
                        .immediate = true});
  }
  for (const uint32_t pause : {2, 30, 300}) {
    ++plan_.seed;
    for (HostPlan& host : plan_.hosts) {
      host.stall = 0.4;
      host.bus_stress = {pause, pause, true, true};
    }
    deliver({pair_with(messages, 1024)});
  }
}

}  // namespace
}  // namespace mrc::sim::trial
