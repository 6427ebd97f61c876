// A Host needs nothing of its NIC but the connectors. This program links no RTL and no bus model.
#include "sim/host/host.hpp"

#include <gmock/gmock.h>

#include <array>
#include <numeric>

#include "sim/host/access_log.hpp"
#include "sim/kernel/simulation_error.hpp"
#include "tests/sim/host/fake_nic.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// The NIC's port is looped back to itself.
class HostOnFakeNic : public InScratchFolder, public Cables {
 protected:
  static constexpr Time kLoopTime = 3 * kMicrosecond;
  static constexpr uint32_t kMbps = 1'000;
  struct alignas(FakeNic::kFrameBytes) Buffer : std::array<uint8_t, FakeNic::kFrameBytes> {};

  void plug_in(AccessLog* log = nullptr) {
    const auto make_nic = [this](const NicConnectors& connectors) {
      auto made = std::make_unique<FakeNic>(connectors);
      nic_ = made.get();
      return made;
    };
    host_ = std::make_unique<Host>(
        Host::Settings{.dma_address_bits = 32, .nic_clock_khz = 1'000'000}, make_nic, *this,
        [this](Time limit) { return nic_->step(limit); }, log);
    nic_->start(0);
  }

  void give(uint32_t address, Buffer& buffer) {
    const std::span<uint8_t> bytes = buffer;
    host_->write_register(address,
                          static_cast<uint32_t>(host_->map(std::as_writable_bytes(bytes))));
  }

  [[nodiscard]] uint32_t mbps(uint32_t /*port*/, Time /*now*/) const override { return kMbps; }
  void sent(uint32_t port, Frame frame, Time /*now*/, Time last_bit) override {
    nic_->receive(port, {last_bit + kLoopTime, std::move(frame)});
  }
  void receiving(uint32_t /*port*/, const Arrival& /*arrival*/, Time /*now*/) override {}

  FakeNic* nic_ = nullptr;
  std::unique_ptr<Host> host_;
};

TEST_F(HostOnFakeNic, ReadBlocksUntilTheNicAnswers) {
  plug_in();
  host_->write_register(FakeNic::kLanding, 7);
  EXPECT_EQ(nic_->now(), 0);
  EXPECT_EQ(host_->read_register(FakeNic::kLanding), 7);
  EXPECT_EQ(nic_->now(), FakeNic::kAccessTime);
}

TEST_F(HostOnFakeNic, BytesCrossMemoryAndTheCableAndRaiseTheInterrupt) {
  AccessLog log{path("log")};
  plug_in(&log);
  Buffer source{};
  Buffer landing{};
  std::iota(source.begin(), source.end(), 1);
  give(FakeNic::kLanding, landing);
  give(FakeNic::kSend, source);

  EXPECT_FALSE(host_->wait_for_interrupt(1us));
  ASSERT_TRUE(host_->wait_for_interrupt(10us));
  EXPECT_EQ(nic_->now(), FakeNic::kAccessTime + wire_time(source.size(), kMbps) + kLoopTime);
  EXPECT_TRUE(landing == source);
  EXPECT_EQ(host_->violations().count(), 0);
  log.flush();
  EXPECT_THAT(read("log"), HasSubstr("fake 100 100ns nic: dma read of 64 bytes"));
}

TEST_F(HostOnFakeNic, StrayDmaIsAViolation) {
  plug_in();
  host_->write_register(FakeNic::kSend, 0);
  host_->flush_writes();
  EXPECT_EQ(host_->violations().count(), 1);
}

TEST_F(HostOnFakeNic, FirmwareRunsOnItsOwnPort) {
  plug_in();
  host_->write_register(FakeNic::kLanding, 0);
  nic_->run_until(10 * kMicrosecond);
  EXPECT_GT(nic_->firmware.reads, 0);
  EXPECT_EQ(nic_->host.reads, 0);
}

TEST_F(HostOnFakeNic, SilentNicHaltsTheHost) {
  plug_in();
  nic_->host.answering = false;
  EXPECT_THROW(host_->read_register(0), SimulationError);
  EXPECT_EQ(host_->halted(), "fake: the NIC does not answer a register access");
}

}  // namespace
}  // namespace mrc::sim
