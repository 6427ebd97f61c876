// The profiles of the OCP controller API. An attribute that is empty is left as it is by a change,
// and has never been set in the answer to a query.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "mrc/congestion.hpp"
#include "mrc/layout/commands.hpp"
#include "mrc/paths.hpp"

namespace mrc {

using ProfileKind = layout::ProfileKind;
using ProfileState = layout::ProfileState;
using EvMode = layout::EvMode;

enum class EvFormat : uint8_t { kUdp, kStructured, kSrv6 };

/// With no SRH.
constexpr layout::Routing routing_of(EvFormat format) {
  if (format == EvFormat::kSrv6) return layout::Routing::kSrv6;
  return format == EvFormat::kUdp ? layout::Routing::kEcmp : layout::Routing::kStructured;
}

/// An EV as it goes on the wire: a source port in 2 bytes, a structured EV in 4, or an outer
/// destination in 16 and then an SRH's segment, which is left out if it is zero.
using EvValue = std::array<uint8_t, 32>;

struct ListedEv {
  EvValue value{};
  uint32_t plane = 0;

  bool operator==(const ListedEv&) const = default;
};

/// One place in an explicit or generated profile.
struct EvEntry {
  std::optional<ListedEv> ev;  ///< Empty until it is filled in.
  EvState state{};             ///< The worst among the profile's QPs, and never `kSuspect`.
};

/// On the wire a field is `initial`, with the bits of `mask` taken from a number between `least`
/// and `most`.
struct EvField {
  uint32_t width = 0;
  uint32_t initial = 0;
  uint32_t least = 0;
  uint32_t most = 0;
  uint32_t mask = 0;

  bool operator==(const EvField&) const = default;
};

struct FormatProfile {
  std::optional<ProfileState> state;
  std::optional<EvFormat> format;              ///< Needed for OFFLINE.
  std::optional<std::vector<uint8_t>> widths;  ///< Needed for ONLINE. Bits, first hop first.
  uint32_t users = 0;                          ///< Reported: ONLINE EV profiles.
};

struct EvEventMask {
  bool good = false;
  bool assumed_bad = false;

  bool operator==(const EvEventMask&) const = default;
};

struct EvProfile {
  static constexpr uint32_t kMaxEvs = 256;

  std::optional<ProfileState> state;
  // OFFLINE needs these, but an automatic profile may omit `count` and only a generated one needs
  // `fields`.
  std::optional<EvMode> mode;
  std::optional<uint64_t> format_id;
  std::optional<uint32_t> count;               ///< Over all planes. Changing it empties the list.
  std::optional<std::vector<EvField>> fields;  ///< May change while ONLINE.
  std::optional<uint32_t> min_active;
  std::optional<EvEventMask> events;  ///< May change while ONLINE.
  uint32_t users = 0;                 ///< Reported: QPs.
};

struct CcProfile {
  std::optional<ProfileState> state;
  std::optional<Congestion> algorithm;  ///< Needed for OFFLINE.
  std::optional<NsccParameters> nscc;   ///< Needed for ONLINE under NSCC, and may change there.
  uint32_t users = 0;                   ///< Reported: QPs.
};

}  // namespace mrc
