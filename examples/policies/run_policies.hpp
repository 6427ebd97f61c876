// The command line of both examples.
#pragma once

#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "sim/nic/fast/policy/policy.hpp"
#include "sim/run/run.hpp"

/// Runs a scenario on the fast model, and prints its summary. Returns the exit status.
inline int run_policies(int argc, char** argv, const mrc::sim::fast::Policies& policies) try {
  using namespace mrc::sim;
  std::vector<std::string> keys{argv + 1, argv + argc};
  if (!keys.empty() && keys.front().starts_with('-')) {
    std::fprintf(stderr, "Usage: %s [SCENARIO.toml] [table.key=value]...\n", argv[0]);
    return 2;
  }
  const bool has_file = !keys.empty() && (keys.front().ends_with(".toml") ||
                                          keys.front().find('=') == std::string::npos);
  if (has_file) keys.erase(keys.begin());
  keys.insert(keys.begin(), "nic.model=fast");
  Scenario scenario = has_file ? load_scenario(argv[1], keys) : parse_scenario("", keys);
  if (scenario.nic.model == NicModelKind::kRtl) {
    scenario.warnings.emplace_back("the RTL keeps its own rules, so the policy is not used");
  }

  const Result result =
      run_scenario(scenario, {.policies = std::make_shared<fast::Policies>(policies)});
  for (const std::string& warning : result.warnings) {
    std::fprintf(stderr, "warning: %s\n", warning.c_str());
  }
  std::fputs(summarize(scenario, result).c_str(), stdout);
  return result.succeeded() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
