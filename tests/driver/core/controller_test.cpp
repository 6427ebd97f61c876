// Named profiles, their EVs and events, and endpoint operations, from the driver down to firmware.
#include <algorithm>
#include <random>
#include <set>

#include "mrc/ev_values.hpp"
#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using namespace layout;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using enum ProfileState;
using Widths = std::vector<uint8_t>;

constexpr uint64_t kFormatId = 0xF000'0000'0000'0001;
constexpr uint64_t kId = 0xE000'0000'0000'0001;

auto refused(CommandStatus status) {
  return testing::Throws<CommandError>(testing::Property(&CommandError::status, status));
}

ListedEv port_ev(uint32_t port, uint32_t plane) {
  return {{static_cast<uint8_t>(port >> 8), static_cast<uint8_t>(port)}, plane};
}

class Named : public DriverTest {
 protected:
  explicit Named(const firmware::Sizes& sizes = kLargeNic) : DriverTest{sizes} {
    controller.modify(kFormatId, FormatProfile{kOffline, EvFormat::kUdp, Widths{16}});
    controller.modify(kFormatId, FormatProfile{kOnline});
    connection.ev_profile_id = kId;
  }

  void fill(const std::vector<ListedEv>& evs, uint64_t id = kId) {
    controller.modify(id, EvProfile{.state = kOffline,
                                    .mode = EvMode::kExplicitList,
                                    .format_id = kFormatId,
                                    .count = evs.size(),
                                    .events = EvEventMask{true, true}});
    std::vector<EvReplacement> replacements;
    replacements.reserve(evs.size());
    for (const ListedEv& ev : evs) replacements.push_back({.new_ev = ev});
    controller.replace_evs(id, replacements);
  }
  void go(ProfileState state, uint64_t id = kId) { controller.modify(id, EvProfile{state}); }
  void deny(const ListedEv& ev, bool denied = true) {
    controller.deny_evs(kId, std::array{EvDenial{ev, denied}});
  }

  uint32_t word(const QueuePair& qp, uint32_t address) {
    return device.nic.qp_word(qp.number(), address);
  }
  uint32_t pool_word(const QueuePair& qp, uint32_t offset, uint32_t address) {
    const uint32_t first = 8 * PathSettings::unpack(word(qp, kQpsPathsAddr)).first_uplink;
    return device.nic[address + (first + offset) % kLargeNic.pool_evs * kPoolStride];
  }
  uint32_t sent_by(const QueuePair& qp, uint32_t plane, uint32_t number) {
    return pool_word(qp, 8 * number + plane, kPoolContainerAddr);
  }
  static FakeHardware::Ev slot(const QueuePair& qp, uint32_t plane, uint32_t number) {
    return {qp.number() % 1024, plane, number};
  }
  void report(const QueuePair& qp, uint32_t plane, uint32_t number, bool good) {
    device.nic.assumed_bad.insert(slot(qp, plane, number));
    if (good) device.nic.assumed_bad.erase(slot(qp, plane, number));
    device.nic.path_events.push_back(
        {.entry = qp.number() % 1024, .plane = plane, .ev = number, .good = good});
    device.wait_for_interrupt(0ns);
  }

  Controller controller{nic};
};

TEST(EvValues, FieldsExpandAsTheApiSays) {
  const std::vector<EvField> fields{{16, 0x1000, 0, 255, 0x0F0F}, {16, 0x2000, 0, 255, 0x0F0F}};
  EXPECT_EQ(expand_ev(fields, Widths{16, 16}, std::array{0x33U, 0x12U}),
            (EvValue{0x13, 0x03, 0x21, 0x02}));
  const std::vector<EvField> narrow{{3, 0b101}, {4, 0, 0, 15, 15}};
  EXPECT_EQ(expand_ev(narrow, Widths{8, 4, 4}, std::array{0U, 9U}), (EvValue{0x05, 0x90}));
}

TEST(EvValues, UnsoundFieldsAreRefused) {
  const std::vector<std::pair<std::vector<EvField>, std::string>> cases{
      {{{4}, {4}, {4}}, "number of fields"},
      {{{9}}, "width"},
      {{{0}}, "width"},
      {{{4, 16}}, "initial"},
      {{{4, 0, 0, 0, 16}}, "mask"},
      {{{8, 0, 0, 4, 0x81}}, "highest"},
      {{{8, 0, 3, 2, 0xFF}}, "lowest"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { check_ev_fields(bad.first, Widths{8, 8}); }, fails_with(bad.second));
  }
}

