// Completion events, and objects that end while packets and DMA are in flight.
#include <gmock/gmock.h>

#include "tests/sim/run/two_hosts.hpp"

namespace mrc::sim {
namespace {

using testing::ElementsAre;
using enum layout::CompletionStatus;

class Lifetime : public TwoHosts {
 protected:
  void start_a_long_write() {
    post({write(0, 0, End::kBytes)});
    ASSERT_TRUE(cluster_.run_until([&] { return arrived(0, 1); }, 10 * kMillisecond));
    ASSERT_FALSE(arrived(0, End::kBytes));
  }

  void send_immediate(uint64_t id, bool solicited) {
    SendRequest request = write(id, 0, 8);
    request.immediate = 7;
    request.solicited = solicited;
    ASSERT_TRUE(receiver_.qp->post_receive(id));
    post({request});
    settle();
  }

  bool receiver_interrupted() {
    Nic& nic = cluster_.driver(receiver_.host);
    return nic.wait_for_event(std::chrono::microseconds{5}) &&
           nic.next_completion_event() == &receiver_.cq;
  }
};
MRC_ON_EVERY_PROFILE(Lifetime);

TEST_P(Lifetime, AnArmedCqInterruptsOnce) {
  receiver_.cq.arm();
  EXPECT_FALSE(receiver_interrupted());
  send_immediate(0, false);
  EXPECT_TRUE(receiver_interrupted());
  send_immediate(1, false);
  EXPECT_FALSE(receiver_interrupted());

  receiver_.cq.arm();
  EXPECT_TRUE(receiver_interrupted()) << "completions were waiting";
  EXPECT_THAT(statuses(receiver_), ElementsAre(kSuccess, kSuccess));
  receiver_.cq.arm();
  EXPECT_FALSE(receiver_interrupted());
}

TEST_P(Lifetime, OnlyASolicitedCompletionWakesWhoAskedForThat) {
  receiver_.cq.arm(true);
  send_immediate(0, false);
  EXPECT_FALSE(receiver_interrupted());
  send_immediate(1, true);
  EXPECT_TRUE(receiver_interrupted());
}

// The simulated host reports any DMA to a buffer that has been unmapped.
TEST_P(Lifetime, TheDestinationIsDeregisteredMidWrite) {
  start_a_long_write();
  receiver_.region.reset();
  const std::vector<std::byte> as_left = receiver_.bytes;

  EXPECT_THAT(statuses(sender_), ElementsAre(testing::AnyOf(kRemoteAccessError, kSuccess)));
  EXPECT_EQ(receiver_.bytes, as_left);
}

TEST_P(Lifetime, TheSourceIsDeregisteredMidWrite) {
  post({write(0, 0, End::kBytes), write(1, 0, End::kBytes), write(2, 0, End::kBytes),
        write(3, 0, End::kBytes), write(4, 0, End::kBytes)});
  sender_.region.reset();

  EXPECT_THAT(statuses(sender_), testing::Contains(kLocalProtectionError).Times(1));
}

TEST_P(Lifetime, QpsAreDestroyedMidWriteAndTheirEntriesReused) {
  start_a_long_write();
  sender_.qp.reset();
  receiver_.qp.reset();
  std::ranges::fill(receiver_.bytes, std::byte{});
  settle();
  EXPECT_TRUE(untouched(0, End::kBytes));

  for (End* end : {&sender_, &receiver_}) {
    end->qp = std::make_unique<QueuePair>(cluster_.domain(end->host), end->cq, end->cq);
  }
  connect();
  post({write(0, 0, 50000)});
  EXPECT_THAT(statuses(sender_), ElementsAre(kSuccess));
  EXPECT_TRUE(arrived(0, 50000));
}

TEST_P(Lifetime, OtherQpsComeAndGoWithoutDisturbingAWrite) {
  post({write(0, 0, End::kBytes), write(1, 0, End::kBytes), write(2, 0, End::kBytes)});
  for (int round = 0; round < 3; ++round) {
    QueuePair a{cluster_.domain(sender_.host), sender_.cq, sender_.cq};
    QueuePair b{cluster_.domain(receiver_.host), receiver_.cq, receiver_.cq};
    cluster_.connect({sender_.host, a}, {receiver_.host, b});
  }

  EXPECT_THAT(statuses(sender_), ElementsAre(kSuccess, kSuccess, kSuccess));
  EXPECT_TRUE(arrived(0, End::kBytes));
  EXPECT_EQ(cluster_.driver(sender_.host).counter("tx_resent"), 0);
}

class SmallCq : public TwoHosts {
 protected:
  SmallCq() : TwoHosts{2} {}
};
MRC_ON_EVERY_PROFILE(SmallCq);

TEST_P(SmallCq, AnOverrunIsReportedAndOverwritesNothing) {
  std::vector<SendRequest> requests;
  for (uint64_t id = 0; id < 100; ++id) {
    ASSERT_TRUE(receiver_.qp->post_receive(id));
    requests.push_back(write(id, 0, 8));
    requests.back().immediate = 0;
  }
  post(requests);

  const std::vector<CompletionStatus> kept = statuses(receiver_);
  EXPECT_THAT(kept, testing::Each(kSuccess));
  EXPECT_GE(kept.size(), 2);
  EXPECT_EQ(next_event(receiver_), EventKind::kCqOverrun);
  EXPECT_EQ(receiver_.qp->query().state, QpState::kError);
}

}  // namespace
}  // namespace mrc::sim
