// The QP state machine and its resources. Every command is checked in full before it changes
// anything.
#include "firmware/objects/queue_pairs.hpp"

#include "firmware/platform/bits.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc::firmware {
namespace {

using layout::QpState;

constexpr uint32_t kRequestBytes = 4 * layout::SendRequest::kSlotWords;
constexpr uint32_t kMaxRingLog = 14;
constexpr uint32_t kMaxMtuLog = 4;
constexpr uint32_t kMaxMpr = 32;
constexpr uint32_t kMaxWimm = 4096;
// OCP MRC 1.0, Table 7-1.
constexpr uint32_t kMaxTimeout = 24;
constexpr uint32_t kMaxExponentialRetries = 25;

bool is_connected(QpState state) {
  return state == QpState::kReadyToReceive || state == QpState::kReadyToSend;
}

PathRequest path_request_of(const layout::ReceiveArguments& arguments) {
  return {.routing = static_cast<layout::Routing>(arguments.peer.routing),
          .ipv4 = is_ipv4(arguments.peer_address),
          .evs = arguments.paths.evs,
          .health = arguments.health};
}

Status check(const layout::ReceiveArguments& arguments) {
  const PathRequest paths = path_request_of(arguments);
  if (arguments.peer.mtu_log > kMaxMtuLog) return Status::kBadMtu;
  if (arguments.start.mpr == 0 || arguments.start.mpr > kMaxMpr) return Status::kBadMpr;
  if (arguments.counts.max_wimm > kMaxWimm) return Status::kBadMaxWimm;
  if (paths.evs == 0 || paths.health.probe_ticks == 0) return Status::kBadPaths;
  if (paths.ipv4 && paths.routing == layout::Routing::kStructured) return Status::kBadRouting;
  return Status::kOk;
}

Status check(const layout::SendArguments& arguments) {
  const auto retry = layout::RetrySettings::unpack(arguments.retry);
  if (arguments.start.mpr == 0) return Status::kBadMpr;
  if (retry.timeout > kMaxTimeout || retry.exponential > kMaxExponentialRetries ||
      retry.fast_loss_ticks == 0) {
    return Status::kBadRetrySettings;
  }
  const auto congestion = layout::CongestionSettings::unpack(arguments.congestion);
  if (congestion.window == 0 ||
      (congestion.nscc && congestion.window > layout::CcCeiling::kMaxMaxCwnd)) {
    return Status::kBadCongestionWindow;
  }
  const bool early_loss = layout::LossSettings::unpack(arguments.loss).reorder_ticks != 0;
  if ((congestion.nscc || early_loss) && !arguments.options.timestamps) {
    return Status::kNeedsTimestamps;
  }
  return Status::kOk;
}

void hold(Named*& held, Named* profile) {
  if (held != nullptr) --held->record.counts.users;
  held = profile;
  if (held != nullptr) ++held->record.counts.users;
}

/// The driver's window stays: as it is without NSCC, and as the first within NSCC's bounds.
uint32_t congestion_under(const Named& profile, uint32_t asked) {
  layout::CongestionSettings congestion{.window = layout::CongestionSettings::unpack(asked).window};
  if (profile.cc != nullptr) {
    constexpr uint32_t kCeiling = (layout::kCcProfilesCeilingAddr - layout::kCcProfilesAddr) / 4;
    congestion.window =
        min(congestion.window, layout::CcCeiling::unpack(profile.record.nscc[kCeiling]).max_cwnd);
    congestion.nscc = true;
    congestion.profile = profile.cc->number;
  }
  return congestion.pack();
}

}  // namespace

void QueuePairs::start() {
  const Sizes& sizes = registers_.sizes();
  const uint32_t window_units = sizes.window_slots / kWindowUnit;
  qps_.resize(sizes.qps);
  send_windows_.resize(window_units);
  receive_windows_.resize(window_units);
  stashes_.resize(sizes.qps);
  cache_unit_log_ = floor_log2(sizes.cache_entries / window_units);
  stash_unit_log_ = floor_log2(sizes.stash_entries / sizes.qps);
}

