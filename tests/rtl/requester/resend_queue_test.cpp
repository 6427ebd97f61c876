#include <Vresend_queue_bench.h>

#include <algorithm>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::resend_queue {
namespace {

constexpr std::uint32_t kDepth = 8;                              // As in the wrapper.
constexpr std::uint32_t kSent = 0, kCancelled = 1, kBadKey = 4;  // As tx_outcome_e.

struct Resend {
  std::uint32_t qp = kDefaultQp, psn = 0, msn = 0, planes = 1, plane = 0;
  bool wants_ack = false;
  // What the request turns out to be, when it has been read again.
  std::uint32_t last_gather = 0, outcome = kSent;
  std::uint32_t entry = 0;
};

struct Job {
  std::uint32_t planes = 0, outcome = 0, cycle = 0;
};

class Bench final : public RtlBench<Vresend_queue_bench> {
 public:
  explicit Bench(const Stimulus& stimulus = {}) : RtlBench{stimulus} {
    rtl().progress_i = 0;
    reset();
  }

  void progress(std::uint32_t qp, std::uint32_t unacked_psn, std::uint32_t oldest_msn) {
    rtl().progress_qp_i = qp;
    rtl().unacked_psn_i = (kFirstPsn + unacked_psn) & kPsnMask;
    rtl().oldest_msn_i = (kFirstMsn + oldest_msn) & kMsnMask;
    pulse(rtl().progress_i);
  }

  void give(Resend resend) {
    resend.psn = (kFirstPsn + resend.psn) & kPsnMask;
    resend.msn = (kFirstMsn + resend.msn) & kMsnMask;
    offered_.push_back(resend);
  }

  std::vector<Job> jobs() {
    host_answers = true;
    wait_until([this] { return offered_.empty() && rtl().idle_o != 0; });
    return std::exchange(jobs_, {});
  }

  [[nodiscard]] std::size_t being_read() const { return reading_.size(); }

  bool host_answers = true;

 private:
  void drive() override {
    rtl().refetch_ready_i = !stalls(refetch_stall_);
    rtl().job_ready_i = !stalls(job_stall_);

    rtl().resend_valid_i = !offered_.empty() && rtl().room_o != 0 && !stalls(resend_stall_);
    if (rtl().resend_valid_i != 0) {
      const Resend& resend = offered_.front();
      rtl().qp_i = resend.qp;
      rtl().psn_i = resend.psn;
      rtl().msn_i = resend.msn;
      rtl().planes_i = resend.planes;
      rtl().plane_i = resend.plane;
      rtl().wants_ack_i = resend.wants_ack;
    }

    rtl().loaded_valid_i = host_answers && !reading_.empty() && !stalls(host_stall_);
    if (rtl().loaded_valid_i != 0) {
      rtl().entry_i = reading_.front().entry;
      rtl().last_gather_i = reading_.front().last_gather;
      rtl().outcome_i = reading_.front().outcome;
    }
  }

  static void pass(std::deque<Resend>& from, std::deque<Resend>& to) {
    to.push_back(from.front());
    from.pop_front();
  }

  void sample() override {
    require((rtl().idle_o != 0) == (taken_.empty() && reading_.empty() && loaded_.empty()),
            "it is idle when it holds no resend");
    if (rtl().job_valid_o != 0 && rtl().job_ready_i != 0) take_job();
    if (rtl().loaded_valid_i != 0) pass(reading_, loaded_);
    if (rtl().refetch_valid_o != 0 && rtl().refetch_ready_i != 0) take_refetch();
    if (rtl().resend_valid_i != 0) pass(offered_, taken_);
  }

  void take_refetch() {
    require(!taken_.empty(), "each read is for a resend");
    Resend& resend = taken_.front();
    require(rtl().refetch_qp_o == resend.qp && rtl().refetch_msn_o == resend.msn &&
                rtl().refetch_is_resend_o != 0,
            "it reads the resend's own request");
    resend.entry = rtl().refetch_entry_o;
    require(resend.entry == refetches_++ % (2 * kDepth), "it uses its cache entries in turn");
    pass(taken_, reading_);
  }

  void take_job() {
    require(!loaded_.empty(), "a job waits for its request");
    const Resend& resend = loaded_.front();
    require(rtl().qp_o == resend.qp && rtl().psn_o == resend.psn && rtl().msn_o == resend.msn &&
                rtl().entry_o == resend.entry && rtl().last_gather_o == resend.last_gather,
            "resends leave in order, each with its own request");
    loaded_.pop_front();
    jobs_.push_back({rtl().planes_o, rtl().outcome_o, cycle()});
  }

  std::deque<Resend> offered_, taken_, reading_, loaded_;
  std::uint32_t refetches_ = 0;
  Stall resend_stall_, refetch_stall_, host_stall_, job_stall_;
  std::vector<Job> jobs_;
};

TEST(ResendQueue, CancelsWhatWasAcknowledgedMeanwhileAndSteersTheRestOffTheirPlanes) {
  for (std::uint32_t seed = 0; seed < 32; ++seed) {
    Bench bench{{.seed = seed}};
    bench.host_answers = false;
    const Values unacked{bench.random(0, 4), bench.random(0, 4), bench.random(0, 4)};
    const Values oldest{bench.random(0, 3), bench.random(0, 3), bench.random(0, 3)};
    Values outcomes;
    Values planes;
    for (std::uint32_t qp = 0; qp < 3; ++qp) bench.progress(qp, 0, 0);
    for (int i = 0; i < 40; ++i) {
      const Resend resend{
          .qp = bench.random(0, 2),
          .psn = bench.random(0, 5),
          .msn = bench.random(0, 5),
          .planes = bench.one_in(2) ? 1U << bench.random(0, 7) : bench.random(1, 255),
          .plane = bench.random(0, 7),
          .wants_ack = bench.one_in(3),
          .last_gather = bench.random(0, 3),
          .outcome = bench.one_in(4) ? kBadKey : kSent};
      bench.give(resend);
      const bool needless = resend.psn < unacked[resend.qp] && !resend.wants_ack;
      outcomes.push_back(needless || resend.msn < oldest[resend.qp] ? kCancelled : resend.outcome);
      const std::uint32_t others = resend.planes & ~(1U << resend.plane);
      planes.push_back(others != 0 ? others : resend.planes);
    }
    bench.wait(100);
    for (std::uint32_t qp = 0; qp < 3; ++qp) bench.progress(qp, unacked[qp], oldest[qp]);
    const std::vector<Job> jobs = bench.jobs();
    ASSERT_EQ(each(jobs, &Job::outcome), outcomes);
    ASSERT_EQ(each(jobs, &Job::planes), planes);
  }
}

TEST(ResendQueue, ReadsAQueuefulOfRequestsAtOnceAndPassesOneInThreeCycles) {
  Bench bench{kNoStalls};
  bench.host_answers = false;
  bench.progress(kDefaultQp, 0, 0);
  for (std::uint32_t psn = 0; psn < 3 * kDepth; ++psn) bench.give({.psn = psn});
  bench.wait(100);
  EXPECT_EQ(bench.being_read(), kDepth);
  const std::vector<Job> jobs = bench.jobs();
  ASSERT_EQ(jobs.size(), 3 * kDepth);
  EXPECT_LE(jobs.back().cycle - jobs.front().cycle, 3 * (3 * kDepth - 1));
}

}  // namespace
}  // namespace mrc::test::resend_queue
