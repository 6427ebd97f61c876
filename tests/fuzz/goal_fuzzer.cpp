// A GOAL schedule.
#include "sim/job/read/goal.hpp"
#include "tests/fuzz/examples.hpp"
#include "tests/fuzz/job_checks.hpp"

namespace mrc::fuzz {

bool run(ByteView input) { return plans(input, sim::read_goal); }

std::vector<Bytes> seeds() {
  std::vector<Bytes> all = examples("jobs", ".goal");
  all.push_back(bytes_of(
      "\xEF\xBB\xBFnum_ranks 2\r\nrank 0 {\r\na: calc 1000 cpu 1 // x\r\n"
      "b: send 1024b to 1 tag 7 cpu 0 nic 0 /* y\r\n*/\r\nb irequires a\r\n}\r\n"
      "rank 1 { c: recv 1024b from -1 tag -1 send 0b to 1 d: recv 0b from 1 tag 0 c requires d }"));
  return all;
}

}  // namespace mrc::fuzz
