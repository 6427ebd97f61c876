#include "sim/live/live_clock.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace mrc::sim {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr double kFirstSpeed = 1e-3;
constexpr double kDoublingSeconds = 0.5;
/// After n doublings, the wait has lasted 2^n - 1 times this many simulated seconds.
constexpr double kFirstDoubling = kFirstSpeed * kDoublingSeconds / std::numbers::ln2;

}  // namespace

Time LiveClock::time_at(Wall wall) const {
  const double real = Seconds{wall - since_}.count();
  const double slowed = kFirstDoubling * (std::exp2(real / kDoublingSeconds) - 1);
  return start_ + static_cast<Time>(std::min(slowed, real) * kSecond);
}

LiveClock::Wall LiveClock::due(Time time) const {
  const double waited = static_cast<double>(std::max<Time>(time - start_, 0)) / kSecond;
  const double slowed = kDoublingSeconds * std::log2(1 + waited / kFirstDoubling);
  return since_ + std::chrono::ceil<Wall::duration>(Seconds{std::max(slowed, waited)});
}

}  // namespace mrc::sim
