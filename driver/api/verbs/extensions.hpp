// The extended verbs, which programs reach through their context, and the calls that are newer than
// the oldest header that this builds with.
#pragma once

#include <infiniband/verbs.h>

#include <cerrno>

#include "driver/api/guard.hpp"
#include "driver/api/qp.hpp"

namespace mrc::api {

int query_extended_device(ibv_context* context, const ibv_query_device_ex_input* input,
                          ibv_device_attr_ex* device_attr, size_t size);
int query_port(ibv_context* context, uint8_t port_num, ibv_port_attr* port_attr, size_t size);
ibv_cq_ex* create_extended_cq(ibv_context* context, ibv_cq_init_attr_ex* attr);
ibv_qp* create_extended_qp(ibv_context* context, ibv_qp_init_attr_ex* attr);

/// The start of ibv_mr_init_attr.
struct RegionDescription {
  static constexpr uint64_t kIova = 1;
  static constexpr uint64_t kAddress = 2;

  size_t length;
  int access;
  uint64_t given;
  uint64_t iova;
  void* addr;
};

ibv_mr* register_described(ibv_pd* pd,
                           const RegionDescription* description) __asm__("ibv_reg_mr_ex");
int query_port_speed(ibv_context* context, uint32_t port,
                     uint64_t* hundreds_of_mbps) __asm__("ibv_query_port_speed");

/// From an ibv_qp_init_attr, or its extended form.
template <typename Asked>
mrc_qp_init_attr initial_attributes(const Asked& asked, ibv_pd* pd) {
  if (number_in(asked.qp_type) != IBV_QPT_RC || asked.srq != nullptr) {
    throw Failure{EOPNOTSUPP, "there are only RC QPs, with receive queues of their own"};
  }
  return {.qp_context = asked.qp_context,
          .send_cq = static_cast<mrc_cq*>(asked.send_cq),
          .recv_cq = static_cast<mrc_cq*>(asked.recv_cq),
          .cap = asked.cap,
          .sq_sig_all = asked.sq_sig_all,
          .pd = pd};
}

}  // namespace mrc::api
