// Whatever one guest does, the server lives, the other function works, and the next driver is well.
#include <gmock/gmock.h>

#include <random>

#include "sim/serve/watch/addresses.hpp"
#include "sim/serve/watch/command.hpp"
#include "tests/sim/pci/user_client.hpp"

namespace mrc::sim {
namespace {

class PciIsolation : public PciFabric {
 protected:
  void SetUp() override {
    serve_functions();
    from_.emplace(a());
    to_.emplace(b());
    from_->pair_with(*to_);
  }
  void TearDown() override {
    from_.reset();
    to_.reset();
    expect_both_to_work();
    PciFabric::TearDown();
  }

  std::optional<GuestEnd> from_, to_;
};

TEST_F(PciIsolation, AReadOfUnmappedMemoryFailsItsRequest) {
  from_->guest.unmap(Guest::kFirstAddress);
  EXPECT_NE(from_->write(), CompletionStatus::kSuccess);
  EXPECT_TRUE(to_->holds(0));
  EXPECT_TRUE(server_said("DMA read at 0x100000000, outside any mapping")) << server_output();
}

TEST_F(PciIsolation, AWriteToReadOnlyMemoryDoesNotLand) {
  to_->guest.unmap(Guest::kFirstAddress);
  to_->guest.rights = VFIO_DMA_MAP_FLAG_READ;
  to_->guest.map(to_->bytes);
  EXPECT_NE(from_->write(), CompletionStatus::kSuccess);
  EXPECT_TRUE(to_->holds(0));
  EXPECT_TRUE(server_said("on host2")) << server_output();
  EXPECT_TRUE(server_said("which its mapping does not allow"));
}

TEST_F(PciIsolation, MemoryThatIsNotSharedIsExplained) {
  to_->guest.unmap(Guest::kFirstAddress);
  const vfio_user::DmaMap window{
      .flags = 3, .address = Guest::kFirstAddress, .size = GuestEnd::kBytes};
  ASSERT_EQ(to_->guest.call(Operation::kDmaMap, text_of(window)).error, 0U);
  EXPECT_NE(from_->write(), CompletionStatus::kSuccess);
  EXPECT_TRUE(server_said("QEMU needs share=on"));
}

TEST_F(PciIsolation, AFileThatShrinksGivesBusErrors) {
  ASSERT_EQ(ftruncate(to_->guest.file.get(), 0), 0);
  EXPECT_NE(from_->write(), CompletionStatus::kSuccess);
  EXPECT_TRUE(server_said("beyond the end of the client's file"));
  to_->guest.vanish();
  ASSERT_EQ(ftruncate(to_->guest.file.get(), Guest::kFileBytes), 0);
}

TEST_F(PciIsolation, WithoutBusMasteringNothingLands) {
  to_->guest.write(kConfig, PCI_COMMAND, PCI_COMMAND_MEMORY);
  ASSERT_EQ(to_->guest.read(kConfig, PCI_COMMAND) & PCI_COMMAND_MASTER, 0U);
  EXPECT_NE(from_->write(), CompletionStatus::kSuccess);
  EXPECT_TRUE(to_->holds(0));
  EXPECT_FALSE(server_said("misuse")) << "a kernel does so when a driver dies";

  to_->guest.vanish();
  Guest forgetful{b()};
  forgetful.call(Operation::kReset, "");
  Nic nic{forgetful, std::chrono::milliseconds{1}};
  const ProtectionDomain domain{nic};
  EXPECT_TRUE(reports("an interrupt was lost: the function is not a bus master"));
}

TEST_F(PciIsolation, AGuestThatVanishesUnderTrafficIsNotWrittenAgain) {
  for (int i = 0; i < 100; ++i) from_->post();
  ASSERT_EQ(from_->status(), CompletionStatus::kSuccess);
  to_->guest.vanish();

  // The next one has memory at the same addresses, while the old peer still sends.
  GuestEnd next{b()};
  std::ranges::fill(to_->bytes, std::byte{});
  EXPECT_EQ(Controller{next.nic}.queue_pairs().size(), 1U);
  const auto then = next.guest.simulated_clock().value() + std::chrono::microseconds{50};
  ASSERT_TRUE(eventually([&] {
    next.guest.read_register(layout::kDeviceTicksAddr);
    return next.guest.simulated_clock() > then;
  }));
  EXPECT_TRUE(next.holds(0));
  EXPECT_TRUE(to_->holds(0));
  from_->guest.vanish();
  EXPECT_FALSE(server_said("misuse")) << server_output();
}

TEST_F(PciIsolation, TheNextDriverHasTheFabricsSettingsAndNoDenial) {
  from_->qp.reset();
  from_->nic.deny_uplink({0, 0});
  NetworkConfig elsewhere = from_->guest.info.network;
  elsewhere.options.udp_port = 9;
  from_->nic.configure_network(elsewhere);
  from_->guest.vanish();
}

TEST_F(PciIsolation, EachMisuseIsReportedAndIgnored) {
  Guest& guest = from_->guest;
  const auto expect_report = [&](uint32_t address, uint32_t value, const char* report) {
    guest.write_register(address, value);
    guest.read_register(0);
    EXPECT_TRUE(server_said(report)) << report << '\n' << server_output();
  };
  const uint32_t entry = from_->qp.number() % from_->nic.limits().qps;
  expect_report(layout::kQpDoorbellsSendAddr + entry * layout::kQpDoorbellsStride, 1000,
                "send ring overrun");
  expect_report(layout::kQpDoorbellsSendAddr + 9 * layout::kQpDoorbellsStride, 2,
                "qp_doorbells[9].send, a QP that is dead");
  expect_report(layout::kCqDoorbellsArmAddr + 9 * layout::kCqDoorbellsStride, 0,
                "a CQ that is dead");
  expect_report(layout::kDeviceCommandProducerAddr, 200, "command ring overrun");
  expect_report(layout::kEventDoorbellsCompletionAddr, 1, "only 0 events have been written");
  expect_report(layout::kQpsAddr, 0, "which no driver can write");
  EXPECT_EQ(guest.read_register(layout::kControlAttentionAddr), UINT32_MAX);
  EXPECT_TRUE(server_said("read of control.attention, which no driver can read"));
  EXPECT_EQ(from_->write(), CompletionStatus::kSuccess);
  EXPECT_TRUE(to_->holds(GuestEnd::kBytes));
}

TEST_F(PciIsolation, ADriverThatRunsWildHarmsNoOther) {
  violations_expected_ = true;  // It changes requests that the NIC is sending.
  ServedEnd first{socket(), 1};
  ServedEnd second{socket(), 3};
  first.pair_with(second);
  Guest& guest = from_->guest;
  for (int i = 0; i < 4; ++i) from_->post();

  std::mt19937 random{static_cast<uint32_t>(testing::UnitTest::GetInstance()->random_seed() *
                                            GTEST_FLAG_GET(shuffle))};
  const auto number = [&] { return static_cast<uint32_t>(random() >> random() % 32); };
  const std::span<std::byte> rings{from_->bytes.data() + GuestEnd::kBytes, 8 * Guest::kPage};
  for (int step = 0; step < 400; ++step) {
    const auto producer =
        static_cast<uint8_t>(guest.read_register(layout::kDeviceCommandProducerAddr));
    const layout::CommandHeader header{static_cast<layout::CommandOpcode>(random() % 56),
                                       random() % 2 == 0 ? from_->qp.number() : number() % 4};
    guest.write_register(mailbox_address(command_word(producer, 0)), header.pack());
    for (int word = 0; word < 4; ++word) {
      guest.write_register(mailbox_address(command_word(producer, 1 + number() % 31)), number());
    }
    guest.write_register(layout::kDeviceCommandProducerAddr, producer + 1);
    for (const uint32_t base : {0U, layout::kQpDoorbellsAddr, layout::kCqDoorbellsAddr,
                                layout::kEventDoorbellsCompletionAddr}) {
      const uint32_t address = base + number() % 32 * 4;
      if (address != layout::kDeviceResetAddr || step % 100 == 99)
        guest.write_register(address, number() % 16);
    }
    rings[random() % rings.size()] = static_cast<std::byte>(random());
  }
  first.fill();
  EXPECT_EQ(first.write(ServedEnd::kBytes), CompletionStatus::kSuccess);
  EXPECT_TRUE(second.holds(ServedEnd::kBytes));
  guest.vanish();
  from_->nic.abandon();
}

}  // namespace
}  // namespace mrc::sim
