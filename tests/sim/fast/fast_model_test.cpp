// Whole runs. The conformance tests and the random scenarios try the model's protocol.
#include <gmock/gmock.h>

#include <sstream>

#include "sim/nic/fast/policy/policy.hpp"
#include "sim/run/run.hpp"
#include "tests/sim/run/ranks_on_threads.hpp"

namespace mrc::sim {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

Scenario fast_scenario(const std::string& keys) {
  std::vector<std::string> overrides{"nic.model=fast", "nic.profile=1x100g"};
  std::istringstream words{keys};
  for (std::string word; words >> word;) overrides.push_back(word);
  return parse_scenario("", overrides);
}

Result run_well(const std::string& keys, const ClusterOptions& options = {}) {
  const Scenario scenario = fast_scenario(keys);
  Result result = run_scenario(scenario, options);
  EXPECT_TRUE(result.succeeded()) << summarize(scenario, result);
  return result;
}

using BesideTheRtl = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(
    Workloads, BesideTheRtl,
    testing::Values(
        "traffic.size=2 traffic.immediate=true", "traffic.size=64 traffic.count=500",
        "traffic.size=256KiB transport.mtu=512", "traffic.size=128KiB host.stall=0.6",
        "traffic.size=256KiB host.dma_latency=4us", "traffic.size=4097 traffic.count=60",
        "traffic.size=200 traffic.count=3000 transport.congestion_window=32KiB",
        "traffic.size=8 traffic.count=600 traffic.pattern=permutation traffic.hosts=0,4",
        "traffic.size=512KiB transport.mtu=256 transport.routing=ecmp transport.ip_version=4",
        "traffic.size=16KiB traffic.count=8 traffic.depth=1",
        "traffic.size=256KiB transport.congestion=none transport.congestion_window=32KiB",
        "traffic.size=128KiB transport.congestion=none transport.congestion_window=8KiB",
        "nic.profile=8x100g traffic.size=512KiB host.bus=pcie4x16",
        "nic.profile=8x100g traffic.size=64KiB traffic.qps=16 traffic.count=16",
        "nic.profile=8x100g traffic.size=64 traffic.count=800 host.bus=pcie3x16",
        "nic.profile=8x100g traffic.size=64 traffic.count=1200 traffic.immediate=true",
        "traffic.size=400KB fault.kind=blackhole fault.leaf=0 fault.at=35us fault.until=36200ns",
        "traffic.size=300KB fault.kind=blackhole fault.at=20us fault.until=100us",
        "traffic.size=64 traffic.count=500 traffic.gather=4",
        "nic.profile=8x100g traffic.size=96 traffic.count=1000 traffic.inline=true",
        "nic.profile=8x100g traffic.size=8 traffic.count=2000 traffic.qps=100",
        "nic.profile=8x100g traffic.size=3MB transport.routing=ecmp fault.spine=2",
        "nic.profile=2x100g host.bus=pcie3x16 traffic.pattern=permutation traffic.hosts=0,4 "
        "traffic.size=1024 traffic.count=183",
        "nic.profile=8x100g traffic.pattern=permutation traffic.hosts=0,4 traffic.size=3MB "
        "fault.host=0 fault.plane=1 fault.kind=down fault.at=8us",
        "nic.profile=8x100g traffic.size=1MiB fault.kind=slow fault.host=0 fault.plane=0",
        "traffic.size=512KiB fault.rate=3%", "nic.profile=8x100g traffic.size=1MiB fault.rate=1%",
        "nic.profile=2x1g traffic.size=64KiB"));

TEST_P(BesideTheRtl, ItEndsWithinFivePerCent) {
  const auto exact =
      static_cast<double>(run_well(GetParam() + std::string{" nic.model=rtl"}).completion);
  EXPECT_NEAR(static_cast<double>(run_well(GetParam()).completion), exact, 0.05 * exact);
}

// One packet can move the end of an incast by a round trip, in either model, so it takes several
// seeds.
using IncastBesideTheRtl = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(
    Workloads, IncastBesideTheRtl,
    testing::Values("traffic.senders=7 traffic.size=128KiB",
                    "nic.profile=8x100g traffic.senders=2 traffic.size=900KB transport.mtu=2048",
                    "nic.profile=8x100g traffic.senders=3 traffic.size=600KB transport.mtu=1024"));

TEST_P(IncastBesideTheRtl, ItAndItsFlowsEndAndResendWithinFivePerCentOnAverage) {
  struct Totals {
    double completions = 0, finishes = 0, resends = 0;
  };
  const auto totals_with = [](const std::string& model) {
    Totals totals;
    const std::string keys = GetParam() + model + " traffic.pattern=incast seed=";
    for (const char seed : {'1', '2', '3'}) {
      const Result result = run_well(keys + seed);
      totals.completions += static_cast<double>(result.completion);
      for (const FlowResult& flow : result.flows) {
        totals.finishes += static_cast<double>(flow.finish.value_or(0));
      }
      totals.resends += static_cast<double>(result.fabric.packets.resent);
    }
    return totals;
  };
  const Totals exact = totals_with(" nic.model=rtl");
  const Totals modelled = totals_with("");
  EXPECT_NEAR(modelled.completions, exact.completions, 0.05 * exact.completions);
  EXPECT_NEAR(modelled.finishes, exact.finishes, 0.05 * exact.finishes);
  EXPECT_NEAR(modelled.resends, exact.resends, 0.05 * exact.resends);
}

uint64_t count_of(const Result& result, std::string_view counter) {
  return std::ranges::find(result.counters, counter, [](const auto& each) { return each.first; })
      ->second;
}

TEST(FastModel, MixesTheMessagesOfQpsAsTheRtlDoes) {
  // Sent one QP after another, they would share half as many SACKs.
  const std::string keys = "nic.profile=8x100g traffic.size=256 traffic.count=1000 traffic.qps=8";
  const auto exact = static_cast<double>(count_of(run_well(keys + " nic.model=rtl"), "tx_sack"));
  EXPECT_NEAR(static_cast<double>(count_of(run_well(keys), "tx_sack")), exact, 0.1 * exact);
}

TEST(FastModel, LosesAsMuchAsTheRtlToADeadSpineInAnOverload) {
  const std::string keys =
      "nic.profile=8x100g traffic.pattern=incast traffic.senders=4 traffic.size=64 "
      "traffic.count=1200 traffic.qps=4 fault.spine=1";
  const auto exact = static_cast<double>(run_well(keys + " nic.model=rtl").fabric.packets.lost);
  EXPECT_NEAR(static_cast<double>(run_well(keys).fabric.packets.lost), exact, 0.1 * exact);
}

TEST(MixedEnds, RecoverFromLossEitherWayAndAreCounted) {
  for (const std::string host : {"0", "5"}) {
    const std::string keys = "traffic.size=1MiB fault.rate=5% nic.rtl_hosts=" + host;
    const Result result = run_well(keys);
    EXPECT_GT(result.fabric.packets.resent, 0);
    EXPECT_EQ(result.models.rtl, 1);
    EXPECT_EQ(result.models.fast, 1);
    EXPECT_THAT(to_json(result), HasSubstr("\"models\": {\n    \"rtl\": 1,\n    \"fast\": 1"));
    EXPECT_THAT(summarize(fast_scenario(keys), result),
                HasSubstr("1 of the RTL and 1 of the fast model"));
  }
}

TEST(MixedEnds, AResendMayPassItsFirstCopyInASlowPort) {
  const std::string keys =
      "nic.profile=8x100g nic.rtl_hosts=0 traffic.size=1MiB fault.kind=slow fault.host=0 "
      "fault.plane=0 fault.factor=0.02";
  EXPECT_GT(run_well(keys).fabric.packets.resent, 0);
}

TEST(MixedEnds, AnEmptyListKeepsNoRtl) {
  EXPECT_THAT(parse_scenario("nic = {model = 'fast', rtl_hosts = []}", {}).nic.rtl_hosts,
              testing::IsEmpty());
  for (const std::string none : {"", "[]"}) {
    EXPECT_THAT(fast_scenario("nic.rtl_hosts=0,5 nic.rtl_hosts=" + none).nic.rtl_hosts,
                testing::IsEmpty());
  }
}

TEST(FastModel, GivesOneResultOnAnyThreadsAndRanks) {
  const Scenario scenario = fast_scenario(
      "nic.profile=8x100g fabric.leaves=16 fabric.hosts_per_leaf=8 fabric.spines=2 fault.rate=1% "
      "traffic.pattern=permutation traffic.size=64KiB transport.mtu=512");
  const auto json_of = [&](const ClusterOptions& options) {
    Result result = run_scenario(scenario, options);
    EXPECT_TRUE(result.succeeded());
    result.simulator = {.nic_cycles = result.simulator.nic_cycles};
    return to_json(result);
  };
  const std::string alone = json_of({});
  EXPECT_EQ(json_of({.threads = 3}), alone);
  on_ranks(3, [&](Ranks& ranks) { EXPECT_EQ(json_of({.ranks = &ranks}), alone); });
}

// A tap keeps the steps short.
TEST(FastModel, LongStepsMoveNoFlowsEnd) {
  const std::string keys =
      "traffic.pattern=permutation traffic.size=32KiB traffic.count=8 traffic.depth=2 "
      "fabric.spines=2 fault.rate=2% nic.rtl_hosts=3";
  const Result in_long = run_well(keys);
  const Result in_short = run_well(keys, {.tap = [](const TappedFrame&) { return true; }});
  EXPECT_TRUE(std::ranges::equal(in_long.flows, in_short.flows, {}, &FlowResult::finish,
                                 &FlowResult::finish));
}

TEST(FastModel, RefusesATraceOfItself) {
  EXPECT_THAT([] { run_scenario(fast_scenario(""), {.trace = "refused.fst"}); },
              ThrowsMessage<InputError>(HasSubstr("the fast model has no signals")));
  EXPECT_THAT(
      [] {
        run_scenario(fast_scenario("nic.rtl_hosts=0"),
                     {.trace = "refused.fst", .trace_limits = {.hosts = {0, 5}}});
      },
      ThrowsMessage<InputError>(HasSubstr("host 5 has the fast model")));
  EXPECT_FALSE(std::filesystem::exists("refused.fst"));
}

TEST(ModelKeys, AreChecked) {
  EXPECT_THAT([] { fast_scenario("nic.model=quick"); },
              ThrowsMessage<InputError>(HasSubstr("rtl, fast")));
  EXPECT_THAT([] { fast_scenario("nic.rtl_hosts=16"); },
              ThrowsMessage<InputError>(HasSubstr("the hosts are 0 to 15")));
  EXPECT_THAT(fast_scenario("nic.model=rtl nic.rtl_hosts=0").warnings,
              Contains(HasSubstr("ignored without nic.model")));
}

TEST(ModelKeys, TheFastModelHasHigherLimits) {
  const std::string many = "fabric.leaves=64 fabric.hosts_per_leaf=64 traffic.pattern=permutation ";
  EXPECT_EQ(count_models(fast_scenario(many + "traffic.size=16MiB")).fast, 4096);
  EXPECT_THROW(fast_scenario(many + "nic.model=rtl"), InputError);
  EXPECT_THAT([&] { fast_scenario(many + "traffic.pattern=all-to-all"); },
              ThrowsMessage<InputError>(HasSubstr("at most 1048576 flows")));
}

class OneEv final : public fast::PathChoice {
 public:
  explicit OneEv(uint32_t ev) : ev_{ev} {}
  uint32_t choose(uint32_t /*plane*/, const fast::EvMask& usable, uint32_t /*qp*/) override {
    // A resend may not take its packet's last path again.
    return usable[ev_] || ev_ >= kEvs ? ev_ : (ev_ + 1) % kEvs;
  }

