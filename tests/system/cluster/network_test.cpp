// The settings that a NIC shares with its network, as they show on the wire.
#include <gmock/gmock.h>

#include <set>

#include "sim/network/clos/address_plan.hpp"
#include "sim/run/replay.hpp"
#include "sim/scenario/text.hpp"
#include "sim/wire/codec.hpp"
#include "tests/sim/run/scenario_runs.hpp"

namespace mrc::sim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Tapped : public OnProfile {
 protected:
  ClusterOptions tapping(const wire::DecodeOptions& options = {}) {
    sent_.clear();
    received_.clear();
    return {.tap = [this, options](const TappedFrame& frame) {
      (frame.outbound ? sent_ : received_).push_back(wire::decode(frame.bytes, options));
      return true;
    }};
  }

  [[nodiscard]] std::vector<wire::Packet> sent(wire::Opcode opcode) const {
    std::vector<wire::Packet> packets = sent_;
    std::erase_if(packets, [&](const wire::Packet& packet) { return packet.bth.opcode != opcode; });
    return packets;
  }

  std::vector<wire::Packet> sent_;
  std::vector<wire::Packet> received_;
};

class NetworkKeys : public Tapped {
 protected:
  /// An incast that is trimmed on the last hop, and before it.
  static std::vector<std::string> trimmed_incast(std::vector<std::string> settings) {
    settings.insert(settings.end(),
                    {"fabric.planes=1", "fabric.leaves=2", "fabric.hosts_per_leaf=3",
                     "fabric.spines=1", "fabric.queue=2KB", "transport.mtu=256",
                     "traffic.pattern=incast", "traffic.hosts=0-4", "traffic.size=6KiB"});
    return settings;
  }
};
MRC_ON_PROFILES(NetworkKeys, "1x100g", "2x1g");

TEST_P(NetworkKeys, NicsAndSwitchesUseTheGivenCodePoints) {
  // Each but the resends' is another class's default.
  const Result result =
      deliver(trimmed_incast({"transport.dscp_trimmable=49", "transport.dscp_resend=63",
                              "transport.dscp_control=26", "transport.dscp_trimmed=48",
                              "transport.dscp_trimmed_last_hop=0", "transport.dscp_no_trim=50"}),
              tapping({.trimmed_dscp = 48, .trimmed_last_hop_dscp = 0}));

  const auto code_points = [](const std::vector<wire::Packet>& packets) {
    std::set<int> seen;
    for (const wire::Packet& packet : packets) seen.insert(packet.outermost().dscp);
    return seen;
  };
  EXPECT_THAT(code_points(sent_), ElementsAre(26, 49, 63));
  EXPECT_THAT(code_points(received_), ElementsAre(0, 26, 48, 49, 63));
  EXPECT_EQ(counter(result, "rx_trimmed"),
            std::ranges::count_if(received_, [](const wire::Packet& packet) {
              return packet.outcome == wire::Outcome::kTrimmed && wire::is_write(packet.bth.opcode);
            }));
  EXPECT_EQ(counter(result, "rx_malformed"), 0);
}

TEST_P(NetworkKeys, AnIncastEndsWhenTrimmedHeadersHaveASmallShare) {
  EXPECT_GT(deliver(trimmed_incast({"fabric.trimmed_share=10%"})).fabric.packets.trimmed, 0);
}

TEST_P(NetworkKeys, AnswersCanPutTheRespondersPdcIdFirst) {
  for (const bool swapped : {false, true}) {
    deliver(trimmed_incast({fmt::format("transport.swap_pdcids={}", swapped)}), tapping());
    // The receiver has a QP for each sender, so most connections' two numbers differ.
    const auto expect_order = [&](wire::Opcode opcode, auto header) {
      int telling = 0;
      for (const wire::Packet& answer : sent(opcode)) {
        const auto& ids = answer.*header;
        EXPECT_EQ(swapped ? ids.dpdcid : ids.spdcid, answer.bth.dqp & 0xFFFF);
        telling += ids.spdcid != ids.dpdcid ? 1 : 0;
      }
      EXPECT_GT(telling, 0);
    };
    expect_order(wire::Opcode::kSack, &wire::Packet::seth);
    expect_order(wire::Opcode::kNack, &wire::Packet::neth);
  }
}

