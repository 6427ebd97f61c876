// Who may write to a QP: its own access flag, and its partition (OCP MRC 1.0, section 6.3.1, which
// keeps RC's checks).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Access : public Conformance {
 protected:
  void expect_access_error(const Packet& packet) {
    const Traffic traffic = exchange(packet);
    EXPECT_THAT(traffic.acks, IsEmpty());
    const Seen nak = only(traffic.naks);
    EXPECT_EQ(nak.aeth.syndrome, Syndrome::kAccessError);
    EXPECT_EQ(nak.bth.psn, packet.bth.psn);
    EXPECT_TRUE(failed_with(EventKind::kAccessError));
  }
};

TEST_P(Access, AQpWithoutTheRightTakesNoWriteOfAnyKind) {
  connection_.remote_write = false;
  receives_ = 1;
  for (const std::size_t size : {0U, 16U, 2 * kMtu}) {
    for (const auto immediate : {std::optional<std::uint32_t>{}, {7}}) {
      SCOPED_TRACE(testing::Message() << size << " bytes, immediate " << immediate.has_value());
      connect();
      expect_access_error(message({0, size}, immediate).front());
      settle();
      EXPECT_TRUE(written({}));
      EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kFlushed}));
    }
  }
}

TEST_P(Access, AQpWithoutTheRightStillSendsAndAnswersProbes) {
  connection_.remote_write = false;
  connect();
  EXPECT_TRUE(only(exchange(peer_.probe(1)).sacks).seth.pr);
  post(request(4));
  only(settle().writes);
  exchange(peer_.ack(nic_psn(0), 1));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
}

TEST_P(Access, TheRightCanBeGivenAndTakenOnALiveQp) {
  connection_.remote_write = false;
  connect();
  qp_->allow_remote_writes(true);
  const std::vector<Packet> packets = message({0, 2 * kMtu});
  EXPECT_THAT(exchange(packets[0]).naks, IsEmpty());
  qp_->allow_remote_writes(false);
  EXPECT_THAT(exchange(resent(packets[0])).acks, SizeIs(1)) << "a duplicate writes nothing";
  expect_access_error(packets[1]);
  EXPECT_TRUE(written({{0, kMtu}}));
}

TEST_P(Access, NoByteLandsAfterTheCallThatTakesTheRightReturns) {
  scenario_.host.dma_latency = 8 * kMicrosecond;
  connect();
  for (const Packet& packet : message({0, 128 * kMtu})) send(packet);
  for (int step = 0; step < 1000 && !holds({0, kMtu}); ++step) bench_->run_for(100 * kNanosecond);
  ASSERT_TRUE(holds({0, kMtu}));
  ASSERT_FALSE(holds({0, 128 * kMtu}));
  qp_->allow_remote_writes(false);
  zero_region();
  settle();
  EXPECT_TRUE(written({}));
}

TEST_P(Access, PKeysMatchInOnePartitionWhateverTheirMembership) {
  struct Case {
    std::uint16_t own;
    std::uint16_t peers;
    bool matches;
  };
  network_.transport.control_pkey = 0x8ABC;
  for (const auto& [own, peers, matches] :
       {Case{0xFFFF, 0x7FFF, true}, Case{0x8012, 0x0012, true}, Case{0x0012, 0x8012, true},
        Case{0x0012, 0x0012, true}, Case{0x8012, 0x0013, false}, Case{0x0012, 0xC012, false}}) {
    SCOPED_TRACE(testing::Message() << std::hex << own << " and " << peers);
    connection_.pkey = own;
    connect();
    post(request(4));
    EXPECT_EQ(only(settle().writes).bth.pkey, own);
    std::vector<Packet> packets{write({0, 8}), peer_.probe(1), peer_.ack(nic_psn(0), 1)};
    for (Packet& packet : packets) packet.bth.pkey = peers;
    EXPECT_THAT(exchange(packets).sacks, SizeIs(matches ? 2 : 0));
    EXPECT_EQ(holds({0, 8}), matches);
    EXPECT_THAT(completions(), SizeIs(matches ? 1 : 0));
  }
}

MRC_CONFORMANCE_SUITE(Access);

}  // namespace
}  // namespace mrc::sim::wire
