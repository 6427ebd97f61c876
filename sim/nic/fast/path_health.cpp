#include "sim/nic/fast/path_health.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "sim/kernel/simulation_error.hpp"
#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

using layout::EvState;

constexpr uint32_t kSilencesToFail = 3;
constexpr uint32_t kMostRelapses = 4;
constexpr std::array<uint32_t, kMostRelapses + 1> kAnswersToRevive{3, 5, 9, 17, 24};
constexpr Time kIntervalsToForgive = 64;
constexpr uint32_t kSilencesToSlowDown = 64;
constexpr Time kSlowRounds = 8;
constexpr Time kRecentIntervals = 8;
constexpr uint32_t kLossesToDoubtPeer = 3;
constexpr uint32_t kWritesPerTest = 64;
constexpr uint32_t kResendsPerTest = 4;
/// Probes take about 8% of a port, so each stands for a frame of this size.
constexpr uint32_t kProbeBudgetBytes = 2000;

Time interval_of(const SharedPaths& paths) { return paths.settings.probe_ticks * kTick; }

bool is_unwell(EvState state) {
  return state == EvState::kSuspect || state == EvState::kAssumedBad;
}

SharedPaths::Ev& ev_of(SharedPaths& paths, Path path) {
  paths.states.resize(paths.planes.size() * paths.evs);
  return paths.states[path.plane * paths.evs + path.ev];
}

void set_state(SharedPaths& paths, Path path, EvState state) {
  SharedPaths::Ev& ev = ev_of(paths, path);
  paths.unwell += (is_unwell(state) ? 1 : 0) - (is_unwell(ev.state) ? 1 : 0);
  if (!is_unwell(state)) ev = {.spare = ev.spare};
  ev.state = state;

  SharedPaths::Plane& plane = paths.planes[path.plane];
  plane.good[path.ev] = state == EvState::kGood;
  plane.suspect[path.ev] = state == EvState::kSuspect;
  plane.allowed[path.ev] = state != EvState::kDenied;
  plane.all_good = plane.good.count() == paths.evs;
  const uint32_t bit = 1U << path.plane;
  paths.good_planes = (paths.good_planes & ~bit) | (plane.good.any() ? bit : 0);
  paths.open_planes = (paths.open_planes & ~bit) | (plane.allowed.any() ? bit : 0);
}

/// Whether its group has more good EVs than must stay in use.
bool may_demote(const SharedPaths& paths, Path path) {
  const uint32_t groups = 1U << paths.settings.group_log;
  uint32_t good = 0;
  for (uint32_t ev = path.ev % groups; ev < paths.evs; ev += groups) {
    good += paths.planes[path.plane].good[ev] ? 1 : 0;
  }
  return paths.planes[path.plane].good[path.ev] && good > paths.settings.min_active;
}

/// If no path is left, packets still go.
EvMask usable_in(const SharedPaths& paths, uint32_t plane) {
  if ((paths.good_planes >> plane & 1) != 0) return paths.planes[plane].good;
  if (paths.planes[plane].suspect.any()) return paths.planes[plane].suspect;
  if ((paths.open_planes >> plane & 1) != 0) return paths.planes[plane].allowed;
  return ~EvMask{} >> (kMostEvs - paths.evs);
}

/// Those of the next group that has any, and if possible not the EV of the latest copy.
EvMask usable_for_resend(const SharedPaths& paths, uint32_t plane, uint32_t avoided) {
  EvMask others = usable_in(paths, plane).reset(avoided);
  if (others.none()) others = EvMask{paths.planes[plane].suspect}.reset(avoided);
  const uint32_t groups = 1U << paths.settings.group_log;
  for (uint32_t step = 1; step <= groups; ++step) {
    EvMask group;
    for (uint32_t ev = (avoided + step) % groups; ev < paths.evs; ev += groups) {
      group[ev] = others[ev];
    }
    if (group.any()) return group;
  }
  return usable_in(paths, plane);
}

}  // namespace

PathHealth::PathHealth(Core& core)
    : core_{core},
      entries_{core.settings.qps},
      random_{core.settings.seed, {0x6865'616C'7468 /* "health" */, core.settings.host}} {}

