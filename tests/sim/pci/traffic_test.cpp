#include <gmock/gmock.h>

#include <fstream>

#include "sim/serve/watch/addresses.hpp"
#include "sim/serve/watch/command.hpp"
#include "tests/sim/pci/user_client.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;

TEST_F(PciFabric, AWriteArrivesAndEachCauseHasItsVector) {
  serve_functions("", {"--log", "log"});
  {
    GuestEnd from{a()};
    GuestEnd to{b()};
    from.pair_with(to);
    EXPECT_EQ(from.guest.simulated_clock(), 0ns);
    const uint64_t commands = from.guest.interrupts[1];
    EXPECT_GT(commands, 0U);

    from.cq.arm();
    from.nic.enable_event_interrupts();
    from.post(50'001);
    ASSERT_TRUE(eventually([&] {
      from.guest.wait_for_interrupt(1ms);
      return from.guest.interrupts[0] != 0;
    }));
    EXPECT_EQ(from.nic.next_completion_event(), &from.cq);
    EXPECT_EQ(from.status(), CompletionStatus::kSuccess);
    EXPECT_TRUE(to.holds(50'001));
    EXPECT_EQ(from.guest.interrupts[2], 0U);
    EXPECT_GT(from.guest.simulated_clock(), 4us);

    to.nic.enable_event_interrupts();
    from.peer.buffer.key ^= 0x1000'0000;
    EXPECT_EQ(from.write(1), CompletionStatus::kRemoteAccessError);
    ASSERT_TRUE(eventually([&] {
      to.guest.wait_for_interrupt(1ms);
      return to.guest.interrupts[2] != 0;
    }));
    EXPECT_EQ(to.nic.next_async_event(), (AsyncEvent{EventKind::kAccessError, to.qp.number()}));
  }
  end_server();
  EXPECT_FALSE(server_said("misuse")) << server_output();
  const std::string log = read("log");
  for (const char* line :
       {"guest: bus master on", "guest: map 4096 bytes at DMA address 0x100000000",
        "guest: command create_qp", "guest: answer to ready_to_send: ok",
        "guest: doorbell qp_doorbells[0].send = 0x2", "nic: dma write of", "send 1: success",
        "guest: completion event of CQ", "guest: interrupt on vector 0",
        "guest: event access_error"}) {
    EXPECT_TRUE(log.find(line) != std::string::npos) << line;
  }
}

TEST_F(PciFabric, OneMsiVectorServesEveryCauseAndThePeerMayBeAClient) {
  serve_functions();
  GuestEnd guest{a(), uint32_t{VFIO_PCI_MSI_IRQ_INDEX}, 1U};
  ServedEnd client{socket(), 3};
  guest.pair_with(client);
  // More than a lap of the ring of events.
  for (int round = 0; round < 140; ++round) {
    guest.cq.arm();
    guest.post(100);
    ASSERT_TRUE(guest.nic.wait_for_event(1min));
    ASSERT_EQ(guest.nic.next_completion_event(), &guest.cq);
    ASSERT_EQ(guest.status(), CompletionStatus::kSuccess);
  }
  EXPECT_TRUE(client.holds(100));
  EXPECT_FALSE(server_said("misuse")) << server_output();
}

TEST_F(PciFabric, AVectorWithNoEventfdWaitsForOne) {
  serve_functions();
  Guest guest{a(), VFIO_PCI_MSIX_IRQ_INDEX, 1};
  Nic nic{guest, 1ms};
  const ProtectionDomain domain{nic};
  EXPECT_EQ(guest.read(ConfigSpace::kMsixBar, ConfigSpace::kPendingBitsOffset), 2U);
  const Descriptor late{eventfd(0, EFD_NONBLOCK)};
  guest.call(Operation::kSetIrqs,
             text_of(vfio_user::SetIrqs{.flags = 0x24, .index = 2, .start = 1, .count = 1}),
             {late.get()});
  eventfd_t count = 0;
  EXPECT_EQ(eventfd_read(late.get(), &count), 0);
  EXPECT_EQ(guest.read(ConfigSpace::kMsixBar, ConfigSpace::kPendingBitsOffset), 0U);
}

TEST_F(PciFabric, ADriverMayPostManyCommandsAndPollWithNoInterrupt) {
  serve_functions();
  const UserClient client{a()};
  constexpr uint8_t kCount = layout::Mailbox::kCommandsCount;
  for (uint8_t index = 0; index < kCount; ++index) {
    client.write(0, mailbox_address(command_word(index, 0)),
                 layout::CommandHeader{layout::CommandOpcode::kCreateDomain}.pack());
  }
  client.write(0, layout::kDeviceCommandProducerAddr, kCount);
  EXPECT_EQ(client.read(0, layout::kDeviceCommandConsumerAddr), kCount);
  EXPECT_FALSE(server_said("misuse")) << server_output();
}

TEST_F(PciFabric, AFaultWaitsForASlowGuestsFirstSend) {
  serve_functions("fault = {host = 0, at = '1s'}\n");
  GuestEnd from{a()};
  GuestEnd to{b()};
  from.pair_with(to);
  // Longer than a program on a socket may pause before time starts without it.
  std::this_thread::sleep_for(1200ms);
  EXPECT_EQ(from.guest.simulated_clock(), 0ns);
  EXPECT_EQ(from.write(), CompletionStatus::kSuccess);
}

TEST_F(PciFabric, TheServerSleepsWhileItsGuestsAreIdle) {
  serve_functions();
  GuestEnd idle{a()};
  GuestEnd peer{b()};
  idle.pair_with(peer);
  ASSERT_EQ(idle.write(), CompletionStatus::kSuccess);
  const auto nanoseconds_run = [&] {
    uint64_t time = 0;
    std::ifstream{"/proc/" + std::to_string(server().id()) + "/schedstat"} >> time;
    return time;
  };
  EXPECT_TRUE(eventually([&] {
    const uint64_t before = nanoseconds_run();
    std::this_thread::sleep_for(300ms);
    return nanoseconds_run() == before;
  }));
  EXPECT_EQ(idle.write(), CompletionStatus::kSuccess);
}

}  // namespace
}  // namespace mrc::sim
