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
Value flow_time(const Result& result) {
  if (result.flows.empty() && !result.jobs.empty()) return std::nullopt;
  return microseconds(result.flow_time_percentile(Percent).value_or(0));
}

template <std::uint64_t PacketTotals::*Count>
Value packets(const Result& result) {
  return static_cast<double>(result.fabric.packets.*Count);
}

Value completion(const Result& result) { return microseconds(result.completion); }
Value goodput(const Result& result) { return result.goodput_gbps(); }

Value over_ideal(const Result& result) {
  if (result.ideal == 0) return std::nullopt;
  return microseconds(result.completion) / microseconds(result.ideal);
}

Value time_losing(const Result& result) {
  Time longest = 0;
  for (const FaultRecord& fault : result.fabric.faults) {
    longest = std::max(longest, fault.time_losing());
  }
  return microseconds(longest);
}

// These three are for a job that finished.

Value job_step(const JobResult& job) { return microseconds(job.step_time().value()); }

Value job_exposed(const JobResult& job) {
  return microseconds(job.exposed().value()) / static_cast<double>(job.iteration_ends.size());
}

/// Of the collectives that took the most time in all.
Value job_bus_bandwidth(const JobResult& job) {
  const auto means = job.mean_collectives();
  if (means.empty()) return std::nullopt;
  const auto total_time = [](const auto& each) { return each.first.time * each.second; };
  return std::ranges::max_element(means, {}, total_time)->first.bus_bandwidth();
}

template <typename Subject>
struct Measure {
  const char* column;  ///< In the CSV.
  const char* title;
  Value (*of)(const Subject&);
  int decimals;         ///< In the table. The CSV has three more, unless it is a count.
  int worst_if_failed;  ///< +1 or -1 for the end at which a failed run sorts; 0 if it has a value.
  bool needs_flows = false;
};

constexpr std::array<Measure<Result>, 9> kMeasures{
    {{"completion_us", "Done (us)", completion, 1, +1},
     {"over_ideal", "Over ideal", over_ideal, 3, +1},
     {"flow_p50_us", "P50 (us)", flow_time<50>, 1, +1, true},
     {"flow_p100_us", "P100 (us)", flow_time<100>, 1, +1, true},
     {"goodput_gbps", "Gb/s", goodput, 2, -1},
     {"resent", "Resent", packets<&PacketTotals::resent>, 0, 0},
     {"trimmed", "Trimmed", packets<&PacketTotals::trimmed>, 0, 0},
     {"lost", "Lost", packets<&PacketTotals::lost>, 0, 0},
     {"losing_us", "Losing (us)", time_losing, 1, 0}}};

constexpr std::array<Measure<JobResult>, 3> kJobMeasures{
    {{"step_us", "step (us)", job_step, 1, +1},
     {"exposed_us", "exposed (us)", job_exposed, 1, +1},
     {"busbw_gbytes_s", "busbw (GB/s)", job_bus_bandwidth, 2, -1}}};

struct Column {
  std::string name;
  std::string title;
  int decimals = 0;
  int worst_if_failed = 0;
};

std::string job_column(const std::string& job, const Measure<JobResult>& measure) {
  return fmt::format("{}.{}", job, measure.column);
}

/// The measures of a whole run, and then those of each job that any run had. Unless `all`, those
/// of flows are left out of a sweep of jobs alone.
std::vector<Column> columns_of(const Sweep& sweep, bool all) {
  std::vector<std::string> jobs;
  for (const SweepPoint& point : sweep.points) {
    for (const SweepRun& run : point.runs) {
      all |= run.has_flows;
      for (const std::string& job : run.jobs) {
        if (std::ranges::count(jobs, job) == 0) jobs.push_back(job);
      }
    }
  }
  std::vector<Column> columns;
  for (const auto& measure : kMeasures) {
    if (measure.needs_flows && !all && !jobs.empty()) continue;
    columns.push_back({measure.column, measure.title, measure.decimals, measure.worst_if_failed});
  }
  for (const std::string& job : jobs) {
    for (const auto& measure : kJobMeasures) {
      columns.push_back({job_column(job, measure), fmt::format("{} {}", job, measure.title),
                         measure.decimals, measure.worst_if_failed});
    }
  }
  return columns;
}

Value value_of(const SweepRun& run, const std::string& column) {
  const auto found = run.measures.find(column);
  return found == run.measures.end() ? std::nullopt : Value{found->second};
}

