#pragma once

#include <cstdint>
#include <vector>

#include "sim/network/clos/link.hpp"

namespace mrc::sim {

/// One link that the evidence points to.
struct Suspicion {
  enum class Symptom : std::uint8_t { kNoSignal, kDead, kLossy };

  /// Each is named from its lower end. There are several if the evidence cannot tell which it is.
  std::vector<LinkEnds> cables;
  Symptom symptom = Symptom::kLossy;
  std::uint64_t missing = 0;  ///< Frames.
  std::uint64_t sent = 0;     ///< Across it, from the first that went missing to the last.
  std::uint64_t senders = 0;  ///< Of the missing frames.
  Time since = kNever;        ///< When the first of them left its NIC.
};

}  // namespace mrc::sim
