#include "bench/fast_benchmark.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <set>
#include <stdexcept>

#include "bench/serve_benchmark.hpp"
#include "bench/timed_runs.hpp"
#include "sim/kernel/thread_team.hpp"
#include "sim/run/run.hpp"
#include "sim/scenario/limits.hpp"

namespace mrc::sim {
namespace {

struct Comparison {
  std::string name;
  Variant variant;
};

struct Section {
  std::string heading;
  std::vector<Comparison> rows;
};

/// Each variant comes once, and no section is empty.
std::vector<Section> sections_to_print(const Targets& targets, const Batch& batch) {
  std::vector<Section> sections{{"Examples"}};
  std::set<std::string> seen;
  const auto consider = [&](const Comparison& row, const std::string& title) {
    if (title.find(batch.filter) != std::string::npos && seen.insert(row.variant.title()).second) {
      sections.back().rows.push_back(row);
    }
  };
  std::set<std::string> examples;
  for (const auto& file : std::filesystem::recursive_directory_iterator{batch.examples}) {
    if (file.path().extension() != ".toml") continue;
    examples.insert(file.path().lexically_relative(batch.examples).replace_extension());
  }
  for (const std::string& example : examples) consider({example, {example}}, example);
  for (const auto& [heading, experiments] :
       {std::pair{"Rates", &targets.rates}, {"Experiments", &targets.experiments}}) {
    sections.push_back({heading});
    for (const Experiment& each : *experiments) {
      consider({each.name.empty() ? each.title() : each.name, each.subject}, each.title());
    }
  }
  std::erase_if(sections, [](const Section& section) { return section.rows.empty(); });
  if (sections.empty()) {
    throw InputError{fmt::format("no scenario has \"{}\" in its title", batch.filter)};
  }
  return sections;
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

/// Over the seeds, in microseconds.
struct Spread {
  explicit Spread(const std::vector<ModelRun>& runs) {
    for (const ModelRun& run : runs) {
      sorted.push_back(static_cast<double>(run.completion) / kMicrosecond);
    }
    std::ranges::sort(sorted);
  }

  [[nodiscard]] double median() const { return sorted[sorted.size() / 2]; }
  [[nodiscard]] std::string text() const {
    std::string middle = fmt::format("{:.1f}", median());
    if (sorted.back() - sorted.front() < median() / 100) return middle;
    return fmt::format("{} ({:.1f} to {:.1f})", middle, sorted.front(), sorted.back());
  }

  std::vector<double> sorted;
};

/// Prints one row of the manual's table.
void compare_on(ScoreCard& card, const Targets& targets, const Batch& batch,
                const Comparison& row) {
  const Variant& variant = row.variant;
  const Scenario scenario = load_variant(batch.examples, variant);
  if (active_hosts(scenario).size() > limits::kRtlHosts) {
    return fmt::print("| `{}` | Too many hosts | | |\n", row.name);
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
      fmt::print(stderr, "{}: {}\n", row.name, error.what());
    }
  });
  const Spread exact{rtl};
  const Spread modelled{fast};
  const double error = 100 * (modelled.median() - exact.median()) / std::max(exact.median(), 1e-6);
  const bool agree = std::ranges::equal(rtl, fast, {}, &ModelRun::outcome, &ModelRun::outcome);
  std::string verdict = fmt::format("{}{:.1f}%{}",
                                    std::abs(error) < 0.05 ? ""
                                    : error < 0            ? "−"
                                                           : "+",
                                    std::abs(error), agree ? "" : ", and another outcome");
  if (!agree || !targets.fast.error_percent.is_met_by(std::abs(error))) {
    verdict = "**" + verdict + "**";
    card.fail();
  }
  fmt::print("| `{}` | {} | {} | {} |\n", row.name, exact.text(), modelled.text(), verdict);
  std::fflush(stdout);
}

// The best of several, since other work on the machine only ever slows a run.
double least_of_three(const std::function<double()>& seconds) {
  return std::min({seconds(), seconds(), seconds()});
}

void measure_ratios(ScoreCard& card, const Targets& targets, bool quick) {
  ScoreCard::heading("The fast model's speed over the RTL's, by processor time");
  const Overrides fast{"nic.model=fast"};
  for (const std::string profile : {"8x100g", "1x100g"}) {
    const Overrides busy{"nic.profile=" + profile, "traffic.pattern=permutation",
                         quick ? "traffic.size=500KB" : "traffic.size=8MB"};
    card.judge(
        fmt::format("A permutation among 16 {} NICs", profile),
        time_program(busy).cpu_s / least_of_three([&] { return time_program(busy + fast).cpu_s; }),
        "times", targets.fast.over_rtl);
  }
  const Overrides write{"traffic.size=64KiB", quick ? "traffic.count=200" : "traffic.count=5000"};
  const auto served = [](const Overrides& keys) {
    return write_through_serve(parse_scenario("", keys)).cpu_s;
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
    ScoreCard::note("Processor time on one thread", alone.cpu_s, "s");
    ScoreCard::note("Wall time on one thread", alone.wall_s, "s");
    time_spread("On two threads, with the same result", 2, 1);
    if (can_start_ranks()) time_spread("On two ranks, with the same result", 1, 2);

    const int few = quick ? 2 : 6;
    // Short runs vary most, so the small one is taken before and after the large one.
    const auto time_of = [&](int count) { return time_program(many_hosts(count) + work).cpu_s; };
    const double before = time_of(few);
    const double large = time_of(10 * few);
    card.judge(fmt::format("Processor time for {} hosts over that for {}", 640 * few, 64 * few),
               2 * large / (before + time_of(few)), "times", targets.speed.ten_times_the_hosts);
  }
}

}  // namespace

void compare_models(ScoreCard& card, const Targets& targets, const Batch& batch) {
  for (const auto& [heading, rows] : sections_to_print(targets, batch)) {
    fmt::print("\n## {}\n\n| Scenario | RTL, µs | Fast model, µs | Error |\n|---|--:|--:|--:|\n",
               heading);
    for (const Comparison& row : rows) compare_on(card, targets, batch, row);
  }
}

void measure_fast_model(ScoreCard& card, const Targets& targets, bool quick) {
  measure_ratios(card, targets, quick);
  measure_many_hosts(card, targets, quick);
}

}  // namespace mrc::sim
