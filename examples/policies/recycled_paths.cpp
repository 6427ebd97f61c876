// A path choice for the fast model: use again the paths on which packets came through unmarked, and
// otherwise try one at random. This is the idea of REPS, recycled entropy packet spraying.
//
//   recycled_paths [SCENARIO.toml [table.key=value]...]
#include <cstdio>
#include <deque>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "sim/kernel/random.hpp"
#include "sim/nic/fast/policy/policy.hpp"
#include "sim/run/run.hpp"

namespace {

using namespace mrc::sim;

class RecycledPaths final : public fast::PathChoice {
 public:
  explicit RecycledPaths(const fast::PathSet& paths)
      : evs_{paths.evs}, random_{paths.seed, {}}, proven_(paths.planes) {}

  uint32_t choose(uint32_t plane, const fast::EvMask& usable, uint32_t /*qp*/) override {
    for (std::deque<uint32_t>& proven = proven_[plane]; !proven.empty();) {
      const uint32_t ev = proven.front();
      proven.pop_front();
      if (usable[ev]) return ev;
    }
    for (;;) {
      if (const auto ev = static_cast<uint32_t>(random_.below(evs_)); usable[ev]) return ev;
    }
  }

  void on_signal(fast::Path path, fast::PathSignal signal, Time /*now*/) override {
    std::deque<uint32_t>& proven = proven_[path.plane];
    if (signal == fast::PathSignal::kClear) proven.push_back(path.ev);
    if (proven.size() > kKept) proven.pop_front();
  }

 private:
  static constexpr size_t kKept = 8;

  uint32_t evs_;
  RandomStream random_;
  std::vector<std::deque<uint32_t>> proven_;  // For each plane.
};

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> keys{"nic.model=fast"};
  if (argc > 2) keys.insert(keys.end(), argv + 2, argv + argc);
  const Scenario scenario = argc > 1 ? load_scenario(argv[1], keys) : parse_scenario("", keys);

  const fast::Policies policies{.path_choice = [](const fast::PathSet& paths) {
    return std::make_unique<RecycledPaths>(paths);
  }};
  const Result result =
      run_scenario(scenario, {.policies = std::make_shared<fast::Policies>(policies)});
  std::fputs(summarize(scenario, result).c_str(), stdout);
  return result.succeeded() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
