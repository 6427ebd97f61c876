// The first seeds of the soak, and proof that the scoreboard objects to what it should.
#include "tests/system/testbed/on_profile.hpp"

namespace mrc::sim::trial {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint64_t kSeedsInATest = 10;

void expect_pass(uint64_t seed, Models models = Models::kRtl) {
  Plan plan = draw_plan(seed);
  plan.models = models;
  EXPECT_EQ(run_plan(plan).failure, "") << "repeat: " << repeat_command(plan);
}

using Random = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(Seeds, Random, testing::Range<uint64_t>(1, 61, kSeedsInATest),
                         testing::PrintToStringParamName{});

/// The quick build skips idle blocks, which must change no cycle and no counter.
void expect_both_builds_to_pass_alike(Plan plan) {
  SCOPED_TRACE("repeat: " + repeat_command(plan));
  const Outcome whole = run_plan(plan);
  plan.quick_build = true;
  const Outcome quick = run_plan(plan);
  EXPECT_EQ(whole.failure, "");
  EXPECT_EQ(quick.failure, "");
  EXPECT_EQ(quick.cycles, whole.cycles);
  EXPECT_EQ(quick.tally, whole.tally);
}

TEST_P(Random, Scenarios) {
  for (uint64_t seed = GetParam(); seed < GetParam() + kSeedsInATest; ++seed) {
    expect_both_builds_to_pass_alike(draw_plan(seed));
  }
}

TEST(Soak, OnTheProfilesThatNoSeedDraws) {
  for (const char* profile : {"2x100g", "4x200g"}) {
    for (uint64_t seed = 1; seed <= 5; ++seed) {
      expect_both_builds_to_pass_alike(draw_plan(seed, profile));
    }
  }
}

TEST(Soak, WithEitherModelAtEachEnd) {
  for (uint64_t seed = 61; seed <= 80; ++seed) expect_pass(seed, Models::kMixed);
}

TEST(Soak, WithTheFastModelAlone) {
  for (uint64_t seed = 1; seed <= 200; ++seed) expect_pass(seed, Models::kFast);
}

TEST(Soak, ALateResendDoesNotSpeakForItsSlotsNextPsn) { expect_pass(1510); }

TEST(Soak, ANakThatAFloodedLaneDropsIsSentAgain) { expect_pass(830); }

TEST(Soak, AQpWithFewRetriesSpendsThemOnADeadPath) { expect_pass(617); }

TEST(Soak, AQpThatHasSpentItsRetriesFailsItsPeer) { expect_pass(1378); }

TEST(Soak, AWaveformShowsTheVeryRunThatItRepeats) {
  const std::filesystem::path file = "repeated-seed.fst";
  Plan plan = draw_plan(7);
  plan.successions = {{plan.successions[0][0]}};
  for (EndPlan& end : plan.successions[0][0].ends) end.messages.resize(1);
  plan.successions[0][0].injection = Injection::kNone;
  const Outcome plain = run_plan(plan);
  const Outcome traced = run_plan(plan, file);
  EXPECT_EQ(traced.failure, "");
  EXPECT_EQ(traced.cycles, plain.cycles);
  EXPECT_EQ(traced.tally, plain.tally);
  EXPECT_GT(std::filesystem::file_size(file), 10'000);
  std::filesystem::remove(file);
}

/// A network that lies with a good iCRC stands in for a faulty NIC.
void expect_objection(const std::function<void(wire::Packet&)>& edit, const char* objection) {
  Plan plan = quiet_plan("2x1g");
  plan.successions = {{plain_pair(plan, 256)}};
  plan.successions[0][0].ends[0].messages.assign(2, {.gather = {{16}}, .immediate = true});
  Testbed bed{plan};
  bed.boot();
  Session session{bed};
  session.tap = [&](uint32_t, wire::Packet packet) {
    edit(packet);
    bed.network().carry(packet, wire::encode(packet), 0, bed.now());
    return false;
  };
  EXPECT_THAT([&] { session.finish(); }, ThrowsMessage<std::runtime_error>(HasSubstr(objection)));
}

TEST(Scoreboard, ObjectsToAWrongByte) {
  expect_objection([](wire::Packet& packet) { std::ranges::reverse(packet.payload); }, "became");
}

TEST(Scoreboard, ObjectsToAWrongImmediate) {
  expect_objection([](wire::Packet& packet) { ++packet.immediate; }, "came with immediate");
}

TEST(Scoreboard, ObjectsToACompletionWithoutItsData) {
  expect_objection(
      [](wire::Packet& packet) {
        packet.payload.clear();
        packet.reth.dmalen = 0;
        if (wire::is_write(packet.bth.opcode)) packet.bth.opcode = wire::Opcode::kWriteOnly;
      },
      "is not in memory");
}

TEST(Scoreboard, ObjectsToACompletionThatNeverComes) {
  expect_objection(
      [](wire::Packet& packet) {
        if (wire::is_write(packet.bth.opcode)) packet.bth.opcode = wire::Opcode::kWriteOnly;
      },
      "no progress");
}

}  // namespace
}  // namespace mrc::sim::trial
