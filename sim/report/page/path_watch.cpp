#include "sim/report/page/path_watch.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim {
namespace {

/// The NIC gives an EV up as it sends the probe after these, or after one more among queues.
constexpr std::uint32_t kFatalMisses = 3;
// The longest that a good EV waits for its turn.
constexpr std::uint64_t kRoundsOfAMark = 2;
constexpr std::uint64_t kRoundsOfAThrottle = 17;
/// With nothing but its rest to go by, this allows for resends, which upset the rotation.
constexpr std::uint64_t kRoundsOfRest = 4;
/// A QP takes its planes in turn, but may pass over one whose lane is busy.
constexpr std::uint64_t kTurnsOfAPlane = 16;

}  // namespace

void PathWatch::discover(std::uint32_t entropy, std::uint32_t plane, std::uint32_t uplink,
                         Time now) {
  const auto [found, is_new] = paths_.try_emplace(entropy, Path{.history = {plane, uplink}});
  if (!is_new) return;
  ++planes_.try_emplace(plane, Plane{.last_turn = writes_}).first->second.paths;
  enter(found->second, PathState::kGood, now);
}

void PathWatch::wrote(std::uint32_t entropy, Time now) {
  Path& path = paths_.at(entropy);
  Plane& plane = planes_.at(path.history.plane);
  if (is_passed_over(plane)) ++plane.closures;
  if (const auto reason = reason_for_rest(path); reason && keep_history_) {
    path.history.states.add_over(path.last_turn.time, now, static_cast<std::uint64_t>(*reason));
  }

  // An EV that is not good carries data only if its plane has no good one. One write may have been
  // on its way out already.
  const bool in_rotation = ++path.writes_since_probe > 1 && plane.good != 0;
  const bool revived = path.state == PathState::kBad && path.unanswered == 0;
  if (path.state != PathState::kGood && (revived || in_rotation)) {
    enter(path, PathState::kGood, now);
    path.unanswered = 0;
  }
  path.written = true;
  path.answered_since_write = false;
  ++plane.writes;
  plane.last_turn = ++writes_;
  take_turn(path, now);
}

void PathWatch::probed(std::uint32_t entropy, bool overtaken, bool calm, Time now) {
  Path& path = paths_.at(entropy);
  const bool doubted = std::exchange(path.just_lost, false) || overtaken;
  if (path.state == PathState::kGood) {
    // One answer clears a suspect. So an EV that has answered, and is probed again while others
    // carry the data, had been given up. Other probes of a good EV only ask for the peer's state.
    const Plane& plane = planes_.at(path.history.plane);
    const std::uint64_t rounds = path.throttled ? kRoundsOfAThrottle : kRoundsOfAMark;
    const bool left_out = plane.writes - path.last_turn.plane_writes > rounds * plane.paths ||
                          reason_for_rest(path) == PathState::kClosed;
    if ((!doubted && path.answered_since_write && left_out) || is_spare(path)) {
      enter(path, PathState::kBad, path.last_turn.time);
    } else if (doubted || path.unanswered != 0) {
      enter(path, PathState::kSuspect, now);
      path.among_queues = !calm;
    }
  }
  if (path.state == PathState::kSuspect &&
      path.unanswered >= kFatalMisses + (path.among_queues ? 1 : 0)) {
    enter(path, PathState::kBad, now);
  }
  ++path.unanswered;
  path.writes_since_probe = 0;
  path.last_probe = now;
}

std::optional<Time> PathWatch::answered(std::uint32_t entropy, Time now) {
  const auto found = paths_.find(entropy);
  if (found == paths_.end()) return std::nullopt;
  Path& path = found->second;
  path.unanswered = 0;
  path.just_lost = false;
  if (path.state == PathState::kSuspect) enter(path, PathState::kGood, now);
  path.answered_since_write = path.writes_since_probe == 0;
  return path.last_probe;
}

void PathWatch::congested(std::uint32_t entropy, PathState event, Time now) {
  const auto found = paths_.find(entropy);
  if (found == paths_.end()) return;
  found->second.throttled |= event == PathState::kTrimmed;
  if (keep_history_) found->second.history.states.add(now, static_cast<std::uint64_t>(event));
}

void PathWatch::take_turn(Path& path, Time now) {
  const Plane& plane = planes_.at(path.history.plane);
  path.last_turn = {now, writes_, plane.writes, plane.closures};
}

// A failed EV moves to an uplink that has carried nothing, and is still bad there.
bool PathWatch::is_spare(const Path& path) const {
  return !path.written && std::ranges::any_of(paths_, [&](const auto& entry) {
    const Path& other = entry.second;
    const bool failing = other.state == PathState::kBad || other.unanswered >= kFatalMisses;
    return failing && other.history.plane == path.history.plane;
  });
}

bool PathWatch::is_passed_over(const Plane& plane) const {
  return writes_ - plane.last_turn > kTurnsOfAPlane * planes_.size();
}

std::optional<PathState> PathWatch::reason_for_rest(const Path& path) const {
  if (path.state != PathState::kGood) return std::nullopt;
  const Plane& plane = planes_.at(path.history.plane);
  const bool plane_closed = plane.closures != path.last_turn.closures ||
                            (is_passed_over(plane) && writes_ != path.last_turn.writes);
  if (plane_closed) return PathState::kClosed;
  if (plane.writes - path.last_turn.plane_writes <= kRoundsOfRest * plane.paths) {
    return std::nullopt;
  }
  return path.throttled ? PathState::kTrimmed : PathState::kClosed;
}

void PathWatch::enter(Path& path, PathState state, Time time) {
  book(path, time, *host_, path.history.states);
  std::uint64_t& good = planes_.at(path.history.plane).good;
  if (path.state == PathState::kGood) --good;
  if (state == PathState::kGood) ++good;
  path.state = state;
  path.since = time;
  if (state == PathState::kGood) take_turn(path, time);
}

void PathWatch::book(const Path& path, Time until, HostRecord& host, Series& states) const {
  if (keep_history_) states.add_over(path.since, until, static_cast<std::uint64_t>(path.state));
  if (path.state < PathState::kSuspect) return;
  Series& total = path.state == PathState::kBad ? host.bad_ns : host.suspect_ns;
  total.add_over(path.since, until, (until - path.since) / kNanosecond);
}

std::vector<PathHistory> PathWatch::report(HostRecord& host, Time now) const {
  host.paths += paths_.size();
  std::vector<PathHistory> histories;
  for (const auto& [entropy, path] : paths_) {
    PathHistory history = path.history;
    book(path, now, host, history.states);
    if (!keep_history_) continue;
    if (const auto reason = reason_for_rest(path)) {
      history.states.add_over(path.last_turn.time, now, static_cast<std::uint64_t>(*reason));
    }
    histories.push_back(std::move(history));
  }
  std::ranges::stable_sort(histories, {}, [](const PathHistory& path) {
    return std::pair{path.plane, path.uplink};
  });
  return histories;
}

}  // namespace mrc::sim
