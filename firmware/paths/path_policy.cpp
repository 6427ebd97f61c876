#include "firmware/paths/path_policy.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {

Route& PathPolicy::add_route(const Route& from, const layout::ReceiveArguments& arguments,
                             PathPlan& plan) {
  Route& route = peers_.add(from, arguments.peer_address, plan.paths.first_uplink);
  route.evs = static_cast<uint16_t>(plan.paths.last_ev + 1);
  if (!route.listed()) line_up(plan, route.peer->first_uplink);
  route.first_uplink = static_cast<uint16_t>(plan.paths.first_uplink);
  route.health = plan.health.pack();
  route.marks = static_cast<uint16_t>(plan.marks.pack());
  route.uplinks = static_cast<uint16_t>(plan.paths.uplinks);
  route.planes = static_cast<uint8_t>(plan.planes);
  route.routing = static_cast<layout::Routing>(arguments.peer.routing);
  route.names_spines = plan.names_spines;
  route.moves_to_spares = plan.health.spares && plan.health.blame;
  route.reports_events = arguments.health.events;
  route.peer->interval = static_cast<uint16_t>(plan.health.probe_ticks);
  choose_health_entry(route);
  return route;
}

void PathPolicy::choose_health_entry(Route& route) {
  // The newest route is its peer's first.
  const Route* twin = route.next;
  while (twin != nullptr && !twin->has_paths_of(route)) twin = twin->next;
  const uint32_t entry = twin != nullptr
                             ? twin->health_entry
                             : health_entries_.find_free(route.entry, registers_.sizes().qps);
  route.health_entry = static_cast<uint16_t>(entry);
  health_entries_.join(entry);
  registers_.write(
      layout::kControlInitReceiveHealthAddr,
      layout::HealthChoice{.entry = entry, .joins = true, .fresh = twin == nullptr}.pack());
}

void PathPolicy::attach(Route& route) {
  if (route.reports_events) ++reporting_qps_;
  if (route.listed()) apply_list(route);
  denylist_.apply_all(route);
  choose_replies();
  start_sending(route.entry, route.window);
  if (health_entries_.has_failed(route.health_entry)) announce_earlier_failures(route);
}

void PathPolicy::start_sending(uint32_t entry, uint32_t send_window) {
  Route& route = *peers_.route(entry);
  write_window(route, steered(route, send_window));
  route.peer->status.tell_again();
  unsettled_ = true;
}

// A peer may send by an uplink that is denied here, even one on which this end has no EV.
void PathPolicy::choose_replies() {
  const Fabric& fabric = network_.fabric();
  layout::ReplyOptions replies;
  if (fabric.mirror_replies) {
    replies = {.mirror_planes = fabric.planes & ~denylist_.planes(), .ack_first = true};
  }
  registers_.write(layout::kControlRepliesAddr, replies.pack());
}

void PathPolicy::detach(uint32_t entry, bool still_answers) {
  const bool answered = answering_[entry];
  answering_[entry] = still_answers;
  Route* route = peers_.route(entry);
  if (!still_answers && (answered || route != nullptr)) {
    health_entries_.leave(peers_.health_entry(entry));
  }
  if (route == nullptr) return;
  if (route->reports_events) --reporting_qps_;
  peers_.remove(*route);
  unsettled_ = true;
  if (!route->listed()) return;
  for (ListedEv& ev : *route->list) {
    if (ev.bad) review(*route->profile, *route->list, ev);
  }
}

void PathPolicy::reset() {
  denylist_.clear();
  denied_planes_ = disabled_ports_ = probe_id_ = 0;
}

Status PathPolicy::set_denied(layout::Denial denial, bool denied) {
  if (!network_.configured()) return Status::kNetworkNotConfigured;
  if (denial.plane >= registers_.sizes().ports) return Status::kNoSuchPort;
  const uint32_t bit = 1U << denial.plane;
  if (denial.scope == layout::DenialScope::kPlane) {
    denied_planes_ = denied ? denied_planes_ | bit : denied_planes_ & ~bit;
  } else if (denial.scope == layout::DenialScope::kPort) {
    disabled_ports_ = denied ? disabled_ports_ | bit : disabled_ports_ & ~bit;
  } else if (denial.scope != layout::DenialScope::kUplink ||
             (denied && denial.uplink >= network_.fabric().uplinks)) {
    return Status::kBadDenial;
  } else if (!denylist_.set(denial.plane, denial.uplink, denied)) {
    return Status::kDenylistFull;
  }

  choose_replies();
  for (const Peer& peer : peers_) {
    for (Route* route = peer.routes; route != nullptr; route = route->next) {
      if (denial.scope == layout::DenialScope::kUplink) {
        denylist_.apply(*route, denial.plane, denial.uplink);
      }
      steer(*route);
    }
  }
  unsettled_ = true;
  return Status::kOk;
}

Status PathPolicy::query_ev(uint32_t entry, layout::EvRequest request, layout::EvReport& report) {
  const Route* route = peers_.route(entry);
  if (route == nullptr) return Status::kWrongQpState;
  if (!has_bit(route->planes, request.plane) || request.ev >= route->evs) return Status::kNoSuchEv;
  const layout::PathResult result =
      registers_.operate_on_path({.qp = entry,
                                  .plane = request.plane,
                                  .ev = request.ev,
                                  .action = layout::PathAction::kQuery});
  report = {.state = static_cast<uint32_t>(result.state),
            .spare = result.spare,
            .throttle = result.throttle,
            .uplink = route->uplink_of(request.ev, result.spare)};
  return Status::kOk;
}

