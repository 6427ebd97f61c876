#include "driver/api/qp_attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "driver/api/guard.hpp"
#include "mrc/gid.hpp"

namespace mrc::api {
namespace {

constexpr uint32_t kPsnMask = layout::SendStart::kMaxPsn;
/// ibv_qp_attr's timeout n stands for 2^n of these.
constexpr std::chrono::nanoseconds kRcTimeoutUnit{4096};
constexpr uint8_t kMaxRcTimeout = 31;
constexpr uint8_t kDefaultRcRetries = 7;
constexpr int kRcTimeoutAttributes = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT;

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

IpAddress address_in(const ibv_ah_attr& path) {
  return address_of_gid(std::to_array(path.grh.dgid.raw));
}

/// The RC timeout that comes nearest to `give_up` with the default retry count.
uint8_t rc_timeout_for(std::chrono::nanoseconds give_up) {
  if (give_up == Connection::kNever) return 0;
  const double units =
      std::chrono::duration<double>{give_up} / (kRcTimeoutUnit * (kDefaultRcRetries + 1));
  return static_cast<uint8_t>(std::clamp<double>(std::round(std::log2(units)), 1, kMaxRcTimeout));
}

void expect_no_trim_nacks(Connection& connection) {
  connection.peer_trim_nack = false;
  if (!connection.nscc) return;
  // With no trim NACKs to arm quick adapt, delay has to.
  NsccParameters& nscc = *connection.nscc;
  const auto untrimmed = NsccParameters::defaults({.base_rtt = nscc.base_rtt, .trimming = false});
  nscc.qa_threshold = std::min(nscc.qa_threshold, untrimmed.qa_threshold);
}

}  // namespace

ibv_mtu to_verbs_mtu(uint32_t bytes) { return static_cast<ibv_mtu>(std::bit_width(bytes / 256)); }

QpAttributes::QpAttributes(const Connection& fabric, const WindowPlan& windows,
                           const Limits& limits, uint32_t qpn)
    : fabric_{&fabric}, windows_{&windows}, limits_{&limits}, qpn_{qpn} {
  const Direction own = windows.receive(qpn);
  mrc_.mpr.mpr = mrc_.mpr.mpr_dest = static_cast<uint8_t>(own.mpr);
  mrc_.wimm.max_wimm = mrc_.wimm.max_wimm_dest = static_cast<uint16_t>(own.max_wimm);
  if (fabric.dynamic_mpr) mrc_.cap = MRC_QP_CAP_DYNAMIC_MPR;
  if (fabric.timeout) {
    const double units = std::chrono::duration<double>{*fabric.timeout} / Connection::kTimeoutUnit;
    mrc_.timeout = static_cast<uint8_t>(std::max(std::round(std::log2(units)), 0.0));
  }
  mrc_.retry = {static_cast<uint8_t>(fabric.linear_retries),
                static_cast<uint8_t>(fabric.exponential_retries)};
  verbs_.path_mtu = to_verbs_mtu(fabric.mtu);
  verbs_.port_num = 1;
  verbs_.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
  verbs_.timeout = rc_timeout_for(fabric.give_up);
  verbs_.retry_cnt = kDefaultRcRetries;
}

void QpAttributes::apply(const QpChange& change, ibv_qp_state state) {
  if (change.from_verbs && (change.verbs_mask & kRcTimeoutAttributes) != 0) {
    apply_rc_timeout(need(change.verbs), change.verbs_mask, state);
  }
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
  if ((mask & IBV_QP_AV) != 0) apply_path(from.ah_attr, state);
  if ((mask & IBV_QP_PATH_MTU) != 0) {
    // A C caller may have left any number there.
    require_range("path_mtu", number_in(from.path_mtu), IBV_MTU_256, IBV_MTU_4096);
    Taker{mask, state}(IBV_QP_PATH_MTU, "MTU", verbs_.path_mtu, from.path_mtu, IBV_QPS_RTR);
  }
  const Taker take{mask, state};
  take(IBV_QP_DEST_QPN, "peer", verbs_.dest_qp_num, from.dest_qp_num, IBV_QPS_RTR);
  take(IBV_QP_RQ_PSN, "rq_psn", verbs_.rq_psn, from.rq_psn & kPsnMask, IBV_QPS_RTR);
  take(IBV_QP_SQ_PSN, "sq_psn", verbs_.sq_psn, from.sq_psn & kPsnMask, IBV_QPS_RTS);
  if ((mask & IBV_QP_ACCESS_FLAGS) != 0) verbs_.qp_access_flags = from.qp_access_flags;
  verbs_given_ |= mask;

  // These are kept to be read back.
  const auto keep = [&](int bit, auto ibv_qp_attr::*field) {
    if ((mask & bit) != 0) verbs_.*field = from.*field;
  };
  keep(IBV_QP_PORT, &ibv_qp_attr::port_num);
  keep(IBV_QP_TIMEOUT, &ibv_qp_attr::timeout);
  keep(IBV_QP_RETRY_CNT, &ibv_qp_attr::retry_cnt);
  keep(IBV_QP_RNR_RETRY, &ibv_qp_attr::rnr_retry);
  keep(IBV_QP_MIN_RNR_TIMER, &ibv_qp_attr::min_rnr_timer);
  keep(IBV_QP_MAX_QP_RD_ATOMIC, &ibv_qp_attr::max_rd_atomic);
  keep(IBV_QP_MAX_DEST_RD_ATOMIC, &ibv_qp_attr::max_dest_rd_atomic);
}

void QpAttributes::apply_path(const ibv_ah_attr& path, ibv_qp_state state) {
  require(path.is_global != 0 && address_in(path) != IpAddress{},
          "the address vector needs the peer's GID, and is_global");
  require_range("sgid_index", path.grh.sgid_index, 0, kGidCount - 1);
  if (state >= IBV_QPS_RTR) {
    const ibv_global_route& held = verbs_.ah_attr.grh;
    require(address_in(path) == address_in(verbs_.ah_attr),
            "it is too late to change the QP's peer");
    require(path.grh.traffic_class == held.traffic_class && path.grh.hop_limit == held.hop_limit,
            "it is too late to change the QP's traffic class or hop limit");
  }
  verbs_.ah_attr = path;
}

// Real programs give retry counts above RC's 7, so any is taken.
void QpAttributes::apply_rc_timeout(const ibv_qp_attr& from, int mask, ibv_qp_state state) {
  const Taker take{mask, state};
  take(IBV_QP_TIMEOUT, "timeout", verbs_.timeout, from.timeout, IBV_QPS_RTS);
  take(IBV_QP_RETRY_CNT, "retry_cnt", verbs_.retry_cnt, from.retry_cnt, IBV_QPS_RTS);
  require_range("timeout", verbs_.timeout, 0, kMaxRcTimeout);
  has_rc_timeout_ = true;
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
  require_range("timeout", mrc_.timeout, 0, Connection::kMaxTimeoutLog);
  require_range("linear_cnt", mrc_.retry.linear_cnt, 0, layout::RetrySettings::kMaxLinear);
  require_range("exp_cnt", mrc_.retry.exp_cnt, 0, Connection::kRetryForever);
}

// A program that sets only one direction is taken to do the same at both ends. The other direction
// then keeps the requester within the responder, and otherwise takes no more than an equal share.
void QpAttributes::match_directions(ibv_qp_state state) {
  auto& [mpr, mpr_dest] = mrc_.mpr;
  auto& [wimm, wimm_dest] = mrc_.wimm;
  if (state >= IBV_QPS_RTS) return;
  // The peer's own defaults follow from its number.
  if ((verbs_given_ & IBV_QP_DEST_QPN) != 0) {
    const Direction allowed = windows_->send(qpn_, verbs_.dest_qp_num);
    if (!has(MRC_QP_MPR)) mpr = std::min(mpr, static_cast<uint8_t>(allowed.mpr));
    if (!has(MRC_QP_MAX_WIMM)) wimm = std::min(wimm, static_cast<uint16_t>(allowed.max_wimm));
  }
  if (!has(MRC_QP_MPR)) mpr = std::min(mpr, mpr_dest);
  // An end that takes no immediates may still send them.
  if (!has(MRC_QP_MAX_WIMM) && wimm_dest != 0) wimm = std::min(wimm, wimm_dest);
  if (state >= IBV_QPS_RTR) return;
  const Direction equal = equal_windows(*limits_, windows_->qps());
  if (has(MRC_QP_MPR) && !has(MRC_QP_MPR_DEST)) {
    const uint32_t least = std::min<uint32_t>(mpr_dest, equal.mpr);
    mpr_dest = static_cast<uint8_t>(std::clamp<uint32_t>(mpr, least, limits_->largest_mpr(1)));
  }
  if (has(MRC_QP_MAX_WIMM) && !has(MRC_QP_MAX_WIMM_DEST)) {
    const uint32_t least = std::min<uint32_t>(wimm_dest, equal.max_wimm);
    wimm_dest =
        static_cast<uint16_t>(std::clamp<uint32_t>(wimm, least, limits_->largest_max_wimm(1)));
  }
}

// RC's retries bound only the silence. As resends they would be spent by trims.
std::chrono::nanoseconds QpAttributes::give_up() const {
  if (has_rc_timeout_) {
    if (verbs_.timeout == 0) return Connection::kNever;
    return kRcTimeoutUnit * (int64_t{1} << verbs_.timeout) * (verbs_.retry_cnt + 1);
  }
  const bool forever = has(MRC_QP_RETRY_CNT) && mrc_.retry.exp_cnt == Connection::kRetryForever;
  return forever ? Connection::kNever : fabric_->give_up;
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
    connection.timeout = Connection::kTimeoutUnit * (int64_t{1} << mrc_.timeout);
  }
  connection.linear_retries = mrc_.retry.linear_cnt;
  connection.exponential_retries = mrc_.retry.exp_cnt;
  connection.dynamic_mpr = (mrc_.cap & MRC_QP_CAP_DYNAMIC_MPR) != 0;
  connection.give_up = give_up();
  connection.remote_write = allows_remote_writes();

  // Programs that do not care give 0, or a hop limit of 1, which would not pass the first switch.
  // The NIC sets the two ECN bits itself.
  const ibv_global_route& route = verbs_.ah_attr.grh;
  if (const uint32_t dscp = route.traffic_class >> 2; dscp != 0) connection.dscp = dscp;
  if (route.hop_limit > 1) connection.hop_limit = route.hop_limit;

  // Both `_DEST_UNSUPPORTED` flags describe the peer's responder, and leave ours as it is. The
  // requester needs no word of the peer's service time.
  if ((mrc_.cap & MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED) != 0) expect_no_trim_nacks(connection);
  return connection;
}

}  // namespace mrc::api
