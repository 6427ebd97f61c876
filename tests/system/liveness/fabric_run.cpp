#include "tests/system/liveness/fabric_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "sim/run/run.hpp"
#include "tests/system/liveness/fabric_ideal.hpp"

namespace mrc::sim::trial {
namespace {

std::string judge_flows(const Result& result, std::optional<uint32_t> dead_host) {
  const auto gave_up = [&](const FlowResult& flow) {
    return (flow.src == dead_host || flow.dst == dead_host) &&
           flow.status == "IBV_WC_RETRY_EXC_ERR";
  };
  for (const FlowResult& flow : result.flows) {
    if (flow.status == "ok" || gave_up(flow)) continue;
    // The flows between two hosts may share a QP, which flushes those behind the one that failed.
    const auto flushes_it = [&](const FlowResult& other) {
      return gave_up(other) && std::minmax(other.src, other.dst) == std::minmax(flow.src, flow.dst);
    };
    if (flow.status == "IBV_WC_WR_FLUSH_ERR" && std::ranges::any_of(result.flows, flushes_it))
      continue;
    return fmt::format("the flow from host {} to {} ended as {}", flow.src, flow.dst, flow.status);
  }
  return {};
}

uint64_t frames_lost(const FabricOutcome& outcome) {
  const FabricStatistics& fabric = outcome.result.fabric;
  return fabric.packets.lost + fabric.control_lost + outcome.counter("rx_overflow") +
         outcome.counter("rx_nack_overflow");
}

// No link may be named. A NIC may rest a path whose probes a full queue has dropped, but no other.
std::string judge_blame(const FabricOutcome& outcome, size_t suspects) {
  if (suspects != 0) return fmt::format("with no fault, {} links are suspects", suspects);
  const uint64_t failed = outcome.counter("evs_failed");
  // A receiver's queue can be full too, and a probe that is trimmed short of its id is as good as
  // lost.
  const bool probes_lost = outcome.counter("rx_probe") < outcome.counter("tx_probe");
  if (failed == 0 || frames_lost(outcome) != 0 || probes_lost) return {};
  return fmt::format("with no fault and no frame dropped, {} EVs failed", failed);
}

}  // namespace

uint64_t FabricOutcome::counter(std::string_view name) const {
  for (const auto& [key, value] : result.counters) {
    if (key == name) return value;
  }
  throw std::out_of_range{std::string{name}};
}

FabricOutcome run_and_judge(const Scenario& scenario, const Expectation& expected) {
  const Time start = std::ranges::max(scenario.flows, {}, &Flow::start).start;
  Time attainable = attainable_time(scenario);
  // The wait to give up is not multiplied: it must end on time.
  const Time silence = expected.dead_host ? scenario.transport.give_up * 5 / 4 : 0;
  const auto slowdown_at = [&](Time time) {
    return static_cast<double>(std::max<Time>(time - start - silence, 0)) /
           static_cast<double>(attainable);
  };

  // It goes on past the limit for a while, to tell a slow run from one that has stopped.
  const auto end_a_hang = [&](Time now, double arrived) {
    if (slowdown_at(now) < 2 * expected.most_slowdown) return;
    throw SimulationError{
        fmt::format("unfinished after {:.1f} times the attainable {} ns; {:.0f}% has arrived",
                    slowdown_at(now), attainable / kNanosecond, 100 * arrived)};
  };
  FabricOutcome outcome{.result = run_scenario(scenario, {}, end_a_hang)};
  const Result& result = outcome.result;
  if (result.violations.empty()) attainable = attainable_time(scenario, frames_lost(outcome));
  outcome.slowdown = slowdown_at(result.completion);

  std::string& failure = outcome.failure;
  if (!result.violations.empty()) failure = result.violations.front();
  if (failure.empty() && !result.stuck.empty()) failure = "stuck: " + result.stuck.front();
  if (failure.empty()) failure = judge_flows(result, expected.dead_host);
  if (failure.empty() && outcome.slowdown > expected.most_slowdown) {
    failure = fmt::format("it took {:.1f} times the attainable {} ns", outcome.slowdown,
                          attainable / kNanosecond);
  }
  if (failure.empty() && scenario.faults.empty()) {
    failure = judge_blame(outcome, result.suspects.size());
  }
  return outcome;
}

}  // namespace mrc::sim::trial
