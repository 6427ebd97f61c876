// The NIC's own path choice, as docs/concepts/paths.md describes it.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "sim/kernel/working_set.hpp"
#include "sim/nic/fast/policy/policy.hpp"

namespace mrc::sim::fast {
namespace {

class Rotation final : public PathChoice {
 public:
  explicit Rotation(const PathSet& paths)
      : paths_{paths}, planes_(paths.planes), evs_(size_t{paths.planes} * paths.evs) {
    // The planes start at different places, as the RTL's captures show.
    for (uint32_t plane = 0; plane < paths.planes; ++plane) {
      const uint32_t first = plane % kStartingPlaces + 1;
      planes_[plane].next = first < paths.evs ? first : 0;
    }
  }

  uint32_t choose(uint32_t plane, const EvMask& usable, uint32_t qp) override {
    Plane& turn = planes_[plane];
    keep_warm(*this);
    keep_warm(turn);
    keep_warm(evs_[index_of({plane, turn.next})]);
    latest_.plane = plane;
    if (repeats(qp) && usable[turn.latest]) return latest_.ev = turn.latest;
    for (;;) {
      const uint32_t number = turn.next;
      const uint32_t round = turn.round;
      if (++turn.next == paths_.evs) turn = {.round = round + 1, .latest = turn.latest};
      if (!usable[number]) continue;
      Ev& ev = evs_[index_of({plane, number})];
      if (std::exchange(ev.skips, false)) continue;
      if (kRestOrder[(round + number) % kRestOrder.size()] < ev.throttle) continue;
      return latest_.ev = turn.latest = number;
    }
  }

  void on_signal(Path path, PathSignal signal, Time /*now*/) override {
    if (paths_.ecn_step == 0 || signal == PathSignal::kLost) return;
    if (signal != PathSignal::kTrimmed && ++sacks_ % kSacksToEase == 0) {
      uint8_t& eased = evs_[index_of(latest_)].throttle;
      eased = static_cast<uint8_t>(eased - std::min<uint32_t>(eased, paths_.ecn_step));
    }
    if (signal == PathSignal::kClear) return;

    Ev& ev = evs_[index_of(path)];
    if (const uint32_t span = planes_[path.plane].round / kRoundsPerSkip + 1; ev.span != span) {
      ev.span = span;
      ev.skips = true;
    }
    if (signal == PathSignal::kTrimmed) {
      ev.throttle = static_cast<uint8_t>(std::min(ev.throttle + paths_.ecn_step, kMostThrottle));
    }
  }

  [[nodiscard]] uint32_t throttle(Path path) const override {
    return evs_[index_of(path)].throttle;
  }

 private:
  static constexpr uint32_t kStartingPlaces = 4;
  static constexpr uint32_t kRoundsPerSkip = 8;
  static constexpr uint32_t kSacksToEase = 4;
  static constexpr uint32_t kMostThrottle = 15;
  static constexpr uint32_t kPacketsPerRepeat = 38;
  /// Spreads the rounds that an EV sits out evenly.
  static constexpr std::array<uint8_t, 16> kRestOrder{0, 8, 4, 12, 2, 10, 6, 14,
                                                      1, 9, 5, 13, 3, 11, 7, 15};

  struct Plane {
    uint32_t next = 0;
    uint32_t round = 0;
    uint32_t latest = 0;
  };
  struct Ev {
    uint32_t span = 0;  ///< The span of rounds, from 1, in which it last had to skip.
    uint8_t throttle = 0;
    bool skips = false;
  };

  [[nodiscard]] size_t index_of(Path path) const { return path.plane * paths_.evs + path.ev; }

  // Queue pairs that take turns could otherwise each keep to a few EVs.
  bool repeats(uint32_t qp) {
    shared_ |= packets_ != 0 && qp != latest_qp_;
    latest_qp_ = qp;
    return ++packets_ % kPacketsPerRepeat == 0 && std::exchange(shared_, false);
  }

  PathSet paths_;
  std::vector<Plane> planes_;
  std::vector<Ev> evs_;
  Path latest_;
  uint32_t latest_qp_ = 0;
  uint64_t packets_ = 0;
  uint32_t sacks_ = 0;
  bool shared_ = false;
};

}  // namespace

std::unique_ptr<PathChoice> make_rotation(const PathSet& paths) {
  return std::make_unique<Rotation>(paths);
}

}  // namespace mrc::sim::fast
