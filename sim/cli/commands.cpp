#include "sim/cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <set>
#include <span>
#include <utility>

#include "driver/console/process.hpp"
#include "sim/cli/trace_options.hpp"
#include "sim/output/output_files.hpp"
#include "sim/output/progress_line.hpp"
#include "sim/report/comparison.hpp"
#include "sim/report/page/page.hpp"
#include "sim/report/page/recorder.hpp"
#include "sim/report/wave_layout.hpp"
#include "sim/run/replay.hpp"
#include "sim/run/run.hpp"
#include "sim/serve/server.hpp"
#include "sim/sweep/sweep.hpp"
#include "sim/workload/stream_plan.hpp"

namespace mrc::sim {
namespace {

constexpr const char* kNoScenario = "The default scenario";

std::vector<std::filesystem::path> given(std::initializer_list<std::optional<std::string>> paths) {
  std::vector<std::filesystem::path> present;
  for (const auto& path : paths) {
    if (path) present.emplace_back(*path);
  }
  return present;
}

/// Under mpirun, only one process prints and writes files.
bool speaks(const Arguments& arguments) {
  return arguments.ranks == nullptr || arguments.ranks->is_first();
}

void warn(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings)
    std::fprintf(stderr, "warning: %s\n", warning.c_str());
}

Scenario prepare(const Arguments& arguments, Purpose purpose) {
  Scenario scenario = load_scenario(arguments.scenario, arguments.overrides, purpose);
  if (!speaks(arguments)) return scenario;
  std::vector<std::filesystem::path> inputs = given({arguments.scenario, arguments.capture});
  inputs.insert(inputs.end(), scenario.matrix_files.begin(), scenario.matrix_files.end());
  check_outputs(given({arguments.json, arguments.pcap, arguments.trace, arguments.trace_layout,
                       arguments.dump, arguments.log, arguments.report, arguments.csv}),
                inputs);
  warn(scenario.warnings);
  return scenario;
}

bool interrupted() { return interrupting_signal() != 0; }

/// For a run that leaves no files.
ClusterOptions plain_options(const Arguments& arguments) {
  return {.threads = arguments.threads, .ranks = arguments.ranks, .interrupted = interrupted};
}

/// `hosts` are those that the command will make.
ClusterOptions cluster_options(const Arguments& arguments, const std::set<uint32_t>& hosts) {
  ClusterOptions options = plain_options(arguments);
  options.pcap = arguments.pcap;
  options.trace = arguments.trace;
  options.log = arguments.log;
  options.skip_idle = !arguments.clock_idle;
  options.trace_limits = read_trace_limits(arguments, hosts);
  return options;
}

int exit_status(const Outputs& outputs, bool succeeded, bool cut_short = false) {
  constexpr int kBySignal = 128;  // As a shell has it.
  if (outputs.failed()) return kExitFailure;
  if (cut_short && interrupted()) return kBySignal + interrupting_signal();
  return succeeded && !cut_short ? kExitSuccess : kExitFailure;
}

std::set<uint32_t> hosts_with_traffic(const Scenario& scenario) {
  std::set<uint32_t> hosts;
  for (const Flow& flow : scenario.flows) hosts.insert({flow.src, flow.dst});
  return hosts;
}

void write_layout(const Arguments& arguments, const Scenario& scenario,
                  const std::set<uint32_t>& hosts, Outputs& outputs) {
  if (!arguments.trace_layout) return;
  std::vector<uint32_t> traced = read_trace_limits(arguments, hosts).hosts;
  if (traced.empty()) traced.assign(hosts.begin(), hosts.end());
  outputs.write(*arguments.trace_layout, wave_layout(traced, scenario.profile.ports));
}

ProgressLine progress_line(const Arguments& arguments, std::size_t runs = 1) {
  return ProgressLine{speaks(arguments) ? stderr : nullptr, runs};
}

Result run_with_progress(const Scenario& scenario, const ClusterOptions& options,
                         ProgressLine& line) {
  line.begin_run();
  Result result = run_scenario(scenario, options,
                               [&line](Time now, double fraction) { line.update(now, fraction); });
  line.erase();
  return result;
}

void report(const Arguments& arguments, const Scenario& scenario, const Result& result,
            Outputs& outputs) {
  // The scenario's own come first, and were shown before the run.
  warn(std::span{result.warnings}.subspan(scenario.warnings.size()));
  outputs.print(summarize(scenario, result));
  if (arguments.json) outputs.write(*arguments.json, to_json(result));
}

/// Returns whether the further runs were sound, or nothing if they were interrupted. That a single
/// path gets stuck is only a finding.
std::optional<bool> compare_with_baseline(const Arguments& arguments, Scenario scenario,
                                          const Result& result, Outputs& outputs) {
  ProgressLine line = progress_line(arguments, scenario.faults.empty() ? 1 : 3);
  bool cut_short = false;
  const auto run = [&](const Scenario& variant) {
    Result outcome = run_with_progress(variant, plain_options(arguments), line);
    cut_short |= outcome.interrupted;
    return outcome;
  };
  const auto run_without_faults = [&](Scenario variant) -> std::optional<Result> {
    if (variant.faults.empty()) return std::nullopt;
    variant.faults.clear();
    return run(variant);
  };
  const Trial sprayed{result, run_without_faults(scenario)};
  scenario.transport.routing = RoutingMode::kEcmp;
  scenario.transport.paths = 1;
  const Trial single_path{run(scenario), run_without_faults(scenario)};
  if (speaks(arguments)) {
    outputs.print("\n" + (cut_short ? "The comparison with a single path was interrupted\n"
                                    : compare(sprayed, single_path)));
  }
  if (cut_short) return std::nullopt;
  return sprayed.sound() && single_path.sound();
}

Arguments arguments_at(Arguments arguments, const SweepPoint& point) {
  arguments.scenario = point.scenario;
  arguments.overrides.insert(arguments.overrides.end(), point.overrides.begin(),
                             point.overrides.end());
  return arguments;
}

/// Adds each run to its point as it ends. Returns whether all of those succeeded.
bool run_sweep(const Arguments& arguments, Sweep& sweep) {
  ProgressLine line = progress_line(arguments, sweep.planned_runs());
  bool succeeded = true;
  for (SweepPoint& point : sweep.points) {
    for (std::size_t i = 0; i < std::max<std::size_t>(sweep.seeds.size(), 1); ++i) {
      Arguments one = arguments_at(arguments, point);
      if (!sweep.seeds.empty()) one.overrides.push_back(fmt::format("seed={}", sweep.seeds[i]));
      const Scenario scenario = load_scenario(one.scenario, one.overrides);
      const Result result = run_with_progress(scenario, plain_options(arguments), line);
      if (result.interrupted) return succeeded;
      point.runs.push_back(measure_run(scenario.seed, result));
      succeeded &= result.succeeded();
      if (!speaks(arguments)) continue;
      for (const std::string& what : result.violations) {
        std::fprintf(stderr, "Run %zu of %zu: %s\n", sweep.finished_runs(), sweep.planned_runs(),
                     what.c_str());
      }
    }
  }
  return succeeded;
}

void report(const Arguments& arguments, const Sweep& sweep, Outputs& outputs) {
  if (!speaks(arguments)) return;
  outputs.print(to_table(sweep));
  if (sweep.finished_runs() == 0) return;  // An earlier sweep's files are worth more.
  if (arguments.csv) outputs.write(*arguments.csv, to_csv(sweep));
  if (arguments.report) {
    const std::string title = fmt::to_string(fmt::join(arguments.scenarios, ", "));
    outputs.write(*arguments.report,
                  sweep_page({title.empty() ? kNoScenario : title, arguments.overrides}, sweep));
  }
}

}  // namespace