TEST(EvValues, GenerationCoversTheRangesWithoutRepeats) {
  const std::vector<EvField> fields{{8, 0, 2, 7, 0xFF}, {8, 0x80, 0, 3, 0x03}};
  const std::vector<ListedEv> evs = generate_evs(fields, Widths{8, 8}, 23, 0b1011, std::nullopt);
  std::set<EvValue> values;
  for (const ListedEv& ev : evs) {
    values.insert(ev.value);
    EXPECT_THAT(ev.value[0], testing::AllOf(testing::Ge(2), testing::Le(7)));
    EXPECT_EQ(ev.value[1] & ~3, 0x80);
  }
  EXPECT_EQ(values.size(), 23U);
  EXPECT_NE(evs[0].value[1], evs[1].value[1]);
  EXPECT_EQ(std::ranges::count(evs, 0U, &ListedEv::plane), 8);
  EXPECT_EQ(std::ranges::count(evs, 3U, &ListedEv::plane), 7);
}

TEST_F(Named, ProfilesMoveOneStepAtATimeAndOutliveTheirDriver) {
  EXPECT_EQ(controller.ev_profile(kId).state, kInit);
  EXPECT_THAT([&] { go(kOffline); }, fails_with("needs a mode"));
  EvProfile profile{kOnline, EvMode::kGenerated, kFormatId, 16, {{{16, 0xC000, 0, 99, 0xFF}}}, 3};
  EXPECT_THAT([&] { controller.modify(kId, profile); }, refused(CommandStatus::kWrongProfileState));
  profile.state = kOffline;
  controller.modify(kId, profile);
  go(kOnline);
  EXPECT_THAT([&] { go(kInit); }, refused(CommandStatus::kWrongProfileState));
  EXPECT_THAT([&] { controller.modify(kId, EvProfile{.count = 8}); },
              refused(CommandStatus::kWrongProfileState));

  Nic later{device};
  Controller successor{later};
  EXPECT_THAT(successor.profile_ids(ProfileKind::kEv), ElementsAre(kId));
  EXPECT_THAT(successor.ev_profile(kId), FieldsAre(kOnline, EvMode::kGenerated, kFormatId, 16U,
                                                   profile.fields, 3U, std::nullopt, 0U));
  EXPECT_EQ(successor.evs(kId).at(15).ev, port_ev(0xC00F, 7));
  EXPECT_EQ(successor.device().pool.free_evs, 2048U - 16);
  successor.modify(kId, EvProfile{kOffline});
  successor.modify(kId, EvProfile{kInit});
  EXPECT_THAT(successor.profile_ids(ProfileKind::kEv), ElementsAre());
  EXPECT_EQ(successor.device().pool.free_evs, 2048U);
}

TEST_F(Named, AProfileInUseStaysOnline) {
  fill({port_ev(1, 0)});
  QueuePair qp{domain, cq, cq};
  EXPECT_THAT([&] { qp.connect(connection); }, refused(CommandStatus::kNoSuchName));
  go(kOnline);
  qp.use_profiles(kId, std::nullopt);
  EXPECT_THAT([&] { go(kOffline); }, refused(CommandStatus::kStillInUse));
  EXPECT_THAT([&] { controller.modify(kFormatId, FormatProfile{kOffline}); },
              refused(CommandStatus::kStillInUse));
  EXPECT_EQ(controller.queue_pairs().at(0).ev_profile, kId);
  qp.reset();
  go(kOffline);
  controller.modify(kFormatId, FormatProfile{kOffline});
  EXPECT_THAT([&] { go(kOnline); }, fails_with("format must be online"));
}

TEST_F(Named, ListsBeyondTheLimitsAreRefused) {
  controller.modify(kId, EvProfile{kOffline, EvMode::kExplicitList, kFormatId, 2});
  EXPECT_THAT([&] { go(kOnline); }, refused(CommandStatus::kUnfilledEv));
  fill(std::vector(33, port_ev(1, 4)));
  EXPECT_THAT([&] { go(kOnline); }, refused(CommandStatus::kCrowdedPlane));

  fill(std::vector(256, port_ev(1, 0)));
  go(kOnline);
  fill({port_ev(1, 0)}, 2);
  EXPECT_THAT([&] { go(kOnline, 2); }, refused(CommandStatus::kOutOfPoolEvs));
  go(kOffline);
  go(kOnline, 2);

  for (uint64_t id = 1; id < 8; ++id)
    controller.modify(id, FormatProfile{.format = EvFormat::kUdp});
  EXPECT_THAT([&] { controller.modify(8, FormatProfile{.format = EvFormat::kUdp}); },
              refused(CommandStatus::kOutOfNames));
}

