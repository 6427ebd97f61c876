// Finds faulty links from the source routes of the frames that went missing. It is not told of the
// scenario's faults, nor where on its route any frame was lost.
#pragma once

#include <vector>

#include "sim/report/evidence/frame_ledger.hpp"
#include "sim/report/suspicion.hpp"

namespace mrc::sim {

struct Evidence {
  std::vector<SentFrame> missing;
  CableTraffic traffic;        ///< It includes the missing frames.
  std::vector<LinkEnds> down;  ///< Cables whose ports have reported a loss of signal.
};

/// Those that explain the most frames come first.
std::vector<Suspicion> weigh_evidence(Evidence evidence);

}  // namespace mrc::sim
