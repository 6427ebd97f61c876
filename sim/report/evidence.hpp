// Finds faulty links from what the NICs know: which of their source routes lost frames. It is not
// told of the scenario's faults.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/report/records.hpp"

namespace mrc::sim {

struct Suspicion {
  /// More than one if the same paths cross them all, so that nothing tells them apart.
  std::vector<LinkEnds> cables;
  bool dead = false;          ///< Its paths were given up. Otherwise they only lost frames.
  std::uint64_t failing = 0;  ///< Paths across it that did so.
  std::uint64_t healthy = 0;  ///< Those that still carried frames afterwards, and did not.
  std::uint64_t senders = 0;
  std::uint64_t writes_lost = 0;
  std::uint64_t probes_lost = 0;
  Time first_loss = kNever;
};

inline constexpr std::size_t kMostSuspicions = 16;

/// The strongest first. Empty under ECMP, where a NIC does not know its paths' links.
std::vector<Suspicion> weigh_evidence(const Scenario& scenario, const Records& records);

}  // namespace mrc::sim
