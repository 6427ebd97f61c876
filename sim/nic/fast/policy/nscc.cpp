// Network-signalled congestion control (Ultra Ethernet 1.0, section 3.6.13), in floating point,
// with the rule for trims that docs/concepts/congestion.md adds.
#include <algorithm>
#include <cmath>

#include "sim/kernel/working_set.hpp"
#include "sim/nic/fast/policy/policy.hpp"

namespace mrc::sim::fast {
namespace {

class Nscc final : public CongestionControl {
 public:
  explicit Nscc(const Sender& sender)
      : profile_{sender.profile},
        window_{static_cast<double>(sender.first_window)},
        adjusted_{sender.now},
        decreased_{sender.now} {}

  [[nodiscard]] int64_t window() const override { return static_cast<int64_t>(window_); }

  void on_sack(const SackSignal& sack) override {
    keep_warm(*this);
    keep_warm(profile_);
    const auto bytes = static_cast<double>(sack.delivered);
    batch_bytes_ += bytes;
    period_bytes_ += bytes;
    bytes_to_ignore_ -= bytes;
    obey_receiver(sack);
    if (!sack.rtt) return;

    if (sack.full_packet) lowest_rtt_ = std::min(lowest_rtt_, *sack.rtt);
    const Time delay = std::max<Time>(*sack.rtt - base_rtt(), 0);
    const bool late = delay >= profile_.target_delay;
    // One slow path is not to shrink the window of all.
    average_in(late && !sack.marked ? base_rtt() / 4 : delay);
    if (quick_adapt(sack.now, sack.marked, delay > profile_.qa_threshold, sack.in_flight)) return;

    if (sack.marked) {
      if (late) decrease(sack.now);
    } else if (sack.penalty == 0) {
      increase(bytes, delay);
    }
    apply_batch(sack.now);
  }

  void on_loss(const LossSignal& loss) override {
    const auto bytes = static_cast<double>(loss.bytes);
    bytes_to_ignore_ -= bytes;
    if (loss.trimmed) {
      armed_ = true;
      average_in(profile_.base_rtt);
      if (quick_adapt(loss.now, true, true, loss.in_flight)) return;
      // Half of the room that the QP is not using goes too.
      window_ =
          (window_ + std::min(window_, static_cast<double>(loss.in_flight + loss.to_resend))) / 2;
    }
    set_window(window_ - bytes);
  }

 private:
  static constexpr double kSamplesInAverage = 80;
  static constexpr double kFullPenalty = 128;

  [[nodiscard]] Time base_rtt() const { return std::min(lowest_rtt_, profile_.base_rtt); }
  [[nodiscard]] double ceiling() const {
    return profile_.max_cwnd -
           profile_.ceiling_slope * static_cast<double>(profile_.base_rtt - base_rtt());
  }
  void set_window(double bytes) {
    window_ = std::max(std::min(bytes, ceiling()), profile_.packet_bytes);
  }
  void average_in(Time delay) {
    average_delay_ += (static_cast<double>(delay) - average_delay_) / kSamplesInAverage;
  }

  void obey_receiver(const SackSignal& sack) {
    if (sack.penalty != 0) {
      if (saved_window_ == 0) saved_window_ = window_;
      set_window(std::min(window_, static_cast<double>(sack.in_flight)) -
                 sack.penalty * static_cast<double>(sack.delivered) / kFullPenalty);
    } else if (sack.restore && saved_window_ != 0) {
      set_window(saved_window_);
      saved_window_ = 0;
    }
  }

  /// True if it has cut the window, or the signal is of a packet that left before the last cut.
  bool quick_adapt(Time now, bool marked, bool overloaded, int64_t in_flight) {
    if (profile_.disable_qa) return false;
    bool acts = marked && bytes_to_ignore_ > 0;
    if (!acts && (!period_ends_ || now >= *period_ends_)) {
      acts = period_ends_ && (armed_ || overloaded) &&
             period_bytes_ < std::ldexp(ceiling(), -static_cast<int>(profile_.qa_gate));
      if (acts) {
        set_window(period_bytes_);
        bytes_to_ignore_ = static_cast<double>(in_flight);
        armed_ = false;
      }
      period_bytes_ = 0;
      period_ends_ = now + base_rtt() + profile_.target_delay;
    }
    if (acts) increase_ = batch_bytes_ = 0;
    return acts;
  }

  void increase(double bytes, Time delay) {
    if (delay >= profile_.target_delay) {
      increase_ += profile_.fi * bytes;
      return;
    }
    if (delay < profile_.no_delay) {
      undelayed_bytes_ += bytes;
      fast_ |= undelayed_bytes_ > window_;
    } else {
      end_fast_increase();
    }
    if (fast_) return set_window(window_ + profile_.fi_scale * bytes);
    increase_ += profile_.alpha * bytes * static_cast<double>(profile_.target_delay - delay);
  }

  void end_fast_increase() {
    undelayed_bytes_ = 0;
    fast_ = false;
  }

  void decrease(Time now) {
    end_fast_increase();
    const double excess = average_delay_ - static_cast<double>(profile_.target_delay);
    if (excess <= 0 || now - decreased_ <= base_rtt()) return;
    set_window(window_ *
               std::max(profile_.max_md_jump, 1 - profile_.gamma * excess / average_delay_));
    decreased_ = now;
  }

  void apply_batch(Time now) {
    const bool period_over = now - adjusted_ >= profile_.adjust_period_threshold;
    if (batch_bytes_ <= profile_.adjust_bytes_threshold && !period_over) return;
    set_window(window_ + increase_ / window_ + (period_over ? profile_.eta : 0));
    if (period_over) adjusted_ = now;
    increase_ = batch_bytes_ = 0;
  }

  const CongestionProfile& profile_;
  double window_;
  double saved_window_ = 0;  // Under a receiver's penalty.
  Time lowest_rtt_ = kNever;
  double average_delay_ = 0;

  double increase_ = 0;  // Pending, times the window.
  double batch_bytes_ = 0;
  Time adjusted_;
  Time decreased_;
  double undelayed_bytes_ = 0;
  bool fast_ = false;

  double period_bytes_ = 0;
  std::optional<Time> period_ends_;
  double bytes_to_ignore_ = 0;
  bool armed_ = false;
};

}  // namespace

std::unique_ptr<CongestionControl> make_nscc(const Sender& sender) {
  return std::make_unique<Nscc>(sender);
}

}  // namespace mrc::sim::fast
