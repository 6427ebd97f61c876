#include "bench/fast_benchmark.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <stdexcept>

#include "bench/serve_benchmark.hpp"
#include "bench/timed_runs.hpp"
#include "sim/kernel/thread_team.hpp"
#include "sim/run/run.hpp"
#include "sim/scenario/limits.hpp"

namespace mrc::sim {
namespace {

/// By their titles, so that each comes once.
std::map<std::string, Variant> variants_to_compare(const Targets& targets, const Batch& batch) {
  std::map<std::string, Variant> chosen;
  const auto consider = [&](const Variant& variant, const std::string& title) {
    if (title.find(batch.filter) != std::string::npos) chosen.emplace(variant.title(), variant);
  };
  for (const auto& file : std::filesystem::recursive_directory_iterator{batch.examples}) {
    if (file.path().extension() != ".toml") continue;
    const Variant example{file.path().lexically_relative(batch.examples).replace_extension()};
    consider(example, example.title());
  }
  for (const auto* experiments : {&targets.rates, &targets.experiments}) {
    for (const Experiment& each : *experiments) consider(each.subject, each.title());
  }
  if (chosen.empty()) {
    throw InputError{fmt::format("no scenario has \"{}\" in its title", batch.filter)};
  }
  return chosen;
}

struct ModelRun {
  Time completion = 0;
  std::vector<std::string> outcome;
};

ModelRun run_with(const Batch& batch, Variant variant, std::string_view model, size_t seed) {
  variant.overrides.push_back(fmt::format("nic.model={}", model));
  variant.overrides.push_back(fmt::format("seed={}", seed));
  Scenario scenario = load_variant(batch.examples, variant);
  scenario.nic.rtl_hosts.clear();
  const Result result = run_scenario(scenario);
  ModelRun run{result.completion, result.violations};
  for (const FlowResult& flow : result.flows) run.outcome.push_back(flow.status);
  for (const JobResult& job : result.jobs) run.outcome.push_back(job.status);
  return run;
}

double median_microseconds(std::vector<ModelRun> runs) {
  std::ranges::sort(runs, {}, &ModelRun::completion);
  const Time median = runs[runs.size() / 2].completion;
  return static_cast<double>(median) / kMicrosecond;
}

void compare_on(ScoreCard& card, const Targets& targets, const Batch& batch,
                const Variant& variant) {
  const Scenario scenario = load_variant(batch.examples, variant);
  fmt::print("{}\n", variant.title());
  if (active_hosts(scenario).size() > limits::kRtlHosts) {
    return fmt::print("  It has too many hosts for the RTL\n");
  }
  const size_t seeds = scenario.faults.empty() ? 1 : batch.seeds;
  std::vector<ModelRun> rtl(seeds);
  std::vector<ModelRun> fast(seeds);
  ThreadTeam{batch.jobs}.run(2 * seeds, [&](size_t job) {
    const bool is_rtl = job < seeds;
    ModelRun& run = (is_rtl ? rtl : fast)[job % seeds];
    try {
      run = run_with(batch, variant, is_rtl ? "rtl" : "fast", job % seeds + 1);
    } catch (const std::exception& error) {
      run.outcome = {fmt::format("run {}: {}", job, error.what())};
      fmt::print("  {}\n", error.what());
    }
  });
  if (!std::ranges::equal(rtl, fast, {}, &ModelRun::outcome, &ModelRun::outcome)) {
    fmt::print("  The outcomes DIFFER\n");
    card.fail();
  }
  const double exact = median_microseconds(rtl);
  const double modelled = median_microseconds(fast);
  card.judge(fmt::format("  The RTL takes {:.1f} us, and the model {:.1f}", exact, modelled),
             100 * std::abs(modelled - exact) / std::max(exact, 1e-6), "%",
             targets.fast.error_percent);
}

// The best of several, since other work on the machine only ever slows a run.
double least_of_three(const std::function<double()>& seconds) {
  return std::min({seconds(), seconds(), seconds()});
}

void measure_ratios(ScoreCard& card, const Targets& targets, bool quick) {
  ScoreCard::heading("The fast model's speed over the RTL's, on one thread");
  const Overrides fast{"nic.model=fast"};
  for (const std::string profile : {"8x100g", "1x100g"}) {
    const Overrides busy{"nic.profile=" + profile, "traffic.pattern=permutation",
                         quick ? "traffic.size=500KB" : "traffic.size=8MB"};
    card.judge(fmt::format("A permutation among 16 {} NICs", profile),
               time_program(busy).wall_s /
                   least_of_three([&] { return time_program(busy + fast).wall_s; }),
               "times", targets.fast.over_rtl);
  }
  const Overrides write{"traffic.size=64KiB", quick ? "traffic.count=200" : "traffic.count=5000"};
  const auto served = [](const Overrides& keys) {
    return write_through_serve(parse_scenario("", keys)).wall_s;
  };
  card.judge("Writes of 64 KiB through serve",
             served(write) / least_of_three([&] { return served(write + fast); }), "times",
             targets.fast.over_rtl_in_serve);
}

Overrides many_hosts(int leaves) {
  return {"nic.model=fast", "nic.profile=1x100g", "fabric.hosts_per_leaf=64", "fabric.spines=64",
          fmt::format("fabric.leaves={}", leaves)};
}

void measure_many_hosts(ScoreCard& card, const Targets& targets, bool quick) {
  const int leaves = quick ? 2 : 64;
  const Overrides permutation{"traffic.pattern=permutation", "traffic.size=1MiB"};
  const Overrides job{R"(job.steps=[{collective="all-reduce",size="1MiB",group=64}])"};
  for (const auto& [name, work] : {std::pair{"a permutation of 1 MiB", permutation},
                                   {"all-reduces of 1 MiB in groups of 64", job}}) {
    fmt::print("\n");
    ScoreCard::heading(fmt::format("{} hosts in {}", 64 * leaves, name));
    const Overrides keys = many_hosts(leaves) + work + Overrides{"nic.rtl_hosts=0,64"};
    const ProgramCost alone = time_program(keys);
    const auto time_spread = [&](std::string_view how, int threads, int ranks) {
      const ProgramCost spread = time_program(keys, threads, ranks);
      if (spread.result != alone.result) throw std::runtime_error{"the same run gave two results"};
      ScoreCard::note(how, spread.wall_s, "s");
    };
    card.judge("Peak memory, with two of them RTL", alone.peak_mib, "MiB",
               targets.fast.many_hosts_mib);
    ScoreCard::note("On one thread", alone.wall_s, "s");
    time_spread("On two threads", 2, 1);
    if (has_mpi()) time_spread("On two ranks", 1, 2);

    const int few = quick ? 2 : 6;
    const auto time_of = [&](int count) { return time_program(many_hosts(count) + work).wall_s; };
    card.judge(fmt::format("Time for {} hosts over that for {}", 640 * few, 64 * few),
               time_of(10 * few) / time_of(few), "times", targets.speed.ten_times_the_hosts);
  }
}

}  // namespace

void compare_models(ScoreCard& card, const Targets& targets, const Batch& batch) {
  const std::map<std::string, Variant> variants = variants_to_compare(targets, batch);
  ScoreCard::heading("The fast model's error in the completion time");
  for (const auto& [title, variant] : variants) compare_on(card, targets, batch, variant);
}

void measure_fast_model(ScoreCard& card, const Targets& targets, bool quick) {
  measure_ratios(card, targets, quick);
  measure_many_hosts(card, targets, quick);
}

}  // namespace mrc::sim
