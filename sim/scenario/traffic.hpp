// The [[traffic]] entries, and the flows that they stand for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/reader.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

enum class Pattern : std::uint8_t { kWrite, kPermutation, kIncast, kAllToAll, kRing, kMatrix };

struct TrafficEntry {
  TableReader table;
  Pattern pattern = Pattern::kWrite;
  std::optional<std::uint32_t> src;
  std::optional<std::uint32_t> dst;
  std::optional<std::uint32_t> senders;
  std::optional<std::uint32_t> open;
  std::optional<std::filesystem::path> file;
  std::vector<std::uint32_t> hosts;  ///< Those that take part. Empty for all.
  Flow flow;                         ///< All but the identity and the hosts of each of its flows.
};

TrafficEntry read_traffic(TableReader table);

/// Fills `scenario.flows` and returns the number of QPs on the busiest NIC, counting those that
/// `job_qps` gives for each host. Throws InputError.
std::uint32_t expand_traffic(std::vector<TrafficEntry>& entries,
                             const std::map<std::uint32_t, std::uint32_t>& job_qps,
                             Scenario& scenario);

std::string too_many_hosts(const NicSettings& nic);

/// Throws InputError if the fabric has no such host.
void check_host(const TableReader& table, std::string_view key, std::optional<std::uint32_t> host,
                const FabricSettings& fabric);

}  // namespace mrc::sim
