#pragma once

#include <cstdint>
#include <optional>

#include "mrc/layout/rings.hpp"
#include "mrc/socket_device.hpp"
#include "sim/serve/watch/addresses.hpp"
#include "sim/serve/watch/command.hpp"
#include "sim/serve/watch/misuse.hpp"

namespace mrc::sim {

/// What is known of a QP from its commands, doorbells, completions and events.
struct QpRecord {
  /// Takes a command on it that firmware has carried out.
  void follow(const Command& command);
  /// Whether the NIC may be given this doorbell. If not, it complains.
  bool ring(const Doorbell& doorbell, uint32_t value, const Complaint& complain);
  void on_completion(const layout::Completion& send) {
    first_uncompleted = static_cast<uint16_t>(send.source.index + 1);
  }
  void on_error() {
    if (state != layout::QpState::kReset) state = layout::QpState::kError;
  }

  ServedQp listed;
  layout::QpState state = layout::QpState::kInit;
  uint32_t ring_size = 0;
  // MSNs.
  uint16_t first_uncompleted = 1;
  uint16_t first_unposted = 1;
  std::optional<uint32_t> profile;  ///< Under NSCC.
};

}  // namespace mrc::sim
