// One rank's Chakra trace, perhaps gzipped, which four ranks run.
#include "sim/job/read/chakra.hpp"
#include "tests/fuzz/job_checks.hpp"
#include "tests/support/chakra_writer.hpp"

namespace mrc::fuzz {

using namespace sim;

bool run(ByteView input) {
  return plans(input, [](const auto& path) { return read_chakra({.path = path, .ranks = 4}); });
}

std::vector<Bytes> seeds() {
  const TraceNode groups{
      .id = 1,
      .type = TraceNode::kMetadata,
      .input = R"(['[{"pg_name": "1", "ranks": [0, 2]}, {"pg_name": "2", "ranks": []}]'])"};
  const TraceNode on_cpu{.id = 9,
                         .microseconds = 5,
                         .numbers = {{"is_cpu_op", 1}},
                         .control = {1},
                         .name = "aten::mm"};
  std::vector<Bytes> all{
      bytes_of(encode_trace({{.microseconds = 3},
                             trace_message(1, TraceNode::kSend, 1, 64, {0}),
                             trace_message(2, TraceNode::kReceive, 3, 64, {1})}))};
  for (std::uint32_t type = 0; type <= 9; ++type) {
    TraceNode collective = trace_collective(4, type, 1 << 20, {9}, type % 2 == 0 ? "1" : "2");
    collective.number_field = 7 + 2 * type;
    all.push_back(bytes_of(encode_trace({groups, on_cpu, collective})));
  }
  return all;
}

}  // namespace mrc::fuzz
