#include "sim/report/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace mrc::sim {
namespace {

/// Each is named from its lower end. Answers come back the same way, so direction cannot be told.
std::vector<LinkEnds> cables_of(const FabricSettings& fabric, std::uint32_t host,
                                const PathRecord& path) {
  std::vector<LinkEnds> cables;
  const std::uint32_t own_leaf = fabric.leaf_of(host);
  const std::uint32_t peer_leaf = fabric.leaf_of(path.peer);
  for (const std::uint32_t end : {host, path.peer}) {
    const Node leaf{NodeKind::kLeaf, fabric.leaf_of(end)};
    cables.push_back({path.plane, {NodeKind::kHost, end}, leaf});
    if (own_leaf == peer_leaf) continue;
    const Node spine{NodeKind::kSpine, fabric.spine_on(path.uplink, fabric.pod_of(leaf.index))};
    cables.push_back({path.plane, leaf, spine});
    if (fabric.pod_of(own_leaf) == fabric.pod_of(peer_leaf)) continue;
    cables.push_back({path.plane, spine, {NodeKind::kCore, path.uplink}});
  }
  return cables;
}

struct Witness {
  std::uint32_t host = 0;
  const PathRecord* path = nullptr;
  bool explained = false;

  [[nodiscard]] bool accuses(bool of_death) const {
    return of_death ? path->went_bad : path->first_loss != kNever;
  }
};

struct Cable {
  LinkEnds ends;
  std::vector<Witness*> witnesses;
};

/// The case against one cable.
struct Case {
  Suspicion suspicion;
  std::vector<Witness*> accusers;  ///< Those that no earlier suspicion explains.

  /// Heavy loss also makes a NIC give some paths up, while their neighbours go on working.
  [[nodiscard]] bool refuted() const {
    return suspicion.dead && suspicion.failing < 4 * suspicion.healthy;
  }

  /// One path that works speaks against a cable's death. A lossy cable spares some of its paths,
  /// so its strength is the log of how much likelier it makes what was seen than a sound one does.
  [[nodiscard]] auto strength() const {
    constexpr double kStrayFailures = 0.02;  // The share of a sound cable's paths.
    const auto failing = static_cast<double>(accusers.size());
    const auto healthy = static_cast<double>(suspicion.healthy);
    const double share = failing / (failing + healthy);
    if (suspicion.dead) return std::tuple{share, accusers.size()};
    double odds = failing * std::log(share / kStrayFailures);
    if (healthy > 0) odds += healthy * std::log((1 - share) / (1 - kStrayFailures));
    return std::tuple{odds, accusers.size()};
  }
};

Case make_case(const Cable& cable, bool of_death) {
  Case made{{.cables = {cable.ends}, .dead = of_death}};
  Suspicion& suspicion = made.suspicion;
  std::set<std::uint32_t> senders;
  for (Witness* witness : cable.witnesses) {
    if (!witness->accuses(of_death)) continue;
    if (!witness->explained) made.accusers.push_back(witness);
    senders.insert(witness->host);
    ++suspicion.failing;
    suspicion.writes_lost += witness->path->writes_lost;
    suspicion.probes_lost += witness->path->probes_lost;
    suspicion.first_loss = std::min(suspicion.first_loss, witness->path->first_loss);
  }
  suspicion.senders = senders.size();
  suspicion.healthy = std::ranges::count_if(cable.witnesses, [&](const Witness* witness) {
    return !witness->accuses(of_death) && witness->path->last_success > suspicion.first_loss;
  });
  return made;
}

/// Takes the strongest case, until every failing path crosses a cable that has been named.
void explain(const std::map<std::uint64_t, Cable>& cables, bool of_death,
             std::vector<Suspicion>& suspicions) {
  while (suspicions.size() < kMostSuspicions) {
    Case best;
    for (const auto& [id, cable] : cables) {
      Case next = make_case(cable, of_death);
      if (next.accusers.empty() || next.refuted()) continue;
      if (best.accusers.empty() || next.strength() > best.strength()) {
        best = std::move(next);
      } else if (next.strength() == best.strength() && next.accusers == best.accusers) {
        best.suspicion.cables.push_back(cable.ends);
      }
    }
    if (best.accusers.empty()) return;
    for (Witness* witness : best.accusers) witness->explained = true;
    suspicions.push_back(std::move(best.suspicion));
  }
}

}  // namespace

std::vector<Suspicion> weigh_evidence(const Scenario& scenario, const Records& records) {
  if (scenario.transport.routing == RoutingMode::kEcmp) return {};
  std::vector<Witness> witnesses;
  for (const auto& [index, host] : records.hosts) {
    for (const PathRecord& path : host.paths) witnesses.push_back({index, &path});
  }

  std::map<std::uint64_t, Cable> accused;
  for (const Witness& witness : witnesses) {
    if (!witness.accuses(false)) continue;
    for (const LinkEnds& ends : cables_of(scenario.fabric, witness.host, *witness.path)) {
      accused.try_emplace(ends.id(), Cable{ends});
    }
  }
  for (Witness& witness : witnesses) {
    for (const LinkEnds& ends : cables_of(scenario.fabric, witness.host, *witness.path)) {
      const auto cable = accused.find(ends.id());
      if (cable != accused.end()) cable->second.witnesses.push_back(&witness);
    }
  }

  std::vector<Suspicion> suspicions;
  for (const bool of_death : {true, false}) explain(accused, of_death, suspicions);
  return suspicions;
}

}  // namespace mrc::sim
