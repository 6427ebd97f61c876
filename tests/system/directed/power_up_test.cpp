// A register that the reset forgets may do no harm that the scoreboard can see, yet it makes two
// runs differ.
#include <fmt/core.h>

#include "sim/wire/packet.hpp"
#include "tests/system/directed/directed.hpp"

namespace mrc::sim::trial {
namespace {

class PowerUp : public Directed {
 protected:
  /// Every frame with its time, and then the counters. Every seventh frame is lost.
  std::vector<std::string> history(uint64_t contents) {
    // A testbed draws the NICs' contents when it is made, and its hosts' choices when it boots.
    plan_.seed = contents;
    Testbed bed{plan_};
    plan_.seed = 1;
    bed.boot();

    std::vector<std::string> lines;
    Session session{bed};
    session.tap = [&](uint32_t host, const wire::Packet& packet) {
      lines.push_back(fmt::format("{} ps, host {}: {}", bed.now(), host, wire::describe(packet)));
      return lines.size() % 7 != 0;
    };
    session.finish();
    for (const auto& [name, count] : bed.tally())
      lines.push_back(fmt::format("{} {}", count, name));
    return lines;
  }
};
MRC_TRIAL_SUITE(PowerUp);

TEST_P(PowerUp, ContentsChangeNoFrameAndNoCycle) {
  PairPlan pair = pair_with(std::vector(4, Message{.gather = {{600}}, .immediate = true}), 256);
  pair.ends[1].messages = pair.ends[0].messages;
  plan_.successions = {{pair}, {pair}};
  const std::vector<std::string> first = history(1);
  for (uint64_t contents = 2; contents <= 8; ++contents) {
    ASSERT_THAT(history(contents), testing::ElementsAreArray(first)) << "contents " << contents;
  }
}

}  // namespace
}  // namespace mrc::sim::trial
