// The first seeds against the model of a peer, and proof that their scoreboard objects to what it
// should.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/system/peer/model_context.hpp"
#include "tests/system/peer/peer_run.hpp"

namespace mrc::sim::trial {
namespace {

using testing::HasSubstr;

constexpr uint64_t kSeedsInATest = 10;

using ModelPeer = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(Seeds, ModelPeer, testing::Range<uint64_t>(1, 21, kSeedsInATest),
                         testing::PrintToStringParamName{});

TEST_P(ModelPeer, Scenarios) {
  for (uint64_t seed = GetParam(); seed < GetParam() + kSeedsInATest; ++seed) {
    const PeerPlan plan = draw_peer_plan(seed);
    EXPECT_EQ(run_plan(plan).failure, "") << "repeat: " << repeat_command(plan);
  }
}

/// A network that lies with a good iCRC stands in for a faulty NIC.
class PeerScoreboard : public testing::Test {
 protected:
  PeerScoreboard() {
    connection_.terms.mtu = 256;
    connection_.terms.send = connection_.terms.receive = {.mpr = 1, .max_wimm = 16};
    connection_.from_nic.messages = connection_.to_nic.messages = {{300, true}, {16, true}};
  }

  /// `edit` sees the writes of one end, and returns whether they are to go on.
  std::string failure(bool of_nic, const std::function<bool(wire::Packet&)>& edit) {
    const PeerPlan plan{.testbed = quiet_plan("2x1g"), .connections = {connection_}};
    const auto tap = [&](bool from_nic, wire::Packet& packet, Time) {
      return from_nic != of_nic || !is_write(packet.bth.opcode) || edit(packet);
    };
    return run_plan(plan, {}, tap).failure;
  }

  PeerConnection connection_;
};

TEST_F(PeerScoreboard, PassesWhatIsLeftAlone) {
  EXPECT_EQ(failure(true, [](wire::Packet&) { return true; }), "");
}

TEST_F(PeerScoreboard, ObjectsToWrongBytes) {
  const auto reverse = [](wire::Packet& packet) {
    std::ranges::reverse(packet.payload);
    return true;
  };
  EXPECT_THAT(failure(true, reverse), HasSubstr("is not in the peer's memory"));
  EXPECT_THAT(failure(false, reverse), HasSubstr("is not in memory"));
}

TEST_F(PeerScoreboard, ObjectsToAWrongImmediate) {
  const auto change = [](wire::Packet& packet) {
    ++packet.immediate;
    return true;
  };
  EXPECT_THAT(failure(true, change), HasSubstr("the wrong immediates"));
  EXPECT_THAT(failure(false, change), HasSubstr("with immediate"));
}

TEST_F(PeerScoreboard, ObjectsToARunThatDoesNotEnd) {
  const auto drop = [](wire::Packet&) { return false; };
  EXPECT_THAT(failure(true, drop), HasSubstr("not finished"));
  EXPECT_THAT(failure(false, drop), HasSubstr("not finished"));
}

TEST_F(PeerScoreboard, ObjectsToABadKeyThatIsTaken) {
  connection_.from_nic = {};
  connection_.to_nic.bad_key = 1;
  const auto mend = [](wire::Packet& packet) {
    if (packet.meth.msn == 2) packet.reth.rkey ^= kKeyError;
    return true;
  };
  EXPECT_THAT(failure(false, mend), HasSubstr("a bad key was acknowledged"));
}

}  // namespace
}  // namespace mrc::sim::trial