Status QueuePairs::create(const layout::QpArguments& arguments, uint32_t& number) {
  if (const Status status = check_new_qp(arguments); status != Status::kOk) return status;
  if (arguments.request.exact) {
    if (qps_.at(number).live) return Status::kEntryTaken;
  } else {
    uint32_t entry = 0;
    // Drivers give the lowest entries the largest default windows.
    if (!qps_.find_first_free_entry(entry)) return Status::kOutOfQps;
    number = qps_.next_number(entry, layout::LocalQp::kMaxQpn);
  }
  const Block send_window = send_windows_.take(0);
  if (!send_window.held) return Status::kOutOfWindowSlots;

  Qp& qp = qps_.at(number);
  qp = {.number = number,
        .live = true,
        .state = QpState::kInit,
        .ring_log = static_cast<uint8_t>(arguments.request.ring_log),
        .domain = static_cast<uint16_t>(arguments.request.domain),
        .send_cq = static_cast<uint16_t>(arguments.cqs.send),
        .receive_cq = static_cast<uint16_t>(arguments.cqs.receive),
        .send_window = send_window};
  ++protection_.find_domain(qp.domain)->users;
  ++cqs_.find(qp.send_cq)->users;
  ++cqs_.find(qp.receive_cq)->users;

  write_queues(qp, arguments);
  load_unconnected_state(qp);
  return Status::kOk;
}

Status QueuePairs::init(uint32_t number) {
  Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  if (qp->state != QpState::kReset) return Status::kWrongQpState;
  const Status status = check_cqs(qp->send_cq, qp->receive_cq);
  if (status == Status::kOk) qp->state = QpState::kInit;
  return status;
}

Status QueuePairs::use_profiles(uint32_t number, const layout::ProfileChoice& choice) {
  Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  if (qp->state > QpState::kInit) return Status::kWrongQpState;
  Named* ev = nullptr;
  Named* cc = nullptr;
  if (choice.wanted.ev) {
    ev = named_.find(layout::ProfileKind::kEv, choice.ev_id_low, choice.ev_id_high);
    if (ev == nullptr || !ev->online()) return Status::kNoSuchName;
  }
  if (choice.wanted.cc) {
    cc = named_.find(layout::ProfileKind::kCc, choice.cc_id_low, choice.cc_id_high);
    if (cc == nullptr || !cc->online()) return Status::kNoSuchName;
  }
  hold(qp->ev_profile, ev);
  hold(qp->cc_profile, cc);
  return Status::kOk;
}

Status QueuePairs::ready_to_receive(uint32_t number, layout::ReceiveArguments arguments) {
  Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  if (qp->state != QpState::kInit) return Status::kWrongQpState;
  if (!network_.configured()) return Status::kNetworkNotConfigured;
  if (qp->ev_profile != nullptr) {
    const layout::NamedProfile& profile = qp->ev_profile->record;
    arguments.peer.routing = profile.settings.routing;
    arguments.paths.evs = profile.counts.evs;
    arguments.health.min_active = profile.counts.min_active;
  }
  if (const Status status = check(arguments); status != Status::kOk) return status;
  PathRequest request = path_request_of(arguments);
  if (needs_omitted_part(request, registers_.omitted())) return Status::kNotBuilt;
  EvList* list = named_.list_of(qp->ev_profile);
  if (const Status status = network_.route(arguments.peer_address, request);
      status != Status::kOk && list == nullptr) {
    return status;
  }
  if (const Status status =
          take_receive_resources(*qp, arguments.start.mpr, arguments.counts.max_wimm);
      status != Status::kOk) {
    return status;
  }

  PathPlan plan = list != nullptr ? list->plan(request) : network_.plan(request);
  if (arguments.start.has_marks) plan.marks = layout::HeaderMarks::unpack(arguments.marks);
  qp->state = QpState::kReadyToReceive;
  qp->mtu_log = static_cast<uint8_t>(arguments.peer.mtu_log);
  qp->planes = static_cast<uint8_t>(plan.planes);
  qp->evs = static_cast<uint16_t>((plan.paths.last_ev + 1) * count_ones(plan.planes));
  qp->reply_planes = static_cast<uint8_t>(list != nullptr ? list->open_planes() : 0);
  Route& route = policy_.add_route({.profile = qp->ev_profile,
                                    .list = list,
                                    .window = send_window_word(*qp, Mode::kStopped),
                                    .receive_window = receive_window_word(*qp, Mode::kRunning),
                                    .entry = static_cast<uint16_t>(qps_.entry_of(number))},
                                   arguments, plan);
  write_peer(*qp, arguments, plan, list != nullptr);
  write_terms(*qp, {.pkey = arguments.paths.pkey,
                    .mpr = arguments.peer.dynamic_mpr ? qp->receive_mpr : 0U,
                    .no_remote_write = arguments.peer.no_remote_write});
  start_receive_half(*qp, arguments);
  policy_.attach(route);
  return Status::kOk;
}

