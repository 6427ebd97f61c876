// The EVs of explicit and generated profiles, as their QPs have them.
#include "firmware/paths/path_policy.hpp"
#include "firmware/platform/bits.hpp"

namespace mrc::firmware {

using layout::PathAction;

Status PathPolicy::store_listed(EvList& list, ListedEv& ev, const layout::ListedRecord& record) {
  const bool loaded = list.rows != 0;
  const uint32_t plane = record.place.plane;
  if (plane >= registers_.sizes().ports) return Status::kNoSuchPort;
  if (loaded && plane != ev.plane) return Status::kWrongProfileState;
  if (loaded && lacks_srh_for(record.value, list.routing, registers_)) return Status::kNotBuilt;
  bool same = ev.filled && plane == ev.plane;
  for (uint32_t i = 0; i < layout::ListedRecord::kValueCount; ++i) {
    same = same && ev.value[i] == record.value[i];
    ev.value[i] = record.value[i];
  }
  if (same) return Status::kOk;
  ev.plane = static_cast<uint8_t>(plane);
  ev.filled = true;
  ev.denied = ev.bad = false;
  if (!loaded) return Status::kOk;

  // QPs keep off it while its words change, and then know nothing of the old path's health.
  tell_users(list, ev, PathAction::kDeny);
  pool_.update(list, ev);
  pool_.write_index(list);
  tell_users(list, ev, PathAction::kAllow);
  return Status::kOk;
}

Status PathPolicy::deny_listed(EvList& list, ListedEv& ev, bool denied) {
  if (!ev.filled) return Status::kUnfilledEv;
  if (ev.denied == denied) return Status::kOk;
  ev.denied = denied;
  if (list.rows == 0) return Status::kOk;
  if (list.open_planes() == 0) {
    ev.denied = false;
    return Status::kLastAllowedEv;
  }
  ev.bad = false;
  if (denied) tell_users(list, ev, PathAction::kDeny);
  pool_.update(list, ev);
  if (!denied) tell_users(list, ev, PathAction::kAllow);
  return Status::kOk;
}

layout::EvState PathPolicy::review(const Named& profile, const EvList& list, ListedEv& ev) {
  if (ev.denied) return layout::EvState::kDenied;
  bool bad = false;
  for (const Peer& peer : peers_) {
    for (const Route* route = peer.routes; route != nullptr && !bad; route = route->next) {
      bad = route->list == &list &&
            operate(*route, ev, PathAction::kQuery).state == layout::EvState::kAssumedBad;
    }
  }
  set_bad(profile, ev, bad);
  return bad ? layout::EvState::kAssumedBad : layout::EvState::kGood;
}

void PathPolicy::set_bad(const Named& profile, ListedEv& ev, bool bad) {
  if (ev.bad != bad) log_.add(profile, ev.value, ev.plane, !bad);
  ev.bad = bad;
}

void PathPolicy::log_path_event(const Route& route, layout::PathEvent event) {
  ListedEv* ev = route.list->find(event.plane, event.ev);
  if (ev == nullptr || ev->denied) return;
  if (event.good) {
    review(*route.profile, *route.list, *ev);
  } else {
    set_bad(*route.profile, *ev, true);
  }
}

void PathPolicy::apply_list(Route& route) {
  for (uint32_t plane = 0; plane < kMaxPorts; ++plane) {
    if (!has_bit(route.planes, plane)) continue;
    for (uint32_t number = 0; number < route.evs; ++number) {
      const ListedEv* ev = route.list->find(plane, number);
      if (ev != nullptr && !ev->denied) continue;
      registers_.operate_on_path(
          {.qp = route.entry, .plane = plane, .ev = number, .action = PathAction::kDeny});
    }
  }
  keep_to_open_planes(route);
}

void PathPolicy::tell_users(const EvList& list, const ListedEv& ev, PathAction action) {
  for (const Peer& peer : peers_) {
    for (Route* route = peer.routes; route != nullptr; route = route->next) {
      if (route->list != &list) continue;
      operate(*route, ev, action);
      keep_to_open_planes(*route);
      steer(*route);
    }
  }
}

layout::PathResult PathPolicy::operate(const Route& route, const ListedEv& ev, PathAction action) {
  return registers_.operate_on_path(
      {.qp = route.entry, .plane = ev.plane, .ev = ev.number, .action = action});
}

void PathPolicy::keep_to_open_planes(Route& route) {
  auto window = layout::WindowSettings::unpack(route.receive_window);
  window.planes = route.list->open_planes();
  route.denied_planes = static_cast<uint8_t>(route.planes & ~window.planes);
  if (window.pack() == route.receive_window) return;
  route.receive_window = window.pack();
  registers_.write(layout::kQpsReceiveWindowAddr + route.entry * layout::kQpsStride, window.pack());
}

}  // namespace mrc::firmware
