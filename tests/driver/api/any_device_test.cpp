// The library on simulated hosts in this process, with no server and no socket.
#include <mrc_ctl.h>

#include <map>
#include <mutex>

#include "driver/api/context.hpp"
#include "sim/run/cluster.hpp"
#include "sim/run/settings.hpp"
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

using layout::CommandOpcode;
/// The arguments that each command last had.
using Commands = std::map<CommandOpcode, std::vector<uint32_t>>;

/// One host of a cluster, which takes one thread at a time. It has no optional capability but its
/// description, and notes the commands that pass.
class HostDevice final : public Device {
 public:
  HostDevice(Device& host, std::mutex& mutex, Commands& commands)
      : host_{&host}, mutex_{&mutex}, commands_{&commands} {}

  uint32_t read_register(uint32_t address) override {
    const std::lock_guard lock{*mutex_};
    return host_->read_register(address);
  }
  void write_register(uint32_t address, uint32_t value) override {
    const std::lock_guard lock{*mutex_};
    if (address - layout::kMailboxAddr < layout::kMailboxCount * layout::kMailboxStride) {
      words_.push_back(value);
    } else if (address == layout::kDeviceCommandProducerAddr) {
      (*commands_)[layout::CommandHeader::unpack(words_.at(0)).opcode].assign(words_.begin() + 1,
                                                                              words_.end());
      words_.clear();
    }
    host_->write_register(address, value);
  }
  uint64_t map(std::span<std::byte> buffer) override {
    const std::lock_guard lock{*mutex_};
    return host_->map(buffer);
  }
  void unmap(uint64_t dma_address) noexcept override {
    const std::lock_guard lock{*mutex_};
    host_->unmap(dma_address);
  }
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override {
    const std::lock_guard lock{*mutex_};
    return host_->wait_for_interrupt(timeout);
  }
  [[nodiscard]] const DeviceInfo* description() const override { return host_->description(); }

 private:
  Device* host_;
  std::mutex* mutex_;
  Commands* commands_;
  std::vector<uint32_t> words_;
};

class AnyDevice : public testing::Test {
 protected:
  std::unique_ptr<Device> device_of(sim::Host& host) {
    return std::make_unique<HostDevice>(host, mutex_, commands_);
  }
  ibv_context* open(sim::Host& host) { return api::VerbsContext::open(device_of(host)); }

  /// What the NIC was told of the last connection. A CC profile's number is firmware's choice.
  Commands settings_given() {
    const std::lock_guard lock{mutex_};
    Commands given = std::exchange(commands_, {});
    std::erase_if(given, [](const auto& command) {
      return command.first != CommandOpcode::kReadyToReceive &&
             command.first != CommandOpcode::kReadyToSend &&
             command.first != CommandOpcode::kCreateProfile;
    });
    uint32_t& word =
        given.at(CommandOpcode::kReadyToSend).at(layout::SendArguments::kCongestionWord);
    auto congestion = layout::CongestionSettings::unpack(word);
    congestion.profile = 0;
    word = congestion.pack();
    return given;
  }

  std::mutex mutex_;
  Commands commands_;
};

