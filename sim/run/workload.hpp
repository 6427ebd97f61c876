#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/report/result.hpp"
#include "sim/run/cluster.hpp"
#include "sim/run/exchange.hpp"
#include "sim/run/stream.hpp"

namespace mrc::sim {

/// A scenario's traffic on a cluster. Each host's application wakes on the edge on which a
/// completion reaches its memory, as one that polls would, and takes no time.
class Workload {
 public:
  explicit Workload(Cluster& cluster) : cluster_{&cluster}, exchange_{cluster, violations_} {}
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  /// Brings up the hosts, connects every QP and schedules the flows.
  void set_up(const std::vector<StreamPlan>& plans);

  [[nodiscard]] bool done() const { return unfinished_ == 0 && exchange_.done(); }
  [[nodiscard]] uint64_t completions() const { return completions_ + exchange_.completions(); }

  /// Gives each flow's outcome, and adds the wrong bytes and completions that were seen.
  void report(Result& result);
  /// The state of each unfinished QP, as the driver, firmware, NIC and wire have it.
  std::vector<std::string> describe_stuck();

 private:
  /// What runs on one host.
  struct Application {
    uint64_t cq_entries_wanted = 0;  // By QPs that have no CQ yet.
    uint32_t cq_entries_free = 0;    // In the newest CQ.
    std::deque<CompletionQueue> cqs;
    std::unordered_map<uint32_t, Stream*> streams;  // By the number of the QP on this host.
  };

  CompletionQueue& reserve_cq(uint32_t host, uint32_t entries);
  void poll(Application& application, Time now);
  void take(Stream& stream, const Completion& completion, Time now);
  std::string describe_end(uint32_t host, QueuePair& qp);
  std::string describe_host(uint32_t host);

  Cluster* cluster_;
  Violations violations_;
  std::map<uint32_t, Application> applications_;
  std::deque<Stream> streams_;
  Exchange exchange_;
  uint64_t unfinished_ = 0;
  uint64_t completions_ = 0;
};

}  // namespace mrc::sim
