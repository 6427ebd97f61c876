#include <fmt/core.h>

#include "tests/sim/job/job_bench.hpp"

namespace mrc::sim {
namespace {

class Goal : public WithJob {
 protected:
  [[nodiscard]] JobResult run_schedule(std::string_view text, const std::string& keys = "") const {
    write("s.goal", text);
    return run("goal = 's.goal'\n" + keys);
  }
  [[nodiscard]] std::string refusal_of(std::string_view text) const {
    write("s.goal", text);
    return refusal("goal = 's.goal'");
  }
};

TEST_F(Goal, ComputeTakesExactlyItsCriticalPath) {
  const JobResult result = run_schedule(R"(num_ranks 2
    rank 1 { calc 5 }
    rank 0 {
      d requires b
      d requires c
      a: calc 1001
      b: calc 307 cpu 1
      c: calc 13 cpu 2
      d: calc 7
      b irequires a
      c requires a
    })",
                                        "iterations = 3\nstart = '1us'");
  EXPECT_THAT(result.iteration_ends, testing::ElementsAre(2'021'000, 3'042'000, 4'063'000));
  EXPECT_EQ(result.exposed(), 0);
}

TEST_F(Goal, OperationsOnOneCpuTakeTurns) {
  EXPECT_EQ(run_schedule("num_ranks 1 rank 0 { calc 10 calc 20 calc 25 cpu 7 }").finish, 30'000);
}

TEST_F(Goal, ScaleDividesSizesAndTimesAndKeepsAByte) {
  const JobResult result = run_schedule(
      "num_ranks 2 rank 0 { calc 9000000 send 1b to 1 send 3000b to 1 }"
      " rank 1 { recv 1b from 0 recv 3000b from 0 }",
      "scale = 1000");
  EXPECT_EQ(result.finish, 9 * kMicrosecond);
  EXPECT_EQ(result.bytes, 4);
}

TEST_F(Goal, IsReadAsEditorsSaveIt) {
  const std::string text =
      "\xEF\xBB\xBF// A note\nnum_ranks\t2\n\nrank 0\n{\n send: calc 1000 /* over\ntwo lines */\n"
      " tag : send 1024b to 1 tag 7 cpu 0 nic 0 \n tag requires send// too\n}\n"
      "rank 1 {\n recv 1024 b from -1 tag -1\n}";
  for (const std::string_view ending : {"\n", "\r\n", "\r"}) {
    std::string saved;
    for (const char letter : text) saved += letter == '\n' ? ending : std::string_view{&letter, 1};
    const JobResult result = run_schedule(saved);
    EXPECT_EQ(result.bytes, 1024);
    EXPECT_EQ(result.ranks[0].activities.at(0).start, kMicrosecond);
    EXPECT_THAT(refusal_of(saved + "?"), testing::HasSubstr("s.goal:13:"));
  }
}

TEST_F(Goal, ASendDoesNotWaitForItsReceive) {
  const JobResult result = run_schedule(R"(num_ranks 2
    rank 0 { s: send 100000b to 1   r: recv 100000b from 1   r requires s }
    rank 1 { s: send 100000b to 0   r: recv 100000b from 0   r requires s })",
                                        "buffer = 4096\niterations = 2");
  EXPECT_EQ(result.bytes, 400'000);
}

TEST_F(Goal, TagsChooseMessagesAndWildcardsTakeTheFirstToCome) {
  const JobResult result = run_schedule(R"(num_ranks 3
    rank 0 { late: recv 8b from 1 tag 2   any: recv 8b from -1 tag -1   last: recv 8b from -1 tag 1
             last requires late }
    rank 1 { a: calc 5000   b: send 8b to 0 tag 1   c: calc 5000   d: send 8b to 0 tag 2
             b requires a   c requires b   d requires c }
    rank 2 { send 0b to 0 tag 9   send 1b to 2   recv 1b from 2 })");
  const std::vector<Activity>& receives = result.ranks[0].activities;
  EXPECT_GT(receives.at(0).finish, 11 * kMicrosecond);
  EXPECT_EQ(receives.at(1).peer, 2);
  EXPECT_EQ(receives.at(2).finish, receives.at(0).finish);
}

TEST_F(Goal, TheCriticalPathNamesTheStragglerAndNotTheRankThatWaits) {
  const JobResult result = run_schedule(R"(num_ranks 4
    rank 0 { calc 60000 }
    rank 1 { a: calc 50000   b: send 8b to 2   b requires a }
    rank 2 { a: recv 8b from 1   b: send 9000000b to 3   b requires a }
    rank 3 { a: recv 9000000b from 2   b: calc 1000   b requires a })");
  EXPECT_EQ(result.slowest_rank, 3);
  EXPECT_EQ(result.exposed(), result.finish.value() - kMicrosecond);
  EXPECT_EQ(result.critical_path.compute, 51 * kMicrosecond);
  EXPECT_EQ(result.critical_path.rank, 1);
  EXPECT_EQ(result.critical_path.flow.value().from, 2);
  EXPECT_EQ(result.critical_path.flow.value().to, 3);
}

TEST_F(Goal, EachFaultIsNamedWithItsRankAndNode) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"a: calc 1\nb: calc 1\na requires b\nb irequires a",
       ":4: rank 1, node a: a cycle of dependencies: it waits for node b, which waits for it"},
      {"a: calc 1\na requires a", "rank 1, node a: a cycle of dependencies: it waits for itself"},
      {"a: send 1b to 0 tag 3", "rank 1, node a: an unmatched send: rank 0 has no receive left"},
      {"recv 1b from 0", "rank 1, the node on line 4: an unmatched receive"},
      {"a: send 9b to 1\nrecv 8b from 1", "node a: an unmatched send: it has 9 bytes"},
      {"a: recv 1b from 1\nb: send 1b to 1\nb requires a",
       "rank 1, node a: a deadlock, in a cycle of ranks: it waits for rank 1, node b"},
      {"a: send 1b to 2", "rank 1, node a: its peer is rank 2, and the ranks are 0 to 1"},
      {"a: calc 1\na: calc 1", ":5: rank 1, node a: line 4 has the same label"},
      {"a: calc 1\na requires z", ":5: rank 1: no node has the label z"},
      {"send 1b to -1", "rank 1: expected a rank"},
      {"send 1kb to 0", "expected a size in bytes"},
      {"calc 1.5", "expected nanoseconds"},
      {"calc 99999999999999999999", "expected nanoseconds"},
      {"a: calc 3600000000001", "rank 1, node a: by here the rank's work"},
      {"wait 5", "expected calc, send, recv"},
      {"calc 1 }\nrank 1 {", "rank 1 comes twice"},
      {"calc 1 }\nrank 2 {", "expected a rank from 0 to 1"},
      {"calc 1 /*", "rank 1: the file is cut short"},
      {"", "no rank has any node"},
  };
  for (const auto& [body, cause] : cases) {
    EXPECT_THAT(refusal_of(fmt::format("num_ranks 2\nrank 0 {{}}\nrank 1 {{\n{}\n}}\n", body)),
                testing::HasSubstr(cause));
  }
  EXPECT_THAT(refusal_of("num_ranks 2\nrank 0 { calc 1 }"),
              testing::HasSubstr("rank 1 is missing"));
  EXPECT_THAT(refusal_of("num_ranks 99999999"), testing::HasSubstr("from 1 to 16384"));
  EXPECT_THAT(refusal_of("Nodes 16\n"), testing::HasSubstr("not a GOAL schedule"));
  EXPECT_THAT(refusal_of(std::string(17 << 20, 'x')), testing::HasSubstr("limit of 16 MiB"));
  EXPECT_THAT(refusal("goal = 'absent'"), testing::HasSubstr("absent: cannot read it"));
}

TEST_F(Goal, ALongChainNeedsNoDeepStack) {
  constexpr int kNodes = 200'000;
  std::string text = "num_ranks 1\nrank 0 {\n";
  for (int node = 0; node < kNodes; ++node) {
    text += fmt::format("l{}: calc 3 cpu {}\n", node, node % 2);
    if (node != 0) text += fmt::format("l{} requires l{}\n", node - 1, node);
  }
  EXPECT_EQ(run_schedule(text + "}").finish, 3 * kNanosecond * kNodes);
}

}  // namespace
}  // namespace mrc::sim