Status QueuePairs::ready_to_send(uint32_t number, layout::SendArguments arguments) {
  Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  if (qp->state != QpState::kReadyToReceive) return Status::kWrongQpState;
  if (qp->cc_profile != nullptr) {
    arguments.congestion = congestion_under(*qp->cc_profile, arguments.congestion);
  }
  if (const Status status = check(arguments); status != Status::kOk) return status;
  if (const auto congestion = layout::CongestionSettings::unpack(arguments.congestion);
      congestion.nscc) {
    if (registers_.omitted().nscc) return Status::kNotBuilt;
    qp->profile = profiles_.find(congestion.profile);
    if (qp->profile == nullptr) return Status::kNoSuchProfile;
    ++qp->profile->users;
  }

  qp->state = QpState::kReadyToSend;
  resize_send_window(*qp, min(arguments.start.mpr, kMaxMpr));
  start_send_half(*qp, arguments);
  return Status::kOk;
}

Status QueuePairs::fail(uint32_t number) {
  Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  enter_error(*qp);
  return Status::kOk;
}

Status QueuePairs::reset(uint32_t number) {
  Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  stop(*qp, false);
  release_receive_resources(*qp);
  release_profiles(*qp);
  resize_send_window(*qp, 0);
  qp->state = QpState::kReset;
  qp->planes = 0;
  qp->evs = 0;
  load_unconnected_state(*qp);
  return Status::kOk;
}

Status QueuePairs::destroy(uint32_t number) {
  Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  stop(*qp, false);
  release_receive_resources(*qp);
  release_profiles(*qp);
  load_unconnected_state(*qp);  // Cancels an ACK that still waits.
  send_windows_.give_back(qp->send_window);
  --protection_.find_domain(qp->domain)->users;
  --cqs_.find(qp->send_cq)->users;
  --cqs_.find(qp->receive_cq)->users;
  events_.forget_qp(qps_.entry_of(number));
  qp->live = false;
  return Status::kOk;
}

void QueuePairs::destroy_all() {
  // All stop first, so that no fence waits behind the traffic of the others.
  for (const Qp& qp : qps_) {
    if (qp.live) disable(qp, false);
  }
  for (const Qp& qp : qps_) {
    if (qp.live) destroy(qp.number);
  }
}

Status QueuePairs::query(uint32_t number, uint32_t& report) {
  const Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  report = report_of(*qp).pack();
  return Status::kOk;
}

layout::QpReport QueuePairs::report_of(const Qp& qp) {
  return {.state = qp.state,
          .send_mpr = qp.send_mpr,
          .receive_mpr = qp.receive_mpr,
          .evs = qp.evs,
          .planes = qp.planes};
}

Status QueuePairs::inspect(uint32_t entry, layout::QpSummary& summary) {
  while (entry < registers_.sizes().qps && !qps_.at(entry).live) ++entry;
  if (entry >= registers_.sizes().qps) return Status::kNoSuchQp;
  const Qp& qp = qps_.at(entry);
  summary.qpn = qp.number;
  summary.report = report_of(qp);
  if (const Route* route = policy_.route(entry)) {
    summary.routing = static_cast<uint32_t>(route->routing);
    for (uint32_t i = 0; i < 4; ++i) summary.peer_address[i] = route->peer->address[i];
  }
  layout::ProfileChoice choice{.wanted = {qp.ev_profile != nullptr, qp.cc_profile != nullptr}};
  if (choice.wanted.ev) {
    choice.ev_id_low = qp.ev_profile->record.id_low;
    choice.ev_id_high = qp.ev_profile->record.id_high;
  }
  if (choice.wanted.cc) {
    choice.cc_id_low = qp.cc_profile->record.id_low;
    choice.cc_id_high = qp.cc_profile->record.id_high;
  }
  choice.pack(summary.choice);
  return Status::kOk;
}

Status QueuePairs::set_mpr(uint32_t number, uint32_t mpr) {
  uint32_t entry = 0;
  if (const Status status = find_connected(number, entry); status != Status::kOk) return status;
  Qp& qp = qps_.at(entry);
  auto terms = layout::Terms::unpack(qp.terms);
  if (terms.mpr == 0 || mpr == 0 || mpr > qp.receive_mpr) return Status::kBadMpr;
  terms.mpr = mpr;
  write_terms(qp, terms);
  return Status::kOk;
}

Status QueuePairs::set_penalty(uint32_t number, layout::Terms asked) {
  uint32_t entry = 0;
  if (const Status status = find_connected(number, entry); status != Status::kOk) return status;
  Qp& qp = qps_.at(entry);
  auto terms = layout::Terms::unpack(qp.terms);
  terms.penalty = asked.penalty;
  terms.restore = asked.restore;
  write_terms(qp, terms);
  return Status::kOk;
}

