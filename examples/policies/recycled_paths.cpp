// A path choice for the fast model: use again the paths on which packets came through unmarked, and
// otherwise try one at random. This is the idea of REPS, recycled entropy packet spraying.
//
//   recycled_paths [SCENARIO.toml] [table.key=value]...
#include <deque>
#include <memory>
#include <vector>

#include "run_policies.hpp"
#include "sim/kernel/random.hpp"
#include "sim/nic/fast/policy/policy.hpp"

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

int main(int argc, char** argv) {
  const auto make = [](const fast::PathSet& paths) {
    return std::make_unique<RecycledPaths>(paths);
  };
  return run_policies(argc, argv, {.path_choice = make});
}
