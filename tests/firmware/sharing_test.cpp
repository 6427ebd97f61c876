// Which QPs share an entry of the health table, how long it lasts, and who hears of its EVs.
#include <map>
#include <random>
#include <set>

#include "tests/firmware/bench.hpp"

namespace mrc::test {
namespace {

using enum CommandOpcode;

/// The fake NIC checks that only like QPs share, and that an entry is fresh for its first user.
class Sharing : public testing::Test, public Bench {
 protected:
  explicit Sharing(const firmware::Sizes& sizes = kLargeNic) : Bench{sizes} {}

  uint32_t connect_with(const ReceiveArguments& arguments) {
    const uint32_t number = create_qp();
    EXPECT_EQ(run(kReadyToReceive, number, arguments), Status::kOk);
    return number;
  }
  static ReceiveArguments asking_for_events() {
    ReceiveArguments arguments = receiving();
    arguments.health.events = true;
    return arguments;
  }
  void set_uplinks(uint32_t uplinks) {
    NetworkArguments wide = network(8);
    wide.fabric.uplinks = uplinks;
    ASSERT_EQ(run(kConfigureNetwork, 0, wide), Status::kOk);
  }
  PathSettings paths(uint32_t qpn) { return PathSettings::unpack(nic.qp_word(qpn, kQpsPathsAddr)); }
  void change(const FakeHardware::Ev& ev, bool good) {
    nic.assumed_bad.insert(ev);
    if (good) nic.assumed_bad.erase(ev);
    const auto& [entry, plane, number] = ev;
    nic.path_events.push_back({.entry = entry, .plane = plane, .ev = number, .good = good});
    service();
  }
  static Event event(EventKind kind, uint32_t qpn, uint32_t plane, uint32_t ev) {
    return {kind, EvSubject{qpn % kLargeNic.qps, plane, ev}.pack()};
  }
};

TEST_F(Sharing, OnlyQpsWithTheSamePeerPathsAndHealthSettingsShare) {
  // One route for every address, so that peers of any prefix can connect.
  ASSERT_EQ(run(kSetPlan, 0, PlanArguments{}), Status::kOk);
  ASSERT_EQ(run(kAddRoute, 0, RouteRecord{.shape = {.uplink_groups = 1}}), Status::kOk);
  const uint32_t first = connect_with(receiving());
  std::vector<ReceiveArguments> unlike(8, receiving());
  unlike[0].peer_address[0] += 1;
  unlike[1].peer_address[3] += 1;
  unlike[2].peer.routing = static_cast<uint32_t>(Routing::kStructured);
  unlike[3].paths.evs = 16;
  unlike[4].health.probe_ticks += 1;
  unlike[5].health.blame = false;
  unlike[6].health.min_active = 8;
  unlike[7].start.has_marks = true;
  unlike[7].marks = HeaderMarks{.hop_limit = 2}.pack();
  std::set entries{nic.health_entry(first)};
  for (const ReceiveArguments& arguments : unlike) {
    EXPECT_TRUE(entries.insert(nic.health_entry(connect_with(arguments))).second);
  }

  ReceiveArguments like = asking_for_events();
  like.peer.mtu_log = 2;
  like.peer.qpn = 78;
  for (int qp = 0; qp < 20; ++qp) {
    EXPECT_EQ(nic.health_entry(connect_with(like)), nic.health_entry(first));
  }
}

TEST_F(Sharing, SmallSetsSpreadOverTheUplinksAndEachUplinkIsInOneEntry) {
  set_uplinks(64);
  for (const uint32_t evs : {8U, 32U, 256U}) {
    ReceiveArguments arguments = receiving();
    arguments.paths.evs = evs;
    std::map<uint32_t, std::set<uint32_t>> entries_of_uplink;
    for (uint32_t qp = 0; qp < 4096 / evs; ++qp) {
      const uint32_t qpn = connect_with(arguments);
      for (uint32_t ev = 0; ev <= paths(qpn).last_ev; ++ev) {
        entries_of_uplink[(paths(qpn).first_uplink + ev) % 64].insert(nic.health_entry(qpn));
      }
    }
    EXPECT_EQ(entries_of_uplink.size(), 64U) << evs;
    for (const auto& [uplink, entries] : entries_of_uplink) EXPECT_EQ(entries.size(), 1U);
  }
}

TEST_F(Sharing, WhereSwitchesHashOnlyQpsWithManyPathsHaveTheSameSourcePorts) {
  for (const uint32_t evs : {1U, 8U, 248U, 256U}) {
    ReceiveArguments arguments = receiving();
    arguments.peer.routing = static_cast<uint32_t>(Routing::kEcmp);
    arguments.paths.evs = evs;
    std::set<uint32_t> firsts;
    for (int qp = 0; qp < 100; ++qp) firsts.insert(paths(connect_with(arguments)).first_uplink);
    if (evs == 256) {
      EXPECT_EQ(firsts.size(), 1U);
    } else {
      EXPECT_GE(firsts.size(), 90U);
    }
  }
}

TEST_F(Sharing, AnEntryOutlivesItsFirstUserAndEndsWithItsLast) {
  const uint32_t first = connect_with(receiving());
  const uint32_t second = connect_with(receiving());
  const FakeHardware::Ev ev{nic.health_entry(first), 2, 1};
  change(ev, false);

  ASSERT_EQ(run(kDestroyQp, first), Status::kOk);
  ReceiveArguments elsewhere = receiving();
  elsewhere.peer_address[3] = 0x4001;
  EXPECT_NE(nic.health_entry(connect_with(elsewhere)), nic.health_entry(second));
  const auto state = [&](uint32_t qpn) {
    const auto report = EvReport::unpack(created(run(kQueryEv, qpn, EvArguments{{1, 2}})));
    return static_cast<EvState>(report.state);
  };
  EXPECT_EQ(state(second), EvState::kAssumedBad);

  // A failed QP keeps the entry for its answers, but nobody tends it any more.
  ASSERT_EQ(run(kFailQp, second), Status::kOk);
  const uint32_t third = connect_with(receiving());
  EXPECT_NE(nic.health_entry(third), nic.health_entry(second));
  EXPECT_EQ(state(third), EvState::kGood);
}

TEST_F(Sharing, EachQpThatAsksHearsOfAFailureThoughItConnectsAfterIt) {
  const uint32_t silent = connect_with(receiving());
  const uint32_t one = connect_with(asking_for_events());
  const uint32_t other = connect_with(asking_for_events());
  const FakeHardware::Ev ev{nic.health_entry(silent), 7, 3};
  change(ev, false);
  EXPECT_THAT(take_events(),
              testing::UnorderedElementsAre(event(EventKind::kEvFailed, one, 7, 3),
                                            event(EventKind::kEvFailed, other, 7, 3)));

  connect_with(receiving());
  const uint32_t late = connect_with(asking_for_events());
  EXPECT_THAT(take_events(), testing::ElementsAre(event(EventKind::kEvFailed, late, 7, 3)));

  ASSERT_EQ(run(kResetQp, silent), Status::kOk);
  ASSERT_EQ(run(kFailQp, one), Status::kOk);
  change(ev, true);
  connect_with(asking_for_events());
  EXPECT_THAT(take_events(),
              testing::UnorderedElementsAre(event(EventKind::kEvRecovered, other, 7, 3),
                                            event(EventKind::kEvRecovered, late, 7, 3)));
}

class SmallSharing : public Sharing {
 protected:
  SmallSharing() : Sharing{kSmallNic} {}
};

TEST_F(SmallSharing, NoOrderOfCommandsLosesAnEntryOrGivesOneTwice) {
  std::mt19937 random{1};
  std::vector<uint32_t> qpns(kSmallNic.qps);
  for (uint32_t& qpn : qpns) qpn = create_qp();
  for (int step = 0; step < 4000 && !HasFailure(); ++step) {
    uint32_t& qpn = qpns[random() % qpns.size()];
    ReceiveArguments arguments = receiving();
    arguments.peer_address[3] += static_cast<uint32_t>(random() % (step % 1000 < 500 ? 3 : 100));
    if (query(qpn).state == QpState::kInit && random() % 8 != 0) {
      ASSERT_EQ(run(kReadyToReceive, qpn, arguments), Status::kOk);
    } else if (random() % 2 == 0) {
      ASSERT_EQ(run(kFailQp, qpn), Status::kOk);
    } else if (random() % 2 == 0) {
      ASSERT_EQ(run(kResetQp, qpn), Status::kOk);
      ASSERT_EQ(run(kInitQp, qpn), Status::kOk);
    } else {
      ASSERT_EQ(run(kDestroyQp, qpn), Status::kOk);
      qpn = create_qp();
    }
  }
}

}  // namespace
}  // namespace mrc::test
