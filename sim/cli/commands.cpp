#include "sim/cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <set>
#include <span>
#include <utility>

#include "sim/cli/output_files.hpp"
#include "sim/cli/progress_line.hpp"
#include "sim/cli/trace_options.hpp"
#include "sim/report/comparison.hpp"
#include "sim/report/page.hpp"
#include "sim/report/recorder.hpp"
#include "sim/report/wave_layout.hpp"
#include "sim/run/replay.hpp"
#include "sim/run/run.hpp"
#include "sim/run/stream_plan.hpp"
#include "sim/serve/server.hpp"
#include "sim/sweep/sweep.hpp"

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
  for (const std::string& warning : warnings) fmt::print(stderr, "warning: {}\n", warning);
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

/// `hosts` are those that the command will make.
ClusterOptions cluster_options(const Arguments& arguments, const std::set<uint32_t>& hosts) {
  return {.pcap = arguments.pcap,
          .trace = arguments.trace,
          .log = arguments.log,
          .skip_idle = !arguments.clock_idle,
          .trace_limits = read_trace_limits(arguments, hosts),
          .threads = arguments.threads,
          .ranks = arguments.ranks};
}

/// For a run that leaves no files.
ClusterOptions plain_options(const Arguments& arguments) {
  return {.threads = arguments.threads, .ranks = arguments.ranks};
}

std::set<uint32_t> hosts_with_traffic(const Scenario& scenario) {
  std::set<uint32_t> hosts;
  for (const Flow& flow : scenario.flows) hosts.insert({flow.src, flow.dst});
  return hosts;
}

void write_layout(const Arguments& arguments, const Scenario& scenario,
                  const std::set<uint32_t>& hosts) {
  if (!arguments.trace_layout) return;
  std::vector<uint32_t> traced = read_trace_limits(arguments, hosts).hosts;
  if (traced.empty()) traced.assign(hosts.begin(), hosts.end());
  write_file(*arguments.trace_layout, wave_layout(traced, scenario.profile.ports));
}

Result run_with_progress(const Scenario& scenario, const ClusterOptions& options,
                         std::string label = {}) {
  ProgressLine line{std::move(label)};
  return run_scenario(scenario, options,
                      [&line](Time now, double fraction) { line.update(now, fraction); });
}

int report(const Arguments& arguments, const Scenario& scenario, const Result& result) {
  // The scenario's own come first, and were shown before the run.
  warn(std::span{result.warnings}.subspan(scenario.warnings.size()));
  fmt::print("{}", summarize(scenario, result));
  if (arguments.json) write_file(*arguments.json, to_json(result));
  return result.succeeded() ? kExitSuccess : kExitFailure;
}

std::optional<Result> run_without_faults(Scenario scenario, const ClusterOptions& options) {
  if (scenario.faults.empty()) return std::nullopt;
  scenario.faults.clear();
  return run_with_progress(scenario, options);
}

/// Returns whether the further runs were sound. That a single path gets stuck is only a finding.
bool compare_with_baseline(const Arguments& arguments, Scenario scenario, const Result& result) {
  const ClusterOptions options = plain_options(arguments);
  std::fflush(stdout);
  const Trial sprayed{result, run_without_faults(scenario, options)};
  scenario.transport.routing = RoutingMode::kEcmp;
  scenario.transport.paths = 1;
  const Trial single_path{run_with_progress(scenario, options),
                          run_without_faults(scenario, options)};
  if (speaks(arguments)) fmt::print("\n{}", compare(sprayed, single_path));
  return sprayed.sound() && single_path.sound();
}

Arguments arguments_at(Arguments arguments, const SweepPoint& point) {
  arguments.scenario = point.scenario;
  arguments.overrides.insert(arguments.overrides.end(), point.overrides.begin(),
                             point.overrides.end());
  return arguments;
}

}  // namespace

