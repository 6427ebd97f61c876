#include "sim/cli/commands.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <utility>

#include "sim/cli/output_files.hpp"
#include "sim/cli/progress_line.hpp"
#include "sim/report/comparison.hpp"
#include "sim/run/replay.hpp"
#include "sim/run/run.hpp"
#include "sim/serve/server.hpp"

namespace mrc::sim {
namespace {

std::vector<std::filesystem::path> given(std::initializer_list<std::optional<std::string>> paths) {
  std::vector<std::filesystem::path> present;
  for (const auto& path : paths) {
    if (path) present.emplace_back(*path);
  }
  return present;
}

Scenario prepare(const Arguments& arguments, Purpose purpose) {
  Scenario scenario = load_scenario(arguments.scenario, arguments.overrides, purpose);
  std::vector<std::filesystem::path> inputs = given({arguments.scenario, arguments.capture});
  inputs.insert(inputs.end(), scenario.matrix_files.begin(), scenario.matrix_files.end());
  check_outputs(
      given({arguments.json, arguments.pcap, arguments.trace, arguments.dump, arguments.log}),
      inputs);
  for (const std::string& warning : scenario.warnings) fmt::print(stderr, "warning: {}\n", warning);
  return scenario;
}

ClusterOptions cluster_options(const Arguments& arguments) {
  return {.pcap = arguments.pcap,
          .trace = arguments.trace,
          .log = arguments.log,
          .skip_idle = !arguments.clock_idle};
}

Result run_with_progress(const Scenario& scenario, const ClusterOptions& options = {}) {
  ProgressLine line;
  return run_scenario(scenario, options,
                      [&line](Time now, double fraction) { line.update(now, fraction); });
}

int report(const Arguments& arguments, const Scenario& scenario, const Result& result) {
  fmt::print("{}", summarize(scenario, result));
  if (arguments.json) write_file(*arguments.json, to_json(result));
  return result.succeeded() ? kExitSuccess : kExitFailure;
}

std::optional<Result> run_without_faults(Scenario scenario) {
  if (scenario.faults.empty()) return std::nullopt;
  scenario.faults.clear();
  return run_with_progress(scenario);
}

/// Returns whether the further runs were sound. That a single path gets stuck is only a finding.
bool compare_with_baseline(Scenario scenario, const Result& result) {
  std::fflush(stdout);
  const Trial sprayed{result, run_without_faults(scenario)};
  scenario.transport.routing = RoutingMode::kEcmp;
  scenario.transport.paths = 1;
  const Trial single_path{run_with_progress(scenario), run_without_faults(scenario)};
  fmt::print("\n{}", compare(sprayed, single_path));
  return sprayed.sound() && single_path.sound();
}

}  // namespace

int run_command(const Arguments& arguments) {
  const Scenario scenario = prepare(arguments, Purpose::kRun);
  const Result result = run_with_progress(scenario, cluster_options(arguments));
  const int status = report(arguments, scenario, result);
  return !arguments.baseline || compare_with_baseline(scenario, result) ? status : kExitFailure;
}

int serve_command(const Arguments& arguments) {
  const Scenario scenario = prepare(arguments, Purpose::kRun);
  serve(scenario, cluster_options(arguments), arguments.socket, [&] {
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
  return report(arguments, scenario,
                replay(scenario, std::move(frames), cluster_options(arguments), dump));
}

}  // namespace mrc::sim
