// The sizes of packets and the times of round trips, from which the driver derives its defaults.
#pragma once

#include <cstdint>

#include "mrc/defaults.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// The cycles that two NICs' pipelines add to a packet and its SACK, apart from moving the packet.
inline constexpr std::uint32_t kNicPipelineCycles = 90;

/// Bytes from the start of a frame to its BTH.
std::uint32_t envelope_bytes(const TransportSettings& transport);
/// A write packet's frame, without FCS.
std::uint32_t write_frame_bytes(const TransportSettings& transport, std::uint32_t payload,
                                bool immediate = false);
std::uint32_t full_frame_bytes(const TransportSettings& transport);

/// A frame and its SACK over an idle path, NIC pipelines included and host DMA not.
Time round_trip_over(const Scenario& scenario, std::uint32_t frame_bytes, std::uint32_t links);
Time idle_round_trip(const Scenario& scenario, std::uint32_t frame_bytes, bool across_spine);
Time base_round_trip(const Scenario& scenario);

/// The payload that a host's bus carries each way in full packets, or 0 if it sets no limit.
std::uint32_t bus_payload_mbps(const Scenario& scenario);

/// Reads `scenario.base_rtt`.
std::uint64_t default_queue_bytes(const Scenario& scenario);
/// Reads the queue size and the faults as well.
FabricEstimate estimate_fabric(const Scenario& scenario);

/// What the driver makes of that estimate, in a scenario's units.
struct TransportDefaults {
  bool nscc_can_run = false;
  std::uint32_t fixed_window = 0;
  Time fast_loss = 0;
  std::uint32_t timeout_exponent = 0;
};
TransportDefaults transport_defaults(const Scenario& scenario);

/// Reads the timeout and the retry counts as well.
Time default_no_progress(const Scenario& scenario);
/// Reads `run.no_progress`.
Time default_no_answer(const Scenario& scenario);

/// The shortest timeout that is no shorter than `timeout`, give or take the user's rounding.
std::uint32_t timeout_exponent_for(Time timeout);

/// The optional parts that the named profile's file leaves out.
layout::Omitted omitted_parts(std::string_view profile);

}  // namespace mrc::sim
