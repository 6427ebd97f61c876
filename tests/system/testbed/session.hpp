#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/system/testbed/pair.hpp"
#include "tests/system/testbed/testbed.hpp"

namespace mrc::sim::trial {

/// A plan's application, on a testbed that has just booted. Its calls throw SimulationError at the
/// first broken rule.
class Session {
 public:
  /// Connects the first pair of each succession. `psn_shift` is added to every PSN.
  explicit Session(Testbed& bed, uint32_t psn_shift = 0);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Halts the testbed.
  ~Session();

  /// Works until `limit`, or until every pair has ended. Standing still for long is a failure.
  void run_until(Time limit);
  [[nodiscard]] bool finished() const;
  /// Runs to the end, destroys what is left, and requires that the NICs come to rest.
  void finish();

  /// The present pair of a succession.
  Pair& pair(size_t succession) { return *chains_.at(succession).pair; }

  // For a test with QPs and regions of its own.
  /// Sees each packet first. False drops it.
  std::function<bool(uint32_t host, const wire::Packet&)> tap;
  /// Says whether a write to none of the plan's regions is in order.
  std::function<bool(uint32_t host, const DmaBurst&)> allows_write;
  /// Says whether an error event of none of the plan's QPs is.
  std::function<bool(uint32_t host, const AsyncEvent&)> allows_event;

 private:
  struct Queue {
    uint32_t host;
    Polling polling;
    std::unique_ptr<CompletionQueue> cq;
  };
  struct Chain {
    std::array<Seat, 2> seats;
    std::unique_ptr<Pair> pair;
    size_t turn = 0;
  };

  void make_queues();
  void begin_pair(size_t index);
  void end_pair(size_t index);
  void serve();
  void poll(const Queue& queue);
  void take_events(uint32_t host);
  void on_event(uint32_t host, const AsyncEvent& event);
  void operate();
  void watch_progress();
  Testbed::Verdict on_sent(uint32_t host, const wire::Packet& packet);
  void on_dma(uint32_t host, const DmaBurst& burst);
  void count(uint32_t host);

  Testbed* bed_;
  const Plan* plan_;
  uint32_t psn_shift_;
  Rng rng_;
  std::vector<Queue> queues_;
  std::deque<Chain> chains_;
  std::set<std::pair<wire::IpAddress, uint32_t>> ended_;  // QPs, by address and number.
  uint32_t actions_left_;
  Time next_action_ = 0;
  Time next_visit_ = 0;
  Time last_progress_ = 0;
  bool completion_landed_ = false;
};

struct Outcome {
  std::string failure;  ///< Empty if the plan passed.
  Tally tally;
  uint64_t cycles = 0;  ///< Of all NICs.
};

Outcome run_plan(const Plan& plan, const std::optional<std::filesystem::path>& waveform = {});

/// The command that runs a drawn plan again, with a waveform.
std::string repeat_command(const Plan& plan);

}  // namespace mrc::sim::trial
