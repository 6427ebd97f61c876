#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/job/result.hpp"
#include "sim/network/clos/statistics.hpp"
#include "sim/report/goodput_series.hpp"
#include "sim/report/slowest_flow.hpp"
#include "sim/report/suspicion.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

struct FlowResult {
  std::uint64_t id = 0;
  std::uint32_t src = 0;
  std::uint32_t dst = 0;
  std::uint64_t bytes = 0;
  std::uint64_t messages = 0;
  Time start = 0;
  bool started = true;                ///< False while it waits for a trigger.
  std::optional<Time> finish;         ///< When its last completion reached the sender's memory.
  std::string status = "unfinished";  ///< Or "ok", "never started" or a verbs status.
};

struct ReceiveResult {
  std::uint32_t immediate = 0;  ///< The four bytes on the wire, read as a big-endian number.
  std::uint64_t bytes = 0;
};

/// What the run cost. Only `wall_s` and `peak_rss_bytes` vary between runs of one scenario.
struct SimulatorCost {
  std::uint64_t nic_cycles = 0;
  double wall_s = 0;
  std::uint64_t peak_rss_bytes = 0;
};

/// How many NICs of each model ran.
struct ModelCounts {
  std::uint32_t rtl = 0;
  std::uint32_t fast = 0;
};

ModelCounts count_models(const Scenario& scenario, Purpose purpose = Purpose::kRun);
/// For people: "the RTL", "the fast model" or "2 of the RTL and 14 of the fast model".
std::string describe_models(const ModelCounts& models);

/// One part of a total.
struct Part {
  std::string_view key;    ///< In the JSON.
  std::string_view words;  ///< For people, after the count.
  std::uint64_t count = 0;
};

struct Result {
  Purpose purpose = Purpose::kRun;
  ModelCounts models;
  /// Every destination byte matched its source, guard bytes are untouched, and the wire checker
  /// saw no violation.
  bool verified = false;
  bool interrupted = false;  ///< It was cut short, and tells of what had been done by then.
  Time completion = 0;       ///< Of the last completion; in a replay, when the NIC fell idle.
  Time ideal = 0;
  Time base_rtt = 0;
  Time trigger_latency = 0;
  std::vector<FlowResult> flows;
  std::vector<JobResult> jobs;
  GoodputSeries goodput_series;
  FabricStatistics fabric;
  std::vector<Suspicion> suspects;
  std::optional<SlowestFlow> slowest_flow;  ///< Of those that are "ok".
  /// Resends that followed a NACK, by the reason that it gave on the wire.
  std::uint64_t resent_for_trim = 0;
  std::uint64_t resent_for_no_room = 0;
  std::vector<ReceiveResult> receives;                          ///< Of a replay.
  std::vector<std::pair<std::string, std::uint64_t>> counters;  ///< Summed over the NICs.
  std::vector<std::string> violations;  ///< Wrong bytes, and what the wire checker saw.
  std::vector<std::string> stuck;       ///< A line for each stuck QP, when progress stopped.
  std::vector<std::string> warnings;
  SimulatorCost simulator;

  /// Every flow and every job is "ok".
  [[nodiscard]] bool all_ok() const;
  /// Whether the exit status is 0: verified, not stuck or interrupted, and all "ok".
  [[nodiscard]] bool succeeded() const;
  /// What the flows and jobs that are "ok" sent over the fabric, from the first start to the last
  /// completion.
  [[nodiscard]] double goodput_gbps() const;
  [[nodiscard]] double messages_per_second() const;
  /// Nearest-rank percentile of the time from start to finish, over the flows that are "ok".
  [[nodiscard]] std::optional<Time> flow_time_percentile(std::uint32_t percent) const;
  /// 0 if the NICs could not be read.
  [[nodiscard]] std::uint64_t counter(std::string_view name) const;
  [[nodiscard]] std::vector<Part> resends_by_cause() const;
  /// The frames for which a NIC had no room, by kind, and in all.
  [[nodiscard]] std::vector<Part> nic_drops() const;
  [[nodiscard]] std::uint64_t dropped_by_nic() const;
};

/// A result with all that the scenario itself says, and every flow unfinished.
Result make_result(const Scenario& scenario, Purpose purpose = Purpose::kRun);

/// The text of `--json`.
std::string to_json(const Result& result);

/// The text for the terminal.
std::string summarize(const Scenario& scenario, const Result& result);

}  // namespace mrc::sim