TEST_P(NetworkKeys, ControlPacketsCanCarryAPkeyOfTheirOwn) {
  for (const bool sends : {false, true}) {
    deliver({"traffic.size=100", "transport.control_pkey=0x8123",
             fmt::format("transport.send_control_pkey={}", sends)},
            tapping());
    ASSERT_FALSE(sent(wire::Opcode::kAck).empty());
    for (const wire::Packet& packet : sent_) {
      EXPECT_EQ(packet.bth.pkey, sends && !wire::is_write(packet.bth.opcode) ? 0x8123 : 0xFFFF);
    }
  }
}

TEST_P(NetworkKeys, AHopLimitOfOneForEachLinkIsEnough) {
  deliver({"traffic.size=100", "transport.hop_limit=4"}, tapping());
  for (const wire::Packet& packet : sent_) EXPECT_EQ(packet.outermost().hop_limit, 4);

  const Scenario short_of_one =
      scenario({"traffic.size=100", "transport.hop_limit=3", "transport.retries=0"});
  EXPECT_THAT(short_of_one.warnings, ElementsAre(testing::HasSubstr("needs 4")));
  EXPECT_FALSE(run_scenario(short_of_one).succeeded());
}

TEST_P(NetworkKeys, TheDriversDefaultsAnswerAStrangersEvProbe) {
  ClusterOptions options = tapping();
  options.adjust_network = [](uint32_t, NetworkConfig& config) {
    config = {.address = config.address, .ports = config.ports};
  };
  Cluster cluster{scenario({}), options};
  cluster.host(0);
  const IpAddress stranger = parse_ip("2001:db8::99").value();
  const wire::Packet probe{
      .eth = {.dst = host_mac(0, 0)},
      .ip = {.src = stranger, .dst = host_address(cluster.scenario().fabric, 0, 6)},
      .bth = {.opcode = wire::Opcode::kEndpointRequest, .dqp = 2, .psn = 77},
      .erth = {.op = 1}};
  cluster.inject(0, 0, wire::encode(probe));
  cluster.run_until([&] { return cluster.quiet(); }, kMillisecond);

  const std::vector<wire::Packet> answers = sent(wire::Opcode::kEndpointResponse);
  ASSERT_THAT(answers, SizeIs(1));
  EXPECT_EQ(answers[0].outermost().dst, stranger);
  EXPECT_EQ(answers[0].bth.psn, 77);
}

using GiveUp = OnProfile;
MRC_ON_EVERY_PROFILE(GiveUp);

