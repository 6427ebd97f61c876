#include "sim/scenario/traffic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "sim/kernel/random.hpp"
#include "sim/scenario/collectives.hpp"
#include "sim/scenario/limits.hpp"
#include "sim/scenario/matrix.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

constexpr std::array<std::string_view, 6> kPatternNames{"write",      "permutation",    "incast",
                                                        "all-to-all", "ring-allreduce", "matrix"};
constexpr std::uint32_t kMaxOffset = 4095;
constexpr std::uint64_t kPermutationStream = 0x7065'726d;

struct HostPair {
  std::uint32_t src = 0;
  std::uint32_t dst = 0;
};

/// The far end of a write that names only one: the next host along, on the next leaf.
std::uint32_t default_peer(const FabricSettings& fabric, std::uint32_t host) {
  return (fabric.leaf_of(host) + 1) % fabric.leaves * fabric.hosts_per_leaf +
         (fabric.downlink_of(host) + 1) % fabric.hosts_per_leaf;
}

bool shares_qps(Pattern pattern) {
  return pattern == Pattern::kAllToAll || pattern == Pattern::kRing || pattern == Pattern::kMatrix;
}

void check_members(const TrafficEntry& entry, const Scenario& scenario) {
  const std::uint32_t most = limits::active_hosts(scenario.nic);
  if (!entry.hosts.empty() || scenario.fabric.hosts() <= most) return;
  entry.table.refuse("pattern",
                     fmt::format("it uses all {} hosts, and {}; traffic.hosts chooses some",
                                 scenario.fabric.hosts(), too_many_hosts(scenario.nic)));
}

