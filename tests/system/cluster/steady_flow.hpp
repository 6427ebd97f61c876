// One QP that writes without pause from host 0 to host 5, while a test watches and loses its
// frames.
#pragma once

#include <functional>
#include <vector>

#include "sim/wire/codec.hpp"
#include "tests/sim/run/two_hosts.hpp"

namespace mrc::sim {

/// A frame as a NIC sent it into the fabric, under SRv6.
struct SeenFrame {
  Time time;
  uint32_t host;
  uint32_t plane;
  uint32_t spine;
  wire::Bth bth;

  [[nodiscard]] bool is_write() const { return wire::is_write(bth.opcode); }
};

class SteadyFlow : public OnProfile {
 protected:
  using Match = std::function<bool(const SeenFrame&)>;
  static constexpr uint32_t kSender = 0;
  static constexpr uint32_t kReceiver = 5;

  /// The settings are a scenario's. `adjust` changes the sender's end of the connection.
  void start(std::vector<std::string> settings = {},
             const std::function<void(Connection&)>& adjust = {}) {
    settings.insert(settings.begin(), {"transport.retries=7", "transport.first_psn=0"});
    cluster_ = std::make_unique<Cluster>(scenario(settings));
    cluster_->set_tap([this](const TappedFrame& frame) { return !frame.outbound || pass(frame); });
    sender_ = std::make_unique<End>(*cluster_, kSender, 256);
    receiver_ = std::make_unique<End>(*cluster_, kReceiver, 256);
    cluster_->connect({kSender, *sender_->qp}, {kReceiver, *receiver_->qp},
                      [&](Connection& sending, Connection& /*receiving*/) {
                        if (adjust) adjust(sending);
                      });
    cluster_->start();
  }

  /// Every write must still succeed, whatever faults the test has left in place.
  void TearDown() override {
    if (!cluster_) return;
    refill();
    depth_ = 0;
    EXPECT_TRUE(run_until([this] { return completed_ == posted_; }, 200));
    EXPECT_TRUE(sender_->bytes == receiver_->bytes);
    EXPECT_EQ(cluster_->violations(), std::vector<std::string>{});
  }

  // Times are in base RTTs.
  bool run_until(const std::function<bool()>& done, double within) {
    const auto keep_writing = [&] {
      refill();
      return done();
    };
    return cluster_->run_until(keep_writing, round_trips(within));
  }
  /// Returns what both NICs sent meanwhile.
  std::vector<SeenFrame> run_for(double duration) {
    sent_.clear();
    run_until([] { return false; }, duration);
    return sent_;
  }
  [[nodiscard]] Time round_trips(double count) const {
    return static_cast<Time>(count * static_cast<double>(cluster_->scenario().base_rtt));
  }

  static Match on_path(uint32_t plane, uint32_t spine) {
    return [=](const SeenFrame& frame) { return frame.plane == plane && frame.spine == spine; };
  }
  static Match on_plane(uint32_t plane) {
    return [=](const SeenFrame& frame) { return frame.plane == plane; };
  }
  static int64_t writes(const std::vector<SeenFrame>& frames, const Match& match = {}) {
    return std::ranges::count_if(frames, [&](const SeenFrame& frame) {
      return frame.is_write() && (!match || match(frame));
    });
  }

  Nic& sending_nic() { return cluster_->driver(kSender); }

  /// The sender's EV that crosses this spine.
  Ev ev_through(uint32_t plane, uint32_t spine) {
    Ev ev{plane, 0};
    while (sender_->qp->query_ev(ev).uplink != spine) ++ev.number;
    return ev;
  }

  Match lose_;  ///< Frames that vanish as they leave their NIC.
  uint64_t depth_ = 8;
  uint32_t message_bytes_ = ports() * (small() ? 8192 : 32'768);
  uint64_t completed_ = 0;
  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<End> sender_;
  std::unique_ptr<End> receiver_;

 private:
  bool pass(const TappedFrame& frame) {
    const wire::Packet packet = wire::decode(frame.bytes);
    const wire::IpAddress& container = packet.outermost().dst;
    const uint32_t spine = (container[6] << 8U | container[7]) & 0x7FFU;
    sent_.push_back({frame.last_bit, frame.host, frame.port, spine, packet.bth});
    return !lose_ || !lose_(sent_.back());
  }

  void refill() {
    for (Completion completion; sender_->cq.poll({&completion, 1}) == 1; ++completed_) {
      EXPECT_EQ(completion.status, CompletionStatus::kSuccess);
    }
    if (posted_ == 0) sender_->fill(message_bytes_);
    for (; posted_ < completed_ + depth_; ++posted_) {
      ASSERT_TRUE(sender_->qp->post_send({.id = posted_,
                                          .gather = {sender_->slice(message_bytes_)},
                                          .remote_address = receiver_->slice(0).address,
                                          .remote_key = receiver_->slice(0).key}));
    }
  }

  std::vector<SeenFrame> sent_;
  uint64_t posted_ = 0;
};

}  // namespace mrc::sim
