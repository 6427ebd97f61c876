// A run gives the same result and the same capture however it is divided and clocked.
#include <gmock/gmock.h>

#include "sim/nic/rtl/model_loader.hpp"
#include "sim/run/run.hpp"
#include "tests/sim/run/ranks_on_threads.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

struct Flaws {
  bool spoils_writes = false;
  bool holds_completions = false;  ///< For up to 8 us.
  Time assertion_fails_at = kNever;
};

/// Stands between a NIC and its buses.
class FlawedModel final : public NicModel {
 public:
  FlawedModel(std::unique_ptr<NicModel> model, const Flaws& flaws)
      : model_{std::move(model)}, pins_{model_->pins()}, flaws_{flaws} {}

  NicPins pins() override {
    NicPins pins = pins_;
    pins.dma[0].wdata = written_.data();
    return pins;
  }
  void settle() override {
    const AxiAddressPins& ring_write = pins_.ring.aw;
    if (flaws_.holds_completions && *ring_write.valid != 0 && *pins_.time % 64 != 0)
      *ring_write.ready = 0;
    model_->settle();
    std::copy_n(pins_.dma[0].wdata, pins_.dma[0].bus_bytes, written_.begin());
    if (flaws_.spoils_writes) written_[5] ^= 1;
    has_sent_ = has_sent_ || *pins_.ports[0].tx.valid != 0;
  }
  bool rise(Time now) override {
    return model_->rise(now) && !(has_sent_ && now >= flaws_.assertion_fails_at);
  }

 private:
  std::unique_ptr<NicModel> model_;
  NicPins pins_;
  std::array<uint8_t, kMaxBusBytes> written_{};
  Flaws flaws_;
  bool has_sent_ = false;
};

class Spread : public InScratchFolder {
 protected:
  struct Division {
    unsigned threads = 1;
    uint32_t ranks = 1;
    bool skip_idle = true;
  };

  /// Four hosts on two leaves, unless the settings say otherwise. Returns the undivided result.
  Result expect_identical(std::vector<std::string> settings) {
    settings.insert(settings.begin(), {"nic.profile=1x100g", "fabric.leaves=2",
                                       "fabric.hosts_per_leaf=2", "fabric.spines=2"});
    scenario_ = parse_scenario("", settings);
    Result whole = run({});
    const std::string capture = read("c.pcapng");
    EXPECT_GT(capture.size(), 1000);
    for (const Division& division : {Division{.threads = 3}, Division{.ranks = 3},
                                     Division{.threads = 2, .ranks = 2, .skip_idle = false}}) {
      SCOPED_TRACE(testing::Message{} << division.threads << " threads, " << division.ranks
                                      << " ranks");
      Result divided = run(division);
      if (!division.skip_idle) divided.simulator = whole.simulator;
      EXPECT_EQ(to_json(divided), to_json(whole));
      EXPECT_TRUE(read("c.pcapng") == capture);
    }
    return whole;
  }

  /// All but host 0's.
  void break_nics(const Flaws& flaws) {
    options_.make_model = [=, this](uint32_t host) {
      return std::make_unique<FlawedModel>(make_nic_model(scenario_.profile.name, "nic"),
                                           host == 0 ? Flaws{} : flaws);
    };
  }

 private:
  Result run(const Division& division) {
    std::vector<Result> results(division.ranks);
    on_ranks(division.ranks, [&](Ranks& ranks) {
      ClusterOptions options = options_;
      options.pcap = path("c.pcapng");
      options.skip_idle = division.skip_idle;
      options.threads = division.threads;
      options.ranks = &ranks;
      Result& result = results[ranks.index()] = run_scenario(scenario_, options);
      result.simulator = {.nic_cycles = result.simulator.nic_cycles};
    });
    EXPECT_EQ(to_json(results.back()), to_json(results.front()));
    return results.front();
  }

  Scenario scenario_;
  ClusterOptions options_;
};

TEST_F(Spread, JobsInNodesBesideTrafficAndUnderLoss) {
  write("s.goal", R"(num_ranks 3
    rank 0 { recv 9000b from -1  recv 9000b from -1 }
    rank 1 { a: calc 1001  b: send 9000b to 0  b requires a }
    rank 2 { send 9000b to 0 })");
  const std::string steps =
      "job.0.steps=[{compute = 777}, {collective = 'all-reduce', size = 50001},"
      " {collective = 'all-to-all', size = 20000}]";
  const Result result = expect_identical(
      {steps, "job.0.ranks_per_node=2", "job.0.qps=2", "job.1.goal=" + path("s.goal").string(),
       "job.iterations=2", "traffic.size=9000", "fault.rate=3%"});
  EXPECT_TRUE(result.succeeded());
}

TEST_F(Spread, AJobWhoseBytesAreSpoilt) {
  break_nics({.spoils_writes = true});
  const Result result = expect_identical({"job.steps=[{collective = 'all-reduce', size = 4000}]"});
  EXPECT_THAT(result.violations, Contains(HasSubstr("what came from rank 0 is wrong at byte 0")));
  EXPECT_FALSE(result.verified);
}