/// Of an even number of runs, the worse of the middle two.
Value median(const SweepPoint& point, const Column& column) {
  const double sign = column.worst_if_failed < 0 ? -1 : 1;
  std::vector<double> badness;
  for (const SweepRun& run : point.runs) {
    if (const Value value = value_of(run, column.name)) badness.push_back(sign * *value);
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
    if (const Value time = value_of(run, kMeasures.front().column)) times.push_back(*time);
  }
  if (times.empty()) return "-";
  return fmt::format("{:.1f}-{:.1f}", std::ranges::min(times), std::ranges::max(times));
}

TextRows medians(const Sweep& sweep) {
  const std::vector<Column> columns = columns_of(sweep, false);
  TextRows rows{sweep.keys};
  rows.front().emplace_back("OK");
  for (const Column& column : columns) rows.front().push_back(column.title);
  if (sweep.seeds.size() > 1) rows.front().emplace_back("Done, all seeds");
  for (const SweepPoint& point : sweep.points) {
    if (point.runs.empty()) continue;
    std::vector<std::string>& row = rows.emplace_back(point.values);
    row.push_back(fmt::format("{}/{}", std::ranges::count(point.runs, true, &SweepRun::succeeded),
                              point.runs.size()));
    for (const Column& column : columns) {
      row.push_back(text_of(median(point, column), column.decimals, "-"));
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

std::string models_of(const Sweep& sweep) {
  ModelCounts most;
  for (const SweepPoint& point : sweep.points) {
    for (const SweepRun& run : point.runs) {
      most = {std::max(most.rtl, run.models.rtl), std::max(most.fast, run.models.fast)};
    }
  }
  return most.rtl != 0 && most.fast != 0 ? "the RTL and the fast model" : describe_models(most);
}

Json json_of(Value value) { return value ? Json(*value) : Json(); }

}  // namespace

SweepRun measure_run(std::uint64_t seed, const Result& result) {
  SweepRun run{.seed = seed,
               .succeeded = result.succeeded(),
               .has_flows = !result.flows.empty(),
               .models = result.models};
  for (const auto& measure : kMeasures) {
    if (!run.succeeded && measure.worst_if_failed != 0) continue;
    if (const Value value = measure.of(result)) run.measures[measure.column] = *value;
  }
  for (const JobResult& job : result.jobs) {
    run.jobs.push_back(job.name);
    if (!job.finish || !result.violations.empty()) continue;
    for (const auto& measure : kJobMeasures) {
      if (const Value value = measure.of(job)) run.measures[job_column(job.name, measure)] = *value;
    }
  }
  return run;
}

std::string to_table(const Sweep& sweep) {
  TextRows rows = medians(sweep);
  for (auto& row : rows) std::ranges::transform(row, row.begin(), printable);
  return fmt::format("Simulated results of {}{}\n{}{}", models_of(sweep),
                     sweep.seeds.size() > 1 ? ", as medians over the seeds" : "",
                     align_columns(rows, sweep.keys.size()), interruption(sweep));
}

std::string to_csv(const Sweep& sweep) {
  TextRows rows{sweep.keys};
  rows.front().insert(rows.front().end(), {"seed", "succeeded"});
  const std::vector<Column> columns = columns_of(sweep, true);
  for (const Column& column : columns) rows.front().push_back(column.name);
  for (const SweepPoint& point : sweep.points) {
    for (const SweepRun& run : point.runs) {
      std::vector<std::string>& row = rows.emplace_back(point.values);
      row.insert(row.end(), {std::to_string(run.seed), run.succeeded ? "true" : "false"});
      for (const Column& column : columns) {
        const int decimals = column.decimals == 0 ? 0 : column.decimals + 3;
        row.push_back(text_of(value_of(run, column.name), decimals, ""));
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
            {"models", models_of(sweep)},
            {"interruption", interruption(sweep)},
            {"table", medians(sweep)}};
  const std::vector<Column> columns = columns_of(sweep, false);
  for (const Column& column : columns) data["measures"].push_back(column.title);
  // The page opens on the first job's step time, which follows the measures of the whole run.
  const auto last = std::ranges::find(columns, kMeasures.back().column, &Column::name);
  data["first"] = last + 1 == columns.end() ? 0 : last + 1 - columns.begin();
  for (const SweepPoint& point : sweep.points) {
    if (point.runs.empty()) continue;
    Json& entry = data["points"].emplace_back(Json{{"values", point.values}});
    for (const Column& column : columns) entry["medians"].push_back(json_of(median(point, column)));
    for (const SweepRun& run : point.runs) {
      Json& measures = entry["runs"].emplace_back(Json::array());
      for (const Column& column : columns) measures.push_back(json_of(value_of(run, column.name)));
    }
  }
  return make_page(data.dump(-1, ' ', false, Json::error_handler_t::replace), assets::kSweep);
}

}  // namespace mrc::sim
