// The QP state machine, the pools and events.
#include "tests/firmware/bench.hpp"

namespace mrc::test {
namespace {

using enum CommandOpcode;
using testing::ElementsAre;
using testing::IsEmpty;

WindowSettings window(Bench& bench, uint32_t qpn, uint32_t address) {
  return WindowSettings::unpack(bench.nic.qp_word(qpn, address));
}

uint32_t prefetch_entries(Bench& bench, uint32_t qpn) {
  return 1U << SendQueue::unpack(bench.nic.qp_word(qpn, kQpsSendQueueAddr)).cache_log;
}

TEST(QpStates, AllowExactlyTheVerbsTransitions) {
  const auto move = [](Bench& bench, uint32_t qpn, QpState to) {
    if (to == QpState::kReadyToReceive) return bench.run(kReadyToReceive, qpn, Bench::receiving());
    if (to == QpState::kReadyToSend) return bench.run(kReadyToSend, qpn, Bench::sending());
    if (to == QpState::kInit) return bench.run(kInitQp, qpn);
    return bench.run(to == QpState::kReset ? kResetQp : kFailQp, qpn);
  };
  const QpState states[] = {QpState::kReset, QpState::kInit, QpState::kReadyToReceive,
                            QpState::kReadyToSend, QpState::kError};
  Bench bench;
  const uint32_t qpn = bench.create_qp();
  for (int from = 0; from < 5; ++from) {
    for (int to = 0; to < 5; ++to) {
      for (int step = 0; step <= from; ++step) {
        ASSERT_EQ(move(bench, qpn, states[step]), Status::kOk);
      }
      const bool allowed =
          to == from + 1 || states[to] == QpState::kReset || states[to] == QpState::kError;
      EXPECT_EQ(move(bench, qpn, states[to]), allowed ? Status::kOk : Status::kWrongQpState);
      EXPECT_EQ(bench.query(qpn).state, states[allowed ? to : from]);
    }
  }
}

TEST(QpStates, RefuseEachBadAttributeByName) {
  Bench bench;
  const uint32_t qpn = bench.create_qp();
  const auto receive = [&](auto change) {
    ReceiveArguments arguments = Bench::receiving();
    change(arguments);
    return bench.run(kReadyToReceive, qpn, arguments);
  };
  EXPECT_EQ(receive([](auto& a) { a.peer.mtu_log = 5; }), Status::kBadMtu);
  EXPECT_EQ(receive([](auto& a) { a.start.mpr = 0; }), Status::kBadMpr);
  EXPECT_EQ(receive([](auto& a) { a.start.mpr = 33; }), Status::kBadMpr);
  EXPECT_EQ(receive([](auto& a) { a.counts.max_wimm = 4097; }), Status::kBadMaxWimm);
  EXPECT_EQ(receive([](auto& a) { a.paths.evs = 0; }), Status::kBadPaths);
  EXPECT_EQ(receive([](auto& a) {
              a = {.peer_address = {0, 0, 0xFFFF, 1},
                   .peer = {.routing = 1},
                   .paths = a.paths,
                   .start = a.start,
                   .health = a.health};
            }),
            Status::kBadRouting);
  ASSERT_EQ(receive([](auto&) {}), Status::kOk);

  const auto send = [&](auto change) {
    SendArguments arguments = Bench::sending();
    change(arguments);
    return bench.run(kReadyToSend, qpn, arguments);
  };
  EXPECT_EQ(send([](auto& a) { a.start.mpr = 0; }), Status::kBadMpr);
  for (const RetrySettings retry : {RetrySettings{25, 0, 0, 1}, {0, 0, 26, 1}, {0, 0, 0, 0}}) {
    EXPECT_EQ(send([&](auto& a) { a.retry = retry.pack(); }), Status::kBadRetrySettings);
  }
  EXPECT_EQ(send([](auto& a) { a.congestion = 0; }), Status::kBadCongestionWindow);
  EXPECT_EQ(send([](auto& a) {
              a.congestion = CongestionSettings{1U << 24, true}.pack();
            }),
            Status::kBadCongestionWindow);
  EXPECT_EQ(send([](auto& a) { a.loss = 1; }), Status::kNeedsTimestamps);
  const auto nscc = [](auto& a) { a.congestion = CongestionSettings{65536, true}.pack(); };
  EXPECT_EQ(send(nscc), Status::kNeedsTimestamps);
  EXPECT_EQ(send([&](auto& a) {
              nscc(a);
              a.options.timestamps = true;
            }),
            Status::kNoSuchProfile);
}

TEST(QpStates, AskForASackWithinAQuarterOfTheShorterTimer) {
  const std::pair<RetrySettings, uint32_t> cases[] = {
      {{.timeout = 5, .fast_loss_ticks = 100}, 25},
      {{.timeout = 5, .fast_loss_ticks = 1000}, 64},
      {{.timeout = 0, .fast_loss_ticks = 1}, 1},
      {{.timeout = 24, .fast_loss_ticks = 0x7FFFF}, 0xFFFF}};
  Bench bench;
  for (const auto& [retry, ticks] : cases) {
    const uint32_t qpn = bench.create_qp();
    SendArguments arguments = Bench::sending();
    arguments.retry = retry.pack();
    ASSERT_EQ(bench.run(kReadyToReceive, qpn, Bench::receiving()), Status::kOk);
    ASSERT_EQ(bench.run(kReadyToSend, qpn, arguments), Status::kOk);
    EXPECT_EQ(SendLimits::unpack(bench.nic.qp_word(qpn, kQpsSendLimitsAddr)).ack_request_ticks,
              ticks);
  }
}

TEST(QpStates, ErrorStopsThenFencesThenFlushes) {
  Bench bench;
  const uint32_t qpn = bench.create_qp();
  bench.connect(qpn, 3, 2);
  const uint32_t entry = qpn % kSmallNic.qps;
  const auto changed = [&](uint32_t address, bool flush) {
    WindowSettings settings = window(bench, qpn, address);
    settings.enable = false;
    settings.flush = flush;
    return FakeHardware::Write{address + entry * kQpsStride, settings.pack()};
  };
  const std::vector<FakeHardware::Write> expected{
      // It goes on answering its peer.
      {kQpsLocalQpAddr + entry * kQpsStride, LocalQp{.qpn = qpn, .enable = true}.pack()},
      changed(kQpsSendWindowAddr, false),
      changed(kQpsReceiveWindowAddr, false),
      {kControlOperationAddr, Operation{.fence = true}.pack()},
      changed(kQpsSendWindowAddr, true),
      changed(kQpsReceiveWindowAddr, true),
      {kControlOperationAddr, Operation{.index = entry, .kick = true}.pack()}};

  bench.nic.writes.clear();
  ASSERT_EQ(bench.run(kFailQp, qpn), Status::kOk);
  bench.nic.writes.resize(expected.size());
  EXPECT_EQ(bench.nic.writes, expected);

  ASSERT_EQ(bench.run(kDestroyQp, qpn), Status::kOk);
  EXPECT_FALSE(window(bench, qpn, kQpsSendWindowAddr).flush);
  EXPECT_FALSE(window(bench, qpn, kQpsReceiveWindowAddr).flush);
}

TEST(QpNumbers, MayBeAnyExactValueButAreNeverSpecialUnasked) {
  for (const uint32_t qpn : {0U, 2U, 17U, 0xFF'FFF1U}) {
    Bench bench;
    QpArguments exact = bench.qp_arguments();
    exact.request.exact = true;
    EXPECT_EQ(bench.created(bench.run(kCreateQp, qpn, exact)), qpn);
    EXPECT_EQ(bench.run(kCreateQp, qpn ^ 0x100, exact), Status::kEntryTaken);
    EXPECT_EQ(bench.run(kDestroyQp, qpn ^ 0x100), Status::kNoSuchQp);
    EXPECT_EQ(bench.run(kDestroyQp, qpn), Status::kOk);
    for (uint32_t i = 0; i < kSmallNic.qps; ++i) {
      EXPECT_THAT(bench.create_qp(), testing::AllOf(testing::Gt(2U), testing::Ne(qpn)));
    }
  }
}

TEST(Pools, HoldEveryQpAtTheSmallestWindow) {
  for (const firmware::Sizes& sizes : {kSmallNic, kLargeNic}) {
    Bench bench{sizes};
    for (uint32_t i = 0; i < sizes.qps; ++i) {
      EXPECT_EQ(prefetch_entries(bench, bench.connected_qp()), sizes.cache_entries / sizes.qps);
    }
    EXPECT_EQ(bench.run(kCreateQp, 0, bench.qp_arguments()), Status::kOutOfQps);
  }
}

TEST(Pools, ShareEquallyAmongAnyPowerOfTwoOfQps) {
  for (uint32_t mpr = 2; mpr <= 32; mpr *= 2) {
    Bench bench{kLargeNic};
    std::vector<uint32_t> qps(1024 / mpr);
    for (uint32_t& qpn : qps) qpn = bench.create_qp();
    for (const uint32_t qpn : qps) {
      bench.connect(qpn, mpr, mpr);
      EXPECT_EQ(window(bench, qpn, kQpsSendWindowAddr).mpr, mpr);
      EXPECT_EQ(prefetch_entries(bench, qpn), 4 * mpr);
    }
  }
}

TEST(Pools, ShrinkASendWindowButRefuseAReceiveWindow) {
  Bench bench;
  const uint32_t first = bench.create_qp();
  const uint32_t second = bench.create_qp();
  const uint32_t third = bench.create_qp();
  bench.connect(first, 5, 255);
  EXPECT_EQ(bench.query(first).send_mpr, 8U);
  bench.connect(second, 4, 255);
  EXPECT_EQ(bench.query(second).send_mpr, 4U);

  EXPECT_EQ(bench.run(kReadyToReceive, third, Bench::receiving(5)), Status::kOutOfWindowSlots);
  EXPECT_EQ(bench.run(kReadyToReceive, third, Bench::receiving(4, 257)),
            Status::kOutOfStashEntries);
  EXPECT_EQ(bench.run(kReadyToReceive, third, Bench::receiving(4, 256)), Status::kOk);
}

TEST(Pools, GetEverythingBackOnResetAndDestroy) {
  Bench bench;
  const uint32_t first = bench.create_qp();
  bench.connect(first, 16, 16);
  EXPECT_EQ(bench.run(kCreateQp, 0, bench.qp_arguments()), Status::kOutOfWindowSlots);
  ASSERT_EQ(bench.run(kResetQp, first), Status::kOk);
  const uint32_t second = bench.create_qp();
  EXPECT_EQ(bench.run(kReadyToReceive, second, Bench::receiving(16, 512)), Status::kOk);
  ASSERT_EQ(bench.run(kDestroyQp, first), Status::kOk);
  ASSERT_EQ(bench.run(kReadyToSend, second, Bench::sending(16)), Status::kOk);
  EXPECT_EQ(bench.query(second).send_mpr, 16U);
}

TEST(Events, AHardwareErrorFailsItsQpOnly) {
  const std::pair<HardwareEventKind, EventKind> cases[] = {
      {HardwareEventKind::kSendFailed, EventKind::kSendFailed},
      {HardwareEventKind::kInvalidRequest, EventKind::kInvalidRequest},
      {HardwareEventKind::kAccessError, EventKind::kAccessError},
      {HardwareEventKind::kOperationError, EventKind::kOperationError}};
  Bench bench;
  const uint32_t other = bench.connected_qp();
  for (const auto& [cause, kind] : cases) {
    const uint32_t qpn = bench.connected_qp();
    bench.nic.events.push_back({.index = qpn % kSmallNic.qps, .kind = cause});
    bench.service();
    EXPECT_THAT(bench.take_events(), ElementsAre(Event{kind, qpn}));
    EXPECT_EQ(bench.query(qpn).state, QpState::kError);
    EXPECT_TRUE(window(bench, qpn, kQpsReceiveWindowAddr).flush);
  }
  EXPECT_EQ(bench.query(other).state, QpState::kReadyToSend);
}

TEST(Events, NoneIsLostWhenAnOverrunFailsMoreQpsThanTheRingHolds) {
  Bench bench{kLargeNic};
  std::vector<Event> expected{{EventKind::kCqOverrun, bench.cq}};
  for (int i = 0; i < 700; ++i) expected.emplace_back(EventKind::kLostCq, bench.connected_qp());
  const QpArguments on_failed_cq = bench.qp_arguments();
  bench.cq = bench.create_cq();
  const uint32_t other = bench.connected_qp();

  bench.nic.events.push_back(
      {.index = on_failed_cq.cqs.send, .kind = HardwareEventKind::kCqOverrun});
  bench.service();
  for (const uint32_t links : {0xFBU, 0xFFU, 0xFBU}) {
    bench.nic.set_links(links);
    bench.service();
    expected.emplace_back(links == 0xFF ? EventKind::kPortUp : EventKind::kPortDown, 2);
  }
  EXPECT_EQ(bench.take_events(), expected);
  EXPECT_EQ(bench.query(other).state, QpState::kReadyToSend);
  EXPECT_EQ(bench.run(kCreateQp, 0, on_failed_cq), Status::kCqHasFailed);
}

TEST(Events, ALateErrorDoesNotReachTheEntrysNextUser) {
  for (const bool destroy : {false, true}) {
    Bench bench;
    const uint32_t qpn = bench.connected_qp();
    bench.nic.events_during_next_fence.push_back({.index = qpn % kSmallNic.qps});
    if (destroy) {
      QpArguments arguments = bench.qp_arguments();
      arguments.request.exact = true;
      std::array<uint32_t, QpArguments::kWords> words{};
      arguments.pack(words.data());
      bench.post(kDestroyQp, qpn);
      bench.post(kCreateQp, qpn, words);
    } else {
      bench.post(kResetQp, qpn);
      bench.post(kInitQp, qpn);
    }
    bench.service();
    EXPECT_EQ(bench.query(qpn).state, QpState::kInit);
    EXPECT_THAT(bench.take_events(), IsEmpty());
  }
}

TEST(Events, WaitOutAWildConsumerIndex) {
  Bench bench;
  bench.nic[kControlEventsReadAddr] = 77;
  bench.nic.set_links(0b01);
  bench.service();
  EXPECT_THAT(bench.nic.posted_events, IsEmpty());
  bench.nic.write_register(kEventDoorbellsAsyncEventAddr, 0);
  bench.service();
  EXPECT_THAT(bench.take_events(), ElementsAre(Event{EventKind::kPortDown, 1}));
}

TEST(Events, WaitWhileTheRingsAreClosedAndComeWithTheNextOnes) {
  Bench bench;
  const uint32_t qpn = bench.connected_qp();
  EXPECT_EQ(bench.run(kOpenEvents, 0, EventArguments{.rings_low = 64}), Status::kBadRingAlignment);
  EXPECT_EQ(bench.run(kOpenEvents, 0, EventArguments{.rings_low = 0xFFFF'FF80}),
            Status::kBadAddressRange);
  EXPECT_TRUE(bench.nic.events_open());
  EXPECT_EQ(bench.run(kCloseEvents, 0), Status::kOk);
  EXPECT_FALSE(bench.nic.events_open());
  bench.nic.events.push_back({.index = qpn % kSmallNic.qps});
  bench.nic.set_links(0b01);
  bench.service();

  EXPECT_EQ(bench.run(kOpenEvents, 0, EventArguments{.rings_low = 0x880}), Status::kOk);
  EXPECT_THAT(bench.take_events(),
              ElementsAre(Event{EventKind::kSendFailed, qpn}, Event{EventKind::kPortDown, 1}));
}

TEST(FunctionReset, FreesEverythingAndKeepsTheNetwork) {
  Bench bench;
  uint32_t old_qpn = 0;
  for (int driver = 0; driver < 3; ++driver) {
    const uint32_t first = bench.connected_qp();
    EXPECT_NE(first, old_qpn) << "a peer's late packets would reach the new QP";
    old_qpn = first;
    for (uint32_t i = 1; i < kSmallNic.qps; ++i) bench.connected_qp();
    for (uint32_t i = 1; i < kSmallNic.cqs; ++i) bench.create_cq();
    for (uint32_t i = 0; i < kSmallNic.keys; ++i) {
      bench.created(bench.run(kCreateKey, 0, KeyArguments{.request = {.domain = bench.domain}}));
    }
    EXPECT_EQ(bench.query(first).planes, 0b11U);
    EXPECT_EQ(bench.run(kDeny, Denial{.scope = DenialScope::kPort}.pack()), Status::kOk);
    // A probe that will never be answered holds up the commands.
    bench.post(kProbeEv, first, std::array{EvRequest{.plane = 1, .timeout_ticks = 60'000}.pack()});
    bench.firmware->service();
    ASSERT_NE(bench.nic[kDeviceCommandProducerAddr], bench.nic[kDeviceCommandConsumerAddr]);
    bench.nic.events_during_next_fence.push_back({.index = first % kSmallNic.qps});

    bench.nic.write_register(kDeviceResetAddr, 1);
    bench.service();
    EXPECT_FALSE(bench.nic.events_open());
    for (uint32_t entry = 0; entry < kSmallNic.keys; ++entry) {
      EXPECT_FALSE(LocalQp::unpack(bench.nic.qp_word(entry, kQpsLocalQpAddr)).enable);
      EXPECT_FALSE(WindowSettings::unpack(bench.nic.qp_word(entry, kQpsSendWindowAddr)).enable);
      EXPECT_FALSE(KeyRights::unpack(bench.nic.key_word(entry, kKeysRightsAddr)).enable);
      EXPECT_FALSE(CqRing::unpack(bench.nic[kCqsRingAddr + entry * kCqsStride]).enable);
    }
    EXPECT_EQ(bench.run(kDestroyDomain, bench.domain), Status::kNoSuchDomain);
    EXPECT_EQ(bench.run(kOpenEvents, 0, EventArguments{}), Status::kOk);
    EXPECT_THAT(bench.take_events(), IsEmpty());
    EXPECT_EQ(bench.run(kQueryDevice, 0), Status::kOk);
    EXPECT_EQ(PlaneReport::unpack(bench.value(DeviceReport::kPlanesWord)).disabled, 0U);
    bench.domain = bench.created(bench.run(kCreateDomain, 0));
    bench.cq = bench.create_cq();
  }
}

TEST(FunctionReset, NeverEndsIfDmaMayGoOn) {
  Bench bench;
  bench.connected_qp();
  bench.nic.operations_hang = true;
  bench.nic.write_register(kDeviceResetAddr, 1);
  bench.firmware->service();
  EXPECT_TRUE(DeviceStatus::unpack(bench.nic.read_register(kDeviceStatusAddr)).resetting);
}

}  // namespace
}  // namespace mrc::test
