// A congestion control for the fast model: once in each window of data, cut the window by half of
// the share that was marked, or else add a packet. This is the idea of DCTCP.
//
//   marked_share_window [SCENARIO.toml] [table.key=value]...
#include <algorithm>
#include <memory>

#include "run_policies.hpp"
#include "sim/nic/fast/policy/policy.hpp"

namespace {

using namespace mrc::sim;

class MarkedShareWindow final : public fast::CongestionControl {
 public:
  explicit MarkedShareWindow(const fast::Sender& sender)
      : profile_{sender.profile}, window_{static_cast<double>(sender.first_window)} {}

  [[nodiscard]] int64_t window() const override { return static_cast<int64_t>(window_); }

  void on_sack(const fast::SackSignal& sack) override {
    delivered_ += static_cast<double>(sack.delivered);
    // Each marked packet draws a SACK of its own.
    if (sack.marked) marked_ += profile_.packet_bytes;
    if (delivered_ < window_) return;
    share_ += kGain * (std::min(marked_ / delivered_, 1.0) - share_);
    resize(marked_ > 0 ? window_ * (1 - share_ / 2) : window_ + profile_.packet_bytes);
    delivered_ = marked_ = 0;
  }

  void on_loss(const fast::LossSignal& loss) override {
    resize(window_ - static_cast<double>(loss.bytes));
  }

 private:
  static constexpr double kGain = 1.0 / 16;

  void resize(double bytes) {
    window_ = std::clamp(bytes, profile_.packet_bytes, profile_.max_cwnd);
  }

  const fast::CongestionProfile& profile_;
  double window_;
  double share_ = 0.5;  // A moving average.
  double delivered_ = 0;
  double marked_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const auto make = [](const fast::Sender& sender) {
    return std::make_unique<MarkedShareWindow>(sender);
  };
  return run_policies(argc, argv, {.congestion_control = make});
}