std::vector<std::uint32_t> members(const TrafficEntry& entry, const FabricSettings& fabric) {
  if (!entry.hosts.empty()) return entry.hosts;
  std::vector<std::uint32_t> all(fabric.hosts());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// The budget would find this too, but only once millions of flows had been made.
std::vector<std::uint32_t> paired_members(const TrafficEntry& entry, const FabricSettings& fabric,
                                          std::size_t flows_a_pair) {
  std::vector<std::uint32_t> hosts = members(entry, fabric);
  if (flows_a_pair * (hosts.size() - 1) * hosts.size() > limits::kFlows) {
    entry.table.refuse("pattern", fmt::format("a scenario has at most {} flows", limits::kFlows));
  }
  return hosts;
}

// Unless the user gave the order, neighbours in the ring are on neighbouring leaves.
std::vector<std::uint32_t> ring_order(const TrafficEntry& entry, const FabricSettings& fabric) {
  std::vector<std::uint32_t> hosts = paired_members(entry, fabric, 2);
  if (!entry.hosts.empty()) return hosts;
  for (std::uint32_t& host : hosts) {
    host = host % fabric.leaves * fabric.hosts_per_leaf + host / fabric.leaves;
  }
  return hosts;
}

std::vector<HostPair> write_pairs(const TrafficEntry& entry, const FabricSettings& fabric) {
  const std::uint32_t src = entry.src.value_or(entry.dst == 0U ? default_peer(fabric, 0) : 0);
  const std::uint32_t dst = entry.dst.value_or(default_peer(fabric, src));
  if (src == dst) entry.table.refuse("dst", "src and dst must be different hosts");
  return {{src, dst}};
}

std::vector<HostPair> permutation_pairs(const TrafficEntry& entry, const FabricSettings& fabric,
                                        RandomStream random) {
  const std::vector<std::uint32_t> hosts = members(entry, fabric);
  std::vector<std::uint32_t> peer = hosts;
  for (std::size_t i = hosts.size() - 1; i > 0; --i) std::swap(peer[i], peer[random.below(i + 1)]);

  // A flow that stays at home trades places with one that neither starts nor ends there. No group
  // has more than half the hosts, so there always is such a flow.
  std::map<std::uint32_t, std::size_t> on_leaf;
  std::size_t most_on_a_leaf = 0;
  for (const std::uint32_t host : hosts) {
    most_on_a_leaf = std::max(most_on_a_leaf, ++on_leaf[fabric.leaf_of(host)]);
  }
  const auto group = [&](std::uint32_t host) {
    return 2 * most_on_a_leaf <= hosts.size() ? fabric.leaf_of(host) : host;
  };
  for (std::size_t place = 0; place < hosts.size(); ++place) {
    const std::uint32_t home = group(hosts[place]);
    while (group(peer[place]) == home) {
      const std::size_t other = random.below(hosts.size());
      if (group(hosts[other]) != home && group(peer[other]) != home) {
        std::swap(peer[place], peer[other]);
      }
    }
  }

  std::vector<HostPair> pairs;
  pairs.reserve(hosts.size());
  for (std::size_t place = 0; place < hosts.size(); ++place) {
    pairs.push_back({hosts[place], peer[place]});
  }
  return pairs;
}

std::vector<HostPair> listed_incast_pairs(const TrafficEntry& entry) {
  const std::uint32_t dst = entry.dst.value_or(entry.hosts.front());
  std::vector<HostPair> pairs;
  for (const std::uint32_t host : entry.hosts) {
    if (host != dst) pairs.push_back({host, dst});
  }
  if (entry.senders > pairs.size()) {
    entry.table.refuse("senders", fmt::format("traffic.hosts has only {} others", pairs.size()));
  }
  pairs.resize(entry.senders.value_or(pairs.size()));
  return pairs;
}

std::vector<HostPair> incast_pairs(const TrafficEntry& entry, const FabricSettings& fabric) {
  if (!entry.hosts.empty()) return listed_incast_pairs(entry);
  const std::uint32_t dst = entry.dst.value_or(default_peer(fabric, 0));
  const std::uint32_t others = fabric.hosts() - 1;
  const std::uint32_t senders = entry.senders.value_or(others);
  if (senders > others) {
    entry.table.refuse("senders", fmt::format("the fabric has only {} other hosts", others));
  }
  // Going round from the next leaf reaches the receiver's own leaf last.
  std::vector<HostPair> pairs;
  for (std::uint32_t next = (fabric.leaf_of(dst) + 1) * fabric.hosts_per_leaf;
       pairs.size() < senders; ++next) {
    if (next % fabric.hosts() != dst) pairs.push_back({next % fabric.hosts(), dst});
  }
  return pairs;
}

void check_messages(const TrafficEntry& entry) {
  const Flow& flow = entry.flow;
  if (flow.inline_data && flow.size > limits::kInlineBytes) {
    entry.table.refuse("inline", fmt::format("inline data is at most {} bytes, and size is {}",
                                             limits::kInlineBytes, flow.size));
  }
  if (flow.inline_data && flow.gather > 1) {
    entry.table.refuse("gather", "inline data takes the place of the gather entries");
  }
  if (flow.signal_every > flow.depth) {
    entry.table.refuse("signal_every", fmt::format("with a depth of {}, the ring would fill "
                                                   "before any message was signalled",
                                                   flow.depth));
  }
}

/// A key that only one pattern has stands for that pattern, unless another is named.
Pattern read_pattern(TableReader& table) {
  if (const auto named = table.choice("pattern", kPatternNames)) {
    return static_cast<Pattern>(*named);
  }
  if (table.has("file")) return Pattern::kMatrix;
  if (table.has("senders")) return Pattern::kIncast;
  return table.has("open") ? Pattern::kAllToAll : Pattern::kWrite;
}

// Only a warning, so that `--set traffic.pattern=...` works on any file.
void warn_of_unused_keys(TrafficEntry& entry, std::vector<std::string>& warnings) {
  const auto warn_if = [&](bool unused, std::string_view key) {
    if (!unused || !entry.table.has(key)) return;
    const std::string_view pattern = kPatternNames[static_cast<std::size_t>(entry.pattern)];
    warnings.push_back(entry.table.describe(key, fmt::format("ignored by pattern {}", pattern)));
  };
  warn_if(entry.pattern != Pattern::kWrite, "src");
  warn_if(entry.pattern != Pattern::kWrite && entry.pattern != Pattern::kIncast, "dst");
  warn_if(entry.pattern == Pattern::kWrite, "hosts");
  warn_if(entry.pattern != Pattern::kAllToAll, "open");
  warn_if(entry.pattern == Pattern::kMatrix, "size");
  warn_if(entry.pattern == Pattern::kMatrix || entry.pattern == Pattern::kRing, "count");
  for (const std::string_view key :
       {"qps", "depth", "inline", "gather", "signal_every", "src_offset", "dst_offset"}) {
    warn_if(shares_qps(entry.pattern), key);
  }
  warn_if(entry.pattern != Pattern::kIncast, "senders");
  warn_if(entry.pattern != Pattern::kMatrix, "file");
}

/// Adds up what the flows need, and refuses the first one that is too much.
class Budget {
 public:
  Budget(const Scenario& scenario, const std::map<std::uint32_t, std::uint32_t>& job_qps)
      : profile_{&scenario.profile}, nic_{&scenario.nic} {
    for (const auto& [host, qps] : job_qps) {
      hosts_[host].qps = qps;
      most_qps_ = std::max(most_qps_, qps);
    }
  }

  void charge(const Flow& flow, const TableReader& table) {
    messages_ += flow.count;
    if (messages_ > limits::kMessages) {
      table.refuse("count",
                   fmt::format("a scenario has at most {} messages in all", limits::kMessages));
    }
    bytes_ += flow.bytes();
    if (bytes_ > limits::total_bytes(*nic_)) {
      std::string cause = fmt::format("a scenario moves at most {} in all",
                                      format_size(limits::total_bytes(*nic_)));
      if (nic_->model != NicModelKind::kFast) {
        cause +=
            fmt::format(R"(, or {} with nic.model = "fast")", format_size(limits::kFastTotalBytes));
      }
      table.refuse("size", cause);
    }
    if (flow.id >= limits::kFlows) {
      table.refuse("pattern", fmt::format("a scenario has at most {} flows", limits::kFlows));
    }
    const bool has_qp = flow.shares_qp && !pairs_.insert(std::minmax(flow.src, flow.dst)).second;
    charge_host(flow.src, has_qp ? 0 : flow.qps, flow, table);
    charge_host(flow.dst, has_qp ? 0 : flow.qps, flow, table);
  }

  [[nodiscard]] std::uint32_t most_qps() const { return most_qps_; }

 private:
  struct HostUse {
    std::uint32_t qps = 0;
    std::uint64_t bytes = 0;
  };

  void charge_host(std::uint32_t host, std::uint32_t qps, const Flow& flow,
                   const TableReader& table) {
    HostUse& use = hosts_[host];
    if (hosts_.size() > limits::active_hosts(*nic_)) {
      table.refuse("", too_many_hosts(*nic_));
    }
    use.qps += qps;
    most_qps_ = std::max(most_qps_, use.qps);
    if (use.qps > profile_->qps) {
      table.refuse("qps", fmt::format("host {} needs {} QPs or more, and profile {} has {}", host,
                                      use.qps, profile_->name, profile_->qps));
    }
    // A quarter of the address space is left for rings and guard bytes.
    const std::uint64_t room = std::uint64_t{3} << (profile_->dma_address_bits - 2);
    use.bytes += flow.shares_qp ? flow.bytes() : flow.size;  // A stream reuses its buffers.
    if (use.bytes > room) {
      table.refuse("size",
                   fmt::format("host {} needs {} of buffers, and the DMA address space of "
                               "profile {} has room for {}",
                               host, format_size(use.bytes), profile_->name, format_size(room)));
    }
  }

  const Profile* profile_;
  const NicSettings* nic_;
  std::map<std::uint32_t, HostUse> hosts_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> pairs_;  // Of hosts that share a QP.
  std::uint64_t messages_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint32_t most_qps_ = 1;
};

void add_pairs(const TrafficEntry& entry, const std::vector<HostPair>& pairs, Scenario& scenario) {
  check_messages(entry);
  for (const HostPair& pair : pairs) {
    Flow& flow = scenario.flows.emplace_back(entry.flow);
    flow.src = pair.src;
    flow.dst = pair.dst;
  }
}

void add_flows(const TrafficEntry& entry, Scenario& scenario) {
  const FabricSettings& fabric = scenario.fabric;
  if (fabric.hosts() < 2) entry.table.refuse("", "the fabric needs two hosts or more");
  if (entry.hosts.size() == 1) entry.table.refuse("hosts", "expected two hosts or more");
  for (const std::uint32_t host : entry.hosts) check_host(entry.table, "hosts", host, fabric);
  Flow shared{.size = entry.flow.size,
              .start = entry.flow.start,
              .immediate = entry.flow.immediate,
              .shares_qp = true};
  switch (entry.pattern) {
    case Pattern::kWrite:
      check_host(entry.table, "src", entry.src, fabric);
      check_host(entry.table, "dst", entry.dst, fabric);
      return add_pairs(entry, write_pairs(entry, fabric), scenario);
    case Pattern::kPermutation: {
      check_members(entry, scenario);
      const RandomStream random{scenario.seed, {kPermutationStream, scenario.flows.size()}};
      return add_pairs(entry, permutation_pairs(entry, fabric, random), scenario);
    }
    case Pattern::kIncast:
      check_host(entry.table, "dst", entry.dst, fabric);
      return add_pairs(entry, incast_pairs(entry, fabric), scenario);
    case Pattern::kAllToAll:
      check_members(entry, scenario);
      shared.count = entry.flow.count;
      return add_all_to_all(shared, paired_members(entry, fabric, 1),
                            entry.open.value_or(fabric.hosts()), scenario);
    case Pattern::kRing:
      check_members(entry, scenario);
      if (shared.size % Ring::kElementBytes != 0) {
        entry.table.refuse("size", "the vector holds 32-bit integers: expected a multiple of 4");
      }
      return add_ring(shared, ring_order(entry, fabric), scenario);
    case Pattern::kMatrix:
      if (!entry.file) entry.table.refuse("pattern", "a matrix needs the key traffic.file");
      scenario.matrix_files.push_back(*entry.file);
      return add_matrix(read_text(*entry.file, limits::kMatrixBytes), entry.file->string(), shared,
                        scenario, entry.hosts);
  }
}

}  // namespace

