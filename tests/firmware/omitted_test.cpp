// Firmware on a NIC that was built without a part.
#include <algorithm>

#include "tests/firmware/bench.hpp"

namespace mrc::test {
namespace {

using enum CommandOpcode;

constexpr auto kSrv6 = static_cast<uint32_t>(Routing::kSrv6);
constexpr auto kSrv6Srh = static_cast<uint32_t>(Routing::kSrv6Srh);
constexpr uint32_t kMappedIpv4[] = {0, 0, 0xFFFF, 0x0A00'3001};

class WithoutAPart : public testing::TestWithParam<uint32_t> {
 protected:
  static Status refused_if(bool missing) { return missing ? Status::kNotBuilt : Status::kOk; }

  const Omitted omitted = Omitted::unpack(GetParam());
  Bench bench{kLargeNic, omitted};
};
INSTANTIATE_TEST_SUITE_P(Omitted, WithoutAPart, testing::Values(0, 1, 2, 4));

TEST_P(WithoutAPart, RefusesOnlyTheQpsThatNeedIt) {
  ReceiveArguments ipv4 = Bench::receiving();
  std::ranges::copy(kMappedIpv4, ipv4.peer_address);
  EXPECT_EQ(bench.run(kReadyToReceive, bench.create_qp(), ipv4), refused_if(omitted.ipv4));

  ReceiveArguments srh = Bench::receiving();
  srh.peer.routing = kSrv6Srh;
  EXPECT_EQ(bench.run(kReadyToReceive, bench.create_qp(), srh), refused_if(omitted.srh));

  const uint32_t qpn = bench.create_qp();
  EXPECT_EQ(bench.run(kReadyToReceive, qpn, Bench::receiving()), Status::kOk);
  SendArguments nscc = Bench::sending();
  nscc.congestion = CongestionSettings{.window = 65536, .nscc = true}.pack();
  nscc.options.timestamps = true;
  EXPECT_EQ(bench.run(kReadyToSend, qpn, nscc),
            omitted.nscc ? Status::kNotBuilt : Status::kNoSuchProfile);
  EXPECT_EQ(bench.run(kReadyToSend, qpn, Bench::sending()), Status::kOk);
  EXPECT_EQ(bench.run(kCreateProfile, 0, ProfileArguments{}),
            omitted.nscc ? Status::kNotBuilt : Status::kBadProfile);
}

TEST_P(WithoutAPart, RefusesEndpointPacketsThatNeedIt) {
  RequestArguments request{.peer_address = {0xFD00'6D72, 0x6300'0000, 0, 0x3001},
                           .value = {1, 0, 0, 0, 2},
                           .options = {.routing = kSrv6, .probe = true},
                           .timeout = {1000}};
  EXPECT_EQ(bench.run(kSendRequest, 0, request), refused_if(omitted.srh));
  request.options.automatic = true;
  EXPECT_EQ(bench.run(kSendRequest, 0, request), Status::kOk);
  std::ranges::copy(kMappedIpv4, request.peer_address);
  EXPECT_EQ(bench.run(kSendRequest, 0, request), refused_if(omitted.ipv4));

  NetworkArguments network = Bench::network(8);
  network.fabric.answer_strangers = true;
  network.fabric.stranger_routing = kSrv6Srh;
  EXPECT_EQ(bench.run(kConfigureNetwork, 0, network), refused_if(omitted.srh));
}

TEST_P(WithoutAPart, RefusesAListedEvThatNeedsIt) {
  NamedProfile format{.id_low = 1, .settings = {.routing = kSrv6, .given = 1}};
  NamedProfile list{.id_low = 2,
                    .settings = {.mode = EvMode::kExplicitList, .given = 1},
                    .counts = {.evs = 1},
                    .format_low = 1};
  const auto move = [&](NamedProfile& profile, ProfileKind kind, ProfileState state) {
    profile.settings.state = state;
    return bench.run(kStoreNamed, NamedSubject{.kind = kind}.pack(), profile);
  };
  const auto store = [&](uint32_t segment) {
    return bench.run(kStoreListed, 0, ListedRecord{.id_low = 2, .value = {1, 0, 0, 0, segment}});
  };
  ASSERT_EQ(move(format, ProfileKind::kFormat, ProfileState::kOffline), Status::kOk);
  ASSERT_EQ(move(format, ProfileKind::kFormat, ProfileState::kOnline), Status::kOk);
  ASSERT_EQ(move(list, ProfileKind::kEv, ProfileState::kOffline), Status::kOk);
  ASSERT_EQ(store(2), Status::kOk);
  EXPECT_EQ(move(list, ProfileKind::kEv, ProfileState::kOnline), refused_if(omitted.srh));
  ASSERT_EQ(store(0), Status::kOk);
  EXPECT_EQ(move(list, ProfileKind::kEv, ProfileState::kOnline), Status::kOk);
  EXPECT_EQ(store(2), refused_if(omitted.srh));
}

TEST(WithoutNeighbourDiscovery, RefusesANextHopByAddress) {
  Bench bench;
  bench.nic.writes.clear();
  EXPECT_EQ(bench.run(kConfigurePort, 0, PortArguments{.next_hop_address = {0, 0, 0, 1}}),
            Status::kNotBuilt);
  EXPECT_FALSE(bench.touched_the_nic());
}

}  // namespace
}  // namespace mrc::test
