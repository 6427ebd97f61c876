// Congestion profiles, path settings, denylists, probes and EV events.
#include <cmath>

#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using namespace std::chrono_literals;
using namespace layout;
using testing::FieldsAre;

class Paths : public DriverTest {
 protected:
  uint32_t word(uint32_t address) { return device.nic.qp_word(qp.number(), address); }
  uint32_t profile_word(const CongestionProfile& profile, uint32_t address) {
    return device.nic[address + profile.number() * kCcProfilesStride];
  }
  uint32_t profile_of(const QueuePair& user) {
    return CongestionSettings::unpack(device.nic.qp_word(user.number(), kQpsCongestionAddr))
        .profile;
  }

  // At this rate and round trip the gains have their stated values.
  NsccParameters nscc = NsccParameters::defaults({.mbps = 100'000, .base_rtt = 12us});
  QueuePair qp{domain, cq, cq};
};

TEST_F(Paths, DefaultParametersReachTheRegistersInFixedPoint) {
  const CongestionProfile profile{nic, nscc};
  const auto at = [&](uint32_t address) { return profile_word(profile, address); };
  EXPECT_THAT(CcDelays::unpack(at(kCcProfilesDelaysAddr)), FieldsAre(94U, 89U));
  EXPECT_THAT(CcCeiling::unpack(at(kCcProfilesCeilingAddr)), FieldsAre(243'750U, 3U, false));
  EXPECT_THAT(CcFair::unpack(at(kCcProfilesFairAddr)), FieldsAre(5 * 4184U, 512U));
  EXPECT_THAT(CcConstant::unpack(at(kCcProfilesConstantIncreaseAddr)), FieldsAre(628U, 819U));
  EXPECT_THAT(CcProportional::unpack(at(kCcProfilesProportionalAddr)), FieldsAre(11425U, 4184U));
  EXPECT_THAT(CcFast::unpack(at(kCcProfilesFastAddr)), FieldsAre(4096U, 10U));
  EXPECT_THAT(CcPeriods::unpack(at(kCcProfilesPeriodsAddr)), FieldsAre(94U, 65535U));
  EXPECT_EQ(at(kCcProfilesBatchAddr), 8 * 4184U);
  EXPECT_EQ(at(kCcProfilesDecreaseAddr), 819 * 89 * 256 / 1024U);  // Gamma, as it was rounded.
  EXPECT_EQ(at(kCcProfilesSlopeAddr), 2400 * 16U);
}

TEST_F(Paths, ACeilingThatCannotFillThePathHoldsForShorterOnesToo) {
  const auto slope_with = [&](uint32_t max_cwnd) {
    nscc.max_cwnd = max_cwnd;
    return profile_word(CongestionProfile{nic, nscc}, kCcProfilesSlopeAddr);
  };
  EXPECT_EQ(slope_with(149'999), 0U);
  EXPECT_EQ(slope_with(150'000), 150'000 * 16 / 94U);
}

TEST_F(Paths, ParametersAreClampedAndNonsenseIsRefused) {
  CongestionProfile profile{nic, nscc};
  nscc.fi = INFINITY;
  nscc.max_md_jump = 1;
  nscc.max_cwnd = 1;
  profile.modify(nscc);
  EXPECT_THAT(CcFair::unpack(profile_word(profile, kCcProfilesFairAddr)),
              FieldsAre(0xF'FFFFU, 1023U));
  EXPECT_EQ(CcCeiling::unpack(profile_word(profile, kCcProfilesCeilingAddr)).max_cwnd, 4184U);
  for (const double bad : {-1.0, std::nan("")}) {
    nscc.gamma = bad;
    EXPECT_THAT([&] { profile.modify(nscc); }, fails_with("gamma"));
  }
  EXPECT_EQ(profile.parameters().gamma, 0.8);
}

TEST_F(Paths, EqualParametersShareAProfileWhichGoesWithItsLastQp) {
  std::deque<CongestionProfile> taken;
  for (int i = 0; i < 15; ++i) taken.emplace_back(nic, nscc);
  QueuePair twin{domain, cq, cq};
  QueuePair odd{domain, cq, cq};
  qp.connect(connection);
  twin.connect(connection);
  EXPECT_EQ(profile_of(qp), profile_of(twin));

  connection.congestion_window = 50'000;
  qp.reset();
  EXPECT_THAT([&] { odd.connect(connection); }, fails_with("16 CC profiles"));
  twin.reset();
  odd.connect(connection);

  connection.profile = &taken[3];
  twin.init();
  twin.connect(connection);
  EXPECT_EQ(profile_of(twin), taken[3].number());
  twin.reset();
}

TEST_F(Paths, TimesFollowTheBaseRtt) {
  connection.base_rtt = 1280us;
  qp.connect(connection);
  EXPECT_THAT(LossSettings::unpack(word(kQpsLossAddr)), FieldsAre(5000U, 13'500U, false, false));
  EXPECT_EQ(HealthSettings::unpack(word(kQpsHealthAddr)).probe_ticks, 15'000U);
  EXPECT_EQ(Terms::unpack(word(kQpsTermsAddr)).mpr, 0U);
  EXPECT_THAT([&] { qp.advertise_mpr(1); }, fails_with("not dynamic"));
}

TEST_F(Paths, TheReorderTimeCoversWhatAProbeGainsOnAFullPacket) {
  connection.base_rtt = 160us;
  qp.connect(connection);
  // Six times 4,096 bytes at 1 Gb/s, in ticks of 128 ns.
  EXPECT_EQ(LossSettings::unpack(word(kQpsLossAddr)).reorder_ticks, 1536U);
}

TEST_F(Paths, WithoutTimestampsTheWindowIsFixedAndLossIsFoundLate) {
  connection.timestamps = false;
  qp.connect(connection);
  EXPECT_FALSE(CongestionSettings::unpack(word(kQpsCongestionAddr)).nscc);
  EXPECT_EQ(LossSettings::unpack(word(kQpsLossAddr)).reorder_ticks, 0U);
}

TEST_F(Paths, TheMprAndThePenaltyChangeApart) {
  EXPECT_THAT([&] { qp.set_penalty(1, false); }, fails_with("state"));
  connection.dynamic_mpr = true;
  connection.receive.mpr = 4;
  qp.connect(connection);
  qp.set_penalty(64, true);
  EXPECT_THAT(Terms::unpack(word(kQpsTermsAddr)), FieldsAre(0xFFFFU, 64U, true, 4U, false));
  qp.advertise_mpr(2);
  for (const uint32_t bad : {0U, 5U})
    EXPECT_THAT([&] { qp.advertise_mpr(bad); }, fails_with("MPR"));
  EXPECT_THAT([&] { qp.set_penalty(128, false); }, fails_with("penalty is 128"));
  EXPECT_THAT(Terms::unpack(word(kQpsTermsAddr)), FieldsAre(0xFFFFU, 64U, true, 2U, false));
}

TEST_F(Paths, DenialsShowInTheEvsAndThePlanes) {
  qp.connect(connection);
  const uint32_t uplink = qp.query_ev({1, 2}).uplink;
  nic.deny_uplink({1, uplink});
  EXPECT_EQ(qp.query_ev({1, 2}).state, EvState::kDenied);
  nic.allow_uplink({1, uplink});
  EXPECT_EQ(qp.query_ev({1, 2}).state, EvState::kGood);
  nic.deny_plane(0);
  EXPECT_EQ(WindowSettings::unpack(word(kQpsSendWindowAddr)).planes, 0b10U);
  nic.disable_port(1);
  EXPECT_EQ(WindowSettings::unpack(word(kQpsSendWindowAddr)).planes, 0b01U);
  EXPECT_THAT([&] { nic.deny_uplink({0, 4}); }, fails_with("no such uplink"));
  EXPECT_THAT([&] { nic.deny_plane(2); }, fails_with("plane is 2"));
  EXPECT_THAT([&] { qp.query_ev({2, 0}); }, fails_with("no such EV"));
}

TEST_F(Paths, AProbeGivesItsRoundTripOrNothing) {
  qp.connect(connection);
  device.while_firmware_waits = [&] {
    device.nic.advance(50);
    device.nic.arrivals.push_back(
        {{.response = true}, device.nic.sent.back().tag, 0, {0xFD00'6D72, 0x6300'0000, 0, 0x3001}});
  };
  EXPECT_EQ(qp.probe_ev({1, 3}, 1ms), 6400ns);
  device.while_firmware_waits = [&] { device.nic.advance(100); };
  EXPECT_EQ(qp.probe_ev({1, 3}, 1ms), std::nullopt);
  EXPECT_THAT([&] { qp.probe_ev({}, 9ms); }, fails_with("timeout"));
}

TEST_F(Paths, EvEventsNameTheQpAndEndWithIt) {
  connection.ev_events = true;
  qp.connect(connection);
  {
    QueuePair gone{domain, cq, cq};
    gone.connect(connection);
    device.nic.path_events = {
        {.entry = device.nic.health_entry(gone.number()), .plane = 1, .ev = 3}};
    EXPECT_TRUE(nic.wait_for_event(1us));
  }
  EXPECT_EQ(nic.next_async_event(), (AsyncEvent{EventKind::kEvFailed, qp.number(), {1, 3}}));
  EXPECT_EQ(nic.next_async_event(), std::nullopt);
}

}  // namespace
}  // namespace mrc::test
