// Clients that keep the rules: their data, events and time.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <poll.h>

#include "mrc/serve_protocol.hpp"
#include "sim/run/settings.hpp"
#include "sim/serve/pace.hpp"
#include "sim/serve/virtual_registers.hpp"
#include "tests/sim/serve/raw_client.hpp"
#include "tests/sim/serve/served_end.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;

using Serve = ServedFabric;

constexpr auto kSuccess = CompletionStatus::kSuccess;

bool readable(int fd, int milliseconds = 0) {
  pollfd entry{fd, POLLIN};
  return poll(&entry, 1, milliseconds) == 1 && (entry.revents & POLLIN) != 0;
}

class EachProfile : public ServedFabric, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Serve, EachProfile, testing::Values("2x1g", "1x100g", "8x100g"));

TEST_P(EachProfile, CarriesAWriteWithImmediate) {
  serve(fmt::format("nic.profile = '{}'", GetParam()));
  ServedEnd sender{socket(), 0};
  ServedEnd receiver{socket(), 5};
  sender.pair_with(receiver);
  sender.fill();
  ASSERT_TRUE(receiver.qp.post_receive(7));
  SendRequest request = sender.request(20'001);
  request.immediate = 0xC0FFEE;
  sender.post(request);

  const Completion received = receiver.completion();
  EXPECT_TRUE(receiver.holds(20'001));
  EXPECT_EQ(received.id, 7);
  EXPECT_EQ(received.immediate, 0xC0FFEE);
  EXPECT_EQ(sender.completion().status, kSuccess);
  EXPECT_EQ(receiver.nic.counter("rx_data"), 5);
  EXPECT_FALSE(server_said("misuse")) << server_output();
}

TEST_F(Serve, ConnectsTwoClientsOfOneNic) {
  serve();
  ServedEnd sender{socket(), 1};
  ServedEnd receiver{socket(), 1};
  sender.pair_with(receiver);
  sender.fill();
  EXPECT_EQ(sender.write(9000), kSuccess);
  EXPECT_TRUE(receiver.holds(9000));
}

TEST_F(Serve, TakesTheManualsFirstWriteFromASecondDriver) {
  serve();
  RawClient raw{socket(), 0};
  ServedEnd receiver{socket(), 2};
  std::vector<std::byte> bytes(30'000);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = ServedEnd::pattern(i);
  const DmaMapping mapping{raw.device, bytes};
  const uint32_t domain = raw.made(raw.run(RawClient::Opcode::kCreateDomain, 0));
  const uint32_t key = raw.made(raw.create_key(domain, mapping.address(), 30'000));
  const uint32_t cq = raw.made(raw.create_cq(raw.completions.address()));
  const uint32_t qpn = raw.made(raw.create_qp(domain, cq));
  raw.made(raw.connect(qpn, receiver.card()));
  receiver.settings.dynamic_mpr = false;
  receiver.connect({raw.device.info().address(), qpn});

  RawClient::request({{0, 0, 30'000, key}}, receiver.card().buffer).pack(raw.sends.at(1));
  raw.ring(layout::kQpDoorbellsSendAddr, qpn, 2);
  const std::atomic_ref word{raw.completions.at(0)[layout::Completion::kResultWord]};
  ASSERT_TRUE(eventually([&] { return layout::CompletionResult::unpack(word).phase; }));
  EXPECT_EQ(layout::CompletionResult::unpack(word).status, kSuccess);
  EXPECT_TRUE(receiver.holds(30'000));
}

TEST_F(Serve, RaisesTheInterruptOfTheArmedCqsOwnerAlone) {
  serve();
  ServedEnd sender{socket(), 0};
  ServedEnd neighbour{socket(), 0};
  ServedEnd receiver{socket(), 2};
  sender.pair_with(receiver);
  neighbour.nic.enable_event_interrupts();
  sender.cq.arm(false);
  EXPECT_FALSE(sender.nic.wait_for_event(1ms));
  EXPECT_FALSE(readable(sender.device.interrupt_fd()));

  sender.post(sender.request(1));
  EXPECT_TRUE(readable(sender.device.interrupt_fd(), 60'000));
  EXPECT_FALSE(neighbour.nic.wait_for_event(0ms));
  EXPECT_EQ(sender.nic.next_completion_event(), &sender.cq);
  EXPECT_FALSE(sender.device.wait_for_interrupt(0ms));  // Its doorbell is a posted write.
  EXPECT_FALSE(readable(sender.device.interrupt_fd()));
}

TEST_F(Serve, DescribesTheHostAndTheScenario) {
  const std::string text =
      "transport = {mtu = 1024, routing = 'ecmp', give_up = 'never', hop_limit = 9}\n"
      "fabric.planes = 3";
  serve(text);
  const Scenario scenario = parse_scenario(text);
  const DeviceInfo info = SocketDevice{socket(), 6}.info();
  const NetworkConfig network = network_config(scenario, 6);
  const Connection connection = connection_settings(scenario);
  EXPECT_EQ(info.host, 6);
  EXPECT_EQ(info.hosts, 16);
  EXPECT_EQ(info.address(), network.address);
  ASSERT_EQ(info.network.ports.size(), 3);
  EXPECT_EQ(info.network.ports[2].mac, network.ports[2].mac);
  EXPECT_EQ(info.network.uplinks, 4);
  EXPECT_EQ(info.network.stranger_routing, Routing::kEcmp);
  EXPECT_EQ(info.network.options.pack(), network.options.pack());
  EXPECT_EQ(info.connection.mtu, 1024);
  EXPECT_EQ(info.connection.give_up, Connection::kNever);
  EXPECT_EQ(info.connection.routing, Routing::kEcmp);
  EXPECT_EQ(info.connection.base_rtt, connection.base_rtt);
  EXPECT_EQ(info.connection.nscc, connection.nscc);
  EXPECT_FALSE(info.connection.inherits);
  EXPECT_EQ(info.fabric, device_info(scenario, 6, network).fabric);
  EXPECT_THROW(protocol::decode_info("mtu=big\n"), protocol::MalformedMessage);
}

TEST_F(Serve, RecoversFromTheScenariosLossOnAHostThatJoinsLate) {
  serve(std::string{kSmallFabric} + "[[fault]]\nkind = 'loss'\nrate = 0.2\n");
  ServedEnd sender{socket(), 0};
  ServedEnd early{socket(), 1};
  early.connect(early.card());
  EXPECT_EQ(early.write(1), kSuccess);
  ServedEnd late{socket(), 3};
  sender.pair_with(late);
  sender.fill();
  for (int round = 0; round < 5; ++round) EXPECT_EQ(sender.write(ServedEnd::kBytes), kSuccess);
  EXPECT_TRUE(late.holds(ServedEnd::kBytes));
  EXPECT_GT(sender.nic.counter("tx_resent"), 0);
}

TEST_F(Serve, GivesPortEventsToEveryClientThoughNoneSends) {
  serve(std::string{kSmallFabric} +
        "[[fault]]\nkind = 'down'\nhost = 0\nat = '100us'\nuntil = '150us'\nevery = '200us'\n");
  ServedEnd first{socket(), 0};
  ServedEnd second{socket(), 0, false};
  for (ServedEnd* end : {&first, &second}) {
    AsyncEvent event = end->event();
    if (event.kind == EventKind::kPortUp) event = end->event();  // It came during an outage.
    EXPECT_EQ(event, (AsyncEvent{EventKind::kPortDown, 0}));
    EXPECT_EQ(end->event(), (AsyncEvent{EventKind::kPortUp, 0}));
  }
  EXPECT_GE(first.device.simulated_time(), 150us);
}

TEST_F(Serve, GivesEvEventsToTheOwnerAndToWatchers) {
  serve(std::string{kSmallFabric} + "[[fault]]\nkind = 'blackhole'\nspine = 1\n");
  ServedEnd sender{socket(), 0};
  ServedEnd receiver{socket(), 2};
  SocketDevice watcher{socket(), 0};
  SocketDevice other{socket(), 0};
  watcher.watch_ev_events();
  sender.settings.ev_events = true;
  sender.pair_with(receiver);
  sender.post(sender.request(ServedEnd::kBytes));

  const AsyncEvent event = sender.event();
  EXPECT_EQ(event.kind, EventKind::kEvFailed);
  EXPECT_EQ(event.subject, sender.qp.number());
  const layout::InterruptCauses async{.async_event = true};
  for (SocketDevice* device : {&watcher, &other}) {
    Nic nic{*device};
    nic.enable_event_interrupts();  // What has waited comes with the rings.
    EXPECT_EQ(device->read_register(layout::kDeviceInterruptStatusAddr),
              device == &watcher ? async.pack() : 0);
  }
}

TEST_F(Serve, AFunctionResetEndsOnlyThatClientsObjects) {
  serve(kSmallFabric);
  ServedEnd sender{socket(), 0};
  ServedEnd receiver{socket(), 2};
  ServedEnd bystander{socket(), 0};
  sender.pair_with(receiver);
  sender.post(sender.request(ServedEnd::kBytes));

  sender.nic.abandon();
  Nic::reset_function(sender.device);
  const std::vector<ServedQp> left = bystander.device.queue_pairs();
  ASSERT_EQ(left.size(), 1U);
  EXPECT_EQ(left[0].number, bystander.qp.number());
  Nic next{sender.device};
  const CompletionQueue cq{next, 1};
  EXPECT_EQ(next.next_async_event(), std::nullopt);
}

TEST_F(Serve, StartsTimeWithTheFirstSendAndSleepsWhenIdle) {
  serve();
  ServedEnd sender{socket(), 0};
  ServedEnd receiver{socket(), 2};
  sender.pair_with(receiver);
  EXPECT_EQ(sender.device.simulated_time(), 0ns);
  EXPECT_EQ(sender.write(1), kSuccess);
  EXPECT_GT(receiver.device.simulated_time(), 4us);  // Eight links.

  // It holds the time that the server has run, and how often.
  const auto scheduling = [this] { return read(fmt::format("/proc/{}/schedstat", server().id())); };
  if (scheduling().empty()) GTEST_SKIP() << "the kernel keeps no scheduling statistics";
  std::chrono::nanoseconds time{};
  EXPECT_TRUE(eventually([&] {
    time = sender.device.simulated_time();
    std::this_thread::sleep_for(20ms);
    const std::string before = scheduling();
    std::this_thread::sleep_for(200ms);
    return scheduling() == before && sender.device.simulated_time() == time;
  }));
  EXPECT_LT(time, 1ms);
}

TEST_F(Serve, FailsAQpWhosePeerNeverAnswers) {
  serve(kSmallFabric, {"--set", "transport.retries=2"});
  ServedEnd sender{socket(), 0};
  ServedEnd neighbour{socket(), 0};
  const ServedEnd silent{socket(), 2};
  sender.connect(silent.card());
  EXPECT_EQ(sender.write(1), CompletionStatus::kRetryExceeded);
  EXPECT_EQ(sender.event(), (AsyncEvent{EventKind::kSendFailed, sender.qp.number()}));
  EXPECT_EQ(neighbour.nic.next_async_event(), std::nullopt);
}

TEST_F(Serve, ReachesAPeerThatConnectsLate) {
  serve();
  ServedEnd sender{socket(), 0};
  ServedEnd receiver{socket(), 2};
  sender.connect(receiver.card());
  sender.fill();
  sender.post(sender.request(100));
  ASSERT_TRUE(eventually([&] { return sender.nic.counter("tx_resent") > 0; }));
  receiver.connect(sender.card());
  EXPECT_EQ(sender.completion().status, kSuccess);
  EXPECT_TRUE(receiver.holds(100));
}

TEST_F(Serve, ServesAStoppedProcessWhoseCommandsNeverTimeOut) {
  serve();
  Process stopped{[this] {
    ServedEnd sender{socket(), 0};
    ServedEnd receiver{socket(), 2};
    sender.pair_with(receiver);
    sender.fill();
    sender.post(sender.request(ServedEnd::kBytes));
    raise(SIGSTOP);
    Completion completion;
    if (sender.cq.poll({&completion, 1}) != 1 || completion.status != kSuccess) return 1;

    SocketDevice device{socket(), 0};
    Nic impatient{device, 1ns};
    const ProtectionDomain domain{impatient};
    return receiver.holds(ServedEnd::kBytes) ? 0 : 2;
  }};
  ASSERT_EQ(waitpid(stopped.id(), nullptr, WUNTRACED), stopped.id());
  ServedEnd observer{socket(), 0};
  ASSERT_TRUE(eventually([&] { return observer.nic.counter("completions") == 1; }));
  observer.connect(observer.card());
  EXPECT_EQ(observer.write(1), kSuccess);  // Its completion lands after the other.
  stopped.signal(SIGCONT);
  EXPECT_EQ(stopped.wait(), 0);
}

TEST(ServedPace, HoldsBackOnlyWaiting) {
  constexpr Time kTrip = 10 * kMicrosecond;
  const Pace::Clock::time_point start{1h};
  Pace pace{kTrip};
  pace.on_progress(0, start);
  const auto seconds_until = [&](Time now, Time next) {
    return Pace::Seconds{pace.due(now, next) - start}.count();
  };
  EXPECT_EQ(seconds_until(0, 2 * kTrip), 0);
  EXPECT_NEAR(seconds_until(0, 3 * kTrip), 0.01, 0.001);
  EXPECT_NEAR(seconds_until(0, 67 * kMillisecond), 3.3, 0.1);
  EXPECT_NEAR(seconds_until(0, 60'000 * kMillisecond), 60, 0.1);  // Never ahead of real time.

  pace.on_wait(0, 3 * kTrip, 1.5s);
  EXPECT_NEAR(seconds_until(3 * kTrip, 3 * kTrip + 1), 10, 0.1);
  pace.on_progress(3 * kTrip, start);
  EXPECT_EQ(seconds_until(3 * kTrip, 4 * kTrip), 0);
}

TEST(ServedEvents, WaitForASlowDriverWithinBounds) {
  VirtualRegisters registers{[](const std::string& what) { ADD_FAILURE() << what; }};
  for (int change = 0; change <= 10'000; ++change) {
    registers.post_event({change % 2 == 0 ? EventKind::kPortDown : EventKind::kPortUp, 3});
  }
  registers.offer_event({EventKind::kEvFailed, 0});
  registers.post_event({EventKind::kAccessError, 70});
  registers.post_event({EventKind::kAccessError, 71});
  registers.forget(Topic::kQp, 70);
  std::vector<std::pair<uint32_t, uint32_t>> stored;
  registers.open_events([&](uint32_t place, uint32_t word) { stored.emplace_back(place, word); });
  ASSERT_EQ(std::exchange(stored, {}).size(), 128U);
  registers.write(layout::kEventDoorbellsAsyncEventAddr, 128);

  // On the second lap, the phase is 0.
  constexpr uint32_t kFirst = layout::EventRings::kAsyncEventsWord;
  EXPECT_EQ(stored, (decltype(stored){
                        {kFirst, layout::EventWord{EventKind::kPortDown, 3}.pack()},
                        {kFirst + 1, layout::EventWord{EventKind::kAccessError, 71}.pack()},
                        {kFirst + 2, layout::EventWord{EventKind::kEvEventsDropped, 0}.pack()}}));
}

}  // namespace
}  // namespace mrc::sim
