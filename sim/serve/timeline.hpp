#pragma once

#include <algorithm>
#include <optional>

#include "sim/run/cluster.hpp"
#include "sim/serve/pace.hpp"

namespace mrc::sim {

/// Moves a served cluster's time by the rule of docs/guides/serve.md.
class Timeline {
 public:
  using Clock = Pace::Clock;

  explicit Timeline(Cluster& cluster) : cluster_{&cluster}, pace_{cluster.scenario().base_rtt} {}

  /// Ends set-up. A frame may be sent only after this.
  void start();
  /// A client came, or ran a command, and so may be about to send. After a `pause` with no more of
  /// that, it may instead be waiting for a fault.
  void on_setting_up(Clock::duration pause = std::chrono::seconds{1}) {
    set_up_until_ = std::max(set_up_until_, Clock::now() + pause);
  }
  /// Work was posted, or data was placed. It may be called from inside the simulation.
  void on_progress() { progressed_ = true; }

  /// Takes one short step if it is due, or at once with `hurry`. Returns when to call again, or
  /// nothing if only a client can make anything happen.
  std::optional<Clock::time_point> advance(bool hurry);
  /// To be called in place of advance() while there is no client.
  void stand_still() { standing_ = true; }
  /// For one who moves time by another rule: whether start() or on_progress() has been called
  /// since the last call.
  bool take_activity();

  [[nodiscard]] Time now() const { return cluster_->now(); }

 private:
  [[nodiscard]] Time next_fault_change() const;
  void step(Time next);

  Cluster* cluster_;
  Pace pace_;
  bool started_ = false;
  bool standing_ = true;
  bool progressed_ = false;
  bool may_have_sent_ = false;
  Clock::time_point set_up_until_;
};

}  // namespace mrc::sim
