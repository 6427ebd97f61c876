#pragma once

#include <cstdint>
#include <functional>

#include "sim/check/connection.hpp"
#include "sim/wire/packet.hpp"
#include "tests/system/peer/peer_plan.hpp"
#include "tests/system/testbed/network.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {

/// A region as a request names it.
struct RemoteRegion {
  uint64_t address = 0;
  uint32_t key = 0;
};

/// Turns a good key into a bad one.
inline constexpr uint32_t kKeyError = 0x10'0000;

constexpr uint32_t immediate_of(size_t message) {
  return 0xC0DE'0000 + static_cast<uint32_t>(message);
}

/// What the two halves of a model's QP share. It must outlive them.
struct ModelContext {
  const PeerConnection* plan;
  wire::Endpoint model;
  wire::Endpoint nic;
  Time round_trip;
  Time calm_from;  ///< On the testbed's clock.
  Rng rng;
  Tally* tally;
  /// Gives a packet to one of the model's ports, and returns when it will start to leave.
  std::function<Time(wire::Packet)> send;

  void count(const char* what) const { ++(*tally)[what]; }
};

}  // namespace mrc::sim::trial
