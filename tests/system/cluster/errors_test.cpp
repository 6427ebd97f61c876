// Requests that fail: the one at fault says why, earlier ones succeed and later ones are flushed.
#include <gmock/gmock.h>

#include "tests/sim/run/two_hosts.hpp"

namespace mrc::sim {
namespace {

using testing::ElementsAre;
using enum layout::CompletionStatus;

class Errors : public TwoHosts {
 protected:
  void expect_failure_between_good_writes(const SendRequest& bad, CompletionStatus status) {
    post({write(0, 0, 9000), bad, write(2, 100000, 100)});

    EXPECT_THAT(statuses(sender_), ElementsAre(kSuccess, status, kFlushed));
    EXPECT_TRUE(arrived(0, 9000));
    EXPECT_EQ(next_event(sender_), EventKind::kSendFailed);
  }
};
MRC_ON_EVERY_PROFILE(Errors);

TEST_P(Errors, AWrongLocalKeyStopsAllThatFollows) {
  SendRequest bad = write(1, 20000, 100);
  bad.gather[0].key ^= 0x10000;
  expect_failure_between_good_writes(bad, kLocalProtectionError);
  EXPECT_TRUE(untouched(9000, End::kBytes - 9000));
}

TEST_P(Errors, ALaterGatherEntryOneBytePastItsRegion) {
  SendRequest bad = write(1, 20000, 100);
  bad.gather[1] = {local_.address + End::kBytes - 10, 11, local_.key};
  expect_failure_between_good_writes(bad, kLocalProtectionError);
  EXPECT_TRUE(untouched(9000, End::kBytes - 9000));
}

TEST_P(Errors, ALocalKeyOfAnotherDomain) {
  ProtectionDomain other{cluster_.driver(sender_.host)};
  const MemoryRegion region{other, sender_.bytes};
  SendRequest bad = write(1, 20000, 100);
  bad.gather[0].key = region.key();
  expect_failure_between_good_writes(bad, kLocalProtectionError);
}

TEST_P(Errors, ABusErrorOnPayload) {
  fail_memory(sender_, 20050);
  expect_failure_between_good_writes(write(1, 20000, 100), kLocalAccessError);
  EXPECT_TRUE(untouched(20000, 100));
}

TEST_P(Errors, ABusErrorOnTheSendRing) {
  cluster_.host(sender_.host).memory().fail(0, ~uint64_t{0});
  post({write(0, 0, 100)});
  cluster_.run_until([&] { return next_event(sender_).has_value(); }, kMillisecond);

  EXPECT_EQ(cluster_.driver(sender_.host).counter("tx_withheld"), 1);
  EXPECT_EQ(sender_.qp->query().state, QpState::kError);
  EXPECT_TRUE(untouched(0, End::kBytes));
}

TEST_P(Errors, ARemoteWriteOneBytePastItsRegion) {
  SendRequest bad = write(1, 20000, 100);
  bad.remote_address = remote_.address + End::kBytes - 99;
  expect_failure_between_good_writes(bad, kRemoteAccessError);
  EXPECT_TRUE(untouched(End::kBytes - 99, 99));
  EXPECT_EQ(next_event(receiver_), EventKind::kAccessError);
}

TEST_P(Errors, ARemoteKeyOfAnotherDomain) {
  ProtectionDomain other{cluster_.driver(receiver_.host)};
  const MemoryRegion region{other, receiver_.bytes, {.remote_write = true}};
  SendRequest bad = write(1, 20000, 100);
  bad.remote_key = region.key();
  expect_failure_between_good_writes(bad, kRemoteAccessError);
  EXPECT_TRUE(untouched(20000, 100));
}

TEST_P(Errors, ARemoteKeyWithoutTheRight) {
  const MemoryRegion region{cluster_.domain(receiver_.host), receiver_.bytes};
  SendRequest bad = write(1, 20000, 100);
  bad.remote_key = region.key();
  expect_failure_between_good_writes(bad, kRemoteAccessError);
  EXPECT_TRUE(untouched(20000, 100));
}

TEST_P(Errors, ABusErrorAtTheReceiver) {
  fail_memory(receiver_, 20050);
  expect_failure_between_good_writes(write(1, 20000, 100), kRemoteOperationError);
  EXPECT_EQ(next_event(receiver_), EventKind::kOperationError);
}

TEST_P(Errors, AnImmediateWithNoReceivePosted) {
  SendRequest bad = write(1, 20000, 100);
  bad.immediate = 1;
  expect_failure_between_good_writes(bad, kRemoteOperationError);
}

TEST_P(Errors, AFailedQpFlushesBothQueuesAndWhatIsPostedLater) {
  SendRequest bad = write(0, 0, 100);
  bad.gather[0].key ^= 0x10000;
  bad.signalled = false;
  post({bad});
  ASSERT_THAT(statuses(sender_), ElementsAre(kLocalProtectionError));

  post({write(0, 0, 100), write(1, 0, 100)});
  EXPECT_THAT(statuses(sender_), ElementsAre(kFlushed, kFlushed));
  ASSERT_TRUE(sender_.qp->post_receive(0));
  EXPECT_THAT(statuses(sender_), ElementsAre(kFlushed));
}

TEST_P(Errors, TheLargestMessageIsSegmented) {
  // Only the start of it is registered, so it fails where the region ends.
  post({write(0, 0, uint32_t{1} << 31)});

  EXPECT_THAT(statuses(sender_), ElementsAre(kLocalProtectionError));
  EXPECT_EQ(cluster_.driver(sender_.host).counter("tx_data"), End::kBytes / 4096);
}

}  // namespace
}  // namespace mrc::sim
