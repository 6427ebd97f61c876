#include "bench/model_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>

#include "bench/random_workloads.hpp"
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

/// The runs of one model, with seeds that follow each other.
struct Runs {
  [[nodiscard]] double median() const { return sorted_us[sorted_us.size() / 2]; }
  [[nodiscard]] double percent_over(const Runs& other) const {
    return 100 * (median() - other.median()) / std::max(other.median(), 1e-6);
  }
  [[nodiscard]] std::string text() const {
    std::string middle = fmt::format("{:.1f}", median());
    if (sorted_us.back() - sorted_us.front() < median() / 100) return middle;
    return fmt::format("{} ({:.1f} to {:.1f})", middle, sorted_us.front(), sorted_us.back());
  }

  std::vector<double> sorted_us;
  std::vector<std::vector<std::string>> outcomes;
};

/// With as many seeds as the batch has if there is a fault, and otherwise with one. `round` 1 takes
/// the next seeds.
Runs run_with(const Batch& batch, const Variant& variant, std::string_view model,
              size_t round = 0) {
  const size_t seeds = load_variant(batch.examples, variant).faults.empty() ? 1 : batch.seeds;
  Runs runs{std::vector<double>(seeds), std::vector<std::vector<std::string>>(seeds)};
  ThreadTeam{batch.jobs}.run(seeds, [&](size_t index) {
    Variant own = variant;
    own.overrides.push_back(fmt::format("nic.model={}", model));
    own.overrides.push_back(fmt::format("seed={}", round * seeds + index + 1));
    std::vector<std::string>& outcome = runs.outcomes[index];
    try {
      Scenario scenario = load_variant(batch.examples, own);
      scenario.nic.rtl_hosts.clear();
      const Result result = run_scenario(scenario);
      runs.sorted_us[index] = static_cast<double>(result.completion) / kMicrosecond;
      outcome = result.violations;
      for (const FlowResult& flow : result.flows) outcome.push_back(flow.status);
      for (const JobResult& job : result.jobs) outcome.push_back(job.status);
    } catch (const std::exception& error) {
      outcome = {fmt::format("{}: {}", own.title(), error.what())};
      fmt::print(stderr, "{}\n", outcome.front());
    }
  });
  std::ranges::sort(runs.sorted_us);
  return runs;
}

std::string signed_percent(double value) {
  const std::string_view sign = value < 0 ? "−" : "+";
  return fmt::format("{}{:.1f}%", std::abs(value) < 0.05 ? "" : sign, std::abs(value));
}

void print_heading(std::string_view heading) {
  fmt::print("\n## {}\n\n| Scenario | RTL, µs | Fast model, µs | Error |\n|---|--:|--:|--:|\n",
             heading);
}

/// Prints one row of the manual's table, and returns whether it meets the target.
bool print_row(const Targets& targets, std::string_view name, const Runs& rtl, const Runs& fast) {
  const double error = fast.percent_over(rtl);
  const bool agree = rtl.outcomes == fast.outcomes;
  const bool met = agree && targets.fast.error_percent.is_met_by(std::abs(error));
  fmt::print("| `{0}` | {1} | {2} | {3}{4}{5}{3} |\n", name, rtl.text(), fast.text(),
             met ? "" : "**", signed_percent(error), agree ? "" : ", and another outcome");
  std::fflush(stdout);
  return met;
}

/// A row of the manual's summary. The errors are in per cent.
std::string summary_of(std::string_view kind, const std::vector<double>& errors,
                       const std::vector<double>& by_luck) {
  const auto within = [](const std::vector<double>& all, double most) {
    return std::ranges::count_if(all, [most](double error) { return std::abs(error) <= most; });
  };
  const auto [least, most] = std::ranges::minmax(errors);
  return fmt::format("| {} | {} | {} | {} | {} to {} | {} |\n", kind, errors.size(),
                     within(errors, 5), within(errors, 10), signed_percent(least),
                     signed_percent(most),
                     by_luck.empty() ? "" : std::to_string(within(by_luck, 5)));
}

}  // namespace

void compare_models(ScoreCard& card, const Targets& targets, const Batch& batch) {
  for (const auto& [heading, rows] : sections_to_print(targets, batch)) {
    print_heading(heading);
    for (const auto& [name, variant] : rows) {
      if (active_hosts(load_variant(batch.examples, variant)).size() > limits::kRtlHosts) {
        fmt::print("| `{}` | Too many hosts | | |\n", name);
      } else if (!print_row(targets, name, run_with(batch, variant, "rtl"),
                            run_with(batch, variant, "fast"))) {
        card.fail();
      }
    }
  }
}

void compare_models_at_random(ScoreCard& card, const Targets& targets, const Batch& batch,
                              uint64_t draw) {
  constexpr uint64_t kOfEachKind = 60;
  std::string summary;
  for (uint64_t kinds = 0; const WorkloadKind& kind : workload_kinds()) {
    print_heading(kind.name);
    RandomStream random{draw, {kinds++}};
    std::vector<double> errors;
    std::vector<double> by_luck;
    while (errors.size() < kOfEachKind) {
      const Variant variant = kind.draw(random);
      const Runs rtl = run_with(batch, variant, "rtl");
      const Runs fast = run_with(batch, variant, "fast");
      print_row(targets, fmt::to_string(fmt::join(variant.overrides, " ")), rtl, fast);
      if (rtl.outcomes != fast.outcomes) card.fail();
      errors.push_back(fast.percent_over(rtl));
      if (kind.turns_on_luck) {
        by_luck.push_back(run_with(batch, variant, "rtl", 1).percent_over(rtl));
      }
    }
    summary += summary_of(kind.name, errors, by_luck);
  }
  fmt::print(
      "\n| Kind of workload | Tried | Within 5% | Within 10% | Errors | The RTL with other seeds, "
      "within 5% |\n|---|--:|--:|--:|---|--:|\n{}",
      summary);
}

}  // namespace mrc::sim
