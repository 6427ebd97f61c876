#include "sim/run/outcome.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <string>

namespace mrc::sim {
namespace {

void add_violation(Result& result, const std::string& what) {
  if (std::ranges::count(result.violations, what) == 0) result.violations.push_back(what);
}

void add_counters(Cluster& cluster, Result& result) {
  for (const uint32_t host : cluster.hosts()) {
    const auto counters = cluster.counters(host);
    result.counters.resize(counters.size());
    for (size_t index = 0; index < counters.size(); ++index) {
      result.counters[index].first = counters[index].first;
      result.counters[index].second += counters[index].second;
    }
  }
}

uint64_t peak_rss_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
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
  record_failure(result, [&] { add_counters(cluster, result); });
  for (const std::string& what : cluster.violations()) add_violation(result, what);
  result.goodput_series = cluster.goodput_series();
  result.goodput_series.add(result.completion, 0);
  result.fabric = cluster.fabric().statistics();
  if (result.fabric.unroutable != 0) {
    add_violation(result, fmt::format("fabric: {} frames had no route", result.fabric.unroutable));
  }
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
  result.simulator = {cluster.nic_cycles(), wall.count(), peak_rss_bytes()};
}

}  // namespace mrc::sim
