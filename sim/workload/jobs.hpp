#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/report/result.hpp"
#include "sim/workload/application.hpp"
#include "sim/workload/stuck.hpp"

namespace mrc::sim {

/// A scenario's jobs, each of whose ranks runs as an application on its host.
class Jobs {
 public:
  /// `applications` are those of this process's hosts.
  Jobs(Cluster& cluster, std::map<uint32_t, Application>& applications);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  // These three touch only the one host.
  /// Makes and connects its QPs. Returns false if it must first hear from a peer.
  bool set_up(uint32_t host);
  void hear(const Word& word);
  void poll(uint32_t host);

  /// Collective.
  void report(Result& result);
  /// After report(): where the first few unfinished ranks stand.
  [[nodiscard]] std::vector<std::string> describe_stuck(const Result& result) const;
  /// Collective. The QPs with slices under way.
  std::vector<StuckConnection> stuck();

 private:
  class Rank;

  [[nodiscard]] Rank* find(uint32_t host, uint32_t job) const;

  Cluster* cluster_;
  std::map<uint32_t, std::map<uint32_t, std::unique_ptr<Rank>>> ranks_;  // By host, then by job.
};

}  // namespace mrc::sim
