// Settings under which a sender might wait for an answer that it has not asked for.
#include "tests/system/liveness/liveness.hpp"

namespace mrc::sim::trial {
namespace {

// When all is SACKed and the ACK is lost, nothing is left to resend.
TEST(LongTimeout, CostsALossyStreamAtMostAFifthMore) {
  for (const std::string keys :
       {"nic.profile=1x100g traffic.size=4096 traffic.count=300 traffic.immediate=true "
        "fault.rate=1%",
        "nic.profile=1x100g traffic.size=8 traffic.count=150 fault.rate=5% seed=2",
        "nic.profile=2x1g traffic.size=600 transport.mtu=256 traffic.count=60 fault.rate=3%"}) {
    const std::string stream = "traffic.depth=1 " + keys;
    EXPECT_LE(ratio(time_of(stream + " transport.timeout=1s"), time_of(stream)), 1.2) << keys;
  }
}

// 16 bits of the NIC's ticks, taken as signed, reach 4.19 ms.
TEST(LongLinks, TakeTimeInProportion) {
  const auto round_trips = [](const std::string& keys, int latency_us) {
    const Result result = finish(fmt::format("nic.profile=1x100g transport.first_window=16KiB "
                                             "traffic.size=512KiB fabric.link_latency={}us {}",
                                             latency_us, keys))
                              .result;
    return ratio(result.completion, result.base_rtt);
  };
  const double usual = round_trips("", 450);
  EXPECT_LE(round_trips("", 560), 1.2 * usual);
  EXPECT_LE(round_trips("", 1000), 1.2 * usual);
  EXPECT_LE(round_trips("fabric.pods=2 traffic.dst=15", 400), 1.2 * usual);
}

// The first window may close before any answer is under way, which costs one round trip.
TEST(RareSacks, AreAskedForWhenTheWindowCloses) {
  for (const auto& [keys, bytes] :
       {std::pair{"nic.profile=1x100g traffic.size=2MiB", "128KiB"},
        {"nic.profile=1x100g traffic.size=1MiB transport.congestion=none", "8MiB"},
        {"nic.profile=2x1g traffic.size=256KiB", "128KiB"}}) {
    const Result usual = finish(keys).result;
    const std::string rare = fmt::format("{} transport.sack_bytes={}", keys, bytes);
    EXPECT_LE(time_of(rare), usual.completion + usual.base_rtt) << rare;
  }
}

}  // namespace
}  // namespace mrc::sim::trial
