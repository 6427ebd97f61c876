// The ACK tracker against peers whose packets and answers come in any order.
#include "tests/rtl/requester/ack_tracker_bench.hpp"

namespace mrc::test::ack_tracker {
namespace {

/// A peer that receives in any order, and what section 7.4.4 lets the sender learn from it.
struct Flow {
  Values message_ends;  // The PSN after each message.
  std::vector<bool> arrived, marked;
  std::uint32_t expected = 0, arrivals = 0;
  std::uint32_t unacked = 0, undone = 0, rcvd_units = 0, completed = 0;

  void send(Bench& bench) {
    while (arrived.size() + 20 <= undone + 128 && !bench.one_in(8)) {
      const std::uint32_t packets = bench.random(1, 20);
      bench.send({packets});
      arrived.resize(arrived.size() + packets);
      message_ends.push_back(static_cast<std::uint32_t>(arrived.size()));
    }
    marked.resize(arrived.size());
  }

  /// Half of the missing packets arrive. Their SACKs come back in any order, or not at all.
  std::vector<Sack> receive(Bench& bench) {
    Values missing = sequence(expected, static_cast<std::uint32_t>(arrived.size()) - expected);
    bench.shuffle(missing);
    std::vector<Sack> sacks;
    for (const std::uint32_t psn : missing) {
      if (arrived[psn] || bench.one_in(2)) continue;
      arrived[psn] = true;
      ++arrivals;
      while (expected < arrived.size() && arrived[expected]) ++expected;
      if (bench.one_in(4)) sacks.push_back(report(psn, expected + bench.random(0, 80)));
    }
    if (expected != 0) sacks.push_back(report(expected - 1, expected - 1));
    bench.shuffle(sacks);
    return sacks;
  }

  Sack report(std::uint32_t trigger, std::uint32_t first) {
    std::uint64_t bitmap = 0;
    for (std::uint32_t psn = first; psn < first + 64 && psn < arrived.size(); ++psn) {
      if (!arrived[psn]) continue;
      bitmap |= 1ULL << (psn - first);
      marked[psn] = true;
    }
    marked[trigger] = true;
    unacked = expected;
    rcvd_units = kPacketUnits * arrivals;
    return {expected, trigger, first, bitmap, rcvd_units};
  }

  void acknowledge(Bench& bench) {
    undone = bench.random(undone, unacked);
    bench.queue_ack(undone);
  }

  void check(Bench& bench) const {
    Values marks;
    for (std::uint32_t psn = unacked + 1; psn < marked.size(); ++psn) {
      if (marked[psn]) marks.push_back(psn);
    }
    const auto done = std::ranges::upper_bound(message_ends, undone) - message_ends.begin();
    const State& state = bench.state();
    ASSERT_EQ(bench.marks(), marks);
    ASSERT_EQ((Values{state.unacked, state.undone, state.rcvd_units, completed}),
              (Values{unacked, undone, rcvd_units, static_cast<std::uint32_t>(done)}));
  }
};

TEST(AckTracker, RandomSacksInAnyOrderAddUpToWhatArrived) {
  constexpr std::uint32_t kFlows = 8;
  Bench bench;
  std::vector<Flow> flows(kFlows);
  for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
    bench.connect(qp, {.first_psn = kPsnMask - bench.random(0, 500), .mpr = bench.random(1, 2)});
  }

  for (int round = 0; round < 150; ++round) {
    for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
      bench.use(qp);
      flows[qp].send(bench);
      for (const Sack& sack : flows[qp].receive(bench)) bench.queue_sack(sack);
      flows[qp].acknowledge(bench);
    }
    if (bench.one_in(4)) bench.connect(kQps - 1);  // Holds the others for a while.
    const Results results = bench.drain();
    ASSERT_EQ(results.invalid, 0U);
    for (const Completion& completion : results.completions) {
      ASSERT_EQ(completion.msn, flows.at(completion.qp).completed++);
    }
    for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
      bench.use(qp);
      ASSERT_NO_FATAL_FAILURE(flows[qp].check(bench)) << "round " << round << ", QP " << qp;
    }
  }
  for (const Flow& flow : flows) EXPECT_GT(flow.undone, 512U) << "every bitmap has been reused";
}

}  // namespace
}  // namespace mrc::test::ack_tracker
