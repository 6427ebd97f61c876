#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sim/report/result.hpp"
#include "sim/run/cluster.hpp"
#include "sim/workload/exchange.hpp"
#include "sim/workload/jobs.hpp"
#include "sim/workload/stream_host.hpp"

namespace mrc::sim {

/// A scenario's traffic and jobs on a cluster. Each host's application wakes on the edge on which a
/// completion reaches its memory, as one that polls would, and takes no time.
///
/// Every call is collective.
class Workload {
 public:
  /// Over all hosts.
  struct Tally {
    int64_t unfinished = 0;
    bool interrupted = false;
    uint64_t completions = 0;
    uint64_t packets_delivered = 0;
    uint64_t answers_received = 0;
    Time busy_until = 0;
  };

  /// `plans` must outlive it.
  Workload(Cluster& cluster, const std::vector<StreamPlan>& plans);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  /// Halts the hosts: taking thousands of QPs down through firmware would only cost time.
  ~Workload();

  /// Brings up the hosts, connects every QP and schedules the flows. False if it was interrupted.
  bool set_up();
  /// Call after every step of the cluster: the hosts' applications hear from each other.
  Tally catch_up();

  /// Gives each flow's and job's outcome, and adds the wrong bytes and completions that were seen.
  void report(Result& result);
  /// After report(): each unfinished QP, as the driver, firmware, NIC and wire have it.
  std::vector<std::string> describe_stuck(const Result& result);

 private:
  /// The sender's and the receiver's.
  struct StreamOutcome {
    StreamProgress progress[2];
    QueuePair* qps[2]{};

    [[nodiscard]] bool done() const { return progress[0].done && progress[1].done; }
  };

  std::map<uint32_t, Application> make_applications();
  void hear(const Word& word);
  void gather_streams();
  void report_streams(Result& result) const;
  void report_violations(Result& result);

  Cluster* cluster_;
  const std::vector<StreamPlan>* plans_;
  std::vector<uint32_t> hosts_;  // Of all ranks.
  OutOfBand post_;
  std::map<uint32_t, Application> applications_;
  std::map<uint32_t, StreamHost> streams_;
  Exchange exchange_;
  Jobs jobs_;
  std::vector<StreamOutcome> outcomes_;
};

}  // namespace mrc::sim
