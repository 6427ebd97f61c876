// Triggers and the ring's arithmetic, without NICs.
#include <gmock/gmock.h>

#include <map>

#include "sim/scenario/matrix.hpp"
#include "sim/workload/ring_sum.hpp"
#include "sim/workload/triggers.hpp"

namespace mrc::sim {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

TEST(Triggers, ABarrierWaitsForItsLatestActivationInWhateverOrderTheyAreReported) {
  Scenario scenario;
  add_matrix(R"(Nodes 3
                Connections 4
                Triggers 1
                0->2 start 0 size 1 send_done_trigger 1
                1->2 start 0 size 1 send_done_trigger 1
                0->2 trigger 1 size 1
                1->2 trigger 1 size 1
                trigger id 1 barrier count 2)",
             "m.cm", {}, scenario);
  std::map<uint32_t, Time> starts;
  std::vector<std::pair<uint32_t, Triggers::Activation>> told;
  Triggers triggers{scenario,
                    [&](uint32_t host, const auto& what) { told.emplace_back(host, what); },
                    [](uint32_t, Time, const auto& action) { action(); },
                    [&](uint32_t flow, Time time) { starts[flow] = time; }};
  triggers.activate(0, 0, 900 * kNanosecond);
  triggers.activate(0, 1, 800 * kNanosecond);
  EXPECT_TRUE(starts.empty());
  for (const auto& [host, what] : told) triggers.hear(host, what);
  EXPECT_THAT(starts, ElementsAre(Pair(2, 1300 * kNanosecond), Pair(3, 1400 * kNanosecond)));
}

/// Passes every chunk round a ring of five, and spoils that of one flow.
std::map<uint32_t, std::string> reduce(std::optional<uint32_t> spoilt) {
  const Ring ring{.places = 5, .bytes = 52};
  std::vector<std::vector<std::byte>> memory(ring.places, std::vector<std::byte>(2 * ring.bytes));
  RingSum sum{ring, 1, {memory.begin(), memory.end()}};
  for (uint32_t flow = 0; flow < ring.steps() * ring.places; ++flow) {
    std::vector<std::byte> chunk{sum.source(flow).begin(), sum.source(flow).end()};
    if (flow == spoilt) chunk.at(0) ^= std::byte{1};
    sum.receive(flow, chunk);
  }
  return sum.find_wrong_totals();
}

TEST(RingSum, EveryStepMattersToTheTotal) {
  EXPECT_TRUE(reduce(std::nullopt).empty());
  for (uint32_t flow = 0; flow < 40; ++flow) EXPECT_FALSE(reduce(flow).empty()) << flow;
}

}  // namespace
}  // namespace mrc::sim
