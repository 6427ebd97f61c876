#include "sim/serve/watch/qp_record.hpp"

#include <fmt/core.h>

#include "sim/host/access_log.hpp"

namespace mrc::sim {

using layout::QpState;

void QpRecord::follow(const Command& command) {
  switch (command.header.opcode) {
    case layout::CommandOpcode::kCreateQp:
      ring_size = 1U << command.as<layout::QpArguments>().request.ring_log;
      break;
    case layout::CommandOpcode::kInitQp:
      state = QpState::kInit;
      break;
    case layout::CommandOpcode::kReadyToReceive: {
      const auto arguments = command.as<layout::ReceiveArguments>();
      state = QpState::kReadyToReceive;
      listed.peer_address = peer_address(arguments);
      listed.peer_qpn = arguments.peer.qpn;
      break;
    }
    case layout::CommandOpcode::kReadyToSend: {
      const auto arguments = command.as<layout::SendArguments>();
      const auto congestion = layout::CongestionSettings::unpack(arguments.congestion);
      state = QpState::kReadyToSend;
      first_uncompleted = static_cast<uint16_t>(arguments.numbers.msn);
      first_unposted = first_uncompleted;
      if (congestion.nscc) profile = congestion.profile;
      break;
    }
    case layout::CommandOpcode::kFailQp:
      state = QpState::kError;
      break;
    case layout::CommandOpcode::kResetQp:
      *this = {{listed.number, listed.process}, QpState::kReset, ring_size};
      break;
    default:
      break;
  }
}

bool QpRecord::ring(const Doorbell& doorbell, uint32_t value, const Complaint& complain) {
  if (doorbell.kind != Doorbell::Kind::kSend) {
    if (state != QpState::kReset) return true;
    complain(
        fmt::format("doorbell on {}, a QP in the state reset", register_name(doorbell.address)));
    return false;
  }
  const auto posted = static_cast<uint16_t>(value);
  const uint16_t before = first_unposted - first_uncompleted;
  const uint16_t after = posted - first_uncompleted;
  if (after < before || after > ring_size) {
    complain(
        fmt::format("send ring overrun: QP {}'s doorbell went from {} to {}, but its ring holds {} "
                    "requests and {} is the first that has not completed",
                    listed.number, first_unposted, posted, ring_size, first_uncompleted));
    return false;
  }
  if (state != QpState::kReadyToSend && state != QpState::kError) {
    complain(fmt::format("send doorbell on QP {}, which is in the state {}", listed.number,
                         name_of(state)));
    return false;
  }
  first_unposted = posted;
  return true;
}

}  // namespace mrc::sim
