// The rules that one sent frame must keep by itself, whatever came before it.
#pragma once

#include <cstdint>
#include <optional>

#include "sim/check/rules.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

/// Reserved bits, pad, code points and the envelope. `packet` is `frame`, decoded without fault.
/// `own_dscp` is that of the sending QP, if it has one.
void check_format(const Packet& packet, ByteView frame, const Network& network,
                  std::optional<std::uint8_t> own_dscp, RuleErrors& errors);

/// Addresses, keys, PDC ids and routing.
void check_addressing(const Packet& packet, const Terms& terms, RuleErrors& errors);

}  // namespace mrc::sim::wire
