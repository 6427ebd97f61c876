#include "sim/workload/stuck.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sim/check/host_checkers.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kConnectionsShown = 16;

std::string describe_end(Cluster& cluster, uint32_t host, QueuePair& qp) {
  std::string state;
  try {
    const QpReport report = qp.query();
    state = fmt::format("{}, MPR {} out and {} in, {} EVs", name_of(report.state), report.send_mpr,
                        report.receive_mpr, report.evs);
  } catch (const Error& error) {
    state = error.what();
  }
  return fmt::format("  host{} QP {}: firmware: {}; wire: {}", host, qp.number(), state,
                     cluster.checker().describe(host, qp.number()));
}

std::string describe_host(Cluster& cluster, uint32_t host) {
  std::string text = fmt::format("host{}:", host);
  try {
    for (const auto& [name, value] : cluster.counters(host)) {
      if (value != 0) text += fmt::format(" {}={}", name, value);
    }
    while (const auto event = cluster.driver(host).next_async_event()) {
      text += fmt::format("; event {} of {}", name_of(event->kind), event->subject);
    }
  } catch (const Error& error) {
    text += fmt::format(" {}", error.what());
  }
  return text;
}

}  // namespace

std::vector<std::string> describe_connections(Cluster& cluster,
                                              std::span<const StuckConnection> stuck) {
  // Every rank numbers all the lines, and writes those about its own hosts.
  std::vector<std::pair<uint32_t, std::string>> own;
  uint32_t number = 0;
  const auto add = [&](bool is_own, const auto& write) {
    if (is_own) own.emplace_back(number, write());
    ++number;
  };
  const Ranks& ranks = cluster.ranks();

  std::set<uint32_t> hosts;
  const size_t shown = std::min(stuck.size(), kConnectionsShown);
  for (const StuckConnection& connection : stuck.first(shown)) {
    add(ranks.is_first(), [&] { return connection.progress; });
    for (const StuckConnection::End& end : {connection.sender, connection.receiver}) {
      add(end.qp != nullptr, [&] { return describe_end(cluster, end.host, *end.qp); });
      hosts.insert(end.host);
    }
  }
  add(ranks.is_first() && stuck.size() > shown,
      [&] { return fmt::format("{} more connections are unfinished", stuck.size() - shown); });
  for (const uint32_t host : hosts) {
    add(cluster.rank_of(host) == ranks.index(), [&] { return describe_host(cluster, host); });
  }

  std::vector<std::string> lines;
  for (auto& [place, line] : cluster.ranks().gather(std::move(own)))
    lines.push_back(std::move(line));
  return lines;
}

}  // namespace mrc::sim
