// Clients that keep the rules: their data, events and time.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <poll.h>

#include <fstream>

#include "tests/serve/served_end.hpp"
#include "tests/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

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
  EXPECT_FALSE(readable(sender.device.interrupt_fd()));
}

}  // namespace
}  // namespace mrc::sim
