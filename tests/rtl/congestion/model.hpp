// NSCC in floating point, after Ultra Ethernet 1.0 section 3.6.13. Sizes are bytes, times are
// ticks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace mrc::test::nscc {

using Ticks = std::uint64_t;

/// Every value is one that the profile's registers can hold exactly.
struct Profile {
  double packet, base_rtt, target, max_window, ceiling_slope;
  double fair, alpha, fast_scale, eta, no_delay, gamma, max_jump;
  double batch_bytes, batch_period, qa_threshold;
  int qa_gate;
  bool disable_qa;

  /// The specification's defaults for a fabric that trims, but with `qa_threshold` in reach.
  static Profile defaults(double gigabits, double rtt_us, double packet = 4160);
};

enum class Kind : std::uint8_t { kAck, kTrim, kLoss };

struct Event {
  Kind kind = Kind::kAck;
  unsigned qp = 0;
  Ticks now = 0;
  std::uint32_t in_flight = 0;
  std::uint32_t size = 0;
  std::uint32_t rcvd_total = 0;  ///< In units of 256, of which 24 bits count.
  std::uint32_t rtt = 0;
  bool rtt_valid = true;
  bool full_packet = true;
  bool marked = false;
  std::uint32_t penalty = 0;
  bool restore = false;
};

/// The quantities that fixed point rounds.
struct Rounded {
  double window = 0;
  double average = 0;
  double batch = 0;
};

/// How often each branch of the algorithm was taken.
using Coverage = std::map<std::string_view, int>;

/// One QP. After each event it adopts the hardware's rounded quantities, so that a tolerance covers
/// one event's arithmetic and no drift. Its counters, timers and flags are never corrected.
class Model {
 public:
  struct Prediction {
    Rounded value;
    Rounded tolerance;
  };

  Model(const Profile& profile, double first_window, Coverage& coverage);

  Prediction step(const Event& event, const Rounded& hardware);
  [[nodiscard]] double window() const { return window_; }

 private:
  void on_ack(const Event& event);
  void on_trim(const Event& event);
  double newly_acked(const Event& event);
  void obey_receiver(const Event& event, double acked);
  void average(double sample);
  bool quick_adapt(bool marked, double delay);
  void increase_proportionally(double acked, double delay);
  void add_to_batch(double amount);
  void decrease();
  void apply_batch();
  void cap();
  void lower_to(double window);
  [[nodiscard]] double ceiling() const;
  [[nodiscard]] double since(Ticks time) const;
  bool hit(std::string_view branch, bool taken = true);

  Profile profile_;
  Coverage* coverage_;
  Prediction prediction_;
  double hardware_average_ = 0;

  Ticks now_ = 0, eta_time_ = 0, decrease_time_ = 0;
  std::optional<Ticks> period_end_;
  std::uint32_t rcvd_total_ = 0;
  double window_, base_rtt_;
  double in_flight_ = 0, saved_ = 0, average_ = 0, batch_ = 0;
  double batch_acked_ = 0, calm_acked_ = 0, period_acked_ = 0, resolved_ = 0, to_sit_out_ = 0;
  bool started_ = false, fast_ = false, armed_ = false;
};

}  // namespace mrc::test::nscc