TEST_P(GiveUp, ADeadPeerEndsTheFlowWithAStatusAtLittleCost) {
  for (const auto& [setting, limit] :
       {std::pair{"seed=1", 10 * kSecond}, {"transport.give_up=30ms", 30 * kMillisecond}}) {
    const Result result = run_scenario(scenario({"traffic.size=100", "fault.host=5", setting}));
    EXPECT_EQ(result.flows.at(0).status, "IBV_WC_RETRY_EXC_ERR");
    EXPECT_THAT(result.stuck, IsEmpty());
    EXPECT_GE(result.flows.at(0).finish.value_or(0), limit);
    EXPECT_LE(result.flows.at(0).finish.value_or(0), limit + limit / 4);
    EXPECT_LT(result.simulator.nic_cycles, 500'000);
  }
}

using PortMasks = Tapped;
MRC_ON_PROFILES(PortMasks, "2x1g");

TEST_P(PortMasks, TheFirstPortIsInBitOneUnlessAKeySaysOtherwise) {
  for (const bool from_one : {true, false}) {
    std::vector<std::string> settings{"traffic.size=8KiB", "fault.kind=down", "fault.host=5",
                                      "fault.plane=1", "fault.at=5us"};
    if (!from_one) settings.emplace_back("transport.ports_from_one=false");
    deliver(settings, tapping());
    const std::vector<wire::Packet> updates = sent(wire::Opcode::kEndpointRequest);
    ASSERT_FALSE(updates.empty());
    EXPECT_EQ(updates[0].erth.port_status_mask, from_one ? 0b10 : 0b01);
  }
}

class Replayed : public Tapped {
 protected:
  /// From the default endpoint's peer, to the outer address fc00:102::.
  static wire::Packet request(wire::Opcode opcode) {
    const Scenario defaults;
    const auto& endpoint = defaults.endpoint;
    return {.eth = {endpoint.mac, endpoint.peer_mac},
            .outer = wire::IpHeader{.src = endpoint.peer_address, .dst = {0xfc, 0, 1, 2}},
            .ip = {.src = endpoint.peer_address, .dst = endpoint.address},
            .udp = {.sport = 50'000},
            .bth = {.opcode = opcode, .dqp = endpoint.qpn},
            .reth = {endpoint.va, endpoint.rkey, 0}};
  }
  static wire::Bytes empty_write() { return wire::encode(request(wire::Opcode::kWriteOnly)); }

  Result feed(const wire::Bytes& frame, std::vector<std::string> settings = {}) {
    settings.push_back("nic.profile=" + GetParam());
    Result result =
        replay(parse_scenario("", settings, Purpose::kReplay), {{.bytes = frame}}, tapping());
    EXPECT_THAT(result.violations, IsEmpty());
    return result;
  }
};
MRC_ON_PROFILES(Replayed, "1x100g", "2x1g");

TEST_P(Replayed, AWriteWithAVlanTagIsAcknowledged) {
  wire::Packet write = request(wire::Opcode::kWriteOnly);
  write.eth.vlan = 0x6064;
  feed(wire::encode(write));
  EXPECT_THAT(sent(wire::Opcode::kAck), SizeIs(1));
}

TEST_P(Replayed, AnOuterLengthBeyondTheInnerPacketIsMalformed) {
  wire::Bytes frame = empty_write();
  frame[19] += 4;
  frame.resize(frame.size() + 4);
  EXPECT_EQ(counter(feed(frame), "rx_malformed"), 1);
  EXPECT_THAT(sent_, IsEmpty());
}

TEST_P(Replayed, ATrimmedProbeOfEitherKindIsAnswered) {
  constexpr size_t kBody = 114;
  for (const size_t kept : {8, 16}) {
    wire::Packet probe = request(wire::Opcode::kProbe);
    probe.peth.probe_id = 0x1234;
    probe.timestamp = {.tx_timestamp = 99, .ftype = 1};
    feed(wire::trim(wire::encode(probe), kBody + kept, wire::CodePoints{}.trimmed));
    ASSERT_THAT(sent_, SizeIs(1));
    EXPECT_TRUE(sent_[0].seth.pr);
    EXPECT_EQ(sent_[0].seth.ack_psn_offset, 0x1234);
    EXPECT_EQ(sent_[0].seth.tx_timestamp, kept == 16 ? 99 : 0);

    probe.bth = {.opcode = wire::Opcode::kEndpointRequest, .dqp = 2, .psn = 77};
    probe.erth.op = 1;
    feed(wire::trim(wire::encode(probe), kBody + kept, wire::CodePoints{}.trimmed));
    ASSERT_THAT(sent(wire::Opcode::kEndpointResponse), SizeIs(1));
    EXPECT_EQ(sent_[0].bth.psn, 77);
    EXPECT_EQ(sent_[0].eeth.tx_timestamp, kept == 16 ? 99 : 0);
  }
}

TEST_P(Replayed, TheEndpointHasAnOuterAddressAndPrefix) {
  const std::string prefix = "endpoint.outer_prefix=fc00:103::";
  EXPECT_EQ(counter(feed(empty_write(), {prefix}), "rx_not_ours"), 1);
  feed(empty_write(), {prefix, "endpoint.outer_prefix_bits=31", "endpoint.outer_address=fc00::7"});
  ASSERT_FALSE(sent_.empty());
  for (const wire::Packet& answer : sent_) EXPECT_EQ(answer.outermost().src, parse_ip("fc00::7"));
}

using ReplayedWithListedEvs = Replayed;
MRC_ON_PROFILES(ReplayedWithListedEvs, "1x100g", "8x100g");

TEST_P(ReplayedWithListedEvs, AnswersGoToThePeersOuterAddress) {
  for (const std::string routing : {"srv6", "srv6-srh"}) {
    feed(empty_write(),
         {"endpoint.peer_outer_address=fc00:1:2:3:4:5:6:7", "transport.routing=" + routing});
    ASSERT_FALSE(sent_.empty());
    for (const wire::Packet& answer : sent_) {
      EXPECT_EQ(answer.outermost().dst, parse_ip("fc00:1:2:3:4:5:6:7"));
      EXPECT_EQ(answer.srh.has_value(), routing == "srv6-srh");
    }
  }
}

}  // namespace
}  // namespace mrc::sim
