// A host's GID, by which verbs programs name it, is its IP address, with one exception. Programs
// take a GID whose low half is 0 for an empty entry, and the first host of an IPv6 prefix has such
// an address. Its GID has a mark there instead, which never goes on the wire.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "mrc/network.hpp"

namespace mrc {

/// "mrc". The last word, which holds the host's place in the fabric, stays 0.
inline constexpr std::array<uint8_t, 8> kGidMark{0x6d, 0x72, 0x63};

constexpr IpAddress gid_of(IpAddress address) {
  const auto low_half = address.begin() + 8;
  if (std::count(low_half, address.end(), 0) == 8) std::ranges::copy(kGidMark, low_half);
  return address;
}

/// Leaves an address as it is, so a peer may be named either way.
constexpr IpAddress address_of_gid(IpAddress gid) {
  const auto low_half = gid.begin() + 8;
  if (std::equal(low_half, gid.end(), kGidMark.begin())) std::fill(low_half, gid.end(), 0);
  return gid;
}

}  // namespace mrc
