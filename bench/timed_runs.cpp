#include "bench/timed_runs.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "sim/nic/rtl/model_loader.hpp"
#include "sim/run/own_network.hpp"
#include "sim/run/run.hpp"

namespace mrc::sim {
namespace {

using WallClock = std::chrono::steady_clock;

double seconds(WallClock::duration duration) {
  return std::chrono::duration<double>{duration}.count();
}

class TimedModel final : public NicModel {
 public:
  TimedModel(std::unique_ptr<NicModel> model, WallClock::duration& spent)
      : model_{std::move(model)}, spent_{&spent} {}

  NicPins pins() override { return model_->pins(); }
  void settle() override {
    const auto began = WallClock::now();
    model_->settle();
    *spent_ += WallClock::now() - began;
  }
  bool rise(Time now) override {
    const auto began = WallClock::now();
    const bool sound = model_->rise(now);
    *spent_ += WallClock::now() - began;
    return sound;
  }

 private:
  std::unique_ptr<NicModel> model_;
  WallClock::duration* spent_;
};

/// Returns its processor time if it exits with 0. What it prints on standard output is dropped.
std::optional<double> run_quietly(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error{error, std::generic_category(), words[0]};
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) return std::nullopt;
  timeval both{};
  timeradd(&usage.ru_utime, &usage.ru_stime, &both);
  return seconds(std::chrono::seconds{both.tv_sec} + std::chrono::microseconds{both.tv_usec});
}

std::vector<std::string> launcher(int ranks) {
  if (ranks == 1) return {};
  if (!can_start_ranks()) throw std::logic_error{"ranks cannot be started"};
  std::vector<std::string> words{MRC_MPIRUN, "-n", std::to_string(ranks)};
  std::istringstream options{MRC_MPIRUN_LOCAL_OPTIONS};
  for (std::string word; options >> word;) words.push_back(word);
  return words;
}

}  // namespace

bool can_start_ranks() {
  static const bool can = !std::string_view{MRC_MPIRUN}.empty() && enter_own_network();
  return can;
}

ProgramCost time_program(const Overrides& overrides, int threads, int ranks) {
  namespace fs = std::filesystem;
  std::string output = fs::temp_directory_path() / "mrcbench.XXXXXX";
  if (close(mkstemp(output.data())) != 0) throw std::runtime_error{"cannot make " + output};
  std::vector<std::string> words = launcher(ranks);
  words.insert(words.end(), {fs::read_symlink("/proc/self/exe").replace_filename("mrcsim"), "run",
                             "--json", output, "--threads", std::to_string(threads)});
  for (const std::string& setting : overrides) words.insert(words.end(), {"--set", setting});

  const auto began = WallClock::now();
  const std::optional<double> cpu_s = run_quietly(words);
  const double wall_s = seconds(WallClock::now() - began);
  std::ifstream file{output};
  fs::remove(output);
  if (!cpu_s) throw std::runtime_error{"this failed: " + nlohmann::json(words).dump()};

  nlohmann::json result = nlohmann::json::parse(file);
  nlohmann::json& cost = result.at("simulator");
  const double peak_mib = cost.at("peak_rss_bytes").get<double>() / (1 << 20);
  cost.erase("peak_rss_bytes");
  cost.erase("wall_s");
  return {wall_s, *cpu_s, cost.at("nic_cycles"), peak_mib, result.dump()};
}

std::vector<ProgramCost> time_in_turns(const std::vector<ProgramRun>& runs) {
  constexpr int kRounds = 3;
  std::vector<ProgramCost> best(runs.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t index = 0; index < runs.size(); ++index) {
      const auto& [overrides, threads, ranks] = runs[index];
      ProgramCost cost = time_program(overrides, threads, ranks);
      if (round == 0 || cost.wall_s < best[index].wall_s) best[index] = std::move(cost);
    }
  }
  return best;
}

InnerCost time_inside(const Overrides& overrides) {
  const Scenario scenario = parse_scenario("", overrides);
  WallClock::duration in_models{};
  const auto make_model = [&](uint32_t host) {
    return std::make_unique<TimedModel>(
        make_nic_model(scenario.profile.name, "host" + std::to_string(host)), in_models);
  };
  WallClock::time_point first_step;
  WallClock::time_point last_step;
  const auto began = WallClock::now();
  const Result result = run_scenario(scenario, {.make_model = make_model}, [&](Time now, double) {
    last_step = WallClock::now();
    if (now == 0) first_step = last_step;
  });
  if (!result.succeeded()) throw std::runtime_error{summarize(scenario, result)};
  return {seconds(WallClock::now() - began), seconds(last_step - first_step), seconds(in_models)};
}

}  // namespace mrc::sim