std::string too_many_hosts(const NicSettings& nic) {
  std::string cause = fmt::format("at most {} hosts may be active", limits::active_hosts(nic));
  if (nic.model == NicModelKind::kFast) return cause;
  return cause + fmt::format(R"(, or {} with nic.model = "fast")", limits::kActiveHosts);
}

void check_host(const TableReader& table, std::string_view key, std::optional<std::uint32_t> host,
                const FabricSettings& fabric) {
  if (host >= fabric.hosts()) {
    table.refuse(key, fmt::format("out of range: the hosts are 0 to {}", fabric.hosts() - 1));
  }
}

TrafficEntry read_traffic(TableReader table) {
  constexpr std::uint32_t kAny = limits::kHosts - 1;
  // At a message in every second cycle, a round trip across a spine holds over 1,000.
  constexpr std::uint32_t kDefaultFlowDepth = 2048;
  TrafficEntry entry{.table = table,
                     .pattern = read_pattern(table),
                     .src = table.integer("src", 0, kAny),
                     .dst = table.integer("dst", 0, kAny),
                     .senders = table.integer("senders", 1, limits::kActiveHosts - 1),
                     .open = table.integer("open", 1, kAny),
                     .file = table.path("file"),
                     .hosts = table.numbers("hosts", kAny, limits::kActiveHosts)};

  Flow& flow = entry.flow;
  flow.size = table.size("size", 0, limits::kMessageBytes).value_or(flow.size);
  flow.count = table.integer("count", 1, limits::kMessages).value_or(flow.count);
  flow.qps = table.integer("qps", 1, limits::kQpn).value_or(flow.qps);
  flow.depth = table.integer("depth", 1, limits::kRingEntries)
                   .value_or(std::max(flow.depth, kDefaultFlowDepth / flow.qps));
  flow.start = table.time("start", 0, limits::kTime).value_or(flow.start);
  flow.immediate = table.flag("immediate").value_or(flow.immediate);
  flow.inline_data = table.flag("inline").value_or(flow.inline_data);
  flow.gather = table.integer("gather", 1, limits::kGatherEntries).value_or(flow.gather);
  flow.signal_every = table.integer("signal_every", 1, limits::kRingEntries).value_or(1);
  flow.src_offset = table.size("src_offset", 0, kMaxOffset).value_or(0);
  flow.dst_offset = table.size("dst_offset", 0, kMaxOffset).value_or(0);
  return entry;
}

std::uint32_t expand_traffic(std::vector<TrafficEntry>& entries,
                             const std::map<std::uint32_t, std::uint32_t>& job_qps,
                             Scenario& scenario) {
  Budget budget{scenario, job_qps};
  for (TrafficEntry& entry : entries) {
    auto next = static_cast<std::uint32_t>(scenario.flows.size());
    add_flows(entry, scenario);
    for (; next < scenario.flows.size(); ++next) {
      scenario.flows[next].id = next;
      budget.charge(scenario.flows[next], entry.table);
    }
    warn_of_unused_keys(entry, scenario.warnings);
  }
  return budget.most_qps();
}

}  // namespace mrc::sim
