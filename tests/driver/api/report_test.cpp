// Which bursts of writes MRC_REPORT counts.
#include <memory>

#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class ApiReport : public Api {
 protected:
  void SetUp() override {
    Api::SetUp();
    start();
    setenv("MRC_REPORT", "1", 1);
    own_ = std::make_unique<Host>(0);
    unsetenv("MRC_REPORT");
    peer_ = std::make_unique<Host>(2);
  }
  void TearDown() override {
    own_.reset();
    peer_.reset();
    Api::TearDown();
  }

  [[nodiscard]] Link link() const { return {*own_, *peer_}; }
  void post(mrc_qp* qp, uint32_t bytes) const { must(Write{*own_, *peer_, bytes}.post(qp) == 0); }

  /// Closes the device, which prints it.
  std::string report() {
    testing::internal::CaptureStderr();
    own_.reset();
    return testing::internal::GetCapturedStderr();
  }
  static std::string line(int writes, int bytes) {
    return "mrc0: simulated: " + std::to_string(writes) + " writes of about " +
           std::to_string(bytes) + " bytes in [0-9.]+ us: [0-9.]+ Gb/s, [0-9.]+ us each\n";
  }

  std::unique_ptr<Host> own_;
  std::unique_ptr<Host> peer_;
};

TEST_F(ApiReport, BurstsAreGroupedByMeanSizeAndReceivesAreLeftOut) {
  const Link both_ways = link();
  for (const uint32_t bytes : {100, 1900}) post(both_ways.from, bytes);
  completions(own_->cq, 2);
  for (const uint32_t bytes : {1024, 8}) {
    post(both_ways.from, bytes);
    completion(own_->cq);
  }
  must(post_receive(both_ways.from, 1) == 0);
  must(Write{*peer_, *own_, 64}.with_immediate(1).post(both_ways.to) == 0);
  completion(own_->cq);
  EXPECT_THAT(report(), testing::MatchesRegex(line(1, 8) + line(3, 1008)));
}

TEST_F(ApiReport, ABurstThatFailsIsLeftOut) {
  mrc_qp* const doomed = link().from;
  mrc_qp* const sound = link().from;
  Write bad{*own_, *peer_, 64};
  bad.wr.wr.rdma.remote_addr = 0;
  must(bad.post(doomed) == 0);
  post(doomed, 64);
  ASSERT_EQ(completions(own_->cq, 2)[0].status, IBV_WC_REM_ACCESS_ERR);
  post(sound, 8);
  completion(own_->cq);
  EXPECT_THAT(report(), testing::MatchesRegex(line(1, 8)));
}

TEST_F(ApiReport, WhatFollowsTheCutOfABurstIsLeftOut) {
  mrc_qp* const destroyed = link().from;
  mrc_qp* const idle = link().from;
  mrc_qp* const sound = link().from;
  post(destroyed, 64);
  post(sound, 64);
  must(mrc_destroy_qp(destroyed) == 0 && mrc_destroy_qp(idle) == 0);
  ASSERT_EQ(completion(own_->cq).qp_num, number_of(sound));
  post(sound, 8);
  completion(own_->cq);
  EXPECT_THAT(report(), testing::MatchesRegex(line(1, 8)));
}

// As ib_write_bw leaves its last one, when it runs for a duration.
TEST_F(ApiReport, ABurstThatNeverEndsCountsAtLeastHalfOfWhatCompleted) {
  mrc_qp* const qp = link().from;
  post(qp, 5000);
  for (int i = 0; i < 5; ++i) {
    post(qp, i < 3 ? 5000 : 64);
    completion(own_->cq);
  }
  EXPECT_THAT(report(), testing::MatchesRegex(line(4, 5000)));
}

TEST_F(ApiReport, WhatWasMeasuredOutlastsTheServer) {
  mrc_qp* const qp = link().from;
  post(qp, 8);
  completion(own_->cq);
  server().end(SIGKILL);
  post(qp, 64);
  EXPECT_EQ(completion(own_->cq).status, IBV_WC_WR_FLUSH_ERR);
  EXPECT_THAT(report(), testing::MatchesRegex(line(1, 8)));
}

}  // namespace
}  // namespace mrc::test
