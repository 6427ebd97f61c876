// More is offered than a link or a host can take, and nothing is broken.
#include "tests/system/liveness/liveness.hpp"

namespace mrc::sim::trial {
namespace {

// Trimming hardly shortens a small frame, but moves it ahead of all data.
TEST(SmallMessages, AnIncastOfManyQpsTakesAtMostTwiceTheIdeal) {
  const Result result = finish(
                            "nic.profile=1x100g traffic.pattern=incast traffic.qps=16 "
                            "traffic.count=1024 traffic.size=100")
                            .result;
  EXPECT_GT(result.fabric.packets.trimmed, 0);
  EXPECT_LE(ratio(result.completion, result.ideal), 2);
}

// Among hundreds of QPs, some are trimmed many times running. They must not back off past the end.
TEST(SmallMessages, NoQpOfAnIncastIsLeftFarBehind) {
  for (const std::string size : {"300", "512"}) {
    const Result result = finish(
                              "nic.profile=1x100g run.no_progress=400us traffic.pattern=incast "
                              "traffic.qps=16 traffic.count=1024 traffic.size=" +
                              size)
                              .result;
    EXPECT_LE(ratio(result.completion, result.ideal), 1.6) << size;
  }
}

TEST(SmallMessages, ShortIncastsOfTheSmallestFinishToo) {
  for (const std::string keys :
       {"nic.profile=1x100g traffic.senders=5 traffic.qps=24 traffic.count=900 traffic.size=1",
        "nic.profile=2x1g traffic.senders=4 traffic.qps=4 traffic.count=100 traffic.size=40"}) {
    EXPECT_GT(finish("traffic.pattern=incast " + keys).result.fabric.packets.trimmed, 0) << keys;
  }
}

TEST(SmallMessages, ProbesOfManyEvsLeaveRoomForData) {
  const FabricOutcome outcome = finish(
      "nic.profile=1x100g fabric.spines=200 traffic.pattern=incast traffic.senders=6 "
      "traffic.qps=3 traffic.count=500 traffic.size=72");
  EXPECT_LT(outcome.counter("tx_probe"), outcome.counter("tx_data"));
}

TEST(SmallMessages, AnIncastStartsAgainAfterItsReceiverWasCutOff) {
  finish(
      "nic.profile=2x1g fabric.spines=48 traffic.pattern=incast traffic.senders=3 traffic.qps=2 "
      "traffic.count=120 traffic.size=90 fault.host=5 fault.until=1500us");
}

// The first windows' trims must not pass for an overload that lasts, in which no path is blamed.
TEST(SmallPackets, AnIncastOvercomesAFaultAsOneOfLargePacketsDoes) {
  for (const std::string fault : {"fault.spine=1 fault.at=5us", "fault.rate=2%"}) {
    const Result result =
        finish("transport.mtu=1024 traffic.pattern=incast traffic.senders=7 traffic.size=500KB " +
               fault)
            .result;
    EXPECT_LE(ratio(result.completion, result.ideal), 2.5) << fault;
  }
}

TEST(Immediates, ALongStreamFindsEveryReceiveThatWasPosted) {
  for (const std::string keys :
       {"traffic.size=64 traffic.count=1400",
        "traffic.size=0 traffic.count=1500 traffic.depth=64 fabric.leaves=1",
        "nic.profile=1x100g traffic.size=4 traffic.count=2500 traffic.inline=true traffic.qps=2",
        "nic.profile=2x1g traffic.size=1 traffic.count=700"}) {
    finish("traffic.immediate=true " + keys);
  }
}

// Each refusal spends a retry, so the senders must slow down to the host's pace.
TEST(SlowHost, ItsSendersKeepWithinSevenRetries) {
  for (const std::string keys : {"host.stall=0.85 traffic.senders=3 traffic.size=768KiB",
                                 "host.stall=0.75 traffic.senders=2 traffic.size=512KiB seed=4"}) {
    const FabricOutcome outcome =
        finish("nic.profile=1x100g transport.retries=7 traffic.pattern=incast " + keys);
    EXPECT_GT(outcome.counter("rx_no_buffer"), 0) << keys;
  }
}

}  // namespace
}  // namespace mrc::sim::trial