 private:
  static constexpr uint32_t kEvs = 4;

  uint32_t ev_;
};

ClusterOptions keeping_to(uint32_t ev) {
  return {.policies = std::make_shared<fast::Policies>(fast::Policies{
              .path_choice = [ev](const fast::PathSet&) { return std::make_unique<OneEv>(ev); }})};
}

TEST(Policies, ThePathChoiceDecidesWhichSpineIsCrossed) {
  // Of four EVs, one crosses the slow spine.
  const std::string keys = "traffic.size=64KiB fault.kind=slow fault.spine=0 fault.factor=0.25";
  std::vector<Time> times(4);
  for (uint32_t ev = 0; ev < 4; ++ev) times[ev] = run_well(keys, keeping_to(ev)).completion;
  std::ranges::sort(times);
  EXPECT_LT(times[2], times[0] * 11 / 10);
  EXPECT_GT(times[3], times[0] * 3 / 2);
}

TEST(Policies, AChoiceThatIsNotUsableEndsTheRun) {
  EXPECT_THAT(run_scenario(fast_scenario(""), keeping_to(4)).violations,
              Contains(HasSubstr("chose EV 4, which is not usable")));
}

TEST(Policies, TheCongestionControlSetsTheWindowAndHearsOfEveryByte) {
  struct NoWindow final : fast::CongestionControl {
    explicit NoWindow(int64_t& total) : delivered{&total} {}
    [[nodiscard]] int64_t window() const override { return 0; }
    void on_sack(const fast::SackSignal& sack) override { *delivered += sack.delivered; }
    void on_loss(const fast::LossSignal& /*loss*/) override { ADD_FAILURE(); }
    int64_t* delivered;
  };
  int64_t delivered = 0;
  const fast::Policies policies{.congestion_control = [&](const fast::Sender&) {
    return std::make_unique<NoWindow>(delivered);
  }};
  const Result result =
      run_well("traffic.size=64KiB", {.policies = std::make_shared<fast::Policies>(policies)});
  EXPECT_GT(result.completion, 16 * result.base_rtt);
  EXPECT_NEAR(static_cast<double>(delivered), 16 * (4096 + 88), 256);
}

}  // namespace
}  // namespace mrc::sim
