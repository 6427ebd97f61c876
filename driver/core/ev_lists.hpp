#pragma once

#include <cstddef>
#include <cstdint>

namespace mrc {

/// In an EV profile's notes: the digest of its list. Whoever changes the list clears it first.
inline constexpr size_t kDigestNote = 1;
inline constexpr uint32_t kNoDigest = 0;

}  // namespace mrc