void PathHealth::join(QueuePair& qp, layout::HealthChoice choice) {
  if (qp.paths && qp.paths->carrier == &qp) qp.paths->carrier = nullptr;
  qp.paths.reset();
  if (!choice.joins) return;
  std::shared_ptr<SharedPaths>& entry = entries_.at(choice.entry);
  if (choice.fresh || !entry) {
    const uint32_t ports = core_.settings.ports;
    const PathSet set{.planes = ports,
                      .evs = qp.settings.paths().last_ev + 1,
                      .ecn_step = qp.settings.health().step,
                      .seed = random_.next()};
    const Policies* given = core_.settings.policies.get();
    const EvMask all = ~EvMask{} >> (kMostEvs - set.evs);
    entry = std::make_shared<SharedPaths>(
        SharedPaths{.entry = choice.entry,
                    .evs = set.evs,
                    .settings = qp.settings.health(),
                    .choice = given != nullptr && given->path_choice ? given->path_choice(set)
                                                                     : make_rotation(set),
                    .planes = std::vector(ports, SharedPaths::Plane{.good = all, .allowed = all}),
                    .good_planes = (1U << ports) - 1,
                    .open_planes = (1U << ports) - 1});
  }
  qp.paths = entry;
}

layout::PathResult PathHealth::operate(layout::PathOperation operation) {
  SharedPaths* paths = core_.qp(operation.qp).paths.get();
  if (paths == nullptr || operation.plane >= paths->planes.size() || operation.ev >= paths->evs) {
    return {};
  }
  const Path path{operation.plane, operation.ev};
  const SharedPaths::Ev found = ev_of(*paths, path);
  if (operation.action == layout::PathAction::kDeny) {
    set_state(*paths, path, EvState::kDenied);
  } else if (operation.action == layout::PathAction::kAllow && found.state == EvState::kDenied) {
    set_state(*paths, path, EvState::kGood);
  }
  return {.state = found.state, .spare = found.spare, .throttle = paths->choice->throttle(path)};
}

Path PathHealth::choose(QueuePair& qp, uint32_t plane, std::optional<uint32_t> avoided) {
  note_use(qp);
  keep_warm(*qp.paths);
  SharedPaths::Plane& own = qp.paths->planes[plane];
  keep_warm(own);
  own.written = true;
  const EvMask usable =
      avoided ? usable_for_resend(*qp.paths, plane, *avoided) : usable_in(*qp.paths, plane);
  const uint32_t ev = qp.paths->choice->choose(plane, usable, qp.entry);
  if (ev >= kMostEvs || !usable[ev]) {
    throw SimulationError{"host" + std::to_string(core_.settings.host) +
                          ": its PathChoice chose EV " + std::to_string(ev) +
                          ", which is not usable"};
  }
  return {plane, ev};
}

uint32_t PathHealth::uplink_of(const QueuePair& qp, Path path) {
  SharedPaths& paths = *qp.paths;
  const layout::PathSettings links = qp.settings.paths();
  const bool spare = !paths.states.empty() && ev_of(paths, path).spare;
  return (links.first_uplink + path.ev + (spare ? paths.evs : 0)) % links.uplinks;
}

uint32_t PathHealth::next_good_uplink(const QueuePair& qp, uint32_t plane, bool ack) {
  const EvMask usable = usable_in(*qp.paths, plane);
  SharedPaths::Plane& turns = qp.paths->planes[plane];
  uint32_t& next = ack ? turns.next_ack : turns.next_reply;
  do {
    next = (next + 1) % qp.paths->evs;
  } while (!usable[next]);
  return uplink_of(qp, {plane, next});
}

bool PathHealth::mirrors(const QueuePair& qp, uint32_t plane) const {
  return qp.paths->settings.mirror &&
         (core_.tables.control.replies().mirror_planes >> plane & 1) != 0;
}

uint32_t PathHealth::reply_uplink(QueuePair& qp, uint32_t plane, const Request& request, bool ack) {
  // Two NICs are not to keep each other probing.
  if (!request.probe && !mirrors(qp, plane)) note_use(qp);
  const uint32_t named = request.source_port & kUplinkMask;
  const bool mirrored =
      mirrors(qp, plane) && qp.paths->planes[plane].all_good && named < qp.settings.paths().uplinks;
  return mirrored ? named : next_good_uplink(qp, plane, ack);
}

bool PathHealth::others_are_heard(const SharedPaths& paths) const {
  return core_.now - paths.sacked < kRecentIntervals * interval_of(paths);
}

