#include "sim/cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "driver/console/process.hpp"
#include "sim/cli/baseline.hpp"
#include "sim/cli/trace_options.hpp"
#include "sim/live/live_nic.hpp"
#include "sim/output/output_files.hpp"
#include "sim/output/progress_line.hpp"
#include "sim/pci/pci_socket.hpp"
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

Scenario prepare(const Arguments& arguments, Scenario scenario) {
  if (!speaks(arguments)) return scenario;
  std::vector<std::filesystem::path> inputs =
      given({arguments.scenario, arguments.capture, arguments.live.plan});
  std::ranges::move(input_files(scenario), std::back_inserter(inputs));
  check_outputs(given({arguments.json, arguments.pcap, arguments.trace, arguments.trace_layout,
                       arguments.dump, arguments.log, arguments.report, arguments.csv}),
                inputs);
  warn(scenario.warnings);
  return scenario;
}

Scenario prepare(const Arguments& arguments, Purpose purpose) {
  return prepare(arguments, load_scenario(arguments.scenario, arguments.overrides, purpose));
}

/// Unlike a server, a run makes only the hosts that have traffic.
Scenario prepare_run(const Arguments& arguments) {
  Scenario scenario = load_scenario(arguments.scenario, arguments.overrides, Purpose::kRun);
  const auto runs_rtl = [&](uint32_t host) { return scenario.nic.runs_rtl(host); };
  if (!scenario.nic.rtl_hosts.empty() && std::ranges::none_of(active_hosts(scenario), runs_rtl)) {
    const std::string cause = "no host of nic.rtl_hosts sends or receives, so no RTL runs";
    if (arguments.trace) throw InputError{"--trace: " + cause};
    scenario.warnings.push_back(cause);
  }
  return prepare(arguments, std::move(scenario));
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

void write_layout(const Arguments& arguments, const Scenario& scenario,
                  const std::set<uint32_t>& hosts, Outputs& outputs) {
  if (!arguments.trace_layout) return;
  std::vector<uint32_t> traced = read_trace_limits(arguments, hosts).hosts;
  if (traced.empty()) traced.assign(hosts.begin(), hosts.end());
  std::erase_if(traced, [&](uint32_t host) { return !scenario.nic.runs_rtl(host); });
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

void print_summary(const Scenario& scenario, const Result& result, Outputs& outputs) {
  // The scenario's own come first, and were shown before the run.
  warn(std::span{result.warnings}.subspan(scenario.warnings.size()));
  outputs.print(summarize(scenario, result));
}

std::optional<Baseline> compare_with_baseline(const Arguments& arguments, const Scenario& scenario,
                                              Result& result, Outputs& outputs) {
  ProgressLine line = progress_line(arguments, count_baseline_runs(scenario));
  std::optional<Baseline> baseline = run_baseline(scenario, result, [&](const Scenario& variant) {
    return run_with_progress(variant, plain_options(arguments), line);
  });
  if (speaks(arguments)) {
    outputs.print(
        "\n" + (baseline ? baseline->text : "The comparison with a single path was interrupted\n"));
  }
  return baseline;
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
  const Scenario scenario = prepare_run(arguments);
  const std::vector<uint32_t> active = active_hosts(scenario);
  const std::set<uint32_t> hosts{active.begin(), active.end()};
  ClusterOptions options = cluster_options(arguments, hosts);
  Recorder recorder{scenario};
  if (arguments.report) options.observer = &recorder;
  catch_interrupts();
  ProgressLine line = progress_line(arguments);
  Result result = run_with_progress(scenario, options, line);

  Outputs outputs;
  const auto write_files = [&] {
    if (!speaks(arguments)) return;
    if (arguments.json) outputs.write(*arguments.json, to_json(result));
    write_layout(arguments, scenario, hosts, outputs);
    if (arguments.report) {
      const PageHeading heading{arguments.scenario.value_or(kNoScenario), arguments.overrides};
      outputs.write(*arguments.report, run_page(heading, scenario, result, recorder.records()));
    }
  };
  if (speaks(arguments)) print_summary(scenario, result, outputs);
  if (!arguments.baseline || result.interrupted) {
    write_files();
    return exit_status(outputs, result.succeeded(), result.interrupted);
  }
  // The files wait for the comparison only if it adds to them, as it does to each job.
  const bool files_wait = !result.jobs.empty();
  if (!files_wait) write_files();
  std::optional<Baseline> baseline;
  try {
    baseline = compare_with_baseline(arguments, scenario, result, outputs);
  } catch (const std::exception&) {
    if (files_wait) write_files();
    throw;
  }
  if (files_wait) write_files();
  return exit_status(outputs, result.succeeded() && baseline && baseline->sound, !baseline);
}

int sweep_command(const Arguments& arguments) {
  Sweep sweep = plan_sweep(arguments.scenarios, arguments.variations, arguments.seeds);
  // A slip in the last point must not cost the runs before it.
  for (const SweepPoint& point : sweep.points) {
    plan_streams(prepare_run(arguments_at(arguments, point)));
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
  const std::unique_ptr<LiveNic> live =
      arguments.live.taps.empty()
          ? nullptr
          : std::make_unique<LiveNic>(arguments.live, arguments.scenario, arguments.overrides);
  const Scenario scenario =
      live ? prepare(arguments, live->scenario()) : prepare(arguments, Purpose::kRun);
  std::set<uint32_t> hosts;
  for (uint32_t host = 0; host < scenario.fabric.hosts(); ++host) hosts.insert(host);
  Outputs outputs;
  ClusterOptions options = cluster_options(arguments, hosts);
  if (live) live->adapt(options);
  const auto on_ready = [&] {
    write_layout(arguments, scenario, hosts, outputs);
    outputs.print(live ? fmt::format("Serving one {} NIC at {}\n{}", scenario.profile.name,
                                     arguments.socket, live->describe())
                       : fmt::format("Serving {} hosts with {} NICs at {}\n",
                                     scenario.fabric.hosts(), scenario.profile.name,
                                     arguments.socket));
  };
  serve(scenario, options, arguments.socket, on_ready, live.get(),
        listen_for_guests(arguments.pci, scenario.fabric.hosts()));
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
  print_summary(scenario, result, outputs);
  if (arguments.json) outputs.write(*arguments.json, to_json(result));
  return exit_status(outputs, result.succeeded(), result.interrupted);
}

}  // namespace mrc::sim
