// The tables that a scenario has one of. Each is read in two steps: the constructor takes every
// key by itself, and `resolve`, once all keys are known to be sound, checks them against the rest
// and derives the missing ones.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/scenario/reader.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

class FabricKeys {
 public:
  FabricKeys(TableReader table, FabricSettings& fabric);
  void resolve_shape(Scenario& scenario) const;
  /// Needs the base RTT.
  void resolve_queues(Scenario& scenario) const;

 private:
  void resolve_cores(Scenario& scenario) const;

  TableReader table_;
  std::optional<std::uint32_t> planes_;
  std::optional<std::uint32_t> cores_;
  std::optional<std::uint32_t> queue_;
  std::optional<std::uint32_t> priority_queue_;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> ecn_;
};

class TransportKeys {
 public:
  TransportKeys(TableReader table, TransportSettings& transport);
  /// `required_ip_version` is that of a replay's addresses.
  void resolve_envelope(Scenario& scenario, std::optional<std::uint32_t> required_ip_version) const;
  /// Whether NICs and switches can tell the DSCPs apart, and the hop limit reaches every host.
  void check_classes(Scenario& scenario, Purpose purpose) const;
  /// Shares the NIC's pools among `qps` QPs.
  void resolve_pools(Scenario& scenario, std::uint32_t qps) const;
  /// Needs the base RTT, the queues and the faults.
  void resolve_timers(Scenario& scenario) const;

 private:
  TableReader table_;
  std::vector<std::string_view> given_classes_;
  std::optional<bool> runs_nscc_;
  NsccSettings nscc_;
  std::optional<std::uint32_t> ip_version_;
  std::optional<std::uint32_t> window_;
  std::optional<std::uint32_t> max_wimm_;
  std::optional<std::uint32_t> congestion_window_;
  std::optional<Time> timeout_;
  std::optional<Time> fast_loss_;
};

class EndpointKeys {
 public:
  EndpointKeys(TableReader table, Endpoint& endpoint);
  /// Returns the IP version of its addresses.
  [[nodiscard]] std::uint32_t resolve(const Scenario& scenario) const;

 private:
  void check_outer_addresses(const Scenario& scenario) const;

  TableReader table_;
};

}  // namespace mrc::sim