TEST_F(Spread, APermutationUnderEveryKindOfFault) {
  const Result result = expect_identical(
      {"traffic.pattern=permutation", "traffic.size=20000", "traffic.count=4", "traffic.qps=2",
       "host.stall=0.1", "fault.0.rate=3%", "fault.1.kind=corrupt", "fault.1.rate=8%",
       "fault.2.kind=down", "fault.2.host=1", "fault.2.at=3us", "fault.2.until=5us",
       "fault.3.spine=1", "fault.3.at=6us", "fault.3.until=8us", "fault.4.factor=0.5",
       "fault.4.leaf=0"});
  EXPECT_TRUE(result.succeeded());
  EXPECT_GT(result.fabric.packets.lost, result.fabric.packets.corrupted);
  EXPECT_GT(result.fabric.packets.corrupted, 0);
}

TEST_F(Spread, AnIncastThatIsTrimmedOnEightPlanes) {
  const Result result =
      expect_identical({"nic.profile=8x100g", "fabric.queue=9000", "traffic.senders=2",
                        "traffic.pattern=incast", "traffic.size=300KB"});
  EXPECT_TRUE(result.succeeded());
  EXPECT_GT(result.fabric.packets.trimmed, 0);
}

TEST_F(Spread, ASenderThatWaitsForItsReceiver) {
  break_nics({.holds_completions = true});
  const Result result =
      expect_identical({"traffic.immediate=true", "traffic.count=6", "traffic.depth=1",
                        "traffic.size=8", "fabric.link_latency=50ns"});
  EXPECT_TRUE(result.succeeded());
  EXPECT_GT(result.completion, 32 * kMicrosecond);
}

TEST_F(Spread, ARingOverThreeTiersWithLoss) {
  const Result result =
      expect_identical({"fabric.pods=2", "fabric.link_latency=100ns", "fault.rate=8%",
                        "traffic.pattern=ring-allreduce", "traffic.size=40004"});
  EXPECT_TRUE(result.succeeded());
  EXPECT_GT(result.fabric.packets.resent, 0);
}

TEST_F(Spread, EveryKindOfTriggerWithAndWithoutLatency) {
  write("m.cm", R"(Nodes 4
    Connections 8
    Triggers 3
    0->2 start 0 size 5000 send_done_trigger 1 recv_done_trigger 2
    1->3 start 0 size 5000 send_done_trigger 1
    0->2 trigger 1 size 100 send_done_trigger 3
    1->0 trigger 1 size 0 send_done_trigger 3
    3->2 trigger 1 size 9
    2->0 trigger 2 size 1
    3->1 trigger 3 size 1
    2->1 trigger 3 size 1
    trigger id 1 barrier count 2
    trigger id 2 oneshot
    trigger id 3 multishot)");
  for (const std::string latency : {"500ns", "0"}) {
    EXPECT_TRUE(expect_identical({"traffic.pattern=matrix", "traffic.file=" + path("m.cm").string(),
                                  "fabric.link_latency=" + latency})
                    .succeeded());
  }
}

TEST_F(Spread, FlowsThatFailOrGetStuck) {
  std::vector<std::string> settings{"traffic.0.pattern=all-to-all",
                                    "traffic.1.pattern=permutation",
                                    "traffic.size=100",
                                    "traffic.immediate=true",
                                    "fault.host=2",
                                    "transport.timeout=8us",
                                    "run.no_progress=30us"};
  EXPECT_THAT(expect_identical(settings).stuck, Contains(HasSubstr("host2 QP")));
  settings.emplace_back("transport.retries=1");
  EXPECT_THAT(expect_identical(settings).flows,
              Contains(testing::Field(&FlowResult::status, "IBV_WC_RETRY_EXC_ERR")));
}

TEST_F(Spread, WrongBytesAreFoundOnEveryRank) {
  break_nics({.spoils_writes = true});
  EXPECT_THAT(
      expect_identical({"traffic.pattern=permutation", "traffic.size=64"}).violations,
      testing::AllOf(testing::SizeIs(6), Contains(HasSubstr("byte 5 of 64 is wrong at its send"))));
  EXPECT_THAT(
      expect_identical({"traffic.pattern=all-to-all", "traffic.size=64"}).violations,
      testing::AllOf(testing::SizeIs(9), testing::Each(HasSubstr("byte 5 of message 0 is wrong"))));
  EXPECT_THAT(expect_identical({"traffic.pattern=ring-allreduce", "traffic.size=64",
                                "traffic.hosts=0,3", "fabric.link_latency=100ns"})
                  .violations,
              testing::AllOf(Contains(HasSubstr("its chunk is wrong at its receive completion")),
                             Contains(HasSubstr("of the sum is wrong at place 1"))));
}

TEST_F(Spread, AFailedAssertionEndsEveryRank) {
  break_nics({.assertion_fails_at = 2 * kMicrosecond});
  EXPECT_THAT(expect_identical({"traffic.pattern=permutation", "traffic.size=50000"}).violations,
              testing::ElementsAre(HasSubstr("host1: an RTL assertion failed at 2000 ns")));
}

}  // namespace
}  // namespace mrc::sim
