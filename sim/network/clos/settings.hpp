// All that the switches and links are told. They know nothing of the NICs but their frames.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/kernel/time.hpp"
#include "sim/network/frame.hpp"

namespace mrc::sim {

struct FabricSettings {
  std::uint32_t planes = 0;
  std::uint32_t leaves = 4;
  std::uint32_t hosts_per_leaf = 4;
  std::uint32_t spines = 4;  ///< In each pod of each plane.
  std::uint32_t pods = 1;    ///< They share the leaves equally. More than one make a third tier.
  std::uint32_t cores = 0;  ///< In each plane. Core c has a link to spine c % `spines` of each pod.
  Time link_latency = 500 * kNanosecond;
  Time switch_latency = 0;
  Time convergence = kNever;  ///< From a link's failure until every switch hashes around it.
  std::uint64_t queue_bytes = 0;
  std::uint64_t priority_queue_bytes = 0;
  std::uint64_t ecn_min_bytes = 0;
  std::uint64_t ecn_max_bytes = 0;
  bool ecn_last_hop = false;
  bool trimming = true;
  std::uint32_t trim_bytes = 146;  ///< Through the TSETH in the longest envelope.
  /// The most of a port's time that trimmed headers take while data waits. 1 is strict priority.
  double trimmed_share = 1;

  [[nodiscard]] std::uint32_t hosts() const { return leaves * hosts_per_leaf; }
  [[nodiscard]] std::uint32_t leaf_of(std::uint32_t host) const { return host / hosts_per_leaf; }
  [[nodiscard]] std::uint32_t downlink_of(std::uint32_t host) const {
    return host % hosts_per_leaf;
  }
  [[nodiscard]] std::uint32_t pod_of(std::uint32_t leaf) const { return leaf / (leaves / pods); }
  /// Spines are numbered through the plane, pod by pod.
  [[nodiscard]] std::uint32_t all_spines() const { return pods * spines; }
  /// The ways up from a leaf, one to each switch of the top tier.
  [[nodiscard]] std::uint32_t uplinks() const { return pods > 1 ? cores : spines; }
  /// The spine of a pod that lies on such a way.
  [[nodiscard]] std::uint32_t spine_on(std::uint32_t uplink, std::uint32_t pod) const {
    return pod * spines + uplink % spines;
  }
  [[nodiscard]] std::uint32_t links_between(std::uint32_t host, std::uint32_t other) const {
    if (leaf_of(host) == leaf_of(other)) return 2;
    return pod_of(leaf_of(host)) == pod_of(leaf_of(other)) ? 4 : 6;
  }
};

enum class FaultKind : std::uint8_t { kBlackhole, kDown, kLoss, kCorrupt, kSlow };

struct Fault {
  FaultKind kind = FaultKind::kBlackhole;
  std::optional<std::uint32_t> plane;
  std::optional<std::uint32_t> leaf;
  std::optional<std::uint32_t> spine;
  std::optional<std::uint32_t> core;
  std::optional<std::uint32_t> host;
  Time at = 0;
  Time until = kNever;
  Time every = 0;     ///< The period with which [at, until) repeats; 0 for once.
  double rate = 0;    ///< Of `loss` and `corrupt`.
  double factor = 1;  ///< Of `slow`.
};

/// The DSCPs by which a switch picks a queue, and those that it gives to what it trims.
struct SwitchClasses {
  std::uint8_t trimmable = 0;
  std::uint8_t resend = 0;
  std::uint8_t trimmed = 0;
  std::uint8_t trimmed_last_hop = 0;
  std::uint8_t control = 0;

  [[nodiscard]] bool is_trimmable(std::uint8_t dscp) const {
    return dscp == trimmable || dscp == resend;
  }
  [[nodiscard]] bool is_trimmed(std::uint8_t dscp) const {
    return dscp == trimmed || dscp == trimmed_last_hop;
  }
};

/// How a switch picks the way up for a frame without uSIDs: by ECMP's hash, or by the field that
/// holds the top half of a structured EV.
enum class Steering : std::uint8_t { kHash, kFlowLabel, kSourcePort };

struct ClosSettings {
  std::uint64_t seed = 0;
  std::uint32_t link_mbps = 0;
  FabricSettings fabric;
  SwitchClasses classes;
  Steering steering = Steering::kHash;
  std::vector<Fault> faults;
};

}  // namespace mrc::sim
