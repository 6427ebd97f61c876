// How long the NIC's pipelines take. The rates are those of docs/concepts/architecture.md. The
// latencies were read from the RTL's logs and captures of single packets, and
// docs/guides/fast-model.md lists them.
#pragma once

#include <cstdint>

#include "sim/kernel/clock.hpp"
#include "sim/nic/fast/parts/settings.hpp"

namespace mrc::sim::fast {

inline constexpr Time kTick = 128 * kNanosecond;
inline constexpr Time kTimeoutUnit = 8 * kTick;
/// Before any time that the model sees, yet safe to subtract.
inline constexpr Time kLongAgo = -(Time{1} << 60);

struct Timing {
  explicit Timing(const Settings& settings)
      : cycle{Clock{settings.clock_khz}.edge(1)},
        route{(settings.narrow() ? 38 : 22) * cycle},
        packet_spacing{(settings.forwards() ? 2 : 6) * cycle},
        held_ack_period{(settings.narrow() ? 524'288 : 32'768) * cycle} {}

  Time cycle;
  /// From a frame's being ready in its lane to its first bit. It is stamped at the start of this.
  Time route;
  Time packet_spacing;  ///< Of all lanes together.
  Time held_ack_period;

  Time firmware_access = 3 * cycle;
  Time doorbell_to_read = 11 * cycle;
  Time request_to_read = 26 * cycle;
  Time nack_spacing = 9 * cycle;   ///< A cycle more if the packet is resent at once.
  Time scan_spacing = 10 * cycle;  ///< For each missing packet, and two cycles more to resend it.
  Time scan_to_read = 3 * cycle;
  Time signal_spacing = 11 * cycle;  ///< Of congestion control.
  Time loss_to_cut = 20 * cycle;
  Time write_spacing = 6 * cycle;  ///< In one lane.
  Time lane_nack_spacing = 4 * cycle;
  Time piece_spacing = 3 * cycle;  ///< Likewise, of the entries of a gather list.

  Time arrival_to_write = 24 * cycle;
  Time arrival_to_feedback = 24 * cycle;
  Time arrival_to_nack = 20 * cycle;
  Time ack_to_completion = 29 * cycle;
  Time commit_to_completion = 13 * cycle;
  Time immediate_spacing = 6 * cycle;  ///< Of one QP.
  Time commit_to_reply = 5 * cycle;    ///< Packets that commit meanwhile share the reply.
  Time reply_to_lane = 10 * cycle;
  Time probe_to_lane = 6 * cycle;
  Time sack_spacing = 8 * cycle;
  Time ack_spacing = 6 * cycle;
  Time qp_sack_spacing = 12 * cycle;
  Time qp_ack_spacing = 16 * cycle;
};

}  // namespace mrc::sim::fast
