#include "sim/run/slowest_flow.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "sim/report/bottleneck/flow_watch.hpp"

namespace mrc::sim {

std::optional<SlowestFlow> find_slowest_flow(Cluster& cluster, const Result& result) {
  std::vector<std::pair<uint32_t, SenderEvidence>> senders;
  for (const uint32_t host : cluster.hosts()) {
    const FlowWatch* watch = cluster.flow_watch(host);
    if (watch == nullptr) continue;
    const std::optional<SenderEvidence>& slowest = watch->slowest();
    if (slowest && result.flows.at(slowest->flow).status == "ok") {
      senders.emplace_back(slowest->flow, *slowest);
    }
  }
  senders = cluster.ranks().gather(std::move(senders));
  if (senders.empty()) return std::nullopt;
  const SenderEvidence& sender = std::ranges::max_element(senders, {}, [](const auto& entry) {
                                   return entry.second.finish - entry.second.start;
                                 })->second;

  const uint32_t host = result.flows[sender.flow].dst;
  const uint32_t rank = cluster.rank_of(host);
  ReceiverEvidence receiver;
  if (rank == cluster.ranks().index()) {
    receiver = cluster.flow_watch(host)->load().as_receiver(sender);
  }
  return diagnose(cluster.scenario(), sender, cluster.ranks().share(receiver).at(rank));
}

}  // namespace mrc::sim
