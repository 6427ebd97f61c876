#include <fmt/core.h>
#include <zlib.h>

#include "sim/job/limits.hpp"
#include "tests/sim/job/job_bench.hpp"
#include "tests/support/chakra_writer.hpp"

namespace mrc::sim {
namespace {

class Chakra : public WithJob {
 protected:
  using Trace = std::vector<TraceNode>;
  static constexpr int64_t kAllReduce = 0;
  static constexpr int64_t kAllGather = 2;
  static constexpr int64_t kAllToAll = 6;

  void write_traces(const std::vector<Trace>& traces) const {
    std::filesystem::remove_all(path("t"));
    for (size_t rank = 0; rank < traces.size(); ++rank) {
      write(fmt::format("t/llm.{}.et", rank), encode_trace(traces[rank]));
    }
  }
  /// `rest` follows `start` that many times.
  void write_gzipped(std::string_view name, std::string_view start, std::string_view rest = "",
                     size_t times = 0) const {
    gzFile file = gzopen(path(name).c_str(), "wb");
    gzfwrite(start.data(), 1, start.size(), file);
    for (; times != 0; --times) gzfwrite(rest.data(), 1, rest.size(), file);
    ASSERT_EQ(gzclose(file), Z_OK);
  }
  [[nodiscard]] JobResult run_traces(const std::vector<Trace>& traces,
                                     const std::string& keys = "") const {
    write_traces(traces);
    return run("chakra = 't/llm'\n" + keys);
  }
  [[nodiscard]] std::string refusal_of(const std::vector<Trace>& traces,
                                       const std::string& keys = "") const {
    write_traces(traces);
    return refusal("chakra = 't/llm'\n" + keys);
  }
};

TEST_F(Chakra, ARankRunsOneCpuNodeAndOneGpuNodeAtATime) {
  const TraceNode launch{
      .id = 7, .type = TraceNode::kCollective, .microseconds = 4, .numbers = {{"is_cpu_op", 1}}};
  const Trace trace{{.id = 9, .microseconds = 30, .numbers = {{"is_cpu_op", 1}}},
                    {.id = 0, .microseconds = 10},
                    launch,
                    {.id = 500, .microseconds = 20},
                    {.id = 3, .type = TraceNode::kMetadata, .microseconds = 99},
                    {.id = 2, .microseconds = 1, .data = {500, 9, 3}}};
  EXPECT_EQ(run_traces({trace}).finish, 35 * kMicrosecond);
}

TEST_F(Chakra, ControlDependenciesCountUnlessTheyAreBroken) {
  const auto finish = [&](std::vector<uint64_t> first, std::vector<uint64_t> second) {
    const TraceNode on_cpu{1, TraceNode::kCompute, 5, {}, {{"is_cpu_op", 1}}, std::move(first)};
    return run_traces({{on_cpu, {.id = 2, .microseconds = 7, .control = std::move(second)}}})
        .finish;
  };
  EXPECT_EQ(finish({}, {1}), 12 * kMicrosecond);
  EXPECT_EQ(finish({2}, {1}), 7 * kMicrosecond);
  EXPECT_EQ(finish({8}, {1}), 7 * kMicrosecond);
  EXPECT_THAT(load("chakra = 't/llm'").warnings,
              testing::ElementsAre(testing::HasSubstr("only the data dependencies count")));
}

TEST_F(Chakra, ASizeIsEachRanksInputInAnyIntegerType) {
  for (uint32_t field = 7; field <= 25; field += 2) {
    TraceNode gather = trace_collective(1, kAllGather, 1000);
    gather.number_field = field;
    const CollectiveResult result = run_traces({{gather}, {gather}, {gather}}).collectives.at(0);
    EXPECT_EQ(result.kind, Collective::kAllGather) << field;
    EXPECT_EQ(result.size, 3000) << field;
  }
}

TEST_F(Chakra, EveryKindOfCollectiveRuns) {
  Trace trace;
  for (int64_t type = 0; type <= 9; ++type) trace.push_back(trace_collective(type, type, 600));
  std::string kinds;
  for (const CollectiveResult& each : run_traces({trace, trace}).collectives) {
    kinds += fmt::format("{} {}, ", name_of(each.kind), each.size);
  }
  EXPECT_EQ(kinds,
            "all-reduce 600, reduce 600, all-gather 1200, gather 1200, scatter 600, broadcast 600, "
            "all-to-all 600, reduce-scatter 600, reduce-scatter 600, barrier 0, ");
}

TEST_F(Chakra, GroupsComeFromAFileOrFromMetadata) {
  const auto member = [](const char* group, const char* listed = "") {
    return Trace{{.id = 1, .type = TraceNode::kMetadata, .input = listed},
                 trace_collective(2, kAllGather, 64, {}, group),
                 trace_collective(3, kAllReduce, 64, {2}, "0")};
  };
  write("groups.json", R"({"a": [0, 2, 3], "b": [1]})");
  EXPECT_EQ(
      run_traces({member("a"), member("b"), member("a"), member("a")}, "groups = 'groups.json'")
          .bytes,
      2 * 192 + 6 * 64);
  for (
      const char* listed :
      {R"(['[{"pg_name": "a", "ranks": [0, 1]}, {"pg_name": "b", "ranks": [2, 3]}]'])",
       R"([{"pg_name": "a", "ranks": "[1, 0]"}, {"pg_name": "b", "ranks": [2, 3]}])",
       R"(["[{\"pg_name\": \"a\", \"ranks\": [0, 1]}, {\"pg_name\": \"b\", \"ranks\": [2, 3]}]"])"}) {
    EXPECT_EQ(run_traces({member("a", listed), member("a"), member("b"), member("b")}).bytes,
              2 * 128 + 6 * 64);
  }
}

TEST_F(Chakra, OneRanksTraceRunsOnEveryRankWithItsGroupsAndPeersShifted) {
  write("groups.json", R"({"tp": [2, 3], "dp": [1, 3, 5]})");
  write_gzipped("llm.3.et.gz", encode_trace({trace_collective(1, kAllReduce, 60, {}, "tp"),
                                             trace_collective(2, kAllToAll, 60, {1}, "dp"),
                                             trace_message(3, TraceNode::kSend, 5, 7),
                                             trace_message(4, TraceNode::kReceive, 1, 7)}));
  const std::string keys = "chakra = 'llm.3.et.gz'\ngroups = 'groups.json'\n";
  const JobResult result = run(keys + "ranks = 6");
  EXPECT_EQ(result.collectives.size(), 3 + 2);
  EXPECT_EQ(result.bytes, 3 * 120 + 2 * 120 + 6 * 7);
  EXPECT_THAT(refusal(keys + "ranks = 8"),
              testing::HasSubstr("rank 3, node 2: group \"dp\" (ranks 1, 3, 5) does not repeat"));

  EXPECT_EQ(run_traces({{trace_collective(1, kAllReduce, 60)}}, "hosts = ['4-7']").bytes, 360);
}

TEST_F(Chakra, RanksThatMeetCollectivesInDifferentOrdersDoNotDeadlock) {
  write("groups.json", R"({"x": [0, 1], "y": [0, 1]})");
  const auto trace = [](uint64_t delayed) {
    Trace nodes{trace_collective(1, kAllReduce, 900, {}, "x"),
                trace_collective(2, kAllGather, 50, {}, "y"),
                {.id = 3, .microseconds = 20}};
    nodes[delayed].data = {3};
    return nodes;
  };
  EXPECT_EQ(run_traces({trace(0), trace(1)}, "groups = 'groups.json'").collectives.size(), 2);

  // Rank 0's collective is ready first, but must leave the network free for the send.
  const Trace sender{trace_collective(1, kAllReduce, 8),
                     {.id = 2, .microseconds = 5},
                     trace_message(3, TraceNode::kSend, 1, 8, {2})};
  const Trace receiver{trace_message(1, TraceNode::kReceive, 0, 8),
                       trace_collective(2, kAllReduce, 8, {1})};
  EXPECT_EQ(run_traces({sender, receiver}).bytes, 24);
}

TEST_F(Chakra, ACollectivesTimeLeavesOutTheWaitForAStraggler) {
  const auto trace = [](uint64_t microseconds) {
    return Trace{{.id = 1, .microseconds = microseconds}, trace_collective(2, kAllReduce, 64, {1})};
  };
  const JobResult result = run_traces({trace(1), trace(1), trace(900), trace(1)});
  EXPECT_EQ(result.critical_path.rank, 2);
  EXPECT_LT(result.collectives.at(0).time, 7 * kMicrosecond);
  EXPECT_GT(result.exposed(0), 899 * kMicrosecond);
}

TEST_F(Chakra, EachFaultIsNamedWithItsRankAndNode) {
  const Trace good{trace_collective(1, kAllReduce, 64)};
  const auto with = [&](const TraceNode& extra) { return Trace{good[0], extra}; };
  const std::vector<std::pair<Trace, const char*>> cases{
      {{trace_collective(4, kAllReduce, 65)},
       "llm.1.et: rank 1, node 4: the ranks disagree on collective 1 of the group of all ranks: "
       "here it is all-reduce of 65 bytes, but in rank 0, node 1 it is all-reduce of 64 bytes"},
      {{trace_collective(4, kAllToAll, 64)}, "here it is all-to-all"},
      {{}, "rank 0, node 1: the ranks disagree: this is collective 1 of"},
      {with(trace_collective(2, kAllReduce, 64)), "rank 1, node 2: the ranks disagree"},
      {with({.id = 2, .data = {2}, .name = "a\x1b[2J"}), R"(rank 1, node 2 "a\x1b[2J": a cycle)"},
      {with({.id = 2, .data = {7}}), "rank 1, node 2: it depends on node 7, which is absent"},
      {with({.id = 1}), "rank 1, node 1: its id comes twice"},
      {{good[0], {.id = 2}, {.id = 1}}, "rank 1, node 1: its id comes twice"},
      {with({.id = 2, .type = 99}), "its type is 99"},
      {with({.id = 2, .microseconds = ~uint64_t{0}}), "rank 1, node 2: it lasts"},
      {with(trace_message(2, TraceNode::kSend, 0, 1)), "rank 1, node 2: an unmatched send"},
      {with(trace_message(2, TraceNode::kReceive, 0, 1)), "rank 1, node 2: an unmatched receive"},
      {with(trace_message(2, TraceNode::kSend, 2, 1)), "its peer is rank 2"},
      {with({.id = 2, .type = TraceNode::kSend}), "rank 1, node 2: it has no comm_size"},
      {{trace_collective(1, kAllReduce, -4)}, "its comm_size is -4"},
      {{trace_collective(1, 10, 4)}, "its comm_type is 10"},
      {with(trace_collective(2, kAllReduce, 4, {}, "z")), "lists process group \"z\""},
      {with({.id = 2, .type = TraceNode::kMetadata, .input = "{pg_name"}),
       "node 2: expected a JSON"},
  };
  for (const auto& [trace, cause] : cases) {
    EXPECT_THAT(refusal_of({good, trace}), testing::HasSubstr(cause));
  }
}

TEST_F(Chakra, BadGroupsAreRefused) {
  const Trace trace{trace_collective(1, kAllReduce, 4, {}, "g")};
  const std::vector<std::pair<const char*, const char*>> cases{
      {R"({"g": [0, 1,]})", "groups.json: this is not JSON: parse error at line 1"},
      {"[[0, 1]]", "expected an object"},
      {R"({"g": [0, -1]})", "expected a list of ranks"},
      {R"({"g": [0, 0]})", "rank 0 comes twice"},
      {R"({"g": [0], "g": [1]})", "group \"g\" comes twice"},
      {R"({"g": []})", "is empty"},
      {R"({"g": [0, 2]})", "rank 0, node 1: group \"g\" (ranks 0, 2) reaches beyond"},
      {R"({"g": [0]})", "rank 1, node 1: group \"g\" (ranks 0) does not hold this rank"},
  };
  for (const auto& [text, cause] : cases) {
    write("groups.json", text);
    EXPECT_THAT(refusal_of({trace, trace}, "groups = 'groups.json'"), testing::HasSubstr(cause));
  }
}

TEST_F(Chakra, AMissingRanksFileIsNamed) {
  const Trace trace{trace_collective(1, kAllReduce, 64)};
  EXPECT_THAT(refusal_of({trace, trace}, "hosts = ['0-2']"),
              testing::HasSubstr("llm.2.et: rank 2: its file is missing"));
  EXPECT_THAT(refusal_of({trace, trace, trace}, "ranks = 2"),
              testing::HasSubstr("llm.2.et: rank 2: the job has only 2 ranks"));
  std::filesystem::remove(path("t/llm.1.et"));
  EXPECT_THAT(refusal("chakra = 't/llm'"), testing::HasSubstr("rank 1: its file is missing"));
  EXPECT_THAT(refusal("chakra = 't'"), testing::HasSubstr("rank 0: its file is missing"));
  EXPECT_THAT(refusal_of({{trace_message(1, TraceNode::kSend, 1, 1)}}, "ranks = 2"),
              testing::HasSubstr("rank 1: its file is missing"));
}

TEST_F(Chakra, ACutOrForeignFileIsRefused) {
  const std::string first = encode_trace({{.id = 1, .name = "first"}});
  const std::string whole = first + encode(trace_collective(2, kAllReduce, 64));
  for (size_t length = 0; length < whole.size(); ++length) {
    write("t.0.et", whole.substr(0, length));
    if (length == first.size()) continue;
    EXPECT_THAT(
        refusal("chakra = 't'"),
        testing::HasSubstr(length > first.size() ? "rank 0, after node 1 \"first\": the file is cut"
                                                 : "t.0.et: "));
  }
  write_gzipped("z.0.et.gz", whole);
  const std::string packed = read("z.0.et.gz");
  write("z.0.et.gz", packed.substr(0, packed.size() - 1));
  EXPECT_THAT(refusal("chakra = 'z'"), testing::HasSubstr("rank 0: the gzip file is cut short"));
  write("z.0.et.gz", packed.substr(0, packed.size() - 8) + "12345678");
  EXPECT_THAT(refusal("chakra = 'z'"), testing::HasSubstr("rank 0: the gzip file is damaged"));
  for (const char* text : {R"({"schema": "1.0.1", "nodes": []})", "num_ranks 1\n", "\x89PNG\r\n"}) {
    write("t.0.et", text + std::string(20'000, ' '));
    EXPECT_THAT(refusal("chakra = 't'"), testing::HasSubstr("rank 0: this is not a Chakra trace"));
  }
}

TEST_F(Chakra, BombsAndHugeFilesAreRefusedEarly) {
  const std::string start = encode_trace({});
  write_gzipped("t.0.et.gz", start, std::string(1 << 20, '\0'), 1);
  EXPECT_THAT(refusal("chakra = 't'"), testing::HasSubstr("its id comes twice"));
  write_gzipped("t.0.et.gz", start + "\xFF\xFF\xFF\x7F");
  EXPECT_THAT(refusal("chakra = 't'"), testing::HasSubstr("limit of 16 MiB"));
  const std::string name(4 << 20, 'x');
  write_gzipped("t.0.et.gz", start,
                encode({.id = 1, .name = name}) + encode({.id = 2, .name = name}), 5);
  EXPECT_THAT(refusal("chakra = 't'"), testing::HasSubstr("gzip bomb"));

  write("big.0.et", start);
  std::filesystem::resize_file(path("big.0.et"), job_limits::kFileBytes + 1);
  EXPECT_THAT(refusal("chakra = 'big'"), testing::HasSubstr("the limit is 2 GiB"));
}

}  // namespace
}  // namespace mrc::sim
