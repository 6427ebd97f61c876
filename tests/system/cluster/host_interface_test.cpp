// What a driver on PCIe relies on: events in its memory, and a reset that ends all DMA.
#include <gmock/gmock.h>

#include <deque>

#include "sim/nic/simulated_nic.hpp"
#include "tests/sim/run/two_hosts.hpp"

namespace mrc::sim {
namespace {

/// A host's NIC, with a count of its register reads.
class CountingDevice final : public Device {
 public:
  explicit CountingDevice(Host& host) : host_{&host} {}

  uint32_t read_register(uint32_t address) override {
    ++reads;
    return host_->read_register(address);
  }
  void write_register(uint32_t address, uint32_t value) override {
    host_->write_register(address, value);
  }
  uint64_t map(std::span<std::byte> buffer) override { return host_->map(buffer); }
  void unmap(uint64_t address) noexcept override { host_->unmap(address); }
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override {
    return host_->wait_for_interrupt(timeout);
  }
  [[nodiscard]] const DeviceInfo* description() const override { return host_->description(); }

  uint64_t reads = 0;

 private:
  Host* host_;
};

/// A driver of its own, with a QP that writes to the same place in its peer's region.
struct OwnDriver {
  static constexpr uint32_t kBytes = 64 << 10;

  explicit OwnDriver(Host& host) : device{host} {}

  void connect(OwnDriver& peer, uint32_t first_psn) {
    Connection connection = nic.settings_for(qp.number());
    connection.peer_address = peer.device.description()->address();
    connection.peer_qpn = peer.qp.number();
    connection.send = connection.receive = {.first_psn = first_psn, .mpr = 1, .max_wimm = 16};
    qp.connect(connection);
    target = peer.region.slice(0, 0);
  }
  void write(uint32_t length) {
    ASSERT_TRUE(qp.post_send({.gather = {region.slice(0, length)},
                              .remote_address = target.address,
                              .remote_key = target.key}));
  }
  /// Sleeps for the completion of the oldest request.
  CompletionStatus completion() {
    Completion completion;
    while (cq.poll({&completion, 1}) == 0) {
      cq.arm();
      if (!nic.wait_for_event(std::chrono::milliseconds{100})) throw Error{"no event came"};
      EXPECT_EQ(nic.next_completion_event(), &cq);
    }
    return completion.status;
  }

  CountingDevice device;
  Nic nic{device};
  ProtectionDomain domain{nic};
  std::vector<std::byte> bytes = std::vector<std::byte>(kBytes);
  MemoryRegion region{domain, bytes, RegionOptions{.remote_write = true}};
  CompletionQueue cq{nic, 64};
  QueuePair qp{domain, cq, cq};
  GatherEntry target;
};

class HostInterface : public OnProfile {
 protected:
  static constexpr std::array<uint32_t, 2> kHosts{0, 1};

  void start(const std::string& bus) {
    cluster_ = std::make_unique<Cluster>(
        scenario({"host.bus=" + bus, "traffic.dst=1", "fabric.link_latency=50ns"}));
    for (const uint32_t host : kHosts) {
      cluster_->host(host);
      cluster_->driver(host).abandon();
    }
    open_drivers();
    cluster_->start();
  }
  void stop() {
    drivers_.clear();
    EXPECT_THAT(cluster_->host(0).violations().first(), testing::IsEmpty());
    EXPECT_THAT(cluster_->host(1).violations().first(), testing::IsEmpty());
  }
  void open_drivers() {
    for (const uint32_t host : kHosts) drivers_.emplace_back(cluster_->host(host));
    drivers_[0].connect(drivers_[1], 7);
    drivers_[1].connect(drivers_[0], 7);
  }

  std::unique_ptr<Cluster> cluster_;
  std::deque<OwnDriver> drivers_;
};
MRC_ON_EVERY_PROFILE(HostInterface);

TEST_P(HostInterface, TheDataPathReadsNoRegister) {
  for (const char* bus : {"ideal", "pcie3x16"}) {
    start(bus);
    OwnDriver& sender = drivers_[0];
    const uint64_t reads = sender.device.reads;
    for (int round = 0; round < 140; ++round) {  // More than a lap of the ring.
      sender.bytes[0] = std::byte(round);
      sender.write(8);
      ASSERT_EQ(sender.completion(), CompletionStatus::kSuccess);
      ASSERT_EQ(drivers_[1].bytes[0], std::byte(round));
    }
    EXPECT_FALSE(sender.nic.wait_for_event(std::chrono::microseconds{5}));

    ++sender.target.key;
    sender.write(8);
    ASSERT_TRUE(sender.nic.wait_for_event(std::chrono::milliseconds{1}));
    EXPECT_EQ(sender.nic.next_async_event(),
              (AsyncEvent{EventKind::kSendFailed, sender.qp.number()}));
    EXPECT_EQ(sender.device.reads, reads) << bus;
    stop();
  }
}

// The simulated host reports any DMA to a buffer that has been unmapped.
TEST_P(HostInterface, AResetUnderTrafficEndsAllDmaAndTheNextDriverStartsClean) {
  for (const char* bus : {"ideal", "pcie3x16"}) {
    start(bus);
    Host& host = cluster_->host(0);
    uint64_t bursts = 0;
    host.nic().observe_dma([&](const DmaBurst&) { ++bursts; });
    for (const bool dma_fails : {false, true, false}) {
      for (OwnDriver& driver : drivers_) {
        driver.cq.arm();
        for (int i = 0; i < 32; ++i) driver.write(OwnDriver::kBytes);
      }
      const uint64_t under_way = bursts + 40;
      ASSERT_TRUE(cluster_->run_until([&] { return bursts > under_way; }, 10 * kMillisecond));
      if (dma_fails) host.memory().fail(0, ~uint64_t{0});

      drivers_[0].nic.abandon();
      Nic::reset_function(host);
      const uint64_t at_reset = bursts;
      drivers_.pop_front();
      cluster_->run_for(4 * cluster_->scenario().base_rtt);  // The peer goes on sending.
      EXPECT_EQ(bursts, at_reset) << bus;

      host.memory().repair();
      drivers_.clear();
      open_drivers();
      std::ranges::fill(drivers_[0].bytes, std::byte{0x5A});
      drivers_[0].write(5000);
      EXPECT_EQ(drivers_[0].completion(), CompletionStatus::kSuccess);
      EXPECT_EQ(drivers_[1].bytes[4999], std::byte{0x5A});
      EXPECT_EQ(drivers_[0].nic.next_async_event(), std::nullopt);
    }
    stop();
  }
}

}  // namespace
}  // namespace mrc::sim