int run_command(const Arguments& arguments) {
  const Scenario scenario = prepare(arguments, Purpose::kRun);
  const std::set<uint32_t> hosts = hosts_with_traffic(scenario);
  ClusterOptions options = cluster_options(arguments, hosts);
  Recorder recorder{scenario};
  if (arguments.report) options.observer = &recorder;
  catch_interrupts();
  ProgressLine line = progress_line(arguments);
  const Result result = run_with_progress(scenario, options, line);

  Outputs outputs;
  if (speaks(arguments)) {
    report(arguments, scenario, result, outputs);
    write_layout(arguments, scenario, hosts, outputs);
    if (arguments.report) {
      const PageHeading heading{arguments.scenario.value_or(kNoScenario), arguments.overrides};
      outputs.write(*arguments.report, run_page(heading, scenario, result, recorder.records()));
    }
  }
  if (!arguments.baseline || result.interrupted) {
    return exit_status(outputs, result.succeeded(), result.interrupted);
  }
  const std::optional<bool> sound = compare_with_baseline(arguments, scenario, result, outputs);
  return exit_status(outputs, result.succeeded() && sound == true, !sound.has_value());
}

int sweep_command(const Arguments& arguments) {
  Sweep sweep = plan_sweep(arguments.scenarios, arguments.variations, arguments.seeds);
  // A slip in the last point must not cost the runs before it.
  for (const SweepPoint& point : sweep.points) {
    plan_streams(prepare(arguments_at(arguments, point), Purpose::kRun));
  }
  catch_interrupts();
  Outputs outputs;
  bool succeeded = false;
  try {
    succeeded = run_sweep(arguments, sweep);
  } catch (const std::exception&) {
    if (sweep.finished_runs() != 0) report(arguments, sweep, outputs);
    throw;
  }
  report(arguments, sweep, outputs);
  return exit_status(outputs, succeeded, sweep.finished_runs() != sweep.planned_runs());
}

