#pragma once

#include <cstdint>

#include "sim/kernel/violations.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/run/cluster.hpp"
#include "sim/workload/out_of_band.hpp"

namespace mrc::sim {

/// What all of one host's traffic shares. Only that host's thread touches it.
struct Application {
  Cluster* cluster = nullptr;
  OutOfBand* post = nullptr;
  uint32_t host = 0;
  Violations violations;  ///< Wrong bytes and completions.
  uint64_t completions = 0;
  /// Work begun here less work ended here. Only the sum over all hosts means anything.
  int64_t unfinished = 0;
  Time busy_until = 0;  ///< With work that needs no NIC, such as compute.

  [[nodiscard]] const Scenario& scenario() const { return cluster->scenario(); }
  [[nodiscard]] SimulatedNic& nic() const { return cluster->host(host).nic(); }
  [[nodiscard]] HostMemory& memory() const { return cluster->host(host).memory(); }
  [[nodiscard]] ProtectionDomain& domain() const { return cluster->domain(host); }
  [[nodiscard]] FlowWatch* flow_watch() const { return cluster->flow_watch(host); }

  void tell(uint32_t to, Word::Kind kind, uint32_t subject, uint64_t first = 0,
            uint64_t second = 0) const {
    post->tell({host, to, kind, subject, nic().now(), first, second});
  }
  /// From when a word may affect this host's NIC.
  [[nodiscard]] Time heard(const Word& word) const {
    return word.time + scenario().trigger_latency();
  }
};

}  // namespace mrc::sim
