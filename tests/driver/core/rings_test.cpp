// Posting and polling.
#include <cstring>
#include <numeric>
#include <random>

#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr layout::Completion kReceived{.result = {.receive = true}};

class Rings : public DriverTest {
 protected:
  uint32_t send_doorbell() {
    return device.nic.doorbell(qp.number(), layout::kQpDoorbellsSendAddr);
  }
  uint32_t receive_doorbell() {
    return device.nic.doorbell(qp.number(), layout::kQpDoorbellsReceiveAddr);
  }
  layout::SendRequest request(uint32_t msn) {
    return layout::SendRequest::unpack(device.request_words(qp, msn));
  }

  QueuePair qp{domain, cq, cq, {.send_depth = 6, .receive_depth = 2}};
};

TEST_F(Rings, ABatchTakesOneDoorbellAndNoRead) {
  qp.connect(connection);
  const mrc::SendRequest requests[] = {
      {.gather = {{{0x1'0000'0001, 10, 7}, {}, {0x2000, 20, 8}}},
       .remote_address = 0x5'0000'0006,
       .remote_key = 9,
       .signalled = false},
      {.immediate = 0xAABB'CCDD, .solicited = true},
      {.gather = {{{0, 1U << 29, 1}, {0, 1U << 29, 2}, {0, 1U << 29, 3}, {0, 1U << 29, 4}}}}};
  device.reads = device.writes = 0;
  ASSERT_EQ(qp.post_send(requests), 3U);
  EXPECT_EQ(device.writes, 1U);
  EXPECT_EQ(device.reads, 0U);
  EXPECT_EQ(send_doorbell(), 4U);

  EXPECT_THAT(std::vector(device.request_words(qp, 1), device.request_words(qp, 1) + 16),
              ElementsAre(0x200, 30, 0, 9, 6, 5, 0, 0, 1, 1, 10, 7, 0x2000, 0, 20, 8));
  EXPECT_EQ(request(2).header.control.pack(), 0x3'0001U);
  EXPECT_EQ(request(2).header.length, 0U);
  EXPECT_EQ(request(2).header.immediate, 0xAABB'CCDDU);
  EXPECT_EQ(request(3).header.length, 1U << 31);
  EXPECT_EQ(request(3).gather[3].key, 4U);
}

TEST_F(Rings, InlineDataFillsTheGatherListsPlace) {
  qp.connect(connection);
  std::array<uint8_t, kMaxInlineBytes> data{};
  std::iota(data.begin(), data.end(), 1);
  ASSERT_TRUE(qp.post_send({.inline_data = std::as_bytes(std::span{data})}));
  EXPECT_EQ(request(1).header.control.pack(), 0x5'0000U);
  EXPECT_EQ(request(1).header.length, 96U);
  EXPECT_EQ(std::memcmp(device.request_words(qp, 1) + 8, data.data(), data.size()), 0);
}

TEST_F(Rings, AMalformedRequestPostsNoneOfItsBatch) {
  EXPECT_THAT([&] { return qp.post_send(mrc::SendRequest{}); }, fails_with("in the state init"));
  connection.send.max_wimm = 0;
  qp.connect(connection);
  const std::array<std::byte, kMaxInlineBytes + 1> data{};
  const std::pair<mrc::SendRequest, const char*> cases[] = {
      {{.gather = {{{0, 1U << 31, 0}, {0, 1, 0}}}}, "length is 2147483649"},
      {{.gather = {{{0, ~0U, 0}, {0, 2, 0}}}}, "length is 4294967297"},
      {{.inline_data = data}, "inline data is 97"},
      {{.gather = {{{0, 1, 0}}}, .inline_data = std::span{data}.first(1)}, "both"},
      {{.immediate = 1}, "max_wimm is 0"}};
  for (const auto& [bad, words] : cases) {
    const mrc::SendRequest batch[] = {{}, bad};
    EXPECT_THAT([&] { return qp.post_send(batch); }, fails_with(words));
    EXPECT_EQ(send_doorbell(), 1U);
    EXPECT_EQ(qp.send_room(), 6U);
  }
}

TEST_F(Rings, AFullRingTakesPartOfABatchUntilACompletionFreesTheUnsignalled) {
  qp.connect(connection);
  std::vector<mrc::SendRequest> batch(8, {.signalled = false});
  batch[3] = {.id = 42};
  EXPECT_EQ(qp.post_send(batch), 6U);
  EXPECT_FALSE(qp.post_send(batch[0]));
  device.complete(qp.number(), 4);
  EXPECT_THAT(poll_ids(cq), ElementsAre(42));
  EXPECT_EQ(qp.send_room(), 4U);
}

TEST_F(Rings, ReceivesPostedInInitFollowTheFirstRqmsn) {
  const uint64_t ids[] = {10, 11, 12};
  EXPECT_EQ(qp.post_receive(ids), 2U);
  EXPECT_EQ(receive_doorbell(), 3U);
  connection.receive.first_rqmsn = 0xFFFF;
  qp.connect(connection);
  EXPECT_EQ(receive_doorbell(), 1U);

  device.complete(qp.number(), 0xFFFF,
                  {.immediate = 5, .length = 99, .result = {.receive = true, .solicited = true}});
  device.complete(qp.number(), 0, kReceived);
  mrc::Completion first;
  ASSERT_EQ(cq.poll({&first, 1}), 1U);
  EXPECT_THAT(first, FieldsAre(10U, qp.number(), CompletionStatus::kSuccess, true, true, 5U, 99U));
  EXPECT_THAT(poll_ids(cq), ElementsAre(11));
}

TEST_F(Rings, AFailedQpStillTakesRequestsToFlush) {
  qp.fail();
  ASSERT_TRUE(qp.post_send({.id = 7, .signalled = false}));
  EXPECT_EQ(send_doorbell(), 2U);
  device.complete(qp.number(), 1, {.result = {.status = CompletionStatus::kFlushed}});
  mrc::Completion flushed;
  ASSERT_EQ(cq.poll({&flushed, 1}), 1U);
  EXPECT_EQ(flushed.id, 7U);
  EXPECT_EQ(flushed.status, CompletionStatus::kFlushed);
}

TEST_F(Rings, ResetForgetsRequestsAndCompletions) {
  connection.send.first_msn = 500;
  qp.connect(connection);
  ASSERT_TRUE(qp.post_send({.id = 1}));
  ASSERT_TRUE(qp.post_receive(2));
  device.complete(qp.number(), 1, kReceived);
  qp.reset();
  EXPECT_THAT([&] { return qp.post_receive(3); }, fails_with("reset"));
  qp.init();
  EXPECT_EQ(send_doorbell(), 1U);
  EXPECT_EQ(qp.send_room(), 6U);
  ASSERT_TRUE(qp.post_receive(3));
  EXPECT_EQ(receive_doorbell(), 2U);
  EXPECT_THAT(poll_ids(cq), IsEmpty());
}

TEST_F(Rings, ADestroyedQpsCompletionsNeverReachItsEntrysNextUser) {
  // The rounds carry the survivors across the end of the CQ's ring at every alignment.
  for (uint32_t round = 0; round < 40; ++round) {
    const uint64_t ids[] = {round, round + 100};
    ASSERT_EQ(qp.post_receive(ids), 2U);
    {
      QueuePair doomed{domain, cq, cq, {.number = 5}};
      ASSERT_EQ(doomed.post_receive(std::vector<uint64_t>(3, 666)), 3U);
      device.complete(5, 1, kReceived);
      device.complete(qp.number(), 2 * round + 1, kReceived);
      device.complete(5, 2, kReceived);
      device.complete(qp.number(), 2 * round + 2, kReceived);
      device.complete(5, 3, kReceived);
    }
    QueuePair heir{domain, cq, cq, {.number = 5}};
    ASSERT_TRUE(heir.post_receive(777));
    ASSERT_THAT(poll_ids(cq), ElementsAre(round, round + 100));
  }
}

TEST_F(Rings, ArmingNamesTheFirstUnpolledCompletion) {
  ASSERT_TRUE(qp.post_receive(1));
  device.complete(qp.number(), 1, kReceived);
  EXPECT_THAT(poll_ids(cq), ElementsAre(1));
  cq.arm(true);
  EXPECT_EQ(device.nic[layout::kCqDoorbellsArmAddr + cq.number() * layout::kCqDoorbellsStride],
            0x8000'0001U);
}

TEST_F(Rings, SizesPastTheLimitsAreRefused) {
  EXPECT_THAT([&] { CompletionQueue(nic, 0); }, fails_with("capacity is 0"));
  EXPECT_THAT([&] { CompletionQueue(nic, ~0U); }, fails_with("capacity"));
  EXPECT_THAT([&] { QueuePair(domain, cq, cq, {.send_depth = 16385}); }, fails_with("depth"));
  EXPECT_THAT([&] { QueuePair(domain, cq, cq, {.number = 1U << 24}); }, fails_with("QP number"));
}

// The fake fails the test if the consumer doorbell is ever late enough for an overrun.
TEST_F(Rings, AFullCqNeverOverrunsAndIdsSurviveTheMsnWrap) {
  std::mt19937 random{1};
  for (const uint32_t capacity : {1U, 2U, 3U, 8U, 100U}) {
    CompletionQueue tight{nic, capacity};
    QueuePair busy{domain, tight, tight, {.send_depth = capacity}};
    connection.send.first_msn = 65000;
    busy.connect(connection);

    device.reads = device.writes = 0;
    uint32_t posted = 0;
    uint32_t polled = 0;
    while (polled < 2000 && !HasFailure()) {
      for (; busy.post_send({.id = posted}); ++posted)
        device.complete(busy.number(), 65000 + posted);
      for (const uint64_t id : poll_ids(tight, 1 + random() % 4)) ASSERT_EQ(id, polled++);
    }
    EXPECT_EQ(device.reads, 0U);
    EXPECT_LE(device.writes - posted, 2 * polled / capacity);
  }
}

using OwnMemory = DriverTest;

TEST_F(OwnMemory, RingsAreKeptInStepAndARepeatedRequestCostsNothing) {
  device.own_memory = true;
  CompletionQueue far_cq{nic, 2};
  QueuePair far{domain, far_cq, far_cq, {.send_depth = 2}};
  far.connect(connection);
  for (uint32_t msn = 1; msn < 20; msn += 2) {
    const uint32_t key = msn < 10 ? msn : 77;
    const std::array<mrc::SendRequest, 2> requests{
        {{.id = msn, .remote_key = key}, {.id = msn + 1, .remote_key = key + 1}}};
    device.bytes_copied = 0;
    ASSERT_EQ(far.post_send(requests), 2U);
    EXPECT_EQ(device.bytes_copied == 0, msn > 11);
    EXPECT_THAT(poll_ids(far_cq), testing::IsEmpty());
    for (const uint32_t each : {0, 1}) {
      const uint32_t* words = device.request_words(far, msn + each);
      EXPECT_EQ(layout::RequestHeader::unpack(words).remote_key, key + each);
      device.complete(far.number(), msn + each);
    }
    EXPECT_THAT(poll_ids(far_cq), testing::ElementsAre(msn, msn + 1));
  }
}

}  // namespace
}  // namespace mrc::test
