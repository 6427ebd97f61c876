#include "driver/lib/qp_attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "driver/lib/guard.hpp"

namespace mrc::api {
namespace {

/// The default windows leave room for this many QPs on a NIC.
constexpr uint32_t kQpsAtDefaults = 128;
constexpr uint32_t kPsnMask = 0xFF'FFFF;
constexpr std::chrono::duration<double, std::nano> kTimeoutUnit{1024};

constexpr int kKnownVerbsAttributes = 2 * IBV_QP_DEST_QPN - 1;
constexpr int kKnownMrcAttributes = (2 * MRC_QP_CAP - 1) | MRC_QP_VENDOR_CFG;
constexpr uint32_t kKnownCaps = 2 * MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED - 1;

/// Copies the attributes of one mask. Each is fixed from the state that first needs it.
struct Taker {
  int mask;
  ibv_qp_state state;

  template <typename Value>
  void operator()(int bit, const char* name, Value& held, Value given, ibv_qp_state fixed) const {
    if ((mask & bit) == 0) return;
    if (state >= fixed && held != given) {
      throw Failure{EINVAL, fmt::format("it is too late to change the QP's {}", name)};
    }
    held = given;
  }
};

void require_range(const char* name, uint32_t value, uint32_t least, uint32_t most) {
  if (value < least || value > most) {
    throw Failure{EINVAL,
                  fmt::format("{} is {}, but must be from {} to {}", name, value, least, most)};
  }
}

IpAddress address_in(const ibv_ah_attr& path) { return std::to_array(path.grh.dgid.raw); }

}  // namespace

ibv_mtu to_verbs_mtu(uint32_t bytes) { return static_cast<ibv_mtu>(std::bit_width(bytes / 256)); }

QpAttributes::QpAttributes(const Connection& fabric, const Limits& limits)
    : fabric_{&fabric}, limits_{&limits} {
  const uint32_t qps = std::min(kQpsAtDefaults, limits.qps);
  const auto mpr = static_cast<uint8_t>(std::min(fabric.receive.mpr, limits.largest_mpr(qps)));
  const auto wimm =
      static_cast<uint16_t>(std::min(fabric.receive.max_wimm, limits.largest_max_wimm(qps)));
  mrc_.mpr = {mpr, mpr};
  mrc_.wimm = {wimm, wimm};
  if (fabric.timeout) {
    mrc_.timeout =
        static_cast<uint8_t>(std::max(std::round(std::log2(*fabric.timeout / kTimeoutUnit)), 0.0));
  }
  mrc_.retry = {static_cast<uint8_t>(fabric.linear_retries),
                static_cast<uint8_t>(fabric.exponential_retries)};
  verbs_.path_mtu = to_verbs_mtu(fabric.mtu);
  verbs_.port_num = 1;
}

// Firmware carves its pools in powers of two.
uint32_t QpAttributes::most_qps() const {
  const uint32_t window = std::bit_ceil(uint32_t{mrc_.mpr.mpr_dest}) * Limits::kPacketsPerMpr;
  const uint32_t stash = std::bit_ceil(uint32_t{mrc_.wimm.max_wimm_dest});
  return std::min({limits_->qps, limits_->window_slots / window, limits_->stash_entries / stash});
}

void QpAttributes::apply(const QpChange& change, ibv_qp_state state) {
  if (change.verbs_mask != 0) apply_verbs(need(change.verbs), change.verbs_mask, state);
  if (change.mrc_mask != 0) apply_mrc(need(change.mrc), change.mrc_mask, state);
  match_directions(state);
}

void QpAttributes::apply_verbs(const ibv_qp_attr& from, int mask, ibv_qp_state state) {
  if ((mask & (IBV_QP_CAP | IBV_QP_RATE_LIMIT)) != 0) {
    throw Failure{EOPNOTSUPP, "a QP cannot be resized or given a rate"};
  }
  require((mask & ~kKnownVerbsAttributes) == 0, "the verbs mask has an unknown bit");
  if ((mask & IBV_QP_PKEY_INDEX) != 0) require_range("pkey_index", from.pkey_index, 0, 0);
  if ((mask & IBV_QP_AV) != 0) {
    require(from.ah_attr.is_global != 0 && address_in(from.ah_attr) != IpAddress{},
            "the address vector needs the peer's GID, and is_global");
    require_range("sgid_index", from.ah_attr.grh.sgid_index, 0, kGidCount - 1);
    require(state < IBV_QPS_RTR || address_in(from.ah_attr) == address_in(verbs_.ah_attr),
            "it is too late to change the QP's peer");
    verbs_.ah_attr = from.ah_attr;
  }
  if ((mask & IBV_QP_PATH_MTU) != 0) {
    // A C caller may have left any number there.
    require_range("path_mtu", number_in(from.path_mtu), IBV_MTU_256, IBV_MTU_4096);
    Taker{mask, state}(IBV_QP_PATH_MTU, "MTU", verbs_.path_mtu, from.path_mtu, IBV_QPS_RTR);
  }
  const Taker take{mask, state};
  take(IBV_QP_DEST_QPN, "peer", verbs_.dest_qp_num, from.dest_qp_num, IBV_QPS_RTR);
  take(IBV_QP_RQ_PSN, "rq_psn", verbs_.rq_psn, from.rq_psn & kPsnMask, IBV_QPS_RTR);
  take(IBV_QP_SQ_PSN, "sq_psn", verbs_.sq_psn, from.sq_psn & kPsnMask, IBV_QPS_RTS);

  // These mean nothing to MRC, and are kept only to be read back.
  const auto keep = [&](int bit, auto ibv_qp_attr::*field) {
    if ((mask & bit) != 0) verbs_.*field = from.*field;
  };
  keep(IBV_QP_ACCESS_FLAGS, &ibv_qp_attr::qp_access_flags);
  keep(IBV_QP_PORT, &ibv_qp_attr::port_num);
  keep(IBV_QP_TIMEOUT, &ibv_qp_attr::timeout);
  keep(IBV_QP_RETRY_CNT, &ibv_qp_attr::retry_cnt);
  keep(IBV_QP_RNR_RETRY, &ibv_qp_attr::rnr_retry);
  keep(IBV_QP_MIN_RNR_TIMER, &ibv_qp_attr::min_rnr_timer);
  keep(IBV_QP_MAX_QP_RD_ATOMIC, &ibv_qp_attr::max_rd_atomic);
  keep(IBV_QP_MAX_DEST_RD_ATOMIC, &ibv_qp_attr::max_dest_rd_atomic);
}

void QpAttributes::apply_mrc(const mrc_qp_attr& from, int mask, ibv_qp_state state) {
  require((mask & ~kKnownMrcAttributes) == 0, "the MRC mask has an unknown bit");
  constexpr ibv_qp_state kRtr = IBV_QPS_RTR;
  constexpr ibv_qp_state kRts = IBV_QPS_RTS;
  const Taker take{mask, state};
  take(MRC_QP_CAP, "cap", mrc_.cap, from.cap, kRtr);
  const bool dynamic = (mrc_.cap & MRC_QP_CAP_DYNAMIC_MPR) != 0;
  take(MRC_QP_MPR_DEST, "mpr_dest", mrc_.mpr.mpr_dest, from.mpr.mpr_dest,
       dynamic ? IBV_QPS_ERR : kRtr);
  take(MRC_QP_MAX_WIMM_DEST, "max_wimm_dest", mrc_.wimm.max_wimm_dest, from.wimm.max_wimm_dest,
       kRtr);
  take(MRC_QP_EV_PROFILE_ID, "EV profile", mrc_.profile.ev_profile_id, from.profile.ev_profile_id,
       kRtr);
  take(MRC_QP_CC_PROFILE_ID, "CC profile", mrc_.profile.cc_profile_id, from.profile.cc_profile_id,
       kRtr);
  take(MRC_QP_HINT, "hint", mrc_.qp_hint, from.qp_hint, kRts);
  take(MRC_QP_MPR, "mpr", mrc_.mpr.mpr, from.mpr.mpr, kRts);
  take(MRC_QP_MAX_WIMM, "max_wimm", mrc_.wimm.max_wimm, from.wimm.max_wimm, kRts);
  take(MRC_QP_TIMEOUT, "timeout", mrc_.timeout, from.timeout, kRts);
  take(MRC_QP_RETRY_CNT, "linear_cnt", mrc_.retry.linear_cnt, from.retry.linear_cnt, kRts);
  take(MRC_QP_RETRY_CNT, "exp_cnt", mrc_.retry.exp_cnt, from.retry.exp_cnt, kRts);
  if ((mask & MRC_QP_VENDOR_CFG) != 0) std::ranges::copy(from.vendor_cfg, mrc_.vendor_cfg);
  given_ |= mask;

  require((mrc_.cap & ~kKnownCaps) == 0, "cap has an unknown bit");
  require_range("mpr", mrc_.mpr.mpr, 1, UINT8_MAX);
  require_range("mpr_dest", mrc_.mpr.mpr_dest, 1, limits_->largest_mpr(1));
  require_range("max_wimm", mrc_.wimm.max_wimm, 0, Limits::kMaxWimm);
  require_range("max_wimm_dest", mrc_.wimm.max_wimm_dest, 0, limits_->largest_max_wimm(1));
  require_range("timeout", mrc_.timeout, 0, 24);
  require_range("linear_cnt", mrc_.retry.linear_cnt, 0, 7);
  require_range("exp_cnt", mrc_.retry.exp_cnt, 0, Connection::kRetryForever);
}

// A program that sets only one direction is taken to do the same at both ends. The other direction
// then moves from its default just as far as keeps the requester within the responder.
void QpAttributes::match_directions(ibv_qp_state state) {
  auto& [mpr, mpr_dest] = mrc_.mpr;
  auto& [wimm, wimm_dest] = mrc_.wimm;
  if (state >= IBV_QPS_RTS) return;
  if (!has(MRC_QP_MPR)) mpr = std::min(mpr, mpr_dest);
  // An end that takes no immediates may still send them.
  if (!has(MRC_QP_MAX_WIMM) && wimm_dest != 0) wimm = std::min(wimm, wimm_dest);
  if (state >= IBV_QPS_RTR) return;
  if (!has(MRC_QP_MPR_DEST)) {
    mpr_dest = static_cast<uint8_t>(std::clamp<uint32_t>(mpr, mpr_dest, limits_->largest_mpr(1)));
  }
  if (!has(MRC_QP_MAX_WIMM_DEST)) {
    wimm_dest =
        static_cast<uint16_t>(std::clamp<uint32_t>(wimm, wimm_dest, limits_->largest_max_wimm(1)));
  }
}

Connection QpAttributes::connection() const {
  Connection connection = *fabric_;
  connection.peer_address = address_in(verbs_.ah_attr);
  connection.peer_qpn = verbs_.dest_qp_num;
  connection.send = {
      .first_psn = verbs_.sq_psn, .mpr = mrc_.mpr.mpr, .max_wimm = mrc_.wimm.max_wimm};
  connection.receive = {
      .first_psn = verbs_.rq_psn, .mpr = mrc_.mpr.mpr_dest, .max_wimm = mrc_.wimm.max_wimm_dest};
  connection.mtu = 128U << verbs_.path_mtu;
  if (connection.mtu != fabric_->mtu) connection.nscc.reset();  // They count the fabric's packets.
  if (has(MRC_QP_TIMEOUT)) {
    connection.timeout = std::chrono::nanoseconds{int64_t{1024} << mrc_.timeout};
  }
  connection.linear_retries = mrc_.retry.linear_cnt;
  connection.exponential_retries = mrc_.retry.exp_cnt;
  connection.dynamic_mpr = (mrc_.cap & MRC_QP_CAP_DYNAMIC_MPR) != 0;
  if ((mrc_.cap & MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED) != 0) connection.trim_nack = false;
  if ((mrc_.cap & MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED) != 0) connection.service_time = false;
  return connection;
}

}  // namespace mrc::api
