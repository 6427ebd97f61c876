// Opening the NIC, making objects, connecting, events, and a NIC that fails.
#include <optional>

#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using namespace std::chrono_literals;
using Control = DriverTest;

class LargeControl : public DriverTest {
 protected:
  LargeControl() : DriverTest{kLargeNic} {}
};

TEST(Open, RefusesAnotherDeviceOrVersion) {
  FakeDevice device;
  device.nic[layout::kDeviceVersionAddr] = 1;
  EXPECT_THAT([&] { const Nic nic{device}; }, fails_with("version 1"));
  device.nic[layout::kDeviceIdentityAddr] = ~0U;
  EXPECT_THAT([&] { const Nic nic{device}; }, fails_with("not an MRC NIC"));
}

TEST(Open, WaitsForReadyButNotForEver) {
  FakeDevice device;
  device.nic.reads_until_ready = 10;
  EXPECT_EQ(Nic{device}.limits().qps, 16U);
  device.nic.reads_until_ready = ~0U;
  EXPECT_THAT([&] { const Nic nic{device}; }, fails_with("not ready"));
}

TEST(Open, CarriesOnAfterAnEarlierDriver) {
  FakeDevice device;
  for (uint32_t round = 0; round < 150; ++round) {
    Nic nic{device};
    EXPECT_EQ(ProtectionDomain{nic}.number(), round);
  }
}

TEST(Open, AQpCannotConnectBeforeTheNetworkIsConfigured) {
  FakeDevice device;
  Nic nic{device};
  ProtectionDomain domain{nic};
  CompletionQueue cq{nic, 1};
  QueuePair qp{domain, cq, cq};
  EXPECT_THAT([&] { qp.connect({}); }, fails_with("network has not been configured"));
}

TEST(Addresses, ParseBothFamiliesAndNothingElse) {
  EXPECT_EQ(parse_ip_address("10.0.16.2"), parse_ip_address("::ffff:a00:1002"));
  for (const std::string& text : {std::string{}, {"10.0.0"}, {"fd00:::1"}, {"::1\0x", 5}}) {
    EXPECT_THROW(parse_ip_address(text), Error);
  }
}

