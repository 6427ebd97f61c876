#include "sim/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include "sim/job/job.hpp"
#include "sim/run/outcome.hpp"
#include "sim/run/slowest_flow.hpp"
#include "sim/run/suspects.hpp"
#include "sim/workload/watchdog.hpp"
#include "sim/workload/workload.hpp"

namespace mrc::sim {
namespace {

/// How long frames still under way after the last completion are given to do harm.
constexpr Time kDrainRoundTrips = 4;

double count_packets(const Scenario& scenario) {
  const uint32_t mtu = scenario.transport.mtu;
  uint64_t packets = 0;
  for (const Flow& flow : scenario.flows) {
    packets += flow.count * std::max<uint64_t>(1, (flow.size + mtu - 1) / mtu);
  }
  auto all = static_cast<double>(packets);
  for (const auto& job : scenario.jobs) all += job->fabric_bytes / mtu;
  return std::max(all, 1.0);
}

/// Whether word from one host, off the fabric, can start work on another.
bool words_start_work(const Scenario& scenario, const std::vector<StreamPlan>& plans) {
  const auto waits_for_receiver = [](const StreamPlan& plan) {
    return plan.flow.immediate && plan.messages > plan.slots;
  };
  const auto is_triggered = [](const Flow& flow) { return flow.started_by.has_value(); };
  const auto shares_nodes = [](const auto& job) {
    return std::ranges::any_of(job->channels, &Channel::in_node);
  };
  return std::ranges::any_of(plans, waits_for_receiver) ||
         std::ranges::any_of(scenario.flows, is_triggered) ||
         std::ranges::any_of(scenario.jobs, shares_nodes);
}

/// Returns why the traffic is stuck, if it is.
std::optional<std::string> run_traffic(Cluster& cluster, Workload& workload,
                                       const ProgressObserver& observer, Result& result) {
  const double packets = count_packets(cluster.scenario());
  Watchdog watchdog{cluster.scenario()};
  Workload::Tally tally;
  const auto ended = [&] {
    tally = workload.catch_up();
    watchdog.excuse_until(tally.busy_until);
    watchdog.observe(cluster.now(), tally.packets_delivered + tally.completions,
                     tally.answers_received);
    // A job's credits and short slices are not in the count.
    const double share = std::min(static_cast<double>(tally.packets_delivered) / packets, 1.0);
    if (observer) observer(cluster.now(), share);
    return tally.unfinished == 0 || tally.interrupted || cluster.quiet();
  };
  while (!cluster.run_until(ended, watchdog.deadline() - cluster.now())) {
    if (cluster.now() < watchdog.deadline()) continue;
    return fmt::format("no new packet and no completion from {} ns to {} ns",
                       watchdog.last_progress() / kNanosecond, cluster.now() / kNanosecond);
  }
  result.interrupted = tally.unfinished != 0 && tally.interrupted;
  if (result.interrupted) return std::nullopt;
  if (tally.unfinished != 0)
    return "every NIC is idle, with no timer running and no frame under way";
  const auto drained = [&] {
    workload.catch_up();
    return cluster.quiet();
  };
  cluster.run_until(drained, kDrainRoundTrips * cluster.scenario().base_rtt);
  return std::nullopt;
}

}  // namespace

Result run_scenario(const Scenario& scenario, const ClusterOptions& options,
                    const ProgressObserver& observer) {
  const std::vector<StreamPlan> plans = plan_streams(scenario);
  Result result = make_result(scenario);
  ClusterOptions with_evidence = options;
  // Only a fault or a tap can make a frame go missing. Beside the RTL, looking anyway costs little.
  with_evidence.keep_ledger =
      !scenario.faults.empty() || options.tap || scenario.nic.model == NicModelKind::kRtl;
  with_evidence.watch_flows = !scenario.flows.empty();
  // Beside the RTL a step's own cost is nothing.
  with_evidence.long_steps = scenario.nic.model == NicModelKind::kFast && !options.tap &&
                             !options.make_network && !words_start_work(scenario, plans);
  Cluster cluster{scenario, std::move(with_evidence)};
  // Only now, since the cluster may have had its model built.
  const auto began = std::chrono::steady_clock::now();
  Workload workload{cluster, plans};

  std::optional<std::string> stuck;
  record_failure(result, [&] {
    result.interrupted = !workload.set_up();
    if (!result.interrupted) stuck = run_traffic(cluster, workload, observer, result);
  });
  cluster.stop();
  workload.report(result);
  if (stuck) {
    result.stuck = workload.describe_stuck(result);
    result.stuck.insert(result.stuck.begin(), *stuck);
  }
  result.suspects = find_suspects(cluster);
  result.slowest_flow = find_slowest_flow(cluster, result);
  collect_outcome(cluster, began, result);
  result.verified = result.violations.empty() && result.all_ok();
  return result;
}

}  // namespace mrc::sim
