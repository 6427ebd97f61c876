// Measures the NIC and the simulator against targets.toml. README.md gives the methods.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "bench/fast_benchmark.hpp"
#include "bench/latency_benchmark.hpp"
#include "bench/model_errors.hpp"
#include "bench/serve_benchmark.hpp"
#include "bench/short_rates.hpp"
#include "bench/speed_benchmark.hpp"
#include "bench/tail_benchmark.hpp"
#include "driver/console/process.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {
namespace {

// Turn about, and the best of each, since other work on the machine only ever slows a run.
void compare_serve(ScoreCard& card, const Targets& targets) {
  constexpr int kRounds = 3;
  const Scenario scenario =
      parse_scenario("", {"traffic.src=0", "traffic.dst=5", "traffic.size=32MiB"});
  Cost direct = write_directly(scenario);
  Cost served = write_through_serve(scenario);
  for (int round = 1; round < kRounds; ++round) {
    direct.keep_least(write_directly(scenario));
    served.keep_least(write_through_serve(scenario));
  }
  ScoreCard::heading("The simulator's own speed, for one 32 MiB write");
  for (const auto& [name, cost] : {std::pair{"run", direct}, {"serve", served}}) {
    ScoreCard::note(fmt::format("In {}: wall time", name), cost.wall_s, "s");
    ScoreCard::note(fmt::format("In {}: processor time", name), cost.cpu_s, "s");
  }
  card.judge("Speed of serve against run, by wall time", 100 * direct.wall_s / served.wall_s, "%",
             targets.serve.wall_speed_percent);
  card.judge("Speed of serve against run, by processor time", 100 * direct.cpu_s / served.cpu_s,
             "%", targets.serve.processor_speed_percent);
}

void judge_latency(ScoreCard& card, const Targets& targets) {
  ScoreCard::heading("8x100g, in simulated time");
  card.judge("The two NICs' share of a 2-byte write", own_cycles(), "cycles",
             targets.nic.own_cycles);
}

unsigned positive_number(std::string_view what, std::string_view text) {
  unsigned number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end() || number == 0) {
    throw InputError{fmt::format("{} must be a positive number, not \"{}\"", what, text)};
  }
  return number;
}

unsigned parallel_jobs() {
  const char* setting = std::getenv("MRC_JOBS");
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty()) return std::max(std::thread::hardware_concurrency(), 1U);
  return positive_number("MRC_JOBS", text);
}

/// Returns false if there is none of that name.
bool run_benchmark(const std::vector<std::string_view>& words, ScoreCard& card) {
  using Words = std::vector<std::string_view>;
  const std::filesystem::path source = MRC_SOURCE_DIR;
  const Targets targets = load_targets(source / "bench/targets.toml");
  const auto batch = [&](size_t seeds) {
    return Batch{source / "examples", words.size() == 2 ? words[1] : "", seeds, parallel_jobs()};
  };
  if (words.empty()) {
    judge_experiments(card, targets.rates, batch(1));
    fmt::print("\n");
    judge_latency(card, targets);
    fmt::print("\n");
    compare_serve(card, targets);
  } else if (words.front() == "rate" && words.size() <= 2) {
    judge_experiments(card, targets.rates, batch(1));
  } else if (words == Words{"latency"}) {
    judge_latency(card, targets);
  } else if (words == Words{"short"} || words == Words{"short", "refresh"}) {
    const std::filesystem::path file = source / "bench/short_rates.txt";
    const std::vector<ShortFigure> figures =
        measure_short_rates(targets.rates, source / "examples", parallel_jobs());
    if (words.size() == 2) record_short_rates(figures, file);
    if (!short_rates_hold(figures, file)) card.fail();
  } else if (words == Words{"serve"}) {
    compare_serve(card, targets);
  } else if (words == Words{"speed"} || words == Words{"speed", "quick"}) {
    measure_speed(card, targets, words.size() == 2);
  } else if (words.front() == "models" && words.size() <= 2) {
    compare_models(card, targets, batch(3));
  } else if (words.front() == "random" && words.size() == 2) {
    compare_models_at_random(card, targets, batch(3), positive_number("the draw", words[1]));
  } else if (words == Words{"fast"} || words == Words{"fast", "quick"}) {
    measure_fast_model(card, targets, words.size() == 2);
  } else if (words.front() == "tail" && words.size() <= 2) {
    judge_experiments(card, targets.experiments, batch(3));
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace mrc::sim

int main(int argc, char** argv) {
  try {
    mrc::sim::ScoreCard card;
    if (mrc::sim::run_benchmark({argv + 1, argv + argc}, card)) {
      const bool printed = mrc::flush_standard_output();
      return printed && card.all_met() ? mrc::kExitSuccess : mrc::kExitFailure;
    }
    std::fputs(
        "mrcbench                  measures rate, latency and serve against their targets\n"
        "mrcbench rate [TEXT]      the NIC's rates whose titles hold TEXT\n"
        "mrcbench latency          the NICs' share of a 2-byte write\n"
        "mrcbench short [refresh]  compares short runs with short_rates.txt, or rewrites it\n"
        "mrcbench serve            the speed of mrcsim serve\n"
        "mrcbench speed [quick]    the simulator's speed and memory, with threads and ranks\n"
        "mrcbench models [TEXT]    the fast model against the RTL, where titles hold TEXT\n"
        "mrcbench random DRAW      the same on random workloads, of which DRAW numbers a set\n"
        "mrcbench fast [quick]     the fast model's speed and memory\n"
        "mrcbench tail [TEXT]      the congestion and failure experiments whose titles hold TEXT\n",
        stderr);
    return mrc::kExitBadInput;
  } catch (const mrc::sim::InputError& error) {
    mrc::complain(error.what());
    return mrc::kExitBadInput;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "A benchmark's run failed:\n%s\n", mrc::explain(error).c_str());
    return mrc::kExitFailure;
  }
}
