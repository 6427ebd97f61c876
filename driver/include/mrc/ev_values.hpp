// How EVs are made from fields, and what they name under the address plan.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "mrc/named_profiles.hpp"

namespace mrc {

/// Throws Error unless the fields are sound, and fit the format's `widths` if there are any.
void check_ev_fields(std::span<const EvField> fields, std::span<const uint8_t> widths);

/// The wire bits for one number from each field.
EvValue expand_ev(std::span<const EvField> fields, std::span<const uint8_t> widths,
                  std::span<const uint32_t> numbers);

/// Shares `count` EVs among the planes of a mask. Every field varies from one EV to the next, and
/// no value comes twice before all have come once. A value that begins with `usid_block` gets its
/// plane in each uSID.
std::vector<ListedEv> generate_evs(std::span<const EvField> fields, std::span<const uint8_t> widths,
                                   uint32_t count, uint32_t planes,
                                   std::optional<uint32_t> usid_block);

/// The first spine that an SRv6 EV crosses, if it follows the address plan.
std::optional<uint32_t> spine_of(const EvValue& value, uint32_t usid_block);

}  // namespace mrc
