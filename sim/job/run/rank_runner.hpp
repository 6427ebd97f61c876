#pragma once

#include <cstdint>
#include <queue>
#include <vector>

#include "sim/job/result.hpp"
#include "sim/job/run/communicator.hpp"
#include "sim/job/scheduler.hpp"

namespace mrc::sim {

/// Runs one rank's program, iteration after iteration.
///
/// It keeps a clock of its own, so that compute takes exactly its time whatever the host's clock
/// edges. While nothing of its own is under way on the network, that clock runs ahead of the
/// host's, and a long stretch of compute costs the host only one event.
class RankRunner final : private Communicator::Listener {
 public:
  RankRunner(const Job& job, uint32_t rank, uint64_t seed, RankHost& host);

  /// Has the first iteration begin at the job's start.
  void start();
  /// It starts nothing further.
  void stop() { stopped_ = true; }

  Communicator& communicator() { return communicator_; }
  /// What it had done by `now`.
  [[nodiscard]] RankRecord record(Time now) const;

 private:
  struct Finish {
    Time time = 0;
    uint64_t sequence = 0;
    uint32_t operation = 0;
    uint32_t activity = 0;  ///< Its own; or, of compute, the one that led to it.

    auto operator<=>(const Finish&) const = default;
  };

  void on_transferred(uint32_t activity, const Transfer* slowest) override;
  void on_message(const Mailbox::Entry& message) override;

  void run();
  void wake_at(Time time);
  void begin_iteration();
  void start_ready();
  void begin(uint32_t activity);
  void finish_at(Time time, uint32_t activity);
  void finish(const Finish& event);
  void pass_turns();

  const Job* job_;
  const Program* program_;
  uint32_t rank_;
  RankHost* host_;
  Scheduler scheduler_;
  Mailbox mailbox_;
  Communicator communicator_;
  RankRecord record_;

  Time clock_;
  std::priority_queue<Finish, std::vector<Finish>, std::greater<>> finishes_;
  uint64_t sequence_ = 0;
  uint32_t cause_ = Activity::kNone;  // Of what starts now.
  uint32_t computing_ = 0;            // Operations, as is the next.
  uint32_t communicating_ = 0;
  std::vector<uint32_t> unbegun_;  // Activities that wait for the host's clock to catch up.
  size_t turn_ = 0;
  bool turn_given_ = false;
  Time wake_ = kNever;
  bool stopped_ = false;
};

}  // namespace mrc::sim
