#pragma once

#include "mrc.h"
#include "mrc/connection.hpp"
#include "mrc/nic.hpp"

namespace mrc::api {

/// Every entry of the GID table holds the host's one address. Programs ask for index 3 unprompted.
inline constexpr int kGidCount = 4;

ibv_mtu to_verbs_mtu(uint32_t bytes);

/// The arguments of one modify_qp. A structure may be null if its mask is 0.
struct QpChange {
  const ibv_qp_attr* verbs = nullptr;
  int verbs_mask = 0;
  const mrc_qp_attr* mrc = nullptr;
  int mrc_mask = 0;
  /// ibv_modify_qp keeps a kernel's rules, and only its timeout and retry count have an effect.
  bool from_verbs = false;
};

/// What a QP has been told since RESET, over defaults that are the same on every host of a fabric.
class QpAttributes {
 public:
  /// The first three must outlive it.
  QpAttributes(const Connection& fabric, const WindowPlan& windows, const Limits& limits,
               uint32_t qpn);

  /// Checks and takes a change to a QP that is in `state`. It may be half done when it throws.
  void apply(const QpChange& change, ibv_qp_state state);
  /// Sets both first PSNs.
  void start_at(uint32_t psn) noexcept { verbs_.rq_psn = verbs_.sq_psn = psn; }

  [[nodiscard]] Connection connection() const;
  [[nodiscard]] const ibv_qp_attr& verbs() const noexcept { return verbs_; }
  [[nodiscard]] const mrc_qp_attr& mrc() const noexcept { return mrc_; }
  /// Whether the program has given this attribute of mrc_qp_attr_mask.
  [[nodiscard]] bool has(int attribute) const noexcept { return (given_ & attribute) != 0; }
  [[nodiscard]] bool gives_psn() const noexcept {
    return (verbs_given_ & (IBV_QP_RQ_PSN | IBV_QP_SQ_PSN)) != 0;
  }
  [[nodiscard]] bool allows_remote_writes() const noexcept {
    return (verbs_.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0;
  }

 private:
  void apply_verbs(const ibv_qp_attr& from, int mask, ibv_qp_state state);
  void apply_path(const ibv_ah_attr& path, ibv_qp_state state);
  void apply_rc_timeout(const ibv_qp_attr& from, int mask, ibv_qp_state state);
  void apply_mrc(const mrc_qp_attr& from, int mask, ibv_qp_state state);
  void match_directions(ibv_qp_state state);
  [[nodiscard]] std::chrono::nanoseconds give_up() const;

  const Connection* fabric_;
  const WindowPlan* windows_;
  const Limits* limits_;
  uint32_t qpn_;
  ibv_qp_attr verbs_{};
  mrc_qp_attr mrc_{};
  int given_ = 0;
  int verbs_given_ = 0;
  bool has_rc_timeout_ = false;
};

}  // namespace mrc::api