TEST_F(AnyDevice, AWriteArrivesAndItsEventFires) {
  sim::Cluster cluster{sim::parse_scenario("nic.profile = '1x100g'")};
  sim::Host& first = cluster.host(0);
  sim::Host& second = cluster.host(5);
  cluster.start();
  Host a{0, open(first)};
  Host b{5, open(second)};
  ibv_device_attr device{};
  ASSERT_EQ(ibv_query_device(a.verbs, &device), 0);
  EXPECT_EQ(device.max_qp, 128);
  EXPECT_EQ(std::to_array(b.gid.raw), second.description()->address());
  mrc_ctl_device_attr control{};
  EXPECT_EQ(mrc_ctl_query_device(a.verbs, &control), 0);
  uint64_t time = 0;
  EXPECT_FAILS(mrc_ext_simulated_time(a.verbs, &time), -1, EOPNOTSUPP);

  const Link link{a, b};
  must(post_receive(link.to, 1) == 0 && mrc_req_notify_cq(b.cq, 0) == 0);
  ASSERT_EQ(Write(a, b, 100'000).with_immediate(7).post(link.from), 0);
  mrc_ack_cq_events(b.next_fired(), 1);
  EXPECT_EQ(ntohl(completion(b.cq).imm_data), 7U);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(b.holds(a, 0, 100'000));
}

TEST_F(AnyDevice, EveryWayInGivesTheNicTheSettingsOfARun) {
  constexpr uint32_t kPeerQpn = 4096;  // The first entry of any profile's table.
  const std::vector<std::vector<std::string>> scenarios{
      {},
      {"fabric.link_latency=20us"},
      {"fabric.pods=2", "fabric.planes=3"},
      {"transport.mtu=1024", "transport.paths=4", "transport.routing=ecmp"},
      {"nic.profile=1x100g", "host.dma_latency=10us", "host.stall=0.3"},
      {"nic.profile=1x100g", "fabric.trimming=false", "fabric.queue=1MB", "fault.factor=0.1"},
      {"nic.profile=1x100g", "transport.timestamps=false", "transport.ip_version=4"},
      {"nic.profile=1x100g", "transport.gamma=0.5", "transport.timeout=1ms", "transport.retries=3",
       "transport.window=512", "transport.dynamic_mpr=false", "transport.reorder=off"},
      {"nic.profile=2x1g", "transport.window=128", "transport.max_wimm=32"}};
  for (const auto& overrides : scenarios) {
    SCOPED_TRACE(testing::PrintToString(overrides));
    sim::Cluster cluster{sim::parse_scenario("", overrides)};
    sim::Host& host = cluster.host(0);
    const IpAddress peer = host.description()->address();
    const auto by_driver = [&](Connection connection) {
      const std::unique_ptr<Device> device = device_of(host);
      Nic nic{*device};
      ProtectionDomain domain{nic};
      CompletionQueue cq{nic, 1};
      connection.peer_address = peer;
      connection.peer_qpn = kPeerQpn;
      QueuePair{domain, cq, cq}.connect(connection);
      return settings_given();
    };
    Connection of_run = sim::connection_settings(cluster.scenario());
    const Commands expected = by_driver(of_run);
    EXPECT_EQ(by_driver({.expected_qps = 1}), expected);
    // So that a thousand more QPs fit, the MPR stops at 16 unless the path needs more.
    const bool long_path = cluster.scenario().base_rtt > 100 * sim::kMicrosecond;
    of_run.send.mpr = of_run.receive.mpr = std::min(of_run.send.mpr, long_path ? 32U : 16U);
    EXPECT_EQ(by_driver({}), by_driver(of_run));
    // A verbs program must give a timeout and a retry count, and ours gives 18 and 7.
    Connection of_verbs = sim::connection_settings(cluster.scenario());
    of_verbs.give_up = std::chrono::nanoseconds{4096} * (1 << 18) * 8;
    const Commands expected_of_verbs = by_driver(of_verbs);

    const Host program{0, open(host)};
    ibv_qp_attr attr = towards(program.gid, kPeerQpn);
    mrc_qp* const qp = program.make_qp();
    connect(qp, attr);
    EXPECT_EQ(settings_given(), expected) << "the OCP API";
    must(mrc_destroy_qp(qp) == 0);

    ibv_cq* const cq = must(ibv_create_cq(program.verbs, 1, nullptr, nullptr, 0));
    ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC};
    ibv_qp* const rc = must(ibv_create_qp(program.pd, &init));
    attr = verbs_towards(program.gid, kPeerQpn);
    attr.path_mtu = static_cast<ibv_mtu>(std::bit_width(of_run.mtu / 256));
    bring_to(rc, IBV_QPS_RTS, attr);
    EXPECT_EQ(settings_given(), expected_of_verbs) << "verbs";
  }
}

}  // namespace
}  // namespace mrc::test
