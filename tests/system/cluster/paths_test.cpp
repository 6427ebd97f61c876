// How a running QP treats paths that fail, recover or are denied to it.
#include <gmock/gmock.h>

#include "tests/system/cluster/steady_flow.hpp"

namespace mrc::sim {
namespace {

constexpr uint32_t kSpines = 4;

class Paths : public SteadyFlow {
 protected:
  void start_with_events() {
    start({}, [](Connection& connection) { connection.ev_events = true; });
  }

  /// Runs until the sender has an event, which is to come within `within` base RTTs.
  std::optional<AsyncEvent> next_event(int within) {
    for (int waited = 0; waited < within; ++waited) {
      run_for(1);
      if (const auto event = sending_nic().next_async_event()) return event;
    }
    return std::nullopt;
  }

  AsyncEvent event(EventKind kind, Ev ev) { return {kind, sender_->qp->number(), ev}; }

  int good_evs() {
    int good = 0;
    for (uint32_t number = 0; number < kSpines; ++number) {
      good += sender_->qp->query_ev({0, number}).state == EvState::kGood ? 1 : 0;
    }
    return good;
  }
};
MRC_ON_PROFILES(Paths, "1x100g");

TEST_P(Paths, EventsNameTheEvThatFailedAndRecovered) {
  start_with_events();
  const Ev ev = ev_through(0, 2);
  EXPECT_EQ(next_event(5), std::nullopt);

  lose_ = on_path(0, 2);
  EXPECT_EQ(next_event(20), event(EventKind::kEvFailed, ev));
  EXPECT_EQ(sender_->qp->query_ev(ev).state, EvState::kAssumedBad);
  EXPECT_EQ(writes(run_for(10), on_path(0, 2)), 0);

  lose_ = {};
  EXPECT_EQ(next_event(20), event(EventKind::kEvRecovered, ev));
  const std::vector<SeenFrame> frames = run_for(10);
  EXPECT_GT(writes(frames, on_path(0, 2)), writes(frames) / 5);
  EXPECT_EQ(next_event(1), std::nullopt);
}

TEST_P(Paths, AnotherQpToThePeerKnowsTheFailureAndCausesNoneWhenItsFarEndGoes) {
  start();
  lose_ = on_path(0, 2);
  ASSERT_EQ(next_event(20), std::nullopt);

  End near{*cluster_, kSender, 16};
  End far{*cluster_, kReceiver, 16};
  cluster_->connect({kSender, *near.qp}, {kReceiver, *far.qp},
                    [](Connection& sending, Connection&) { sending.ev_events = true; });
  EXPECT_EQ(next_event(1), (AsyncEvent{EventKind::kEvFailed, near.qp->number(), ev_through(0, 2)}));
  const SendRequest write{.gather = {near.slice(End::kBytes / 2)},
                          .remote_address = far.slice(0).address,
                          .remote_key = far.slice(0).key};
  ASSERT_TRUE(near.qp->post_send(write));
  EXPECT_EQ(writes(run_for(10), on_path(0, 2)), 0);
  Completion completion;
  ASSERT_EQ(near.cq.poll({&completion, 1}), 1U);
  EXPECT_EQ(completion.status, CompletionStatus::kSuccess);

  far.qp.reset();
  ASSERT_TRUE(near.qp->post_send(write));
  run_for(40);
  EXPECT_EQ(good_evs(), 3);
  EXPECT_EQ(sending_nic().counter("evs_failed"), 1);
}

TEST_P(Paths, AQpThatDidNotAskGetsNoEvents) {
  start();
  lose_ = on_path(0, 2);
  EXPECT_EQ(next_event(20), std::nullopt);
  EXPECT_EQ(sending_nic().counter("evs_failed"), 1);
}

TEST_P(Paths, AnEvProbeIsAnsweredOnlyOverAWorkingPath) {
  start();
  lose_ = on_path(0, 2);
  const std::chrono::nanoseconds timeout{round_trips(5) / kNanosecond};

  EXPECT_EQ(sender_->qp->probe_ev(ev_through(0, 2), timeout), std::nullopt);
  const std::chrono::nanoseconds eight_links{8 * 500};
  EXPECT_THAT(sender_->qp->probe_ev(ev_through(0, 1), timeout),
              testing::Optional(testing::Gt(eight_links)));
}

TEST_P(Paths, EachRelapseMakesTheWayBackLonger) {
  start_with_events();
  const Ev ev = ev_through(0, 2);
  std::vector<Time> waits;
  for (int outage = 0; outage < 3; ++outage) {
    lose_ = on_path(0, 2);
    ASSERT_EQ(next_event(20), event(EventKind::kEvFailed, ev));
    lose_ = {};
    const Time repaired = cluster_->now();
    ASSERT_EQ(next_event(200), event(EventKind::kEvRecovered, ev));
    waits.push_back(cluster_->now() - repaired);
  }
  EXPECT_GT(waits[1], waits[0]);
  EXPECT_GT(waits[2], 2 * waits[0]);
}

TEST_P(Paths, BriefSpellsOfHealthDoNotBringAPathBack) {
  start_with_events();
  lose_ = on_path(0, 2);
  ASSERT_EQ(next_event(20), event(EventKind::kEvFailed, ev_through(0, 2)));

  for (int spell = 0; spell < 8; ++spell) {
    lose_ = {};
    EXPECT_EQ(writes(run_for(2), on_path(0, 2)), 0);
    lose_ = on_path(0, 2);
    EXPECT_EQ(writes(run_for(4), on_path(0, 2)), 0);
  }
}

TEST_P(Paths, TheMinimumActiveCountStaysInUseWhateverItLoses) {
  start({"transport.min_active=3", "transport.retries=infinite"});
  lose_ = [](const SeenFrame& frame) { return frame.spine < 2; };
  for (int look = 0; look < 20; ++look) {
    run_for(1);
    ASSERT_GE(good_evs(), 3);
  }
  EXPECT_EQ(good_evs(), 3);
  EXPECT_GT(writes(run_for(10), lose_), 0);
  lose_ = {};
}

TEST_P(Paths, ASpareTakesTheFailedUplinksPlace) {
  start({"transport.paths=2"});
  const Ev ev{0, 0};
  const uint32_t failed = sender_->qp->query_ev(ev).uplink;
  lose_ = on_path(0, failed);
  run_for(40);

  const EvStatus status = sender_->qp->query_ev(ev);
  EXPECT_TRUE(status.on_spare);
  const std::vector<SeenFrame> frames = run_for(10);
  EXPECT_EQ(writes(frames, lose_), 0);
  EXPECT_GT(writes(frames, on_path(0, status.uplink)), writes(frames) / 3);
}

TEST_P(Paths, TheSenderFollowsTheWindowThatItsPeerOffers) {
  start({"transport.mtu=256", "transport.window=512", "transport.timeout=500us",
         "transport.fast_loss=400us", "transport.reorder=off"});
  for (const uint32_t mpr : {1, 3}) {
    receiver_->qp->advertise_mpr(mpr);
    run_for(4);
    // While one packet is missing, the sender gets exactly a window ahead of it.
    std::optional<uint32_t> hole;
    uint32_t highest = 0;
    bool resent = false;
    lose_ = [&](const SeenFrame& frame) {
      if (!frame.is_write()) return false;
      resent = resent || frame.bth.rtx;
      if (!resent) highest = std::max(highest, frame.bth.psn);
      return !std::exchange(hole, hole.value_or(frame.bth.psn));
    };
    EXPECT_TRUE(run_until([&] { return resent; }, 100));
    lose_ = {};
    EXPECT_EQ(highest - hole.value_or(0) + 1, 128 * mpr);
  }
}

// A QP that only receives sends nothing that could be found missing, so it cannot test its paths.
using ReturnPaths = SteadyFlow;
MRC_ON_PROFILES(ReturnPaths, "8x100g", "1x100g");

TEST_P(ReturnPaths, AnswersLeaveAPathThatIsDeadBothWays) {
  start();
  run_for(2);
  lose_ = [](const SeenFrame& frame) { return frame.spine == 2; };
  run_for(5);

  const std::vector<SeenFrame> frames = run_for(4);
  EXPECT_GT(writes(frames), 0);
  EXPECT_TRUE(std::ranges::none_of(
      frames, [&](const SeenFrame& frame) { return frame.host == kReceiver && lose_(frame); }));
}

TEST_P(ReturnPaths, AStreamRegainsItsRateWhenOneOfThemFails) {
  start();
  run_for(2);
  const int64_t healthy = writes(run_for(6));
  lose_ = [](const SeenFrame& frame) { return frame.host == kReceiver && frame.spine == 2; };
  run_for(20);

  EXPECT_GT(writes(run_for(6)), healthy * 9 / 10);
}

// With one packet under way there is no other to overtake it, so each attempt must try a new spine.
TEST_P(ReturnPaths, LonePacketsCompleteWhenHalfOfThemFail) {
  depth_ = 1;
  message_bytes_ = 64;
  start();
  lose_ = [](const SeenFrame& frame) { return frame.host == kReceiver && frame.spine < 2; };

  EXPECT_TRUE(run_until([this] { return completed_ == 20; }, 200));
}

class Denials : public SteadyFlow {
 protected:
  /// `deny` must empty what `denied` matches, without a loss, and `allow` must fill it again.
  void expect_avoided(const Match& denied, const std::function<void()>& deny,
                      const std::function<void()>& allow) {
    ASSERT_GT(writes(run_for(2), denied), 0);
    deny();
    run_for(2);
    const std::vector<SeenFrame> frames = run_for(3);
    EXPECT_GT(writes(frames), 0);
    EXPECT_EQ(writes(frames, denied), 0);

    allow();
    run_for(2);
    EXPECT_GT(writes(run_for(2), denied), 0);
    EXPECT_EQ(sending_nic().counter("tx_resent"), 0);
  }
};
MRC_ON_PROFILES(Denials, "8x100g", "2x1g");

TEST_P(Denials, OfAnUplink) {
  start();
  const Ev ev = ev_through(1, 2);
  const auto deny = [&] {
    sending_nic().deny_uplink({1, 2});
    EXPECT_EQ(sender_->qp->query_ev(ev).state, EvState::kDenied);
  };
  expect_avoided(on_path(1, 2), deny, [&] { sending_nic().allow_uplink({1, 2}); });
}

TEST_P(Denials, OfAPlane) {
  start();
  expect_avoided(
      on_plane(1), [&] { sending_nic().deny_plane(1); }, [&] { sending_nic().allow_plane(1); });
}

TEST_P(Denials, OfThePeersPort) {
  start();
  Nic& peer = cluster_->driver(kReceiver);
  expect_avoided(
      on_plane(1), [&] { peer.disable_port(1); }, [&] { peer.enable_port(1); });
}

}  // namespace
}  // namespace mrc::sim
