// A cluster with something other than the fabric behind its ports, and with NICs not its own.
#include <gmock/gmock.h>

#include <map>

#include "sim/network/network.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/run/part_settings.hpp"
#include "sim/run/run.hpp"
#include "tests/sim/run/ranks_on_threads.hpp"

namespace mrc::sim {
namespace {

/// A cable from each port of host 0 to the same port of host 1, which stores and forwards.
class BackToBack final : public Network {
 public:
  BackToBack(const Scenario& scenario, Time latency, uint64_t& bytes_carried)
      : mbps_{scenario.profile.port_mbps},
        ports_{scenario.profile.ports},
        latency_{latency},
        bytes_carried_{&bytes_carried} {}

  [[nodiscard]] Time latency() const override { return latency_; }
  void send(uint32_t host, uint32_t plane, Frame frame, Time sent) override {
    *bytes_carried_ += frame.bytes.size();
    const Time arrival = sent + wire_time(frame.bytes.size(), mbps_) + latency_;
    leaving_.emplace(sent, Delivery{1 - host, plane, arrival, std::move(frame)});
  }
  [[nodiscard]] Time next_event() const override {
    return leaving_.empty() ? kNever : leaving_.begin()->first;
  }
  void run_until(Time time, std::vector<Delivery>& deliveries) override {
    while (!leaving_.empty() && next_event() <= time) {
      deliveries.push_back(std::move(leaving_.extract(leaving_.begin()).mapped()));
    }
  }
  [[nodiscard]] uint32_t link_mbps(uint32_t /*host*/, uint32_t /*plane*/,
                                   Time /*time*/) const override {
    return mbps_;
  }
  [[nodiscard]] uint32_t links_up(uint32_t /*host*/, Time /*time*/) const override {
    return (1U << ports_) - 1;
  }
  [[nodiscard]] Time next_link_change(uint32_t /*host*/, Time /*time*/) const override {
    return kNever;
  }

 private:
  uint32_t mbps_;
  uint32_t ports_;
  Time latency_;
  uint64_t* bytes_carried_;
  std::multimap<Time, Delivery> leaving_;
};

class OtherParts : public testing::Test {
 protected:
  static constexpr uint64_t kWriteBytes = 32 << 10;

  ClusterOptions over_cables(Time latency) {
    // With no switch between them, each port's next hop is the port at the far end.
    const auto address_peer = [](uint32_t host, NetworkConfig& config) {
      for (uint8_t port = 0; PortConfig & each : config.ports) {
        each.mac = {2, 0, 0, 0, port, static_cast<uint8_t>(host)};
        each.next_hop = {2, 0, 0, 0, port++, static_cast<uint8_t>(1 - host)};
      }
    };
    return {.adjust_network = address_peer, .make_network = [this, latency] {
              return std::make_unique<BackToBack>(scenario_, latency, bytes_carried_);
            }};
  }

  Result deliver(const ClusterOptions& options) {
    Result result = run_scenario(scenario_, options);
    EXPECT_TRUE(result.succeeded()) << summarize(scenario_, result);
    result.simulator = {.nic_cycles = result.simulator.nic_cycles};
    return result;
  }

  Scenario scenario_ =
      parse_scenario("", {"nic.profile=2x1g", "transport.routing=ecmp", "traffic.src=0",
                          "traffic.dst=1", "traffic.size=" + std::to_string(kWriteBytes)});
  uint64_t bytes_carried_ = 0;
};

TEST_F(OtherParts, TwoNicsWriteOverPlainCables) {
  // One cable is shorter than the scenario's links, so the cluster must shorten its steps.
  constexpr Time kShort = 100 * kNanosecond;
  constexpr Time kLong = 5 * kMicrosecond;
  const Result near = deliver(over_cables(kShort));
  EXPECT_GT(bytes_carried_, kWriteBytes);
  EXPECT_EQ(near.fabric.planes.at(0).frames, 0);

  const Result far = deliver(over_cables(kLong));
  EXPECT_NEAR(static_cast<double>(far.completion - near.completion), 2.0 * (kLong - kShort),
              500.0 * kNanosecond);
}

TEST_F(OtherParts, OnlyTheFabricIsDividedAmongRanks) {
  on_ranks(2, [&](Ranks& ranks) {
    ClusterOptions options = over_cables(kMicrosecond);
    options.ranks = &ranks;
    EXPECT_THROW(Cluster(scenario_, options), InputError);
  });
}

TEST_F(OtherParts, NicsKnownOnlyByTheirConnectorsGiveTheSameResult) {
  int made = 0;
  const auto make_nic = [&](uint32_t host, const NicConnectors& connectors) {
    ++made;
    return rtl_nic(scenario_, host)(connectors);
  };
  EXPECT_EQ(to_json(deliver({.make_nic = make_nic})), to_json(deliver({})));
  EXPECT_EQ(made, 2);
}

}  // namespace
}  // namespace mrc::sim
