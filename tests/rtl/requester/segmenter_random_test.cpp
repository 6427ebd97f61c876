// The segmenter against a model of the specification, under random traffic.
#include <algorithm>

#include "tests/rtl/requester/segmenter_bench.hpp"

namespace mrc::test::segmenter {
namespace {

/// One QP's packets as section 6.2.2.2 gives them, and a peer that acknowledges them.
class Flow {
 public:
  explicit Flow(const Settings& settings) : settings_{settings} {}

  void post(const Request& request) {
    const std::uint32_t mtu = 256U << settings_.mtu_log;
    Expected next = expected_.back();
    for (bool last = false; !last; next.offset += mtu) {
      const std::uint32_t payload = std::min(mtu, request.length - next.offset);
      last = next.offset + payload == request.length;
      expected_.back().last = last;
      expected_.back().immediate = request.immediate;
      next.bytes_before += (payload + 3) / 4 * 4 + kHeaders + (settings_.timestamps ? 4 : 0) +
                           (last && request.immediate ? 4 : 0);
      expected_.push_back({.msn = next.msn + (last ? 1 : 0),
                           .rqmsn = next.rqmsn + (last && request.immediate ? 1 : 0),
                           .offset = last ? 0 : next.offset + mtu,
                           .bytes_before = next.bytes_before});
    }
  }

  void check(const Packet& packet) {
    const Expected& own = expected_.at(sent_);
    const Expected& oldest = expected_[unacked_];
    ASSERT_EQ((Values{packet.psn, packet.msn, packet.rqmsn, packet.offset, packet.last}),
              (Values{sent_, own.msn, own.rqmsn, own.offset, own.last}));
    ASSERT_TRUE(packet.ar || !packet.last);
    ASSERT_LT(sent_ - unacked_, 128 * settings_.mpr);
    ASSERT_TRUE(!own.immediate || own.rqmsn - oldest.rqmsn < settings_.max_wimm);
    ASSERT_TRUE(sent_ == unacked_ || own.bytes_before < 256 * rcvd_units() + settings_.cwnd);
    ++sent_;
  }

  void acknowledge(Bench& bench) {
    unacked_ = bench.random(unacked_, sent_);
    bench.report({.unacked = unacked_, .rcvd_units = rcvd_units()});
    bench.complete(expected_[unacked_].msn, expected_[unacked_].rqmsn);
  }

  [[nodiscard]] bool done() const { return unacked_ + 1 == expected_.size(); }
  [[nodiscard]] std::uint32_t rcvd_units() const {
    return (expected_[unacked_].bytes_before + 255) / 256;
  }

 private:
  struct Expected {
    std::uint32_t msn, rqmsn, offset, bytes_before;
    bool last, immediate;
  };

  Settings settings_;
  std::vector<Expected> expected_{1};  // By PSN, with one more for the next to be posted.
  std::uint32_t sent_ = 0;
  std::uint32_t unacked_ = 0;
};

TEST_P(Segmenter, RandomTrafficKeepsEveryLimitAndAllOfItIsSent) {
  for (const std::uint32_t qps : {1, 3, 24}) {
    Bench bench{{}, {.seed = qps}};
    std::vector<Flow> flows;
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      const Settings settings{.first_psn = kPsnMask - bench.random(0, 300),
                              .mtu_log = bench.random(0, 4),
                              .mpr = bench.random(1, 2),
                              .max_wimm = bench.random(1, 8),
                              .cwnd = 1U << bench.random(10, 20),
                              .timestamps = bench.one_in(2),
                              .cache_log = bench.random(0, 7)};
      bench.connect(qp, settings);
      flows.emplace_back(settings);
      for (int i = 0; i < 60; ++i) {
        const Request request{.length = bench.random(0, 1U << bench.random(4, 14)),
                              .immediate = bench.one_in(3)};
        bench.post(request);
        flows.back().post(request);
      }
    }

    while (!std::ranges::all_of(flows, &Flow::done)) {
      ASSERT_LT(bench.cycle(), 200'000U) << "a QP is stuck";
      bench.wait(bench.random(0, 10));
      if (bench.one_in(100)) bench.connect(kQps - 1);  // Holds the others for a while.
      for (const Packet& packet : bench.collect()) {
        ASSERT_NO_FATAL_FAILURE(flows.at(packet.qp).check(packet));
      }
      bench.use(bench.random(0, qps - 1));
      flows[bench.qp()].acknowledge(bench);
    }
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      bench.use(qp);
      EXPECT_EQ(bench.sent().units, flows[qp].rcvd_units());
    }
  }
}

}  // namespace
}  // namespace mrc::test::segmenter
