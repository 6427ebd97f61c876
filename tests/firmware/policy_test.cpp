// Port status, endpoint operations, lossy planes, denylists and EV events.
#include <set>
#include <utility>

#include "tests/firmware/bench.hpp"

namespace mrc::test {
namespace {

using enum CommandOpcode;
using firmware::LossyPlanes;
using firmware::PortStatusSender;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;
using Sent = FakeHardware::Sent;

constexpr uint32_t kPeer = 0x3001;
constexpr uint32_t kOtherPeer = 0x4001;
constexpr uint32_t kSecond = 7'812'500;

/// Eight planes of four uplinks, with one QP to `kPeer`. Time wraps during most tests.
class Policy : public testing::Test, public Bench {
 protected:
  Policy() : Bench{kLargeNic} { nic[kDeviceTicksAddr] = ~0U - 100; }

  uint32_t connect_to(uint32_t host, uint32_t evs = 256, bool events = false,
                      uint32_t routing = 2) {
    const uint32_t number = create_qp();
    ReceiveArguments arguments = receiving();
    arguments.peer_address[3] = host;
    arguments.peer.routing = routing;
    arguments.paths.evs = evs;
    arguments.health.events = events;
    EXPECT_EQ(run(kReadyToReceive, number, arguments), Status::kOk);
    EXPECT_EQ(run(kReadyToSend, number, sending()), Status::kOk);
    return number;
  }
  static uint32_t entry(uint32_t number) { return number % kLargeNic.qps; }
  uint32_t planes(uint32_t number) {
    return WindowSettings::unpack(nic.qp_word(number, kQpsSendWindowAddr)).planes;
  }
  /// The EV whose own uplink this is, or would be.
  uint32_t ev_on(uint32_t number, uint32_t uplink) {
    return (uplink - PathSettings::unpack(nic.qp_word(number, kQpsPathsAddr)).first_uplink) % 4;
  }
  std::vector<Sent> take_sent() { return std::exchange(nic.sent, {}); }

  void arrive(EndpointArrival how, EndpointTag tag = {}, uint32_t mask = 0, uint32_t host = kPeer) {
    nic.arrivals.push_back({how, tag, mask, {0xFD00'6D72, 0x6300'0000, 0, host}});
    firmware->service();
    EXPECT_THAT(nic.arrivals, IsEmpty());
  }
  void hear_mask(uint32_t mask) { arrive({}, {}, mask); }
  void answer_updates() {
    for (const Sent& sent : take_sent()) arrive({.response = true}, sent.tag);
  }
  void set_links(uint32_t links) {
    nic.set_links(links);
    service();
  }
  void path_event(PathEvent event) {
    nic.path_events.push_back(event);
    service();
  }
  /// In each of these planes an EV revives and fails again.
  void relapse(uint32_t in_planes, uint32_t ev) {
    wait(2 * kInterval);
    for (const bool good : {true, false}) {
      for (uint32_t plane = 0; plane < 8; ++plane) {
        if ((in_planes >> plane & 1) == 0) continue;
        path_event({.entry = entry(qpn), .plane = plane, .ev = ev % 4, .good = good});
      }
    }
  }
  Status deny(Denial denial) { return run(kDeny, denial.pack()); }
  Status allow(Denial denial) { return run(kAllow, denial.pack()); }
  void start_probe(EvRequest request) {
    post(kProbeEv, qpn, std::array{request.pack()});
    firmware->service();
  }
  bool command_waits() {
    return nic[kDeviceCommandProducerAddr] != nic[kDeviceCommandConsumerAddr];
  }

