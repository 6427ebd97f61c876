#include "tests/rtl/congestion/model.hpp"

#include <algorithm>
#include <cmath>

namespace mrc::test::nscc {
namespace {

constexpr double kTickUs = 0.128;
constexpr double kSampleWeight = 1.0 / 128 + 1.0 / 256 + 1.0 / 1024;

// The limits of the hardware's formats.
constexpr Ticks kTimeWrap = 1U << 16U;
constexpr double kMostAcked = 65535.0 * 256;
constexpr double kLargestBatch = (0x1p36 - 1) * 256;

// What fixed point may cost. An event that does none of these must match exactly.
constexpr double kReciprocalError = 0.008;   // Of a quotient.
constexpr double kFactorError = 2 / 4096.0;  // Of the decrease factor, besides its quotient.
constexpr double kAverageError = 1 / 256.0;  // Ticks.
constexpr double kByteError = 1;             // For each product that is cut to whole bytes.

double in_steps(double value, double steps) { return std::round(value * steps) / steps; }

}  // namespace

Profile Profile::defaults(double gigabits, double rtt_us, double packet) {
  const double rtt = std::round(rtt_us / kTickUs);
  const double bytes_a_tick = gigabits * 125 * kTickUs;
  const double scale = bytes_a_tick * rtt / 150'000;
  const double fair = std::round(5 * packet * scale);
  const double target = std::round(0.75 * rtt);
  return {.packet = packet,
          .base_rtt = rtt,
          .target = target,
          .max_window = std::round(1.5 * bytes_a_tick * rtt),
          .ceiling_slope = in_steps(1.5 * bytes_a_tick, 16),
          .fair = fair,
          .alpha = in_steps(fair * kTickUs / 15, 16),
          .fast_scale = in_steps(0.25 * scale, 4096),
          .eta = std::round(0.15 * packet * scale),
          .no_delay = std::round(1 / kTickUs),
          .gamma = in_steps(0.8, 1024),
          .max_jump = 0.5,
          .batch_bytes = 8 * packet,
          .batch_period = rtt,
          .qa_threshold = 4 * target,
          .qa_gate = 3,
          .disable_qa = false};
}

Model::Model(const Profile& profile, double first_window, Coverage& coverage)
    : profile_{profile},
      coverage_{&coverage},
      window_{std::min(first_window, profile.max_window)},
      base_rtt_{profile.base_rtt} {}

Model::Prediction Model::step(const Event& event, const Rounded& hardware) {
  now_ = event.now;
  if (!started_) eta_time_ = decrease_time_ = now_;
  started_ = true;
  hit("in flight beyond the window", event.in_flight > window_);
  in_flight_ = std::min<double>(event.in_flight, window_);
  hardware_average_ = hardware.average;
  prediction_ = {.value = {.average = average_}, .tolerance = {}};

  switch (event.kind) {
    case Kind::kAck:
      on_ack(event);
      break;
    case Kind::kTrim:
      on_trim(event);
      break;
    case Kind::kLoss:
      hit("loss");
      resolved_ += event.size;
      lower_to(window_ - event.size);
      break;
  }

  prediction_.value.window = window_;
  prediction_.value.batch = batch_;
  window_ = hardware.window;
  batch_ = hardware.batch;
  return prediction_;
}

void Model::on_ack(const Event& event) {
  const double acked = newly_acked(event);
  batch_acked_ += acked;
  period_acked_ += acked;
  resolved_ += acked;
  obey_receiver(event, acked);
  if (hit("no RTT", !event.rtt_valid)) return;

  if (event.rtt < base_rtt_) {
    hit(event.full_packet ? "base RTT lowered" : "short packet's RTT ignored");
    if (event.full_packet) base_rtt_ = event.rtt;
  }
  const double delay = std::max(0.0, event.rtt - base_rtt_);
  average(hit("one slow path", !event.marked && delay > profile_.target) ? base_rtt_ / 4 : delay);
  if (quick_adapt(event.marked, delay)) return;

  const bool late = delay >= profile_.target;
  hit("delay on target", delay == profile_.target);
  if (event.marked) {
    if (!hit("marked but early", !late)) decrease();
  } else if (!hit("increase withheld", event.penalty > 0)) {
    if (hit("fair increase", late)) {
      add_to_batch(profile_.fair * acked);
    } else {
      increase_proportionally(acked, delay);
    }
  }
  apply_batch();
}

void Model::on_trim(const Event& event) {
  resolved_ += event.size;
  armed_ = true;
  average(profile_.base_rtt);
  if (hit("trim left to quick adapt", quick_adapt(true, 0))) return;
  hit(in_flight_ < window_ ? "trim with room unused" : "trim");
  lower_to(std::floor((window_ + in_flight_) / 2) - event.size);
}

double Model::newly_acked(const Event& event) {
  const std::uint32_t total = event.rcvd_total % (1U << 24U);
  const std::uint32_t advance = (total - rcvd_total_) % (1U << 24U);
  if (hit("overtaken SACK", advance >= 1U << 23U)) return 0;
  hit("total wrapped", total < rcvd_total_);
  rcvd_total_ = total;
  return hit("advance saturated", 256.0 * advance > kMostAcked) ? kMostAcked : 256.0 * advance;
}

void Model::obey_receiver(const Event& event, double acked) {
  if (event.penalty > 0) {
    if (hit("window saved", saved_ == 0)) saved_ = window_;
    lower_to(in_flight_ - event.penalty * acked / 128);
  } else if (event.restore && !hit("nothing to restore", saved_ == 0)) {
    hit("window restored");
    window_ = saved_;
    saved_ = 0;
  }
}

void Model::average(double sample) {
  prediction_.value.average = average_ + (sample - average_) * kSampleWeight;
  prediction_.tolerance.average = kAverageError;
  average_ = hardware_average_;
}

bool Model::quick_adapt(bool marked, double delay) {
  if (hit("quick adapt disabled", profile_.disable_qa)) return false;

  bool acts = hit("sitting out", marked && resolved_ < to_sit_out_);
  const double longest = profile_.base_rtt + profile_.target;
  if (!acts && (!period_end_ || kTimeWrap - since(*period_end_) > longest)) {
    const bool measured =
        period_end_ && !hit("period lost to an idle spell", since(*period_end_) >= 4 * longest);
    if (measured && !hit("period without alarm", !armed_ && delay <= profile_.qa_threshold) &&
        !hit("goodput above the gate", period_acked_ >= std::ldexp(ceiling(), -profile_.qa_gate))) {
      hit(armed_ ? "quick adapt after a trim" : "quick adapt on delay");
      lower_to(period_acked_);
      to_sit_out_ = in_flight_;
      resolved_ = 0;
      armed_ = false;
      acts = true;
    }
    period_acked_ = 0;
    period_end_ = now_ + static_cast<Ticks>(base_rtt_ + profile_.target);
  }
  if (acts) batch_ = batch_acked_ = 0;
  return acts;
}

void Model::increase_proportionally(double acked, double delay) {
  if (delay < profile_.no_delay) {
    calm_acked_ += acked;
    fast_ = fast_ || calm_acked_ > window_;
  } else {
    hit("fast increase ended by delay", fast_);
    calm_acked_ = 0;
    fast_ = false;
  }
  if (hit("fast increase", fast_)) {
    window_ += profile_.fast_scale * acked;
    prediction_.tolerance.window += kByteError;
    cap();
  } else {
    hit("proportional increase");
    add_to_batch(profile_.alpha * (profile_.target - delay) * acked);
    prediction_.tolerance.batch += kByteError * acked;
  }
}

void Model::add_to_batch(double amount) {
  batch_ += amount;
  if (hit("batch saturated", batch_ > kLargestBatch)) batch_ = kLargestBatch;
}

void Model::decrease() {
  hit("fast increase ended by a mark", fast_);
  calm_acked_ = 0;
  fast_ = false;
  if (hit("average below target", average_ <= profile_.target)) return;
  if (hit("decreased too recently", since(decrease_time_) <= base_rtt_)) return;

  const double factor = 1 - profile_.gamma * (average_ - profile_.target) / average_;
  hit(factor < profile_.max_jump ? "deepest decrease" : "decrease");
  const double quotient = profile_.gamma * profile_.target / average_;
  prediction_.tolerance.window +=
      window_ * (kReciprocalError * quotient + kFactorError) + kByteError;
  lower_to(window_ * std::max(profile_.max_jump, factor));
  decrease_time_ = now_;
}

void Model::apply_batch() {
  const bool periodic = hit("batch by time", since(eta_time_) >= profile_.batch_period);
  if (!periodic && !hit("batch by size", batch_acked_ > profile_.batch_bytes)) return;

  // The window that divides may itself be out by what this event has done to it.
  Rounded& tolerance = prediction_.tolerance;
  const double increase = batch_ / window_;
  const double divisor_error = tolerance.window / (window_ - tolerance.window);
  tolerance.window += increase * ((1 + kReciprocalError) * (1 + divisor_error) - 1) +
                      tolerance.batch / window_ + 2 * kByteError;
  tolerance.batch = 0;

  window_ += increase + (periodic ? profile_.eta : 0);
  if (periodic) eta_time_ = now_;
  cap();
  batch_ = batch_acked_ = 0;
}

void Model::cap() {
  if (!hit("ceiling", window_ > ceiling())) return;
  hit("ceiling of one packet", ceiling() == profile_.packet);
  window_ = ceiling();
}

void Model::lower_to(double window) {
  window_ = hit("floor", window < profile_.packet) ? profile_.packet : window;
}

double Model::ceiling() const {
  return std::max(profile_.packet,
                  profile_.max_window - profile_.ceiling_slope * (profile_.base_rtt - base_rtt_));
}

double Model::since(Ticks time) const { return static_cast<double>((now_ - time) % kTimeWrap); }

bool Model::hit(std::string_view branch, bool taken) {
  if (taken) ++(*coverage_)[branch];
  return taken;
}

}  // namespace mrc::test::nscc