void PathHealth::note_use(QueuePair& qp) {
  SharedPaths& paths = *qp.paths;
  paths.used = core_.now;
  // A QP whose far end has gone would lose its probes, on paths that work.
  if (qp.send.losses_since_sack == 0 || paths.carrier == nullptr || !others_are_heard(paths)) {
    paths.carrier = &qp;
  }
  if (paths.unwell != 0 && !paths.watched) watch(qp.paths, core_.now);
}

std::optional<Path> PathHealth::find(const QueuePair& qp, uint32_t entropy, uint32_t lane) const {
  const auto planes = static_cast<uint32_t>(qp.paths->planes.size());
  const uint32_t evs = qp.paths->evs;
  const auto matches = [&](Path path) {
    return path.plane < planes && path.ev < evs &&
           entropy_of(core_.tables, qp.settings, {path.plane, uplink_of(qp, path)}) == entropy;
  };
  if (!qp.settings.peer().untagged) {
    const Route route = route_of(core_.tables, qp.settings, entropy);
    const layout::PathSettings links = qp.settings.paths();
    const uint32_t ev = (route.uplink + links.uplinks - links.first_uplink) % links.uplinks;
    const Path path{route.plane, ev < evs ? ev : ev - evs};
    return matches(path) ? std::optional{path} : std::nullopt;
  }
  // Planes may share an entropy, so the one that the SACK came by is tried first.
  for (uint32_t index = 0; index < planes * evs; ++index) {
    const Path path{(lane + index / evs) % planes, index % evs};
    if (qp.paths->planes[path.plane].allowed[path.ev] && matches(path)) return path;
  }
  return std::nullopt;
}

void PathHealth::on_sack(QueuePair& qp, const wire::Seth& seth, uint32_t lane) {
  SharedPaths& paths = *qp.paths;
  paths.sacked = core_.now;
  const std::optional<Path> path = find(qp, seth.entropy, lane);
  if (!path) return;
  if (seth.m == kAlwaysSkip) {
    if (!may_demote(paths, *path) && ev_of(paths, *path).state != EvState::kSuspect) return;
    assume_bad(paths, *path);
    note_use(qp);
    return watch(qp.paths, core_.now);
  }
  if (seth.pr && !paths.planes[path->plane].good[path->ev]) on_answer(paths, *path);
  paths.choice->on_signal(*path, seth.m == kSkipOnce ? PathSignal::kMarked : PathSignal::kClear,
                          core_.now);
}

void PathHealth::on_trim(QueuePair& qp, Path path) const {
  qp.paths->choice->on_signal(path, PathSignal::kTrimmed, core_.now);
}

void PathHealth::on_loss(QueuePair& qp, Path path, bool calm) {
  qp.paths->choice->on_signal(path, PathSignal::kLost, core_.now);
  const bool shared = qp.paths.use_count() > (qp.paths->watched ? 3 : 2);
  if (shared && qp.send.losses_since_sack >= kLossesToDoubtPeer && others_are_heard(*qp.paths)) {
    return;
  }
  const bool was_good = qp.paths->planes[path.plane].good[path.ev];
  suspect(qp, path, calm);
  // Its first probe does not wait for a round.
  if (was_good && !qp.paths->planes[path.plane].good[path.ev] && core_.has_link(path.plane)) {
    SharedPaths::Ev& ev = ev_of(*qp.paths, path);
    ev.probed = ev.awaited = true;
    core_.transmitter.send_probe(qp, Route{path.plane, uplink_of(qp, path)});
  }
}

// Nothing tells a responder that its replies are being lost, unless they take the requests' paths.
void PathHealth::on_write_arrived(QueuePair& qp, const Request& request) {
  SharedPaths::Plane& plane = qp.paths->planes[request.lane];
  if (plane.all_good && mirrors(qp, request.lane)) return;
  uint32_t& count = qp.receive.writes_to_test;
  count += request.rtx ? kWritesPerTest / kResendsPerTest : 1;
  if (count < kWritesPerTest) return;
  count = 0;
  if (std::exchange(plane.written, false)) return;
  suspect(qp, {request.lane, static_cast<uint32_t>(random_.below(qp.paths->evs))}, true);
}

void PathHealth::suspect(QueuePair& qp, Path path, bool calm) {
  SharedPaths& paths = *qp.paths;
  if (!paths.settings.blame || !may_demote(paths, path)) return;
  set_state(paths, path, EvState::kSuspect);
  ev_of(paths, path).calm = calm;
  note_use(qp);
  watch(qp.paths, core_.now);
}

