#include "sim/run/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <string>

#include "sim/check/host_checkers.hpp"
#include "sim/host/access_log.hpp"
#include "sim/network/clos/observer.hpp"

namespace mrc::sim {
namespace {

void add_violation(Result& result, const std::string& what) {
  if (std::ranges::count(result.violations, what) == 0) result.violations.push_back(what);
}

using Counters = std::vector<std::pair<std::string, uint64_t>>;

void add_to(Counters& sums, const Counters& counters) {
  sums.resize(std::max(sums.size(), counters.size()));
  for (size_t index = 0; index < counters.size(); ++index) {
    sums[index].first = counters[index].first;
    sums[index].second += counters[index].second;
  }
}

Counters sum_counters(Cluster& cluster) {
  Counters own;
  std::mutex adding;
  cluster.for_each_host(cluster.hosts(), [&](uint32_t host) {
    const Counters counters = cluster.counters(host);
    const std::scoped_lock lock{adding};
    add_to(own, counters);
  });
  Counters all;
  for (const Counters& counters : cluster.ranks().share(own)) add_to(all, counters);
  return all;
}

GoodputSeries sum_goodput(const Cluster& cluster) {
  const GoodputSeries& own = cluster.goodput_series();
  GoodputSeries all;
  for (const auto& [interval, bytes] :
       cluster.ranks().share(std::pair{own.interval(), own.bytes()})) {
    Time time = 0;
    for (const uint64_t amount : bytes) all.add(std::exchange(time, time + interval), amount);
  }
  return all;
}

struct SharedStatistics : FabricStatistics {
  auto fields() {
    return std::tie(packets, control_lost, unroutable, unroutable_cause, first_unroutable, planes,
                    faults);
  }
};

FabricStatistics sum_statistics(const Cluster& cluster) {
  const auto parts = cluster.ranks().share(SharedStatistics{cluster.fabric_statistics()});
  FabricStatistics all = parts.front();
  for (const FabricStatistics& part : std::span{parts}.subspan(1)) all.add(part);
  return all;
}

// A packet whose first copy died inside its NIC, at a port with no signal, leaves with `rtx` set.
void count_first_copies_as_data(Cluster& cluster, PacketTotals& packets) {
  const uint64_t resent =
      std::min(packets.resent, cluster.ranks().sum(cluster.checker().packets_resent()));
  packets.data += std::exchange(packets.resent, resent) - resent;
}

void count_nacked_resends(Cluster& cluster, Result& result) {
  for (const uint32_t host : cluster.hosts()) {
    result.resent_for_trim += cluster.checker().of(host).resent_for_trim();
    result.resent_for_no_room += cluster.checker().of(host).resent_for_no_room();
  }
  result.resent_for_trim = cluster.ranks().sum(result.resent_for_trim);
  result.resent_for_no_room = cluster.ranks().sum(result.resent_for_no_room);
}

void merge_observers(const Cluster& cluster) {
  Observer* const observer = cluster.options().observer;
  if (observer == nullptr) return;
  std::vector<std::string> seen;
  if (!cluster.ranks().is_first()) seen.push_back(observer->pack());
  for (const std::string& packed : cluster.ranks().route(seen, [](const auto&) { return 0; })) {
    observer->merge(packed);
  }
}

// Not from getrusage, whose peak is that of the process that started this one if it was larger.
uint64_t peak_rss_bytes() {
  std::ifstream status{"/proc/self/status"};
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace

const char* verbs_name(CompletionStatus status) {
  using enum layout::CompletionStatus;
  switch (status) {
    case kSuccess:
      return "IBV_WC_SUCCESS";
    case kLocalLengthError:
      return "IBV_WC_LOC_LEN_ERR";
    case kLocalOperationError:
      return "IBV_WC_LOC_QP_OP_ERR";
    case kLocalProtectionError:
      return "IBV_WC_LOC_PROT_ERR";
    case kFlushed:
      return "IBV_WC_WR_FLUSH_ERR";
    case kLocalAccessError:
      return "IBV_WC_LOC_ACCESS_ERR";
    case kRemoteInvalidRequest:
      return "IBV_WC_REM_INV_REQ_ERR";
    case kRemoteAccessError:
      return "IBV_WC_REM_ACCESS_ERR";
    case kRemoteOperationError:
      return "IBV_WC_REM_OP_ERR";
    case kRetryExceeded:
      return "IBV_WC_RETRY_EXC_ERR";
  }
  return "IBV_WC_GENERAL_ERR";
}

void record_failure(Result& result, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    add_violation(result, error.what());
  }
}

void collect_outcome(Cluster& cluster, std::chrono::steady_clock::time_point began,
                     Result& result) {
  record_failure(result, [&] { result.counters = sum_counters(cluster); });
  for (const std::string& what : cluster.violations()) add_violation(result, what);
  result.goodput_series = sum_goodput(cluster);
  result.goodput_series.add(result.completion, 0);
  result.fabric = sum_statistics(cluster);
  count_first_copies_as_data(cluster, result.fabric.packets);
  count_nacked_resends(cluster, result);
  merge_observers(cluster);
  if (AccessLog* log = cluster.log()) log->flush();
  if (result.fabric.unroutable != 0) {
    add_violation(result, fmt::format("fabric: {} frames had no route", result.fabric.unroutable));
  }
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
  result.simulator = {cluster.ranks().sum(cluster.nic_cycles()), wall.count(),
                      cluster.ranks().sum(peak_rss_bytes())};
}

}  // namespace mrc::sim
