#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "sim/output/text_table.hpp"
#include "sim/scenario/text.hpp"
#include "sim/sweep/sweep.hpp"

namespace mrc::sim {
namespace {

using Json = nlohmann::ordered_json;
using Value = std::optional<double>;

double microseconds(Time time) { return static_cast<double>(time) / kMicrosecond; }

template <std::uint32_t Percent>
double flow_time(const Result& result) {
  return microseconds(result.flow_time_percentile(Percent).value_or(0));
}

template <std::uint64_t PacketTotals::*Count>
double packets(const Result& result) {
  return static_cast<double>(result.fabric.packets.*Count);
}

double completion(const Result& result) { return microseconds(result.completion); }
double over_ideal(const Result& result) { return completion(result) / microseconds(result.ideal); }
double goodput(const Result& result) { return result.goodput_gbps(); }

double time_losing(const Result& result) {
  Time longest = 0;
  for (const FaultRecord& fault : result.fabric.faults) {
    longest = std::max(longest, fault.time_losing());
  }
  return microseconds(longest);
}

struct Measure {
  const char* column;  ///< In the CSV.
  const char* title;
  double (*of)(const Result&);
  int decimals;         ///< In the table. The CSV has three more, unless it is a count.
  int worst_if_failed;  ///< +1 or -1 for the end at which a failed run sorts; 0 if it has a value.
};

constexpr std::array kMeasures{Measure{"completion_us", "Done (us)", completion, 1, +1},
                               Measure{"over_ideal", "Over ideal", over_ideal, 3, +1},
                               Measure{"flow_p50_us", "P50 (us)", flow_time<50>, 1, +1},
                               Measure{"flow_p100_us", "P100 (us)", flow_time<100>, 1, +1},
                               Measure{"goodput_gbps", "Gb/s", goodput, 2, -1},
                               Measure{"resent", "Resent", packets<&PacketTotals::resent>, 0, 0},
                               Measure{"trimmed", "Trimmed", packets<&PacketTotals::trimmed>, 0, 0},
                               Measure{"lost", "Lost", packets<&PacketTotals::lost>, 0, 0},
                               Measure{"losing_us", "Losing (us)", time_losing, 1, 0}};

/// Of an even number of runs, the worse of the middle two.
Value median(const SweepPoint& point, std::size_t measure) {
  const double sign = kMeasures[measure].worst_if_failed < 0 ? -1 : 1;
  std::vector<double> badness;
  for (const SweepRun& run : point.runs) {
    if (const Value value = run.measures[measure]) badness.push_back(sign * *value);
  }
  std::ranges::sort(badness);
  const std::size_t middle = point.runs.size() / 2;
  return middle < badness.size() ? Value{sign * badness[middle]} : std::nullopt;
}

std::string text_of(Value value, int decimals, std::string_view absent) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : std::string{absent};
}

std::string spread_of_completion(const SweepPoint& point) {
  std::vector<double> times;
  for (const SweepRun& run : point.runs) {
    if (const Value time = run.measures.front()) times.push_back(*time);
  }
  if (times.empty()) return "-";
  return fmt::format("{:.1f}-{:.1f}", std::ranges::min(times), std::ranges::max(times));
}

TextRows medians(const Sweep& sweep) {
  TextRows rows{sweep.keys};
  rows.front().emplace_back("OK");
  for (const Measure& measure : kMeasures) rows.front().emplace_back(measure.title);
  if (sweep.seeds.size() > 1) rows.front().emplace_back("Done, all seeds");
  for (const SweepPoint& point : sweep.points) {
    if (point.runs.empty()) continue;
    std::vector<std::string>& row = rows.emplace_back(point.values);
    row.push_back(fmt::format("{}/{}", std::ranges::count(point.runs, true, &SweepRun::succeeded),
                              point.runs.size()));
    for (std::size_t i = 0; i < kMeasures.size(); ++i) {
      row.push_back(text_of(median(point, i), kMeasures[i].decimals, "-"));
    }
    if (sweep.seeds.size() > 1) row.push_back(spread_of_completion(point));
  }
  return rows;
}

/// Empty for a sweep that ran to its end.
std::string interruption(const Sweep& sweep) {
  if (sweep.finished_runs() == sweep.planned_runs()) return "";
  return fmt::format("The sweep was interrupted after {} of {} runs\n", sweep.finished_runs(),
                     sweep.planned_runs());
}

Json json_of(Value value) { return value ? Json(*value) : Json(); }

}  // namespace

SweepRun measure_run(std::uint64_t seed, const Result& result) {
  SweepRun run{seed, result.succeeded()};
  for (const Measure& measure : kMeasures) {
    const bool has_value = run.succeeded || measure.worst_if_failed == 0;
    run.measures.push_back(has_value ? Value{measure.of(result)} : std::nullopt);
  }
  return run;
}

std::string to_table(const Sweep& sweep) {
  TextRows rows = medians(sweep);
  for (auto& row : rows) std::ranges::transform(row, row.begin(), printable);
  return fmt::format("Simulated results{}\n{}{}",
                     sweep.seeds.size() > 1 ? ", as medians over the seeds" : "",
                     align_columns(rows, sweep.keys.size()), interruption(sweep));
}

std::string to_csv(const Sweep& sweep) {
  TextRows rows{sweep.keys};
  rows.front().insert(rows.front().end(), {"seed", "succeeded"});
  for (const Measure& measure : kMeasures) rows.front().emplace_back(measure.column);
  for (const SweepPoint& point : sweep.points) {
    for (const SweepRun& run : point.runs) {
      std::vector<std::string>& row = rows.emplace_back(point.values);
      row.insert(row.end(), {std::to_string(run.seed), run.succeeded ? "true" : "false"});
      for (std::size_t i = 0; i < kMeasures.size(); ++i) {
        const int decimals = kMeasures[i].decimals;
        row.push_back(text_of(run.measures[i], decimals == 0 ? 0 : decimals + 3, ""));
      }
    }
  }
  if (!interruption(sweep).empty()) {
    for (auto& row : rows) row.emplace_back(&row == &rows.front() ? "interrupted" : "true");
  }
  return to_csv(rows);
}

std::string sweep_page(const PageHeading& heading, const Sweep& sweep) {
  Json data{{"title", heading.title},
            {"overrides", heading.overrides},
            {"keys", sweep.keys},
            {"interruption", interruption(sweep)},
            {"table", medians(sweep)}};
  for (const Measure& measure : kMeasures) data["measures"].push_back(measure.title);
  for (const SweepPoint& point : sweep.points) {
    if (point.runs.empty()) continue;
    Json& entry = data["points"].emplace_back(Json{{"values", point.values}});
    for (std::size_t i = 0; i < kMeasures.size(); ++i) {
      entry["medians"].push_back(json_of(median(point, i)));
    }
    for (const SweepRun& run : point.runs) {
      Json& measures = entry["runs"].emplace_back(Json::array());
      for (const Value value : run.measures) measures.push_back(json_of(value));
    }
  }
  return make_page(data.dump(-1, ' ', false, Json::error_handler_t::replace), assets::kSweep);
}

}  // namespace mrc::sim
