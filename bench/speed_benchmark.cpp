#include "bench/speed_benchmark.hpp"

#include <stdexcept>

#include "bench/timed_runs.hpp"

namespace mrc::sim {
namespace {

Overrides permutation(std::string_view profile, int kibibytes) {
  return {fmt::format("nic.profile={}", profile), "traffic.pattern=permutation",
          fmt::format("traffic.size={}KiB", kibibytes)};
}

double percent_more(double value, double base) { return 100 * (value / base - 1); }

void measure_busy_run(ScoreCard& card, const Targets& targets, int kibibytes) {
  ScoreCard::heading(fmt::format("A permutation of {} KiB among 16 8x100g NICs", kibibytes));
  const Overrides busy = permutation("8x100g", kibibytes);
  const Overrides among_idle = busy + Overrides{"fabric.leaves=32", "traffic.hosts=0-15"};
  std::vector<ProgramRun> runs{{busy}, {.overrides = busy, .threads = 2}, {among_idle}};
  if (can_start_ranks()) runs.push_back({.overrides = busy, .ranks = 2});
  const std::vector<ProgramCost> costs = time_in_turns(runs);
  const ProgramCost& alone = costs[0];
  const auto speed_up = [&](const ProgramCost& other) {
    if (other.result != alone.result) throw std::runtime_error{"the same run gave two results"};
    return alone.wall_s / other.wall_s;
  };
  ScoreCard::note("On one thread", alone.wall_s, "s");
  ScoreCard::note("NIC-cycles a second", alone.nic_cycles / alone.wall_s, "", 0);
  card.judge("Speed on two threads", speed_up(costs[1]), "times", targets.speed.two_threads);
  if (can_start_ranks()) {
    card.judge("Speed on two ranks, with mpirun's start", speed_up(costs[3]), "times",
               targets.speed.two_ranks);
  } else {
    fmt::print("Ranks are not measured: they need MPI and a network namespace\n");
  }
  card.judge("112 more hosts with no traffic add", percent_more(costs[2].wall_s, alone.wall_s), "%",
             targets.speed.idle_hosts_percent);

  const InnerCost inside = time_inside(busy);
  card.judge("Time inside the models", 100 * inside.models_s / inside.wall_s, "%",
             targets.speed.in_models_percent);
  // A host with no traffic is never made. These are, and fall idle after their first microseconds.
  const InnerCost beside =
      time_inside(among_idle + Overrides{"traffic.1.pattern=permutation", "traffic.1.hosts=16-127",
                                         "traffic.1.size=1"});
  ScoreCard::note("112 more that each write one byte add, after bring-up",
                  percent_more(beside.traffic_s, inside.traffic_s), "%");
  ScoreCard::note("Bringing up each of those takes",
                  1e3 * (beside.wall_s - beside.traffic_s - inside.wall_s + inside.traffic_s) / 112,
                  "ms");
}

void measure_growth(ScoreCard& card, const Targets& targets, int kibibytes) {
  ScoreCard::heading(fmt::format("A permutation of {} KiB among 16 1x100g NICs", kibibytes));
  const Overrides small = permutation("1x100g", kibibytes);
  const std::vector<ProgramCost> costs = time_in_turns(
      {{small}, {small + Overrides{"fabric.leaves=40"}}, {permutation("1x100g", 10 * kibibytes)}});
  const ProgramCost& base = costs[0];
  ScoreCard::note("On one thread", base.wall_s, "s");
  ScoreCard::note("NIC-cycles a second", base.nic_cycles / base.wall_s, "", 0);
  card.judge("Time for ten times the hosts", costs[1].wall_s / base.wall_s, "times",
             targets.speed.ten_times_the_hosts);
  card.judge("Time for ten times the bytes", costs[2].wall_s / base.wall_s, "times",
             targets.speed.ten_times_the_bytes);
}

void measure_memory(ScoreCard& card, const Targets& targets, bool quick) {
  ScoreCard::heading("Peak memory");
  const Overrides full{"fabric.leaves=512", "fabric.hosts_per_leaf=256", "fabric.spines=256",
                       "traffic.dst=131071"};
  card.judge("Two 8x100g NICs in the fabric of 131,072 hosts", time_program(full).peak_mib, "MiB",
             targets.memory.full_fabric_mib);

  // Both runs are long enough to have used every slot of the QP's window.
  const auto lossy_stream = [](int messages) {
    return time_program({"nic.profile=1x100g", "fault.rate=1%", "transport.window=128",
                         "traffic.size=1KiB", "traffic.depth=64", "traffic.immediate=true",
                         fmt::format("traffic.count={}", messages)})
        .peak_mib;
  };
  const int messages = quick ? 300 : 1000;
  card.judge("A lossy stream that lasts ten times as long adds",
             percent_more(lossy_stream(10 * messages), lossy_stream(messages)), "%",
             targets.memory.longer_stream_percent);
  if (quick) return;

  const ProgramCost many = time_program(
      permutation("1x100g", 64) +
          Overrides{"fabric.leaves=32", "fabric.hosts_per_leaf=32", "fabric.spines=32"},
      2);
  card.judge("1,024 1x100g NICs in a permutation of 64 KiB", many.peak_mib, "MiB",
             targets.memory.many_nics_mib);
  ScoreCard::note("That run, on two threads", many.wall_s, "s");
}

}  // namespace

void measure_speed(ScoreCard& card, const Targets& targets, bool quick) {
  measure_busy_run(card, targets, quick ? 1024 : 12'288);
  fmt::print("\n");
  measure_growth(card, targets, quick ? 64 : 512);
  fmt::print("\n");
  measure_memory(card, targets, quick);
}

}  // namespace mrc::sim