TEST_F(Named, DeniedAndAbsentEvsLeaveThePool) {
  fill({port_ev(10, 0), port_ev(11, 0), port_ev(20, 2)});
  deny(port_ev(10, 0));
  go(kOnline);
  QueuePair qp{domain, cq, cq};
  qp.connect(connection);
  const auto planes = [&](uint32_t address) {
    return WindowSettings::unpack(word(qp, address)).planes;
  };
  EXPECT_THAT(device.nic.denied, ElementsAre(slot(qp, 0, 0), slot(qp, 2, 1)));
  EXPECT_THAT((std::array{sent_by(qp, 0, 0), sent_by(qp, 2, 1)}), ElementsAre(11, 20));
  EXPECT_EQ(planes(kQpsSendWindowAddr), 0b101U);

  deny(port_ev(11, 0));
  EXPECT_THAT((std::array{sent_by(qp, 0, 0), sent_by(qp, 0, 1)}), ElementsAre(20, 20));
  EXPECT_EQ(planes(kQpsSendWindowAddr), 0b100U);
  EXPECT_EQ(planes(kQpsReceiveWindowAddr), 0b100U);
  EXPECT_THAT([&] { deny(port_ev(20, 2)); }, refused(CommandStatus::kLastAllowedEv));
  EXPECT_THAT([&] { deny(port_ev(20, 1)); }, refused(CommandStatus::kNoSuchEv));

  deny(port_ev(10, 0), false);
  EXPECT_THAT((std::array{sent_by(qp, 0, 0), sent_by(qp, 0, 1)}), ElementsAre(10, 10));
  EXPECT_EQ(planes(kQpsReceiveWindowAddr), 0b101U);
  EXPECT_EQ(controller.evs(kId).at(1).state, EvState::kDenied);
}

TEST_F(Named, ABatchStopsAtItsFirstFailure) {
  fill({port_ev(1, 0), port_ev(1, 0), port_ev(1, 0), port_ev(2, 1)});
  go(kOnline);
  const std::array<EvReplacement, 4> batch{{{port_ev(1, 0), port_ev(5, 0)},
                                            {port_ev(1, 0), port_ev(6, 0), true},
                                            {port_ev(1, 0), port_ev(7, 0)},
                                            {port_ev(2, 1), port_ev(8, 1)}}};
  EXPECT_THAT([&] { controller.replace_evs(kId, batch); }, refused(CommandStatus::kNoSuchEv));
  std::vector<int> ports;
  for (const EvEntry& entry : controller.evs(kId))
    ports.push_back(entry.ev.value_or(ListedEv{}).value[1]);
  EXPECT_THAT(ports, ElementsAre(5, 6, 6, 2));
  EXPECT_THAT(
      [&] {
        controller.replace_evs(kId, std::array{EvReplacement{port_ev(2, 1), port_ev(2, 3)}});
      },
      fails_with("keeps its port"));
}

TEST_F(Named, TheIndexIsSortedAndNamesEveryEv) {
  std::mt19937 random{5};
  std::vector<ListedEv> evs(100);
  for (ListedEv& ev : evs) ev = port_ev(uint32_t(random() % 60), uint32_t(random() % 8));
  fill(evs);
  go(kOnline);
  QueuePair qp{domain, cq, cq};
  qp.connect(connection);

  std::vector<std::array<uint32_t, 3>> index;
  for (uint32_t rank = 0; rank < evs.size(); ++rank) {
    const uint32_t key = pool_word(qp, rank, kPoolKeyAddr);
    const auto owner = PoolOwner::unpack(pool_word(qp, rank, kPoolOwnerAddr));
    EXPECT_EQ(sent_by(qp, owner.plane, owner.ev), key);
    EXPECT_EQ(owner.shared, std::ranges::any_of(evs, [&](const ListedEv& ev) {
                return ev.value[1] == key && ev.plane != owner.plane;
              }));
    index.push_back({key, owner.plane, owner.ev});
  }
  EXPECT_EQ(std::ranges::adjacent_find(index, std::greater_equal{}), index.end());
  EXPECT_FALSE(PoolOwner::unpack(pool_word(qp, 100, kPoolOwnerAddr)).valid);
}

