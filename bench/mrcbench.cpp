// Measures the NIC and the simulator against targets.toml. README.md gives the methods.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "bench/serve_benchmark.hpp"
#include "bench/speed_benchmark.hpp"
#include "bench/tail_benchmark.hpp"
#include "driver/console/process.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/run/run.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim {
namespace {

class Benchmarks {
 public:
  Benchmarks(ScoreCard& card, const Targets& targets) : card_{&card}, targets_{&targets} {}

  void run_serve() { compare_serve(); }
  void run_all() {
    ScoreCard::heading("8x100g, host to host across a spine, in simulated time");
    card_->judge("One 128 MiB write on one QP", goodput(), "Gb/s", targets_->nic.goodput_gbps);
    card_->judge("50,000 writes of 64 bytes on one QP", message_rate(1), "M/s",
                 targets_->nic.million_writes_on_one_qp);
    card_->judge("50,000 writes of 64 bytes over 16 QPs", message_rate(16), "M/s",
                 targets_->nic.million_writes_on_16_qps);
    card_->judge("The two NICs' share of a 2-byte write", own_cycles(), "cycles",
                 targets_->nic.own_cycles);
    compare_serve();
    fmt::print("\nThe simulator evaluated {} NIC-cycles in {:.1f} s: {:.0f} a second.\n", cycles_,
               wall_s_, static_cast<double>(cycles_) / wall_s_);
  }

 private:
  static Scenario across_a_spine(std::string_view traffic,
                                 const std::vector<std::string>& overrides = {}) {
    return parse_scenario(
        fmt::format("[[traffic]]\npattern = 'write'\nsrc = 0\ndst = 5\n{}\n", traffic), overrides);
  }

  Result run(const Scenario& scenario, const ClusterOptions& options = {}) {
    Result result = run_scenario(scenario, options);
    if (!result.succeeded()) throw std::runtime_error{summarize(scenario, result)};
    cycles_ += result.simulator.nic_cycles;
    wall_s_ += result.simulator.wall_s;
    return result;
  }

  double goodput() { return run(across_a_spine("size = '128MiB'")).goodput_gbps(); }

  // Turn about, and the best of each, since other work on the machine only ever slows a run.
  void compare_serve() {
    constexpr int kRounds = 3;
    const Scenario scenario = across_a_spine("size = '32MiB'");
    Cost direct = write_directly(scenario);
    Cost served = write_through_serve(scenario);
    for (int round = 1; round < kRounds; ++round) {
      direct.keep_least(write_directly(scenario));
      served.keep_least(write_through_serve(scenario));
    }
    fmt::print("\n");
    ScoreCard::heading("The simulator's own speed, for one 32 MiB write");
    for (const auto& [name, cost] : {std::pair{"run", direct}, {"serve", served}}) {
      ScoreCard::note(fmt::format("In {}: wall time", name), cost.wall_s, "s");
      ScoreCard::note(fmt::format("In {}: processor time", name), cost.cpu_s, "s");
    }
    card_->judge("Speed of serve against run, by wall time", 100 * direct.wall_s / served.wall_s,
                 "%", targets_->serve.wall_speed_percent);
    card_->judge("Speed of serve against run, by processor time", 100 * direct.cpu_s / served.cpu_s,
                 "%", targets_->serve.processor_speed_percent);
  }

  double message_rate(int qps) {
    const std::string traffic = fmt::format("size = 64\ncount = 50000\nqps = {}", qps);
    return run(across_a_spine(traffic)).messages_per_second() / 1e6;
  }

  // From the doorbell to the completion in memory, with no host or link latency, less the time that
  // the write and its ACK take to cross each link. The bus models' own cycle a transfer stays in.
  double own_cycles() {
    constexpr Time kLinksEachWay = 4;
    const Scenario scenario = across_a_spine(
        "size = 2", {"host.dma_latency=0", "fabric.link_latency=0", "fabric.switch_latency=0"});
    Time write_time = 0;
    Time ack_time = 0;
    const auto time_frames = [&](const TappedFrame& frame) {
      const wire::Opcode opcode = wire::decode(frame.bytes).bth.opcode;
      const Time time = wire_time(frame.bytes.size(), scenario.profile.port_mbps);
      if (wire::is_write(opcode)) write_time = time;
      if (opcode == wire::Opcode::kAck) ack_time = time;
      return true;
    };
    const Time total = run(scenario, {.tap = time_frames}).completion;
    return static_cast<double>(total - kLinksEachWay * (write_time + ack_time)) /
           static_cast<double>(scenario.profile.cycle());
  }

  ScoreCard* card_;
  const Targets* targets_;
  uint64_t cycles_ = 0;
  double wall_s_ = 0;
};

unsigned parallel_jobs() {
  const char* setting = std::getenv("MRC_JOBS");
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty()) return std::max(std::thread::hardware_concurrency(), 1U);
  unsigned jobs = 0;
  if (std::from_chars(text.begin(), text.end(), jobs).ptr != text.end() || jobs == 0) {
    throw InputError{fmt::format("MRC_JOBS must be a positive number, not \"{}\"", text)};
  }
  return jobs;
}

/// Returns false if there is none of that name.
bool run_benchmark(const std::vector<std::string_view>& words, ScoreCard& card) {
  using Words = std::vector<std::string_view>;
  const std::filesystem::path source = MRC_SOURCE_DIR;
  const Targets targets = load_targets(source / "bench/targets.toml");
  if (words.empty()) {
    Benchmarks{card, targets}.run_all();
  } else if (words == Words{"serve"}) {
    Benchmarks{card, targets}.run_serve();
  } else if (words == Words{"speed"} || words == Words{"speed", "quick"}) {
    measure_speed(card, targets, words.size() == 2);
  } else if (words.front() == "tail" && words.size() <= 2) {
    measure_tails(card, targets.experiments, source / "examples", words.size() == 2 ? words[1] : "",
                  parallel_jobs());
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
        "mrcbench                measures the NIC against its targets\n"
        "mrcbench serve          only the speed of mrcsim serve\n"
        "mrcbench speed [quick]  the simulator's speed and memory, with threads and ranks\n"
        "mrcbench tail [TEXT]    the congestion and failure experiments whose titles hold TEXT\n",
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
