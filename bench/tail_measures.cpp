#include "bench/tail_measures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

double ratio(Time a, Time b) { return static_cast<double>(a) / static_cast<double>(b); }

/// Payload bytes for each unit of time.
double rate_between(const FinishedRun& run, Time from, Time to) {
  const GoodputSeries& series = run.result.goodput_series;
  const auto points = static_cast<Time>(series.bytes().size());
  const auto first = series.bytes().begin() + std::min(from / series.interval(), points);
  const auto last = series.bytes().begin() + std::min(to / series.interval(), points);
  return std::accumulate(first, last, 0.0) / static_cast<double>(to - from);
}

Time time_of(const std::optional<Time>& time, std::string_view event) {
  if (!time) throw std::runtime_error{fmt::format("the run had no {} to measure", event)};
  return *time;
}

double time_over_ideal(const FinishedRun& run, const FinishedRun&) {
  return ratio(run.result.completion, run.result.ideal);
}

double time_over_healthy(const FinishedRun& run, const FinishedRun& healthy) {
  return ratio(run.result.completion, healthy.result.completion);
}

double goodput_over_lossless(const FinishedRun& run, const FinishedRun& lossless) {
  return ratio(lossless.result.completion, run.result.completion);
}

double victim_over_lone_flow(const FinishedRun& run, const FinishedRun& lone) {
  return ratio(time_of(run.result.flows.back().finish, "victim's finish"), lone.result.completion);
}

double last_loss(const FinishedRun& run, const FinishedRun&) {
  const FaultRecord& fault = run.result.fabric.faults.at(0);
  return ratio(time_of(fault.last_data_lost, "loss") - fault.at, run.result.base_rtt);
}

double rate_over_seven_planes(const FinishedRun& run, const FinishedRun& healthy) {
  const Fault& fault = run.scenario.faults.at(0);
  const Time settled = fault.at + 50 * kMicrosecond;
  return rate_between(run, settled, fault.until) /
         (rate_between(healthy, settled, fault.until) * 7 / 8);
}

double reuse_after_repair(const FinishedRun& run, const FinishedRun&) {
  const Time reuse = time_of(run.result.fabric.faults.at(0).first_reuse, "reuse");
  return ratio(reuse - run.scenario.faults.at(0).until, kMicrosecond);
}

double goodput_gbps(const FinishedRun& run, const FinishedRun&) {
  return run.result.goodput_gbps();
}

double million_writes(const FinishedRun& run, const FinishedRun&) {
  return run.result.messages_per_second() / 1e6;
}

double resends(const FinishedRun& run, const FinishedRun&) {
  return static_cast<double>(run.result.fabric.packets.resent);
}

double writes_lost(const FinishedRun& run, const FinishedRun&) {
  return static_cast<double>(run.result.fabric.packets.lost);
}

double dropped_by_nic(const FinishedRun& run, const FinishedRun&) {
  return static_cast<double>(run.result.dropped_by_nic());
}

double evs_failed(const FinishedRun& run, const FinishedRun&) {
  return static_cast<double>(run.result.counter("evs_failed"));
}

constexpr auto kMeasures = std::to_array<TailMeasure>({
    {"time_over_ideal", "time / ideal", false, time_over_ideal},
    {"time_over_healthy", "time / healthy", true, time_over_healthy},
    {"goodput_over_lossless", "goodput / lossless", true, goodput_over_lossless},
    {"victim_over_lone_flow", "victim / lone flow", true, victim_over_lone_flow},
    {"last_loss", "last loss, base RTTs", false, last_loss},
    {"rate_over_seven_planes", "rate / seven planes'", true, rate_over_seven_planes},
    {"reuse_after_repair", "reuse after repair, us", false, reuse_after_repair},
    {"goodput_gbps", "goodput, Gb/s", false, goodput_gbps},
    {"million_writes", "million writes a second", false, million_writes},
    {"resends", "packets resent", false, resends},
    {"writes_lost", "write packets lost", false, writes_lost},
    {"dropped_by_nic", "frames dropped by NICs", false, dropped_by_nic},
    {"evs_failed", "EVs failed", false, evs_failed},
});

}  // namespace

const TailMeasure& find_tail_measure(std::string_view key) {
  const auto* found = std::ranges::find(kMeasures, key, &TailMeasure::key);
  if (found == kMeasures.end()) throw InputError{fmt::format("no measure is called `{}`", key)};
  return *found;
}

}  // namespace mrc::sim