TEST_F(Named, TheMinimumActiveCountHoldsOverUnequalPlanes) {
  std::vector<ListedEv> evs{port_ev(0, 0)};
  for (uint32_t port = 1; port < 8; ++port) evs.push_back(port_ev(port, 1));
  fill(evs);
  EXPECT_THAT([&] { controller.modify(kId, EvProfile{.min_active = 9}); }, fails_with("minimum"));
  controller.modify(kId, EvProfile{.state = kOnline, .min_active = 6});
  QueuePair qp{domain, cq, cq};
  qp.connect(connection);
  EXPECT_EQ(HealthSettings::unpack(word(qp, kQpsHealthAddr)).min_active, 5U);
}

TEST_F(Named, AnEvIsAsBadAsItsWorstUserFindsIt) {
  fill({port_ev(1, 0), port_ev(2, 3), port_ev(3, 3)});
  go(kOnline);
  QueuePair first{domain, cq, cq};
  auto second = std::make_unique<QueuePair>(domain, cq, cq);
  first.connect(connection);
  connection.probe_interval = 50us;  // So that the two do not share their paths' health.
  second->connect(connection);

  report(first, 3, 1, false);
  report(*second, 3, 1, false);
  report(first, 3, 1, true);
  EXPECT_EQ(nic.next_async_event(), AsyncEvent{EventKind::kEvLogGrew});
  EXPECT_THAT(controller.next_ev_event(),
              testing::Optional(FieldsAre(kId, port_ev(3, 3), false, 0U)));
  EXPECT_FALSE(controller.next_ev_event());
  EXPECT_EQ(controller.evs(kId).at(2).state, EvState::kAssumedBad);

  second.reset();
  EXPECT_THAT(controller.next_ev_event(),
              testing::Optional(FieldsAre(kId, port_ev(3, 3), true, 0U)));
  EXPECT_EQ(controller.evs(kId).at(2).state, EvState::kGood);
}

TEST_F(Named, AnEvStaysBadUntilTheLastQpThatSharesItsHealthGoes) {
  fill({port_ev(1, 0), port_ev(2, 3), port_ev(3, 3)});
  go(kOnline);
  auto first = std::make_unique<QueuePair>(domain, cq, cq);
  auto second = std::make_unique<QueuePair>(domain, cq, cq);
  first->connect(connection);
  report(*first, 3, 1, false);
  second->connect(connection);
  first.reset();
  EXPECT_THAT(controller.next_ev_event(),
              testing::Optional(FieldsAre(kId, port_ev(3, 3), false, 0U)));
  EXPECT_FALSE(controller.next_ev_event());
  EXPECT_EQ(controller.evs(kId).at(2).state, EvState::kAssumedBad);

  second.reset();
  EXPECT_THAT(controller.next_ev_event(),
              testing::Optional(FieldsAre(kId, port_ev(3, 3), true, 0U)));
}

TEST_F(Named, ASlowReaderLearnsHowManyEventsItMissed) {
  fill({port_ev(1, 0), port_ev(2, 0)});
  controller.modify(kId, EvProfile{.state = kOnline, .events = EvEventMask{.assumed_bad = true}});
  QueuePair qp{domain, cq, cq};
  qp.connect(connection);
  for (int change = 0; change < 2 * 300; ++change) report(qp, 0, 0, change % 2 == 1);
  EXPECT_EQ(controller.next_ev_event().value_or(EvEvent{}).dropped, 300U - 256);
  int rest = 0;
  for (; const auto event = controller.next_ev_event(); ++rest)
    EXPECT_FALSE(event->good || event->dropped);
  EXPECT_EQ(rest, 255);
}

