// A QP's life: its making, states and events.
#include "driver/api/qp.hpp"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <optional>
#include <vector>

#include "driver/api/guard.hpp"
#include "driver/api/kernel_rules.hpp"

namespace mrc::api {
namespace {

constexpr int kAllHints = MRC_QP_HINT_NUM_QPS_PER_PEER | MRC_QP_HINT_NUM_SEND_PEERS |
                          MRC_QP_HINT_NUM_REMOTE_RECV_PEERS | MRC_QP_HINT_VENDOR_CFG;

void copy_hints(const mrc_qp_hint_attr& from, mrc_qp_hint_attr& to, int mask) {
  require((mask & ~kAllHints) == 0, "the hint's mask has an unknown bit");
  mrc_qp_hint_attr result = to;
  const auto copy = [&](int bit, int mrc_qp_hint_attr::*count) {
    if ((mask & bit) == 0) return;
    require(from.*count >= 0, "a hint's count is negative");
    result.*count = from.*count;
  };
  copy(MRC_QP_HINT_NUM_QPS_PER_PEER, &mrc_qp_hint_attr::num_qps_per_peer);
  copy(MRC_QP_HINT_NUM_SEND_PEERS, &mrc_qp_hint_attr::num_send_peers);
  copy(MRC_QP_HINT_NUM_REMOTE_RECV_PEERS, &mrc_qp_hint_attr::num_remote_recv_peers);
  if ((mask & MRC_QP_HINT_VENDOR_CFG) != 0) std::ranges::copy(from.vendor_cfg, result.vendor_cfg);
  to = result;
}

/// The request with the sizes that a QP gets for it.
mrc_qp_init_attr granted(Owner& owner, mrc_qp_init_attr asked) {
  constexpr uint64_t kWrites = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
  if ((asked.send_ops_flags & ~kWrites) != 0) throw Failure{EOPNOTSUPP, "MRC has only writes"};
  if (number_in(asked.protocol_version) > MRC_PROTOCOL_VERSION_1) {
    throw Failure{EOPNOTSUPP, "there is no such version of the protocol"};
  }
  require(need(asked.pd).context == &owner.verbs(), "the domain belongs to another context");
  require(
      &WorkCq::of(asked.send_cq).owner() == &owner && &WorkCq::of(asked.recv_cq).owner() == &owner,
      "a CQ belongs to another context");
  require(std::max(asked.cap.max_send_sge, asked.cap.max_recv_sge) <= kMaxGather,
          "a request holds at most 4 gather entries");
  require(asked.cap.max_inline_data <= kMaxInlineBytes, "a request holds at most 96 bytes inline");
  asked.cap.max_send_sge = asked.cap.max_recv_sge = kMaxGather;
  asked.cap.max_inline_data = kMaxInlineBytes;
  return asked;
}

bool may_move(ibv_qp_state from, ibv_qp_state to) {
  switch (to) {
    case IBV_QPS_RESET:
      return true;
    case IBV_QPS_INIT:
      return from == IBV_QPS_RESET || from == IBV_QPS_INIT;
    case IBV_QPS_RTR:
      return from == IBV_QPS_INIT;
    case IBV_QPS_RTS:
      return from == IBV_QPS_RTR || from == IBV_QPS_RTS;
    case IBV_QPS_ERR:
      return from != IBV_QPS_RESET;
    default:
      return false;
  }
}

// OCP's recipe always gives both ids, which are 0 where nobody has chosen any. So 0 stands for the
// defaults, unless a controller has brought such a profile online. Only a trial can tell.
void use_profiles(QueuePair& queue, const QpAttributes& attributes) {
  using Id = std::optional<uint64_t>;
  const auto meanings = [&](int bit, uint64_t id) {
    if (!attributes.has(bit)) return std::vector<Id>{std::nullopt};
    return id == 0 ? std::vector<Id>{id, std::nullopt} : std::vector<Id>{id};
  };
  const auto evs = meanings(MRC_QP_EV_PROFILE_ID, attributes.mrc().profile.ev_profile_id);
  const auto ccs = meanings(MRC_QP_CC_PROFILE_ID, attributes.mrc().profile.cc_profile_id);
  for (const Id& ev : evs) {
    for (const Id& cc : ccs) {
      try {
        return queue.use_profiles(ev, cc);
      } catch (const CommandError& error) {
        const bool last = ev == evs.back() && cc == ccs.back();
        if (last || error.status() != CommandStatus::kNoSuchName) throw;
      }
    }
  }
}

/// A failed send tells of itself in its completion.
std::optional<ibv_event_type> to_verbs_event(EventKind kind) {
  if (kind == EventKind::kSendFailed) return std::nullopt;
  if (kind == EventKind::kInvalidRequest) return IBV_EVENT_QP_REQ_ERR;
  return kind == EventKind::kAccessError ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_FATAL;
}

}  // namespace

Hint::Hint(Owner& owner, const mrc_qp_hint_attr& attributes) : Object{owner} {
  copy_hints(attributes, attributes_, kAllHints);
}

void Hint::modify(const mrc_qp_hint_attr& from, int mask) {
  const auto lock = adapter().lock();
  copy_hints(from, attributes_, mask);
}

void Hint::query(mrc_qp_hint_attr& to, int mask) const {
  const auto lock = adapter().lock();
  copy_hints(attributes_, to, mask);
}

uint32_t Hint::sharers() const {
  const int64_t here =
      int64_t{std::max(attributes_.num_qps_per_peer, 1)} * std::max(attributes_.num_send_peers, 1);
  return static_cast<uint32_t>(std::clamp<int64_t>(attributes_.num_remote_recv_peers,
                                                   std::min<int64_t>(here, INT32_MAX), INT32_MAX));
}

Qp::Qp(Owner& owner, mrc_qp_init_attr& initial)
    : mrc_qp{},
      Object{owner},
      initial_{granted(owner, initial)},
      domain_{&as<Domain>(initial.pd)},
      send_cq_{&WorkCq::of(initial.send_cq)},
      receive_cq_{&WorkCq::of(initial.recv_cq)},
      queue_{
          std::make_unique<QueuePair>(domain_->domain(), send_cq_->queue(), receive_cq_->queue(),
                                      QueuePairOptions{.send_depth = initial.cap.max_send_wr,
                                                       .receive_depth = initial.cap.max_recv_wr})},
      attributes_{default_attributes()} {
  initial.cap = initial_.cap;
  context = &owner.verbs();
  qp_context = initial.qp_context;
  pd = initial.pd;
  send_cq = initial.send_cq;
  recv_cq = initial.recv_cq;
  handle = qp_num = queue_->number();
  qp_type = IBV_QPT_RC;
}

Qp::~Qp() { leave_meter(); }

Qp::AllLocks Qp::lock_queues() {
  std::mutex* first = &send_cq_->mutex();
  std::mutex* second = &receive_cq_->mutex();
  if (std::less{}(second, first)) std::swap(first, second);
  return {std::unique_lock{send_mutex_}, std::unique_lock{receive_mutex_}, std::unique_lock{*first},
          first == second ? std::unique_lock<std::mutex>{} : std::unique_lock{*second}};
}

void Qp::stop() {
  leave_meter();
  {
    const AllLocks held = lock_queues();
    queue_.reset();
  }
  adapter().deliver_events();
}

void Qp::leave_meter() {
  if (RateMeter* meter = adapter().meter(); meter != nullptr && queue_) meter->forget(*queue_);
}

// An event handler may still come here while another thread waits to destroy the QP.
QueuePair& Qp::queue() const {
  require(queue_ != nullptr, "the QP is being destroyed");
  return *queue_;
}

QpAttributes Qp::default_attributes() const {
  return {adapter().settings(), adapter().windows(), adapter().limits(), queue().number()};
}

Connection Qp::connection(const QpAttributes& attributes) const {
  Connection result = attributes.connection();
  if (mrc_qp_hint* hint = attributes.mrc().qp_hint) result.sharers = as<Hint>(hint).sharers();
  return result;
}

void Qp::modify(const QpChange& change) {
  const auto lock = adapter().lock();
  adapter().nic();
  const auto state_in = [&](int bit, ibv_qp_state ibv_qp_attr::*field) {
    if ((change.verbs_mask & bit) == 0) return state_;
    require(number_in(need(change.verbs).*field) <= IBV_QPS_ERR, "no such state");
    return change.verbs->*field;
  };
  require(state_in(IBV_QP_CUR_STATE, &ibv_qp_attr::cur_qp_state) == state_,
          "the QP is not in cur_qp_state");
  const ibv_qp_state next = state_in(IBV_QP_STATE, &ibv_qp_attr::qp_state);
  if (next == IBV_QPS_SQD) throw Failure{EOPNOTSUPP, "MRC has no SQD state"};
  require(may_move(state_, next), "the QP cannot go from its state to that one");
  if (change.from_verbs) {
    require_as_kernel_does(change, state_, next, attributes_.verbs().port_num, adapter());
  }

  AllLocks held = lock_queues();
  if (next == IBV_QPS_RESET) {
    reset();
  } else if (next == IBV_QPS_ERR) {
    queue().fail();
  } else {
    advance(next, change);
  }
  state = state_ = next;
  held = {};
  // An error that came just before must not be taken for one of the QP's next life.
  if (next == IBV_QPS_RESET) adapter().deliver_events();
}

void Qp::advance(ibv_qp_state next, const QpChange& change) {
  QpAttributes attributes = attributes_;
  attributes.apply(change, state_);
  auto* const hint = static_cast<Hint*>(attributes.mrc().qp_hint);
  require(hint == nullptr || &hint->owner() == &owner(), "the hint belongs to another context");

  constexpr int kPeer = IBV_QP_AV | IBV_QP_DEST_QPN;
  require(next != IBV_QPS_RTR || (change.verbs_mask & kPeer) == kPeer,
          "RTR needs the peer's address and QP number");
  if (next == IBV_QPS_RTR) agree_psns(attributes);

  // These go to the NIC ahead of the step, so they are taken back if it refuses that.
  const bool new_profiles = state_ <= IBV_QPS_INIT &&
                            (change.mrc_mask & (MRC_QP_EV_PROFILE_ID | MRC_QP_CC_PROFILE_ID)) != 0;
  const bool new_mpr =
      next == IBV_QPS_RTS && attributes.mrc().mpr.mpr_dest != attributes_.mrc().mpr.mpr_dest;
  const bool new_rights = state_ >= IBV_QPS_RTR &&
                          attributes.allows_remote_writes() != attributes_.allows_remote_writes();
  const auto prepare = [&](const QpAttributes& wanted) {
    if (new_profiles) use_profiles(queue(), wanted);
    if (new_mpr) queue().advertise_mpr(wanted.mrc().mpr.mpr_dest);
    if (new_rights) queue().allow_remote_writes(wanted.allows_remote_writes());
  };
  prepare(attributes);
  try {
    if (state_ == IBV_QPS_RESET && has_been_reset_) queue().init();
    if (next == IBV_QPS_RTR) queue().ready_to_receive(connection(attributes));
    if (state_ == IBV_QPS_RTR) queue().ready_to_send(connection(attributes));
  } catch (const Error&) {
    prepare(attributes_);
    throw;
  }
  attributes_ = attributes;
  if (next >= IBV_QPS_RTR) gave_psn_ = attributes.gives_psn();
  hint_ = Use{hint};
}

// A program that gives one PSN counts on 0 for the other. It may not give it until RTS, which is
// too late to know, so its last connection speaks for it.
void Qp::agree_psns(QpAttributes& attributes) {
  Sharing* const sharing = adapter().device().sharing();
  if (sharing == nullptr || gave_psn_ || attributes.gives_psn()) return;
  const Connection wanted = attributes.connection();
  const std::pair peer{wanted.peer_address, wanted.peer_qpn};
  // A step that was refused and is tried again is still the same connection.
  if (!agreed_ || agreed_->peer != peer) {
    agreed_ = AgreedPsn{peer, sharing->agree_first_psn(qp_num, peer.first, peer.second)};
  }
  attributes.start_at(agreed_->psn);
}

void Qp::reset() {
  queue().reset();
  leave_meter();
  has_been_reset_ = true;
  agreed_.reset();
  attributes_ = default_attributes();
  hint_ = Use<Hint>{};
}

void Qp::query(ibv_qp_attr* verbs, mrc_qp_attr* mrc, mrc_qp_init_attr* initial) {
  const auto lock = adapter().lock();
  const std::lock_guard sends{send_mutex_};
  const std::lock_guard receives{receive_mutex_};
  QpReport found;
  if (state_ != IBV_QPS_RESET && !adapter().lost()) {
    found = queue().query();
    if (found.state == QpState::kError) state_ = IBV_QPS_ERR;
  }
  state = state_;
  if (verbs != nullptr) {
    *verbs = attributes_.verbs();
    verbs->qp_state = verbs->cur_qp_state = state_;
    verbs->cap = initial_.cap;
  }
  if (mrc != nullptr) {
    *mrc = attributes_.mrc();
    // Firmware gives a smaller send window when its pool is short.
    if (state_ == IBV_QPS_RTS) mrc->mpr.mpr = static_cast<uint8_t>(found.send_mpr);
  }
  if (initial != nullptr) *initial = initial_;
}

void Qp::on_event(const AsyncEvent& event) {
  if (event.kind > EventKind::kLostCq || event.subject != qp_num || !queue_) return;
  if (state_ == IBV_QPS_RESET) return;
  const AllLocks held = lock_queues();
  state_ = IBV_QPS_ERR;
  queue_->query();  // Now the driver, too, takes requests only to flush them.
  if (const auto type = to_verbs_event(event.kind)) owner().post_error(*this, *type);
}

void Qp::on_loss() {
  if (state_ != IBV_QPS_RESET) state_ = IBV_QPS_ERR;
}

}  // namespace mrc::api
