#include "sim/run/suspects.hpp"

#include <map>
#include <utility>

#include "sim/report/evidence/evidence.hpp"
#include "sim/run/part_settings.hpp"

namespace mrc::sim {
namespace {

/// Of the NICs' own links and those that a missing frame was to cross.
std::vector<LinkEnds> cables_that_lost_signal(const Cluster& cluster,
                                              const std::vector<SentFrame>& missing) {
  const FabricSettings& fabric = cluster.scenario().fabric;
  std::map<uint64_t, LinkEnds> cables;
  for (const std::vector<uint32_t>& hosts : cluster.ranks().share(cluster.hosts())) {
    for (const uint32_t host : hosts) {
      for (uint32_t plane = 0; plane < fabric.planes; ++plane) {
        const LinkEnds own{plane, {NodeKind::kHost, host}, {NodeKind::kLeaf, fabric.leaf_of(host)}};
        cables.emplace(own.id(), own);
      }
    }
  }
  for (const SentFrame& frame : missing) {
    for (const LinkEnds& cable : frame.cables) cables.emplace(cable.id(), cable);
  }
  const ClosSettings settings = clos_settings(cluster.scenario());
  std::vector<LinkEnds> down;
  for (const auto& [id, cable] : cables) {
    if (has_lost_signal(settings, cable, cluster.now())) down.push_back(cable);
  }
  return down;
}

}  // namespace

std::vector<Suspicion> find_suspects(Cluster& cluster) {
  const FrameLedger* ledger = cluster.close_ledger();
  if (ledger == nullptr) return {};
  Evidence evidence;
  for (std::vector<SentFrame>& frames : cluster.ranks().share(ledger->unaccounted())) {
    std::ranges::move(frames, std::back_inserter(evidence.missing));
  }
  evidence.down = cables_that_lost_signal(cluster, evidence.missing);
  if (!evidence.missing.empty()) {
    std::vector<std::pair<uint64_t, Series>> own{ledger->traffic().begin(),
                                                 ledger->traffic().end()};
    for (auto& [id, series] : cluster.ranks().gather(std::move(own))) {
      evidence.traffic[id].add(std::move(series));
    }
  }
  return weigh_evidence(std::move(evidence));
}

}  // namespace mrc::sim
