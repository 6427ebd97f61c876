// Shares out a flow's time among its causes, from what was seen at its two NICs' connectors.
#pragma once

#include <cstdint>

#include "sim/report/bottleneck/qp_watch.hpp"
#include "sim/report/slowest_flow.hpp"

namespace mrc::sim {

struct Scenario;

/// A NIC that takes more of its cycles than this for each packet is waiting for something.
inline constexpr Time kSlowestSteadyCycles = 12;

/// What the sender's NIC showed between a flow's start and its finish.
struct SenderEvidence {
  std::uint32_t flow = 0;
  Time start = 0;
  Time finish = 0;
  std::uint32_t ports = 0;  ///< A bit for each that it used.
  Time link_busy = 0;       ///< Of the busiest of those, with any flow's frames.
  Time bus_busy = 0;        ///< Of the busiest DMA channel.
  /// How long those ports stood idle between its packets, on average, by the cause that was
  /// evident.
  TimeByCause idle;
  Time last_new_packet = 0;
  // When each sign was last seen, or long before time 0.
  Time lost = -kNever / 2;       ///< A resend that no NACK had asked for.
  Time refused = -kNever / 2;    ///< The receiver had no room, or asked it to slow down.
  Time congested = -kNever / 2;  ///< A switch marked or trimmed a packet.
  QpWindows windows;
  std::uint32_t depth = 0;
};

/// What the receiver's NIC showed in the same period, of all its flows.
struct ReceiverEvidence {
  Time link_busy = 0;
  Time bus_busy = 0;
  std::uint64_t frames = 0;
};

SlowestFlow diagnose(const Scenario& scenario, const SenderEvidence& sender,
                     const ReceiverEvidence& receiver);

}  // namespace mrc::sim