void PathPolicy::on_attention(layout::Attention attention) {
  if (attention.link_changed) {
    for (Peer& peer : peers_) steer(peer);
  }
  unsettled_ = unsettled_ || attention.alarm || attention.link_changed;
}

void PathPolicy::take_path_events() {
  // More than the NIC's queue holds, yet a storm cannot shut out other work.
  constexpr uint32_t kMostAtOnce = 256;
  for (uint32_t taken = 0; taken < kMostAtOnce; ++taken) {
    const auto event = layout::PathEvent::unpack(registers_.read(layout::kControlPathEventAddr));
    if (!event.valid) return;
    on_path_event(event);
  }
}

void PathPolicy::on_path_event(layout::PathEvent event) {
  if (event.after_drop && reporting_qps_ != 0) events_.raise_ev_events_dropped();
  if (event.after_drop) log_.note_drop();
  const Route* route = nullptr;
  for (const Peer& peer : peers_) {
    for (const Route* user = peer.routes; user != nullptr; user = user->next) {
      if (user->health_entry != event.entry || !has_bit(user->planes, event.plane)) continue;
      announce(*user, event);
      route = user;
    }
  }
  if (route == nullptr) return;
  health_entries_.note_failure(event.entry);
  if (route->listed()) log_path_event(*route, event);

  Peer& peer = *route->peer;
  if (event.good) return peer.lossy.on_revival(event.plane, clock_.now());
  const LossyPlanes::Failure failure{
      .plane = event.plane,
      .uplink = route->uplink_of(event.ev, event.spare),
      .only_ev = route->evs == 1,
      .usable_planes = working_planes() & ~denied_planes_ & ~uint32_t{peer.ports_down}};
  if (peer.lossy.on_failure(failure, peer.interval, clock_.now())) {
    steer(peer);
    unsettled_ = true;
  }
}

void PathPolicy::announce(const Route& route, layout::PathEvent event) {
  if (route.reports_events) {
    events_.offer_ev_event(
        event.good ? layout::EventKind::kEvRecovered : layout::EventKind::kEvFailed,
        {.qp = route.entry, .plane = event.plane, .ev = event.ev});
  }
  if (route.profile != nullptr && !route.listed()) {
    log_.add(*route.profile, {route.uplink_of(event.ev, event.spare)}, event.plane, event.good);
  }
}

// The QP will never find these out for itself.
void PathPolicy::announce_earlier_failures(const Route& route) {
  if (!route.reports_events && (route.profile == nullptr || route.listed())) return;
  for (uint32_t plane = 0; plane < kMaxPorts; ++plane) {
    layout::EvReport report;
    for (uint32_t ev = 0; query_ev(route.entry, {.ev = ev, .plane = plane}, report) == Status::kOk;
         ++ev) {
      if (report.state != static_cast<uint32_t>(layout::EvState::kAssumedBad)) continue;
      announce(route, {.plane = plane, .ev = ev});
    }
  }
}

void PathPolicy::settle() {
  if (!unsettled_) return;
  unsettled_ = false;
  const uint32_t now = clock_.begin_round();
  const uint32_t own_ports_down = network_.fabric().planes & ~working_planes();
  for (Peer& peer : peers_) {
    if (peer.routes == nullptr) continue;
    const uint32_t held = peer.lossy.held();
    peer.lossy.poll(peer.interval, now, clock_);
    if (held != peer.lossy.held()) steer(peer);
    if (peer.ports_down != 0 && clock_.due(peer.recheck_at)) recheck_ports(peer, now);

    // A link is seldom lossy in one direction only.
    const uint32_t ports_down = own_ports_down | peer.lossy.held();
    if (peer.status.poll(ports_down, peer.interval, now, clock_))
      send_port_status(peer, ports_down);
  }
  requests_.poll(clock_);
  clock_.end_round();
}

uint32_t PathPolicy::working_planes() const {
  return network_.fabric().planes & events_.links() & ~disabled_ports_;
}

void PathPolicy::steer(Route& route) {
  const uint32_t window = steered(route, route.window);
  if (window != route.window) write_window(route, window);
}

void PathPolicy::steer(Peer& peer) {
  for (Route* route = peer.routes; route != nullptr; route = route->next) steer(*route);
}

void PathPolicy::write_window(Route& route, uint32_t window) {
  route.window = window;
  registers_.write(layout::kQpsSendWindowAddr + route.entry * layout::kQpsStride, window);
}

// Each reason to avoid planes, the strongest first, counts unless it would leave the QP none. The
// operator's count even if those left have no link. Planes with no link stay in, since the NIC
// passes over them and takes them up again by itself.
uint32_t PathPolicy::steered(const Route& route, uint32_t window) const {
  uint32_t planes = route.planes;
  const auto avoid = [&planes](uint32_t unwanted, uint32_t usable) {
    if ((planes & ~unwanted & usable) != 0) planes &= ~unwanted;
  };
  if (route.listed()) avoid(route.denied_planes, ~0U);
  avoid(disabled_ports_, ~0U);
  avoid(denied_planes_, ~0U);
  avoid(route.denied_planes, ~0U);
  avoid(route.peer->ports_down, events_.links());
  avoid(route.peer->lossy.held(), events_.links());

  auto settings = layout::WindowSettings::unpack(window);
  settings.planes = planes;
  return settings.pack();
}

}  // namespace mrc::firmware
