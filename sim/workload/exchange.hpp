#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "sim/report/result.hpp"
#include "sim/workload/exchange_host.hpp"
#include "sim/workload/stuck.hpp"

namespace mrc::sim {

/// The flows that share a QP for each pair of hosts, with their triggers and rings.
class Exchange {
 public:
  /// `applications` are those of this rank's hosts.
  Exchange(Cluster& cluster, std::map<uint32_t, Application>& applications);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  /// Null if the host has no such flows.
  ExchangeHost* at(uint32_t host);

  /// Collective.
  void report(Result& result);
  /// After report().
  std::vector<StuckConnection> stuck();

 private:
  Triggers make_triggers();
  void make_rings();
  void share_progress();
  void check_rings();
  [[nodiscard]] bool ended_well(uint32_t flow) const;

  Cluster* cluster_;
  const Scenario* scenario_;
  std::map<uint32_t, Application>* applications_;
  ExchangeState state_;
  std::map<uint32_t, ExchangeHost> hosts_;
};

}  // namespace mrc::sim
