#include "bench/fast_benchmark.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "bench/serve_benchmark.hpp"
#include "bench/timed_runs.hpp"

namespace mrc::sim {
namespace {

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

void measure_fast_model(ScoreCard& card, const Targets& targets, bool quick) {
  measure_ratios(card, targets, quick);
  measure_many_hosts(card, targets, quick);
}

}  // namespace mrc::sim