TEST_F(Control, TheNetworkReachesTheRegistersInWireOrder) {
  nic.configure_network({.address = parse_ip_address("2001:db8::2"),
                         .ports = {{}, {{2, 1, 2, 3, 4, 5}, {6, 7, 8, 9, 10, 11}}},
                         .options = {.udp_port = 4791}});
  const uint32_t port = layout::kControlPortStride;
  EXPECT_EQ(device.nic[layout::kControlAddressAddr], 0x2001'0DB8U);
  EXPECT_EQ(device.nic[layout::kControlOuterSourceAddr + 12], 2U);
  EXPECT_EQ(device.nic[layout::kControlOuterPrefixAddr], 0xFCBB'BB00U);
  EXPECT_EQ(device.nic[layout::kControlPortMacHighAddr + port], 0x0201U);
  EXPECT_EQ(device.nic[layout::kControlPortMacLowAddr + port], 0x0203'0405U);
  EXPECT_EQ(device.nic[layout::kControlPortNextHopLowAddr + port], 0x0809'0A0BU);
  EXPECT_EQ(device.nic[layout::kControlPortUsidBitsAddr + port], 0x0800U);
  EXPECT_EQ(device.nic[layout::kControlOptionsAddr] & 0xFFFF, 4791U);

  EXPECT_THAT([&] { nic.configure_network({}); }, fails_with("number of ports is 0"));
  const NetworkConfig wide_dscp{.ports = {{}}, .data_dscp = {.resend = 64}};
  EXPECT_THAT([&] { nic.configure_network(wide_dscp); }, fails_with("DSCP is 64"));
  const NetworkConfig shared_dscp{.ports = {{}}, .data_dscp = {.resend = 50}};
  EXPECT_THAT([&] { nic.configure_network(shared_dscp); }, fails_with("DSCP 50 marks trimmed"));
}

TEST_F(Control, CountersAreFoundByName) {
  device.nic[layout::kCountersRxTrimmedAddr] = 7;
  device.nic[layout::kCountersRxTrimmedAddr + 4] = 1;
  device.nic[layout::kPortCountersRxBadIcrcAddr + layout::kPortCountersStride] = 3;
  EXPECT_EQ(nic.counter("rx_trimmed"), 0x1'0000'0007U);
  EXPECT_EQ(nic.port_counter(1, "rx_bad_icrc"), 3U);
  EXPECT_THAT(nic.counters(), testing::Contains(testing::FieldsAre("rx_trimmed", 0x1'0000'0007U)));
  EXPECT_THAT([&] { nic.counter("{}"); }, fails_with("no counter named '{}'"));
  EXPECT_THAT([&] { nic.port_counters(2); }, fails_with("port is 2"));
}

TEST_F(Control, ARegionTakesAnyBufferAddressAndKey) {
  std::vector<std::byte> buffer(5000);
  std::optional<MemoryRegion> moved;
  {
    MemoryRegion region{domain, std::span{buffer}.subspan(3), {true, 0x1'0001'0000, 0x1234}};
    moved.emplace(std::move(region));
  }
  const auto rights = [&] { return device.nic.key_word(0x1234, layout::kKeysRightsAddr); };
  EXPECT_EQ(rights(), (layout::KeyRights{true, true, domain.number()}.pack()));
  EXPECT_EQ(device.nic.key_word(0x1234, layout::kKeysStartHighAddr), 1U);
  EXPECT_EQ(device.nic.key_word(0x1234, layout::kKeysLengthLowAddr), 4997U);
  EXPECT_THAT(moved->slice(7, 4990), testing::FieldsAre(0x1'0001'0007U, 4990U, 0x1234U));
  EXPECT_THAT([&] { return moved->slice(7, 4991); }, fails_with("not inside"));
  EXPECT_THAT([&] { return moved->slice(~0ULL, 2); }, fails_with("not inside"));
  EXPECT_THAT([&] { MemoryRegion(domain, buffer, {.key = 0x1234}); }, fails_with("same low bits"));
  moved.reset();
  EXPECT_EQ(rights(), 0U);
  EXPECT_EQ(MemoryRegion(domain, {}).size(), 0U);
}

TEST_F(LargeControl, ConnectionDefaultsSuitTheFabric) {
  QueuePair qp{domain, cq, cq};
  qp.connect(connection);
  const auto word = [&](uint32_t address) { return device.nic.qp_word(qp.number(), address); };
  EXPECT_THAT(qp.query(), testing::FieldsAre(QpState::kReadyToSend, 1U, 1U, 32U, 0xFFU));
  EXPECT_THAT(layout::RetrySettings::unpack(word(layout::kQpsRetryAddr)),
              testing::FieldsAre(5U, 7U, 25U, 136U));
  const auto congestion = layout::CongestionSettings::unpack(word(layout::kQpsCongestionAddr));
  EXPECT_NEAR(congestion.window, 913'000, 10'000);
  EXPECT_TRUE(congestion.nscc);
  EXPECT_TRUE(layout::SendQueue::unpack(word(layout::kQpsSendQueueAddr)).timestamps);

  EXPECT_EQ(layout::FeedbackSettings::unpack(word(layout::kQpsFeedbackAddr)).sack_bytes, 16'384U);
}

TEST_F(Control, TheDefaultTimeoutOutlastsASlowLinkAndAGivenOneIsRounded) {
  const std::pair<std::optional<std::chrono::nanoseconds>, uint32_t> cases[] = {
      {std::nullopt, 9}, {1ns, 0}, {33us, 5}, {60us, 6}, {17s, 24}};
  for (const auto& [timeout, exponent] : cases) {
    QueuePair qp{domain, cq, cq};
    connection.timeout = timeout;
    qp.connect(connection);
    const uint32_t word = device.nic.qp_word(qp.number(), layout::kQpsRetryAddr);
    EXPECT_EQ(layout::RetrySettings::unpack(word).timeout, exponent);
  }
}

TEST_F(Control, ABadAttributeIsNamedAndLeavesTheQpInInit) {
  QueuePair qp{domain, cq, cq};
  const std::pair<Connection, const char*> cases[] = {
      {{.peer_qpn = 1U << 24}, "peer's QP number"},
      {{.send = {.first_psn = 1U << 24}}, "first PSN to send"},
      {{.send = {.mpr = 256}}, "send MPR is 256"},
      {{.receive = {.mpr = 33}}, "receive MPR is 33"},
      {{.peer_address = connection.peer_address, .receive = {.mpr = 32}},
       "window pool has no room"},
      {{.peer_address = connection.peer_address, .receive = {.max_wimm = 1024}},
       "stash pool has no room"},
      {{.mtu = 1500}, "MTU is 1500"},
      {{.paths = 0}, "paths is 0"},
      {{.timeout = -1ns}, "timeout"},
      {{.timeout = 60s}, "timeout"},
      {{.fast_loss = 1s}, "fast-loss"},
      {{.congestion_window = 0}, "congestion window"},
      {{.base_rtt = 0ns}, "base RTT"},
      {{.base_rtt = 9ms, .congestion = Congestion::kNscc}, "NSCC can measure"},
      {{.congestion = Congestion::kNscc, .timestamps = false}, "NSCC needs timestamps"},
      {{.reorder = 1us, .timestamps = false}, "reorder time needs timestamps"},
      {{.calm = 5ms}, "calm time"},
      {{.probe_interval = 0ns}, "probe interval"},
      {{.ecn_step = 16}, "ecn_step"},
      {{.linear_retries = 8}, "linear_retries"},
      {{.peer_address = map_ipv4(1), .routing = Routing::kStructured}, "IPv6 peer"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { qp.connect(bad.first); }, fails_with(bad.second));
    EXPECT_EQ(qp.query().state, QpState::kInit);
  }
}

TEST_F(LargeControl, EveryQpCanHaveTheShareThatTheLimitsPromise) {
  for (const uint32_t count : {1U, 33U, 1024U}) {
    const uint32_t mpr = nic.limits().largest_mpr(count);
    connection.send =
        connection.receive = {.mpr = mpr, .max_wimm = nic.limits().largest_max_wimm(count)};
    std::deque<QueuePair> qps;
    const uint32_t accesses = device.reads + device.writes;
    for (uint32_t i = 0; i < count; ++i) qps.emplace_back(domain, cq, cq).connect(connection);
    EXPECT_LE(device.reads + device.writes - accesses, 40 * count + 20);  // And one profile.
    for (QueuePair& qp : qps) EXPECT_EQ(qp.query().send_mpr, mpr);
  }
}

TEST_F(Control, EventsWakeTheWaiterAndDoNotUpsetCommands) {
  QueuePair qp{domain, cq, cq};
  EXPECT_FALSE(nic.wait_for_event(1us));
  device.nic.events.push_back({qp.number() % 16, layout::HardwareEventKind::kAccessError});
  device.nic.set_links(0b10);
  EXPECT_TRUE(nic.wait_for_event(1us));
  EXPECT_EQ(qp.query().state, QpState::kError);
  EXPECT_TRUE(device.wait_for_interrupt(1us));

  EXPECT_EQ(nic.next_async_event(), (AsyncEvent{EventKind::kAccessError, qp.number()}));
  EXPECT_TRUE(nic.wait_for_event(1us));
  EXPECT_EQ(nic.next_async_event(), (AsyncEvent{EventKind::kPortDown, 0}));
  EXPECT_EQ(nic.next_async_event(), std::nullopt);
  EXPECT_FALSE(nic.wait_for_event(1us));
  EXPECT_EQ(nic.links_up(), 0b10U);
}

TEST_F(Control, EventsOfADestroyedObjectAreDropped) {
  {
    const CompletionQueue gone{nic, 1};
    const QueuePair qp{domain, cq, cq, {.number = 1}};
    device.fire(gone.number());
    device.fire(cq.number());
    device.nic.events.push_back({.index = 1});
    device.nic.set_links(0b01);
    EXPECT_TRUE(nic.wait_for_event(1us));
  }
  EXPECT_EQ(nic.next_async_event(), (AsyncEvent{EventKind::kPortDown, 1}));
  EXPECT_EQ(nic.next_async_event(), std::nullopt);
  EXPECT_EQ(nic.next_completion_event(), &cq);
  EXPECT_EQ(nic.next_completion_event(), nullptr);
}

TEST_F(Control, AnInterruptWithNoEventIsAnErrorAndNoHang) {
  device.interrupt_stuck = true;
  EXPECT_THAT([&] { nic.wait_for_event(1us); }, fails_with("do not reach memory"));
}

TEST(Open, ADeviceWithItsOwnMemoryHoldsEventRingsOnlyWhileADriverWantsThem) {
  FakeDevice device;
  device.own_memory = true;
  Nic killed{device};
  const CompletionQueue cq{killed, 1};
  EXPECT_FALSE(device.nic.events_open());
  for (uint32_t change = 0; change < 300; ++change) {
    device.nic.set_links(change % 2 == 0 ? 0b01 : 0b11);
    ASSERT_TRUE(killed.wait_for_event(1us));
    ASSERT_EQ(killed.next_async_event(),
              (AsyncEvent{change % 2 == 0 ? EventKind::kPortDown : EventKind::kPortUp, 1}));
  }
  killed.abandon();
  const Nic next{device};
  EXPECT_FALSE(device.nic.events_open());
}

TEST(FunctionReset, WaitsForFirmwareButNotForEver) {
  FakeDevice device;
  device.firmware_runs = false;
  EXPECT_THAT([&] { Nic::reset_function(device); }, fails_with("its DMA may go on"));
  device.firmware_runs = true;
  Nic::reset_function(device);
  Nic nic{device};
  EXPECT_EQ(ProtectionDomain{nic}.number(), 0U);
}

// In these three, the fixture's destructors must also return, and unmap everything.
TEST_F(Control, SilentFirmwareIsWaitedForOnlyOnce) {
  QueuePair qp{domain, cq, cq};
  device.firmware_runs = false;
  EXPECT_THAT([&] { qp.fail(); }, fails_with("fail_qp failed: the firmware did not answer"));
  const uint32_t writes = device.writes;
  EXPECT_THAT([&] { qp.fail(); }, fails_with("stopped answering"));
  EXPECT_EQ(device.writes, writes);
}

TEST_F(Control, AStuckInterruptDoesNotHangACommand) {
  device.firmware_runs = false;
  device.interrupt_stuck = true;
  EXPECT_THAT([&] { CompletionQueue(nic, 1); }, fails_with("did not answer"));
}

TEST_F(Control, DestructorsSurviveADeviceThatThrows) {
  {
    QueuePair qp{domain, cq, cq};
    ASSERT_TRUE(qp.post_receive(1));
    device.complete(qp.number(), 1, {.result = {.receive = true}});
    device.unplugged = true;
  }
  EXPECT_THAT(poll_ids(cq), testing::IsEmpty());
}

TEST_F(Control, TheOuterPrefixMayBeGiven) {
  NetworkConfig network{.ports = {{}}};
  network.outer_prefix = parse_ip_address("2001:db8::");
  nic.configure_network(network);
  EXPECT_EQ(device.nic[layout::kControlOuterPrefixAddr], 0x2001'0DB8U);
}

TEST_F(Control, AQpTakesNoCqOfAnotherNic) {
  FakeDevice other_device;
  Nic other{other_device};
  CompletionQueue foreign{other, 8};
  const auto refused = fails_with("a QP's domain and CQs must belong to one NIC");
  EXPECT_THAT([&] { QueuePair(domain, foreign, cq); }, refused);
  EXPECT_THAT([&] { QueuePair(domain, cq, foreign); }, refused);
}

TEST_F(Control, AnMtuOrRoundTripBeyondItsRangeIsNamed) {
  QueuePair qp{domain, cq, cq};
  for (const uint32_t mtu : {128U, 8192U}) {
    connection.mtu = mtu;
    EXPECT_THAT([&] { qp.connect(connection); }, fails_with("MTU is " + std::to_string(mtu)));
  }
  connection.mtu = 4096;
  connection.base_rtt = 1s + 1ns;
  EXPECT_THAT([&] { qp.connect(connection); }, fails_with("must be from 1 ns to 1 s"));
}

}  // namespace
}  // namespace mrc::test