int run_command(const Arguments& arguments) {
  const Scenario scenario = prepare(arguments, Purpose::kRun);
  const std::set<uint32_t> hosts = hosts_with_traffic(scenario);
  ClusterOptions options = cluster_options(arguments, hosts);
  Recorder recorder{scenario};
  if (arguments.report) options.observer = &recorder;
  const Result result = run_with_progress(scenario, options);
  const int status = speaks(arguments) ? report(arguments, scenario, result) : kExitSuccess;
  if (speaks(arguments)) write_layout(arguments, scenario, hosts);
  if (speaks(arguments) && arguments.report) {
    const PageHeading heading{arguments.scenario.value_or(kNoScenario), arguments.overrides};
    write_file(*arguments.report, run_page(heading, scenario, result, recorder.records()));
  }
  return !arguments.baseline || compare_with_baseline(arguments, scenario, result) ? status
                                                                                   : kExitFailure;
}

int sweep_command(const Arguments& arguments) {
  Sweep sweep = plan_sweep(arguments.scenarios, arguments.variations, arguments.seeds);
  // A slip in the last point must not cost the runs before it.
  for (const SweepPoint& point : sweep.points) {
    plan_streams(prepare(arguments_at(arguments, point), Purpose::kRun));
  }
  const std::size_t seeds = std::max<std::size_t>(sweep.seeds.size(), 1);
  std::size_t number = 0;
  bool succeeded = true;
  for (SweepPoint& point : sweep.points) {
    for (std::size_t i = 0; i < seeds; ++i) {
      Arguments one = arguments_at(arguments, point);
      if (!sweep.seeds.empty()) one.overrides.push_back(fmt::format("seed={}", sweep.seeds[i]));
      const Scenario scenario = load_scenario(one.scenario, one.overrides);
      const std::string label = fmt::format("Run {} of {}", ++number, seeds * sweep.points.size());
      const Result result = run_with_progress(scenario, plain_options(arguments), label + ": ");
      if (!speaks(arguments)) continue;
      for (const std::string& what : result.violations) fmt::print(stderr, "{}: {}\n", label, what);
      point.runs.push_back(measure_run(scenario.seed, result));
      succeeded &= result.succeeded();
    }
  }
  if (!speaks(arguments)) return kExitSuccess;
  fmt::print("{}", to_table(sweep));
  if (arguments.csv) write_file(*arguments.csv, to_csv(sweep));
  if (arguments.report) {
    const std::string title = fmt::to_string(fmt::join(arguments.scenarios, ", "));
    write_file(*arguments.report,
               sweep_page({title.empty() ? kNoScenario : title, arguments.overrides}, sweep));
  }
  return succeeded ? kExitSuccess : kExitFailure;
}

int plan_command(const Arguments& arguments) {
  const Plan plan = make_plan(arguments.plan);
  check_outputs(given({arguments.json}), {});
  fmt::print("{}", to_table(plan));
  if (arguments.json) write_file(*arguments.json, to_json(plan));
  return kExitSuccess;
}

int serve_command(const Arguments& arguments) {
  const Scenario scenario = prepare(arguments, Purpose::kRun);
  std::set<uint32_t> hosts;
  for (uint32_t host = 0; host < scenario.fabric.hosts(); ++host) hosts.insert(host);
  serve(scenario, cluster_options(arguments, hosts), arguments.socket, [&] {
    write_layout(arguments, scenario, hosts);
    fmt::print("Serving {} hosts with {} NICs at {}\n", scenario.fabric.hosts(),
               scenario.profile.name, arguments.socket);
    std::fflush(stdout);
  });
  return kExitSuccess;
}

int replay_command(const Arguments& arguments) {
  const Scenario scenario = prepare(arguments, Purpose::kReplay);
  const auto dump = [&arguments](std::span<const std::byte> region) {
    if (!arguments.dump) return;
    write_file(*arguments.dump, {reinterpret_cast<const char*>(region.data()), region.size()});
  };
  std::vector<CapturedFrame> frames = read_capture(arguments.capture.value_or(""));
  const Result result = replay(scenario, std::move(frames), cluster_options(arguments, {0}), dump);
  write_layout(arguments, scenario, {0});
  return report(arguments, scenario, result);
}

}  // namespace mrc::sim