int plan_command(const Arguments& arguments) {
  const Plan plan = make_plan(arguments.plan);
  check_outputs(given({arguments.json}), {});
  Outputs outputs;
  outputs.print(to_table(plan));
  if (arguments.json) outputs.write(*arguments.json, to_json(plan));
  return exit_status(outputs, true);
}

int serve_command(const Arguments& arguments) {
  const Scenario scenario = prepare(arguments, Purpose::kRun);
  std::set<uint32_t> hosts;
  for (uint32_t host = 0; host < scenario.fabric.hosts(); ++host) hosts.insert(host);
  Outputs outputs;
  serve(scenario, cluster_options(arguments, hosts), arguments.socket, [&] {
    write_layout(arguments, scenario, hosts, outputs);
    outputs.print(fmt::format("Serving {} hosts with {} NICs at {}\n", scenario.fabric.hosts(),
                              scenario.profile.name, arguments.socket));
  });
  return exit_status(outputs, true);
}

int replay_command(const Arguments& arguments) {
  Scenario scenario = prepare(arguments, Purpose::kReplay);
  std::vector<CapturedFrame> frames =
      read_capture(arguments.capture.value_or(""), scenario.endpoint, [&](std::string skipped) {
        scenario.warnings.push_back(std::move(skipped));
        warn(std::span{scenario.warnings}.last(1));
      });
  Outputs outputs;
  const auto dump = [&](std::span<const std::byte> region) {
    if (!arguments.dump) return;
    outputs.write(*arguments.dump, {reinterpret_cast<const char*>(region.data()), region.size()});
  };
  catch_interrupts();
  const Result result = replay(scenario, std::move(frames), cluster_options(arguments, {0}), dump);
  write_layout(arguments, scenario, {0}, outputs);
  report(arguments, scenario, result, outputs);
  return exit_status(outputs, result.succeeded(), result.interrupted);
}

}  // namespace mrc::sim