Status QueuePairs::set_access(uint32_t number, layout::Terms asked) {
  uint32_t entry = 0;
  if (const Status status = find_connected(number, entry); status != Status::kOk) return status;
  Qp& qp = qps_.at(entry);
  auto terms = layout::Terms::unpack(qp.terms);
  terms.no_remote_write = asked.no_remote_write;
  write_terms(qp, terms);
  registers_.fence();
  return Status::kOk;
}

Status QueuePairs::find_connected(uint32_t number, uint32_t& entry) {
  const Qp* qp = qps_.find(number);
  if (qp == nullptr) return Status::kNoSuchQp;
  entry = qps_.entry_of(number);
  return is_connected(qp->state) ? Status::kOk : Status::kWrongQpState;
}

void QueuePairs::on_error(uint32_t entry, layout::EventKind kind) {
  Qp& qp = qps_.at(entry);
  if (!qp.live || qp.state == QpState::kReset) return;
  enter_error(qp);
  events_.raise_for_qp(qps_.entry_of(entry), qp.number, kind);
}

void QueuePairs::on_cq_error(uint32_t cq) {
  for (const Qp& qp : qps_) {
    if (qp.live && (qp.send_cq == cq || qp.receive_cq == cq)) {
      on_error(qps_.entry_of(qp.number), layout::EventKind::kLostCq);
    }
  }
}

bool QueuePairs::any_connected() {
  for (const Qp& qp : qps_) {
    if (qp.live && is_connected(qp.state)) return true;
  }
  return false;
}

Status QueuePairs::check_new_qp(const layout::QpArguments& arguments) {
  if (protection_.find_domain(arguments.request.domain) == nullptr) return Status::kNoSuchDomain;
  if (arguments.request.ring_log > kMaxRingLog) return Status::kBadRingSize;
  if (arguments.ring_low % kRequestBytes != 0) return Status::kBadRingAlignment;
  if (!registers_.can_reach(join(arguments.ring_high, arguments.ring_low),
                            kRequestBytes << arguments.request.ring_log)) {
    return Status::kBadAddressRange;
  }
  return check_cqs(arguments.cqs.send, arguments.cqs.receive);
}

Status QueuePairs::check_cqs(uint32_t send_cq, uint32_t receive_cq) {
  const CompletionQueues::Cq* send = cqs_.find(send_cq);
  const CompletionQueues::Cq* receive = cqs_.find(receive_cq);
  if (send == nullptr || receive == nullptr) return Status::kNoSuchCq;
  return send->failed || receive->failed ? Status::kCqHasFailed : Status::kOk;
}

// The peer has been promised both of these, so less will not do.
Status QueuePairs::take_receive_resources(Qp& qp, uint32_t mpr, uint32_t max_wimm) {
  qp.receive_window = receive_windows_.take(ceil_log2(mpr));
  if (!qp.receive_window.held) return Status::kOutOfWindowSlots;
  if (max_wimm != 0) {
    qp.stash = stashes_.take(max(ceil_log2(max_wimm), stash_unit_log_) - stash_unit_log_);
    if (!qp.stash.held) {
      release_receive_resources(qp);
      return Status::kOutOfStashEntries;
    }
  }
  qp.receive_mpr = static_cast<uint8_t>(mpr);
  return Status::kOk;
}

void QueuePairs::release_receive_resources(Qp& qp) {
  receive_windows_.give_back(qp.receive_window);
  stashes_.give_back(qp.stash);
  qp.receive_mpr = 0;
}

void QueuePairs::release_profiles(Qp& qp) {
  if (qp.profile != nullptr) --qp.profile->users;
  qp.profile = nullptr;
  hold(qp.ev_profile, nullptr);
  hold(qp.cc_profile, nullptr);
}

// Takes the largest block that is of use and is free; at worst, one unit of the block given back.
void QueuePairs::resize_send_window(Qp& qp, uint32_t mpr) {
  send_windows_.give_back(qp.send_window);
  for (uint32_t size_log = ceil_log2(mpr); !qp.send_window.held; --size_log) {
    qp.send_window = send_windows_.take(size_log);
  }
  qp.send_mpr = static_cast<uint8_t>(min(mpr, 1U << qp.send_window.size_log));
}

void QueuePairs::enter_error(Qp& qp) {
  if (qp.state == QpState::kError) return;
  const bool has_peer = is_connected(qp.state);
  qp.state = QpState::kError;
  stop(qp, has_peer);
  flush(qp);
}

}  // namespace mrc::firmware