TEST_F(Named, ACcProfileDecidesTheCongestionControl) {
  NsccParameters nscc = NsccParameters::defaults({.mbps = 100'000, .base_rtt = 8us});
  nscc.max_cwnd = 50'000;
  controller.modify(7, CcProfile{kOffline, Congestion::kNscc});
  EXPECT_THAT([&] { controller.modify(7, CcProfile{kOnline}); }, fails_with("parameters"));
  controller.modify(7, CcProfile{.state = kOnline, .nscc = nscc});
  EXPECT_EQ(controller.cc_profile(7).nscc.value().alpha_scale, nscc.alpha_scale);
  controller.modify(8, CcProfile{kOffline, Congestion::kFixedWindow});
  controller.modify(8, CcProfile{kOnline});

  QueuePair qp{domain, cq, cq};
  QueuePair fixed{domain, cq, cq};
  connection.ev_profile_id.reset();
  connection.cc_profile_id = 8;
  fixed.connect(connection);
  EXPECT_FALSE(CongestionSettings::unpack(word(fixed, kQpsCongestionAddr)).nscc);
  connection.cc_profile_id = 7;
  qp.connect(connection);
  const auto congestion = CongestionSettings::unpack(word(qp, kQpsCongestionAddr));
  EXPECT_THAT(congestion, FieldsAre(50'000U, true, testing::_));

  nscc.max_cwnd = 70'000;
  controller.modify(7, CcProfile{.nscc = nscc});
  const uint32_t ceiling =
      device.nic[kCcProfilesCeilingAddr + congestion.profile * kCcProfilesStride];
  EXPECT_EQ(CcCeiling::unpack(ceiling).max_cwnd, 70'000U);
  EXPECT_EQ(controller.cc_profile(7).nscc.value_or(NsccParameters{}).target_delay,
            nscc.target_delay);
  EXPECT_THAT([&] { controller.modify(7, CcProfile{kOffline}); },
              refused(CommandStatus::kStillInUse));
}

// The fake fails the test if a connected QP's route is touched.
TEST_F(Named, MangledCommandsBreakNoRule) {
  fill({port_ev(1, 0), port_ev(2, 5)});
  go(kOnline);
  QueuePair qp{domain, cq, cq};
  qp.connect(connection);
  std::mt19937 random{3};
  const auto next = [&](uint32_t below) { return static_cast<uint32_t>(random() % below); };
  std::set<CommandStatus> seen;
  // Whole laps of the producer index, so that the driver stays in step.
  for (int round = 0; round < 20 * 256 && !HasFailure(); ++round) {
    const uint32_t index = device.nic[kDeviceCommandProducerAddr];
    uint32_t* words = &device.nic[kMailboxAddr + 4 * CommandSlot::kWords * (index % 8)];
    const auto opcode = static_cast<CommandOpcode>(27 + next(10));
    words[0] = CommandHeader{opcode, next(3) | (next(2) == 0 ? 1 : next(8)) << 12}.pack();
    for (uint32_t i = 1; i < CommandSlot::kWords; ++i) words[i] = next(UINT32_MAX) >> next(32);
    words[1] = next(3);
    words[2] = kId >> 32;
    words[4] &= 0x60F;
    words[5] = 1;
    words[6] = kFormatId >> 32;
    device.nic[kDeviceCommandProducerAddr] = (index + 1) % 256;
    device.wait_for_interrupt(0ns);
    seen.insert(CommandAnswer::unpack(words[0]).status);
  }
  EXPECT_GE(seen.size(), 8U);
  EXPECT_EQ(controller.ev_profile(kId).users, 1U);
}

class SmallNamed : public Named {
 protected:
  SmallNamed() : Named{kSmallNic} {}
};

TEST_F(SmallNamed, WithoutAPoolOnlyAutomaticProfilesWork) {
  EXPECT_THAT([&] { fill({port_ev(1, 0)}); }, refused(CommandStatus::kOutOfPoolEvs));
  controller.modify(kId, EvProfile{kOffline, EvMode::kAutomatic, kFormatId, 6});
  go(kOnline);
  QueuePair qp{domain, cq, cq};
  qp.connect(connection);
  EXPECT_EQ(qp.query().evs, 6U);
  EXPECT_EQ(PeerQp::unpack(word(qp, kQpsPeerQpAddr)).routing, Routing::kEcmp);
}

TEST_F(SmallNamed, RequestsWaitForARouteAndAnswersComeInTheirOwnOrder) {
  const std::array<uint32_t, 4> peer{0xFD00'6D72, 0x6300'0000, 0, 0x3001};
  device.while_driver_sleeps = [&] {
    if (device.nic.sent.size() == 20) {
      for (const size_t index : {19, 2}) {
        const EndpointTag tag{device.nic.sent[index].tag.id, device.nic[kDeviceTicksAddr] - 10};
        device.nic.arrivals.push_back({{.plane = 1, .response = true}, tag, 0, peer});
      }
    }
    device.nic.advance(100);
  };
  const std::vector requests(20, EndpointRequest{.peer = connection.peer_address, .planes_up = 2});
  EXPECT_THAT(controller.exchange(requests, 1ms),
              ElementsAre(FieldsAre(19U, 1U, 110 * 128ns), FieldsAre(2U, 1U, 110 * 128ns)));
  EXPECT_EQ(device.nic.sent.at(0).mask, 4U) << "the first port is bit 1";
}

}  // namespace
}  // namespace mrc::test