  uint32_t qpn = connect_to(kPeer);
};

TEST_F(Policy, AHealthyNicSendsNothingAndSetsNoAlarm) {
  EXPECT_EQ(planes(qpn), 0xFFU);
  EXPECT_THAT(nic.sent, IsEmpty());
  EXPECT_FALSE(nic.alarm);
}

TEST_F(Policy, RequestsAreAnsweredTheWayTheyCame) {
  const uint32_t other = connect_to(kOtherPeer);
  arrive({.plane = 5, .uplink = 6, .op = 1, .stamped = true}, {77, 1234}, 0, kOtherPeer);
  arrive({.plane = 2, .op = 0}, {78, 1234}, 0xFF);
  arrive({.op = 2});
  arrive({.op = 3});
  arrive({.op = 1}, {}, 0, 0x9999);
  ASSERT_THAT(nic.sent, SizeIs(2));
  EXPECT_EQ(nic.sent[0].how.pack(), (EndpointSend{entry(other), 5, 2, true, 1}.pack()));
  EXPECT_THAT(nic.sent[0].tag, testing::FieldsAre(77U, 1234U));
  EXPECT_EQ(nic.sent[1].how.pack(), (EndpointSend{entry(qpn), 2, 0, true, 0}.pack()));
  EXPECT_THAT(nic.sent[1].tag, testing::FieldsAre(78U, 0U));
  EXPECT_EQ(planes(other), 0xFFU);
}

TEST_F(Policy, APeersRouteOutlivesAnyOneOfItsQps) {
  const uint32_t second = connect_to(kPeer);
  ASSERT_EQ(run(kDestroyQp, second), Status::kOk);
  arrive({.op = 1});
  EXPECT_THAT(take_sent(), SizeIs(1));
  ASSERT_EQ(run(kFailQp, qpn), Status::kOk);
  hear_mask(0x0F);
  EXPECT_THAT(nic.sent, IsEmpty());
  EXPECT_TRUE(WindowSettings::unpack(nic.qp_word(qpn, kQpsSendWindowAddr)).flush);
}

TEST_F(Policy, ALostLinkIsToldOnceToEachPeerOnEveryWorkingPlane) {
  connect_to(kPeer);
  connect_to(kOtherPeer);
  set_links(0xFB);
  std::set<std::pair<uint32_t, uint32_t>> ways;
  for (const Sent& sent : nic.sent) {
    ways.emplace(sent.how.qp, sent.how.plane);
    EXPECT_NE(sent.how.plane, 2U);
    EXPECT_EQ(sent.mask, 0xFBU);
  }
  EXPECT_THAT(nic.sent, SizeIs(14));
  EXPECT_THAT(ways, SizeIs(14));
}

TEST_F(Policy, AnUnansweredUpdateBacksOffAndThenOnlyRefreshes) {
  set_links(0x01);
  for (uint32_t tries = 1; tries < PortStatusSender::kTries; ++tries) {
    wait((kInterval << tries) - 1);
    EXPECT_THAT(nic.sent, SizeIs(tries));
    wait(1);
    ASSERT_THAT(nic.sent, SizeIs(tries + 1));
    EXPECT_NE(nic.sent[tries].how.uplink, nic.sent[tries - 1].how.uplink);
  }
  take_sent();
  wait(kSecond);
  EXPECT_THAT(take_sent(), SizeIs(4));

  wait(10 * kInterval);
  set_links(0xFF);
  wait(kSecond);
  EXPECT_THAT(nic.sent, SizeIs(8 * PortStatusSender::kTries));
  EXPECT_FALSE(nic.alarm);
}

TEST_F(Policy, AnAnswerEndsTheRepeatsAndARepairEndsTheAlarms) {
  set_links(0x7F);
  answer_updates();
  wait(kSecond / 5);
  EXPECT_THAT(nic.sent, IsEmpty());
  set_links(0xFF);
  EXPECT_THAT(nic.sent, testing::AllOf(SizeIs(8), Each(Field(&Sent::mask, 0xFFU))));
  answer_updates();
  wait(4);
  EXPECT_FALSE(nic.alarm);
  EXPECT_THAT(nic.sent, IsEmpty());
}

TEST_F(Policy, AnUpdateThatAnOlderOneMayOvertakeIsSentOnceMore) {
  set_links(0x7F);
  wait(5);
  set_links(0xFF);
  answer_updates();
  wait(2 * kInterval);
  EXPECT_THAT(nic.sent, testing::AllOf(SizeIs(8), Each(Field(&Sent::mask, 0xFFU))));
  answer_updates();
  wait(kSecond);
  EXPECT_THAT(nic.sent, IsEmpty());
}

TEST_F(Policy, AQpThatConnectsWhileAPortIsDownTellsItsPeer) {
  set_links(0xFE);
  answer_updates();
  for (const uint32_t host : {kPeer, kOtherPeer}) {
    const uint32_t late = connect_to(host);
    ASSERT_THAT(nic.sent, testing::Not(IsEmpty()));
    for (const Sent& sent : take_sent()) EXPECT_EQ(sent.how.qp, entry(late));
  }
}

TEST_F(Policy, APeersMaskSteersItsQpsUntilItsNextOne) {
  const uint32_t other = connect_to(kOtherPeer);
  hear_mask(0xF3);
  const uint32_t late = connect_to(kPeer);
  EXPECT_THAT((std::array{planes(qpn), planes(late), planes(other)}),
              ElementsAre(0xF3, 0xF3, 0xFF));
  wait(10 * kSecond);
  EXPECT_EQ(planes(qpn), 0xF3U);

  hear_mask(0xFF);
  EXPECT_EQ(planes(qpn), 0xFFU);
  wait(4);
  EXPECT_FALSE(nic.alarm);
}

TEST_F(Policy, ASilentPeersDeadPortsAreProbedAndAnAnswerRevivesOne) {
  hear_mask(0xF3);
  wait(kSecond / 2);
  hear_mask(0xF3);
  take_sent();
  wait(kSecond - 1);
  EXPECT_THAT(nic.sent, IsEmpty());
  wait(1);
  const std::vector<Sent> first = take_sent();
  wait(kSecond);
  const std::vector<Sent> second = take_sent();
  ASSERT_THAT(first, SizeIs(2));
  ASSERT_THAT(second, SizeIs(2));
  for (uint32_t i = 0; i < 2; ++i) {
    EXPECT_EQ(second[i].how.plane, 2 + i);
    EXPECT_EQ(second[i].how.op, 1U);
    EXPECT_NE(second[i].how.uplink, first[i].how.uplink);
  }

  arrive({.plane = 0, .response = true}, second[1].tag);
  EXPECT_EQ(planes(qpn), 0xFBU);
  // The peer's own word outweighs the answer to an earlier probe.
  hear_mask(0xFB);
  arrive({.plane = 2, .response = true}, second[0].tag);
  EXPECT_EQ(planes(qpn), 0xFBU);

  take_sent();
  wait(kSecond);
  answer_updates();
  EXPECT_EQ(planes(qpn), 0xFFU);
  wait(4);
  EXPECT_FALSE(nic.alarm);
}

TEST_F(Policy, NoMaskLeavesAQpWithoutAPlaneThatHasALink) {
  hear_mask(0);
  EXPECT_EQ(planes(qpn), 0xFFU);
  hear_mask(0x01);
  EXPECT_EQ(planes(qpn), 0x01U);
  set_links(0xFE);
  EXPECT_EQ(planes(qpn), 0xFFU);
}

TEST_F(Policy, MasksCanCountPortsFromOne) {
  ASSERT_EQ(run(kDestroyQp, qpn), Status::kOk);
  NetworkArguments shifted = network(8);
  shifted.fabric.ports_from_one = true;
  ASSERT_EQ(run(kConfigureNetwork, 0, shifted), Status::kOk);
  qpn = connect_to(kPeer);
  hear_mask(0x1FC);
  EXPECT_EQ(planes(qpn), 0xFEU);
  set_links(0xFD);
  EXPECT_EQ(nic.sent.back().mask, 0x1FAU);
}

TEST_F(Policy, AProbeTakesItsEvAndReportsTheRoundTrip) {
  nic.on_spare.emplace(entry(qpn), 3, ev_on(qpn, 2));
  start_probe({.ev = ev_on(qpn, 2), .plane = 3, .timeout_ticks = 500});
  const Sent probe = take_sent().at(0);
  EXPECT_EQ(probe.how.pack(), (EndpointSend{entry(qpn), 3, 2, false, 1}.pack()));
  const uint32_t stamp = nic[kDeviceTicksAddr] & 0xFFFF;
  nic.advance(140);
  arrive({.response = true}, {probe.tag.id ^ 1, stamp});
  EXPECT_TRUE(command_waits());
  arrive({.response = true}, {probe.tag.id, stamp});
  EXPECT_FALSE(command_waits());
  EXPECT_THAT(ProbeReport::unpack(created(status())), testing::FieldsAre(140U, true, 0U, true, 1U));
}

TEST_F(Policy, AProbeTimesOutEvenIfItsQpFails) {
  start_probe({.timeout_ticks = 500});
  nic.events.push_back({.index = entry(qpn)});
  nic.advance(499);
  firmware->service();
  EXPECT_TRUE(command_waits());
  nic.advance(1);
  service();
  EXPECT_FALSE(ProbeReport::unpack(created(status())).answered);
  EXPECT_EQ(run(kProbeEv, qpn, EvArguments{}), Status::kWrongQpState);
  EXPECT_EQ(run(kProbeEv, connect_to(kPeer), EvArguments{{.ev = 4}}), Status::kNoSuchEv);
}

TEST_F(Policy, ALossyPlaneIsHeldOffForLongerEachTimeAndThenForgiven) {
  const uint32_t other = connect_to(kOtherPeer);
  const auto held_after = [&](uint32_t strikes, uint32_t hold) {
    for (uint32_t strike = 0; strike < strikes; ++strike) {
      EXPECT_EQ(planes(qpn), 0xFFU);
      relapse(0x04, strike);
    }
    EXPECT_EQ(nic.sent.back().mask, 0xFBU);
    answer_updates();
    wait(hold * kInterval - 1);
    EXPECT_EQ(planes(qpn), 0xFBU);
    EXPECT_EQ(planes(other), 0xFFU);
    wait(1);
    EXPECT_EQ(planes(qpn), 0xFFU);
    answer_updates();
  };
  held_after(LossyPlanes::kFirstStrikes, LossyPlanes::kFirstHold);
  held_after(LossyPlanes::kLaterStrikes, 2 * LossyPlanes::kFirstHold);
  held_after(LossyPlanes::kLaterStrikes, 4 * LossyPlanes::kFirstHold);
  wait(kSecond);
  EXPECT_FALSE(nic.alarm);
  held_after(LossyPlanes::kFirstStrikes, LossyPlanes::kFirstHold);
}

TEST_F(Policy, OutagesOneBadSpineAndLossEverywhereHoldNothingOff) {
  for (uint32_t outage = 0; outage < 10; ++outage) {
    for (const bool good : {false, true}) {
      for (uint32_t ev = 0; ev < 4; ++ev) path_event({.entry = entry(qpn), .ev = ev, .good = good});
      wait(10 * kInterval);
    }
  }
  for (uint32_t strike = 0; strike < 20; ++strike) relapse(0x02, 1);
  wait(kSecond);
  for (uint32_t strike = 0; strike < 20; ++strike) relapse(0xFF, strike);
  EXPECT_THAT(nic.sent, IsEmpty());
  EXPECT_EQ(planes(qpn), 0xFFU);
}

TEST_F(Policy, TheLastPlaneIsNeverHeldOff) {
  hear_mask(0x10);
  take_sent();
  for (uint32_t strike = 0; strike < 20; ++strike) relapse(0x10, strike);
  EXPECT_THAT(nic.sent, IsEmpty());
  EXPECT_EQ(planes(qpn), 0x10U);
}

TEST_F(Policy, ADeniedUplinkHoldsForPresentAndFutureQpsThatCrossIt) {
  ASSERT_EQ(deny({.uplink = 2, .plane = 6}), Status::kOk);
  const uint32_t late = connect_to(kOtherPeer);
  connect_to(0x1003);
  connect_to(kOtherPeer, 256, false, 0);
  EXPECT_THAT(nic.denied, ElementsAre(FakeHardware::Ev{entry(qpn), 6, ev_on(qpn, 2)},
                                      FakeHardware::Ev{entry(late), 6, ev_on(late, 2)}));
  const uint32_t report = created(run(kQueryEv, qpn, EvArguments{{ev_on(qpn, 2), 6}}));
  EXPECT_THAT(EvReport::unpack(report), testing::FieldsAre(3U, false, 0U, 2U));
  arrive({.plane = 6, .uplink = 2, .op = 1});
  EXPECT_EQ(nic.sent.back().how.uplink, 3U);
  ASSERT_EQ(allow({.uplink = 2, .plane = 6}), Status::kOk);
  EXPECT_THAT(nic.denied, IsEmpty());
}

TEST_F(Policy, AnEvIsDeniedWhileItsOwnUplinkOrItsSpareIs) {
  ASSERT_EQ(run(kDestroyQp, qpn), Status::kOk);
  const uint32_t narrow = connect_to(kPeer, 16);
  const FakeHardware::Ev ev{entry(narrow), 0, ev_on(narrow, 1) % 2};
  for (const uint32_t uplink : {1U, 3U}) ASSERT_EQ(deny({uplink}), Status::kOk);
  ASSERT_EQ(allow({1}), Status::kOk);
  EXPECT_THAT(nic.denied, ElementsAre(ev));
  ASSERT_EQ(deny({0}), Status::kOk);
  EXPECT_EQ(planes(narrow), 0xFEU);
  ASSERT_EQ(allow({3}), Status::kOk);
  EXPECT_FALSE(nic.denied.contains(ev));
  EXPECT_EQ(planes(narrow), 0xFFU);
}

TEST_F(Policy, ImpossibleDenialsAreRefused) {
  EXPECT_EQ(deny({.uplink = 4}), Status::kBadDenial);
  EXPECT_EQ(deny({.scope = static_cast<DenialScope>(3)}), Status::kBadDenial);
  ASSERT_EQ(run(kDestroyQp, qpn), Status::kOk);
  NetworkArguments wide = network(8);
  wide.fabric.uplinks = 64;
  ASSERT_EQ(run(kConfigureNetwork, 0, wide), Status::kOk);
  for (uint32_t uplink = 0; uplink < 32; ++uplink) ASSERT_EQ(deny({uplink}), Status::kOk);
  EXPECT_EQ(deny({31}), Status::kOk);
  EXPECT_EQ(deny({32}), Status::kDenylistFull);
}

TEST_F(Policy, OnlyADisabledPortIsToldToPeers) {
  ASSERT_EQ(deny({.plane = 0, .scope = DenialScope::kPlane}), Status::kOk);
  EXPECT_THAT(nic.sent, IsEmpty());
  ASSERT_EQ(deny({.plane = 1, .scope = DenialScope::kPort}), Status::kOk);
  EXPECT_THAT(nic.sent, testing::AllOf(SizeIs(7), Each(Field(&Sent::mask, 0xFDU))));
  EXPECT_EQ(planes(connect_to(kOtherPeer)), 0xFCU);
  ASSERT_EQ(allow({.plane = 1, .scope = DenialScope::kPort}), Status::kOk);
  EXPECT_EQ(planes(qpn), 0xFEU);
}

TEST_F(Policy, EvEventsGoOnlyToThoseWhoAskAndLeaveRoomForErrors) {
  const uint32_t asking = connect_to(kOtherPeer, 256, true);
  path_event({.entry = entry(qpn)});
  for (int i = 0; i < 200; ++i) path_event({.entry = entry(asking), .plane = 1, .ev = 2});
  nic.events.push_back({.index = entry(qpn)});
  service();

  std::vector<Event> expected(64, {EventKind::kEvFailed, EvSubject{entry(asking), 1, 2}.pack()});
  expected.emplace_back(EventKind::kSendFailed, qpn);
  expected.emplace_back(EventKind::kEvEventsDropped, 0);
  EXPECT_EQ(take_events(), expected);

  path_event({.entry = entry(asking), .good = true, .after_drop = true});
  EXPECT_THAT(take_events(), ElementsAre(Event{EventKind::kEvEventsDropped, 0},
                                         Event{EventKind::kEvRecovered, entry(asking)}));
}

}  // namespace
}  // namespace mrc::test
