// The arithmetic of folded Clos fabrics at full bisection. See docs/guides/analysis.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mrc::sim {

struct PlanRequest {
  std::uint32_t radix = 0;  ///< A switch's ports, each as fast as one plane of a NIC.
  std::uint32_t planes = 0;
  std::uint32_t tiers = 2;
  std::optional<double> switch_watts;
  std::optional<double> optic_watts;
};

/// The largest fabric of one shape. Counts are of all planes together.
struct Clos {
  std::uint32_t radix = 0;
  std::uint32_t planes = 0;
  std::uint32_t tiers = 0;

  std::uint64_t hosts = 0;
  std::uint64_t switches = 0;
  std::uint64_t links = 0;   ///< The hosts' included.
  std::uint64_t optics = 0;  ///< Modules as fast as a whole NIC, at both ends of every link.
  std::uint32_t hops = 0;    ///< Switches on the longest path.
  std::uint64_t paths = 0;   ///< Between two hosts that far apart.
  std::optional<double> watts;

  std::uint64_t static_routes = 0;     ///< On a switch, under SRv6.
  std::uint64_t prefix_routes = 0;     ///< On a leaf that routes by destination.
  std::uint64_t prefix_next_hops = 0;  ///< In all those routes.

  // The share of capacity that one failure takes.
  double host_link_loss = 0;          ///< Of that host's.
  double leaf_loss = 0;               ///< Of each of its hosts'.
  std::optional<double> uplink_loss;  ///< Of that leaf's.
  double top_switch_loss = 0;         ///< Of the bisection.

  [[nodiscard]] double per_host(double total) const { return total / static_cast<double>(hosts); }
};

struct Plan {
  Clos fabric;
  /// The same switches with ports as fast as a whole NIC: the most tiers that reach fewer hosts,
  /// and the fewest that reach as many. Empty if `fabric` is one, or the ports cannot be joined.
  std::vector<Clos> single_plane;
};

/// Throws InputError.
Plan make_plan(const PlanRequest& request);

std::string to_json(const Plan& plan);
std::string to_table(const Plan& plan);

}  // namespace mrc::sim