void PathHealth::assume_bad(SharedPaths& paths, Path path) {
  SharedPaths::Ev& ev = ev_of(paths, path);
  SharedPaths::Plane& plane = paths.planes[path.plane];
  if (core_.now - plane.revived >= kIntervalsToForgive * interval_of(paths)) {
    plane.relapses = 0;
  } else if (plane.revived > plane.failed) {
    plane.relapses = std::min(plane.relapses + 1, kMostRelapses);
  }
  plane.failed = core_.now;
  set_state(paths, path, EvState::kAssumedBad);
  core_.count(layout::kCountersEvsFailedAddr);
  report(paths, path, ev.spare, false);
  ev.spare ^= paths.settings.spares;
}

void PathHealth::on_answer(SharedPaths& paths, Path path) {
  SharedPaths::Ev& ev = ev_of(paths, path);
  SharedPaths::Plane& plane = paths.planes[path.plane];
  if (!ev.probed) return;
  ev.awaited = false;
  ev.silences = 0;
  if (ev.state == EvState::kAssumedBad) {
    ev.probe_at = std::min(ev.probe_at, core_.now + interval_of(paths));
    paths.probe_at = std::min(paths.probe_at, core_.next_sweep(ev.probe_at));
    if (paths.watched) core_.agenda.set_by(kPathProbe, paths.probe_at);
    if (++ev.answers < kAnswersToRevive[plane.relapses]) return;
    plane.revived = core_.now;
    report(paths, path, ev.spare, true);
  }
  set_state(paths, path, EvState::kGood);
}

void PathHealth::report(const SharedPaths& paths, Path path, bool spare, bool good) {
  if (!paths.settings.events) return;
  core_.registers.raise(layout::PathEvent{.entry = paths.entry,
                                          .plane = path.plane,
                                          .ev = path.ev,
                                          .spare = spare,
                                          .good = good,
                                          .valid = true});
}

void PathHealth::watch(const std::shared_ptr<SharedPaths>& paths, Time time) {
  paths->probe_at = core_.next_sweep(time);
  if (!std::exchange(paths->watched, true)) watched_.push(paths);
  core_.agenda.set_by(kPathProbe, paths->probe_at);
}

void PathHealth::probe_next() {
  core_.agenda.set(kPathProbe, kNever);
  // Whichever is first may take the whole budget, so another is first next time.
  watched_.push(std::move(watched_.front()));
  watched_.pop();
  for (size_t left = watched_.size(); left != 0; --left) {
    const std::shared_ptr<SharedPaths> paths = std::move(watched_.front());
    watched_.pop();
    paths->watched = false;
    const QueuePair* carrier = paths->carrier;
    if (paths->unwell == 0 || carrier == nullptr || !carrier->receives() ||
        (core_.now - paths->used > interval_of(*paths) && !core_.requester.is_trying(*carrier))) {
      continue;
    }
    if (paths->probe_at <= core_.now && core_.requester.may_probe_paths(*carrier)) probe(*paths);
    watch(paths, paths->probe_at);
  }
}

void PathHealth::probe(SharedPaths& paths) {
  const Time now = core_.now;
  paths.probe_at = now + interval_of(paths);
  for (uint32_t index = 0; index < paths.states.size(); ++index) {
    SharedPaths::Ev& ev = paths.states[index];
    const Path path{index / paths.evs, index % paths.evs};
    if (!is_unwell(ev.state) || !core_.has_link(path.plane)) continue;
    if (ev.probe_at <= now && budget_free_ <= core_.next_sweep(now)) {
      if (ev.awaited) ev.answers = 0;
      if (ev.awaited && ++ev.silences % (kSilencesToFail + (ev.calm ? 0 : 1)) == 0) {
        if (ev.state == EvState::kSuspect) {
          assume_bad(paths, path);
        } else {
          ev.spare ^= paths.settings.spares;
        }
      }
      ev.probed = ev.awaited = true;
      ev.probe_at =
          now + interval_of(paths) * (ev.silences < kSilencesToSlowDown ? 1 : kSlowRounds);
      budget_free_ =
          std::max(budget_free_, now) + wire_time(kProbeBudgetBytes, core_.settings.port_mbps);
      core_.transmitter.send_probe(*paths.carrier,
                                   Route{path.plane, uplink_of(*paths.carrier, path)});
    }
    paths.probe_at = std::min(paths.probe_at, std::max(ev.probe_at, budget_free_));
  }
}

}  // namespace mrc::sim::fast
