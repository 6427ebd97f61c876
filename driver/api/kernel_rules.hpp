// What Linux asks of ibv_modify_qp on an RC QP of a RoCE device. The NIC needs less, but a program
// that passes here must not fail on hardware.
#pragma once

#include "driver/api/adapter.hpp"
#include "driver/api/qp_attributes.hpp"

namespace mrc::api {

/// MRC has no reads, but every RC program must give depths for them, and most give 1 or 16.
inline constexpr int kMaxReadDepth = 16;

/// For a step that exists, of a QP that is on `port`. Fails with EINVAL.
void require_as_kernel_does(const QpChange& change, ibv_qp_state from, ibv_qp_state to,
                            uint32_t port, const Adapter& adapter);

}  // namespace mrc::api
