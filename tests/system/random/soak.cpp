// Runs the random scenarios of a range of seeds.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <map>

#include "tests/system/liveness/fabric_case.hpp"
#include "tests/system/liveness/fabric_run.hpp"
#include "tests/system/peer/peer_run.hpp"
#include "tests/system/testbed/session.hpp"

namespace mrc::sim::trial {
namespace {

constexpr uint64_t kLastFabricSeed = 1000;
constexpr uint64_t kLastPeerSeed = 1000;

struct Request {
  uint64_t first = 1;
  uint64_t last = 2000;
  std::string profile;
  Models models = Models::kMixed;
  std::optional<std::filesystem::path> waveform;
  bool verbose = false;
  bool fabric = false;
  bool peer = false;
  std::optional<std::filesystem::path> save;
};

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Runs a Plan or a PeerPlan, and reports on it.
bool plan_passes(const auto& plan, const Plan& testbed, const Request& request, Tally& total) {
  if (request.first == request.last) fmt::print("{}", describe(plan));
  const uint64_t seed = testbed.seed;
  const double start = cpu_seconds();
  const Outcome outcome = run_plan(plan, request.waveform);
  for (const auto& [name, count] : outcome.tally) total[name] += count;
  total["NIC cycles"] += outcome.cycles;
  ++total[fmt::format("scenarios on {}", testbed.profile.name)];
  if (request.verbose) {
    fmt::print("seed {}: {}, {} NIC cycles, {:.2f} CPU-seconds\n", seed, testbed.profile.name,
               outcome.cycles, cpu_seconds() - start);
  }
  if (!outcome.failure.empty()) {
    fmt::print("seed {} FAILED {}\n  repeat: {}\n", seed, outcome.failure, repeat_command(plan));
  }
  std::fflush(stdout);
  return outcome.failure.empty();
}

bool passes(uint64_t seed, const Request& request, Tally& total) {
  if (request.peer) {
    PeerPlan plan = draw_peer_plan(seed, request.profile);
    plan.testbed.models = request.models;
    return plan_passes(plan, plan.testbed, request, total);
  }
  Plan plan = draw_plan(seed, request.profile);
  plan.models = request.models;
  return plan_passes(plan, plan, request, total);
}

bool passes_on_fabric(uint64_t seed, const Request& request, Tally& total) {
  const FabricCase drawn = draw_fabric_case(seed, request.profile, request.models);
  const bool alone = request.first == request.last;
  if (alone) fmt::print("{}", drawn.describe());
  if (request.save) fmt::print("saved {}\n", drawn.save(*request.save).string());
  const double start = cpu_seconds();
  const Scenario scenario = drawn.load();
  const auto [failure, slowdown, result] = run_and_judge(scenario, {.dead_host = drawn.dead_host});
  const std::string_view profile = scenario.profile.name;
  const PacketTotals& packets = result.fabric.packets;
  total["packets sent"] += packets.data;
  total["packets resent"] += packets.resent;
  total["packets trimmed"] += packets.trimmed;
  total["packets lost"] += packets.lost;
  total["NIC cycles"] += result.simulator.nic_cycles;
  ++total[fmt::format("scenarios on {}", profile)];
  if (failure.empty()) {
    ++total[fmt::format("scenarios within {:.1f} times the attainable time",
                        std::ceil(2 * slowdown) / 2)];
  }
  if (request.verbose) {
    fmt::print("seed {}: {}, {} packets, {:.2f} times the attainable time, {:.2f} CPU-seconds\n",
               seed, profile, packets.data, slowdown, cpu_seconds() - start);
  }
  if (!failure.empty()) {
    fmt::print("seed {} FAILED: {}\n{}", seed, failure, alone ? "" : drawn.describe());
    fmt::print(
        "# repeat: scripts/soak --fabric {} --profile {} --models {} --save .; mrcsim run "
        "{}.toml\n",
        seed, profile, name_of(request.models), drawn.file_name());
  }
  std::fflush(stdout);
  return failure.empty();
}

int soak(const Request& request) {
  Tally total;
  uint64_t failed = 0;
  for (uint64_t seed = request.first; seed <= request.last; ++seed) {
    if (!(request.fabric ? passes_on_fabric : passes)(seed, request, total)) ++failed;
    if (seed % 100 == 0 && seed != request.last) {
      fmt::print(stderr, "Up to seed {}: {} failed\n", seed, failed);
    }
  }
  for (const auto& [name, count] : total) fmt::print("{:>12}  {}\n", count, name);
  fmt::print("Seeds {} to {}: {} failed, in {:.1f} CPU-seconds\n", request.first, request.last,
             failed, cpu_seconds());
  return failed == 0 ? 0 : 1;
}

int run(int argc, char** argv) {
  Request request;
  CLI::App app{"Runs random scenarios: seeds 1 to 2000, one seed, or a range.", "soak"};
  const CLI::Range seeds{0.0, 1e15};
  const auto* first = app.add_option("first", request.first, "The first seed")->check(seeds);
  auto* last = app.add_option("last", request.last, "The last seed")->check(seeds);
  app.add_option("--profile", request.profile, "Default: the seed chooses")
      ->check(CLI::IsMember(std::vector<std::string>(kProfiles.begin(), kProfiles.end())));
  const std::map<std::string, Models> models{
      {"rtl", Models::kRtl}, {"fast", Models::kFast}, {"mixed", Models::kMixed}};
  app.add_option_function<std::string>(
         "--models", [&](const std::string& name) { request.models = models.at(name); },
         "Of the NICs. Default: mixed, in which the seed chooses for each host")
      ->check(CLI::IsMember(models));
  auto* fabric = app.add_flag("--fabric", request.fabric,
                              "Scenarios on the simulator's fabric; by default seeds 1 to 1000");
  app.add_flag("--peer", request.peer,
               "One NIC and a model of another implementation; by default seeds 1 to 1000")
      ->excludes(fabric);
  app.add_option("--waveform", request.waveform, "An FST file, for one seed")
      ->needs("first")
      ->excludes(last, fabric);
  app.add_option("--save", request.save, "A folder for each seed's scenario file")
      ->check(CLI::ExistingDirectory)
      ->needs(fabric);
  app.add_flag("--verbose", request.verbose, "A line for each seed");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (request.fabric && first->count() == 0) request.last = kLastFabricSeed;
  if (request.peer && first->count() == 0) request.last = kLastPeerSeed;
  if (first->count() != 0 && last->count() == 0) request.last = request.first;
  if (request.last < request.first)
    throw std::invalid_argument{"the last seed is before the first"};
  return soak(request);
}

}  // namespace
}  // namespace mrc::sim::trial

int main(int argc, char** argv) {
  try {
    return mrc::sim::trial::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "soak: %s\n", error.what());
    return 2;
  }
}
