// What the wire checker's three sets of rules share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/check/connection.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

/// What is wrong with one frame.
using RuleErrors = std::vector<std::string>;

/// A connection as one of its ends sees it.
struct Terms {
  Network network;
  Endpoint self;
  Endpoint peer;
  std::uint32_t mtu;
  std::uint16_t pkey;
};

/// A packet's place in its connection. It starts at 0 and, unlike a PSN, never wraps.
using Position = std::int64_t;

class PsnSpace {
 public:
  explicit PsnSpace(std::uint32_t first_psn) : first_psn_{first_psn} {}

  [[nodiscard]] std::uint32_t psn(Position position) const {
    return static_cast<std::uint32_t>(first_psn_ + position) & kPsnMask;
  }
  [[nodiscard]] Position position(std::uint32_t of_psn, Position near) const {
    return near + psn_distance(psn(near), of_psn);
  }

 private:
  std::uint32_t first_psn_;
};

/// How many packets may overtake one that waits inside a NIC, beyond what its window allows.
constexpr Position kOvertaking = 1024;

/// Whether a write's payload has the length that its opcode and `dmalen` call for (Table 6-14).
inline bool has_right_length(const Packet& packet, std::uint32_t mtu) {
  const Opcode opcode = packet.bth.opcode;
  const std::uint32_t total = packet.reth.dmalen;
  const std::size_t size = packet.payload_size();
  if (starts_message(opcode) && ends_message(opcode)) return total <= mtu && size == total;
  return total > mtu && size == (ends_message(opcode) ? (total - 1) % mtu + 1 : mtu);
}

}  // namespace mrc::sim::wire
