#include "driver/api/kernel_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include "driver/api/guard.hpp"

namespace mrc::api {
namespace {

struct StepMasks {
  int needed = 0;
  int optional = 0;
};

// An alternate path is for InfiniBand alone, so no step has it.
StepMasks masks_of(ibv_qp_state from, ibv_qp_state to) {
  constexpr int kOfInit = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
  constexpr int kOfRtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  constexpr int kOfRts = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                         IBV_QP_MAX_QP_RD_ATOMIC;
  constexpr int kInRts = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER |
                         IBV_QP_PATH_MIG_STATE | IBV_QP_RATE_LIMIT;
  switch (to) {
    case IBV_QPS_INIT:
      return {.needed = from == to ? 0 : kOfInit, .optional = kOfInit};
    case IBV_QPS_RTR:
      return {.needed = kOfRtr, .optional = IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX};
    case IBV_QPS_RTS:
      return {.needed = from == to ? 0 : kOfRts, .optional = kInRts};
    default:
      return {};
  }
}

/// Names the lowest bit of `mask`, if it has one.
void refuse_any(int mask, const char* complaint) {
  constexpr std::array kNames{"STATE",
                              "CUR_STATE",
                              "EN_SQD_ASYNC_NOTIFY",
                              "ACCESS_FLAGS",
                              "PKEY_INDEX",
                              "PORT",
                              "QKEY",
                              "AV",
                              "PATH_MTU",
                              "TIMEOUT",
                              "RETRY_CNT",
                              "RNR_RETRY",
                              "RQ_PSN",
                              "MAX_QP_RD_ATOMIC",
                              "ALT_PATH",
                              "MIN_RNR_TIMER",
                              "SQ_PSN",
                              "MAX_DEST_RD_ATOMIC",
                              "PATH_MIG_STATE",
                              "CAP",
                              "DEST_QPN"};
  static_assert(1 << (kNames.size() - 1) == IBV_QP_DEST_QPN);
  if (mask == 0) return;
  const auto bit = static_cast<size_t>(std::countr_zero(static_cast<unsigned>(mask)));
  const std::string name =
      bit < kNames.size() ? fmt::format("IBV_QP_{}", kNames[bit]) : fmt::format("bit {}", bit);
  throw Failure{EINVAL, fmt::format("this step of ibv_modify_qp {} {}", complaint, name)};
}

bool is_ipv4_gid(const ibv_gid& gid) {
  const IpAddress prefix = map_ipv4(0);
  return std::equal(prefix.begin(), prefix.end() - 4, gid.raw);
}

}  // namespace

void require_as_kernel_does(const QpChange& change, ibv_qp_state from, ibv_qp_state to,
                            uint32_t port, const Adapter& adapter) {
  const int mask = change.verbs_mask;
  const auto [needed, optional] = masks_of(from, to);
  refuse_any(needed & ~mask, "needs");
  refuse_any(mask & ~(IBV_QP_STATE | needed | optional), "does not take");

  const ibv_qp_attr& attr = need(change.verbs);
  const auto lacks = [&](int bit) { return (mask & bit) == 0; };
  require(lacks(IBV_QP_PORT) || adapter.ports().has(attr.port_num), "there is no such port");
  require(lacks(IBV_QP_MAX_QP_RD_ATOMIC) || attr.max_rd_atomic <= kMaxReadDepth,
          "max_rd_atomic is above the device's max_qp_init_rd_atom");
  require(lacks(IBV_QP_MAX_DEST_RD_ATOMIC) || attr.max_dest_rd_atomic <= kMaxReadDepth,
          "max_dest_rd_atomic is above the device's max_qp_rd_atom");
  if (lacks(IBV_QP_AV)) return;
  require(attr.ah_attr.port_num == port, "the address vector's port_num is not the QP's");
  require(is_ipv4_gid(attr.ah_attr.grh.dgid) == (adapter.info().ip_version == 4),
          "the peer's GID is not of the IP version of the port's");
}

}  // namespace mrc::api
