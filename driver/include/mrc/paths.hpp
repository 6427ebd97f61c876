#pragma once

#include <cstdint>

#include "mrc/layout/registers.hpp"

namespace mrc {

/// One of a QP's EVs. QpReport gives its planes, each of which has an equal share of its EVs.
struct Ev {
  uint32_t plane = 0;
  uint32_t number = 0;  ///< Within the plane, from 0.

  bool operator==(const Ev&) const = default;
};

using EvState = layout::EvState;

struct EvStatus {
  EvState state{};
  uint32_t throttle = 0;  ///< The rounds in 16 that it is passed over, after trims.
  uint32_t uplink = 0;
  bool on_spare = false;
};

/// A link from this NIC's leaf to a spine.
struct Uplink {
  uint32_t plane = 0;
  uint32_t number = 0;
};

}  // namespace mrc
