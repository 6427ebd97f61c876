#include "sim/scenario/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "sim/job/limits.hpp"
#include "sim/job/read/chakra.hpp"
#include "sim/job/read/goal.hpp"
#include "sim/scenario/limits.hpp"
#include "sim/scenario/text.hpp"
#include "sim/scenario/timing.hpp"
#include "sim/scenario/traffic.hpp"

namespace mrc::sim {
namespace {

constexpr double kMaxScale = 1e9;
constexpr double kMinNodeRate = 1e6;
constexpr double kMaxNodeRate = 1e15;
constexpr uint32_t kMinSlice = 256;
constexpr uint32_t kMaxSlice = 16 << 20;
constexpr uint32_t kMaxBuffer = 1 << 30;
constexpr uint32_t kLargestDefaultSlice = 128 << 10;
constexpr uint32_t kFewestDefaultSlots = 32;
/// Half of a staging buffer is under way. That must outlast the repair of a lost packet, which
/// holds back the completion of every later slice, and at times the loss of its resend too.
constexpr double kRoundTripsStaged = 16;

JobStep read_step(TableReader& table) {
  JobStep step{.compute = table.time("compute", 0, job_limits::kDuration).value_or(0),
               .size = table.wide_size("size", job_limits::kBytes).value_or(0),
               .group = table.integer("group", 1, job_limits::kRanks),
               .stride = table.integer("stride", 1, job_limits::kRanks).value_or(1),
               .overlap = table.flag("overlap").value_or(false)};
  if (const auto kind = table.choice("collective", kCollectiveNames)) {
    step.collective = static_cast<Collective>(*kind);
  }
  return step;
}

/// Bytes of payload a second.
double nic_payload_rate(const Scenario& scenario) {
  const Time packet = wire_time(full_frame_bytes(scenario.transport), scenario.profile.port_mbps);
  const double wires = static_cast<double>(scenario.fabric.planes) * scenario.transport.mtu *
                       kSecond / static_cast<double>(packet);
  const double bus = bus_payload_mbps(scenario) * 1e6 / 8;
  return bus == 0 ? wires : std::min(wires, bus);
}

}  // namespace

JobKeys::JobKeys(TableReader table, size_t index)
    : table_{table},
      ranks_{table.integer("ranks", 1, job_limits::kRanks)},
      buffer_{table.size("buffer", job_limits::kMinSlots * kMinSlice, kMaxBuffer)},
      slice_{table.size("slice", kMinSlice, kMaxSlice)},
      node_latency_{table.time("node_latency", 0, limits::kLatency)},
      rails_{table.flag("rails").value_or(false)},
      goal_{table.path("goal")},
      chakra_{table.path("chakra")},
      groups_{table.path("groups")},
      step_tables_{table.entries("steps", "job.steps")} {
  settings_.name = table.text("name").value_or(fmt::format("job{}", index));
  settings_.hosts = table.numbers("hosts", limits::kHosts - 1, job_limits::kRanks);
  settings_.start = table.time("start", 0, limits::kTime).value_or(0);
  settings_.iterations = table.integer("iterations", 1, job_limits::kIterations).value_or(1);
  settings_.scale = table.number("scale", 1, kMaxScale).value_or(1);
  settings_.node_rate =
      table.rate("node_bandwidth", kMinNodeRate, kMaxNodeRate).value_or(settings_.node_rate);
  settings_.pipelining.qps = table.integer("qps", 1, job_limits::kQps).value_or(1);
  settings_.pipelining.ranks_per_node =
      table.integer("ranks_per_node", 1, job_limits::kRanks).value_or(1);
  for (TableReader& step : step_tables_) steps_.push_back(read_step(step));
}

void JobKeys::resolve(Scenario& scenario, std::map<uint32_t, uint32_t>& qps) {
  for (const auto& other : scenario.jobs) {
    if (other->settings.name == settings_.name) table_.refuse("name", "another job has that name");
  }
  for (const uint32_t host : settings_.hosts) check_host(table_, "hosts", host, scenario.fabric);
  settings_.node_latency =
      node_latency_.value_or(std::max(settings_.node_latency, scenario.trigger_latency()));
  if (settings_.node_latency < scenario.trigger_latency()) {
    table_.refuse("node_latency",
                  fmt::format("hosts are simulated up to fabric.link_latency apart, so it must be "
                              "at least {}",
                              format_time(scenario.trigger_latency())));
  }
  size_staging(scenario);
  JobGraph graph = read_graph(scenario);
  place_ranks(graph.ranks, scenario);

  const std::shared_ptr<const Job> job = plan_job(settings_, std::move(graph));
  charge_hosts(*job, scenario, qps);
  warn(*job, scenario);
  scenario.jobs.push_back(job);
}

JobGraph JobKeys::read_graph(Scenario& scenario) {
  if ((steps_.empty() ? 0 : 1) + (goal_ ? 1 : 0) + (chakra_ ? 1 : 0) != 1) {
    table_.refuse("", "a job needs one of steps, goal and chakra, and only one");
  }
  std::optional<uint32_t> ranks = ranks_;
  if (!ranks && !settings_.hosts.empty()) ranks = static_cast<uint32_t>(settings_.hosts.size());
  if (chakra_) return read_chakra({*chakra_, groups_, ranks});
  if (goal_) {
    JobGraph graph = read_goal(*goal_);
    if (ranks_.value_or(graph.ranks) != graph.ranks) {
      table_.refuse("ranks", fmt::format("the schedule has {}", graph.ranks));
    }
    return graph;
  }
  const uint32_t count = ranks.value_or(scenario.fabric.hosts());
  if (count > job_limits::kRanks) {
    table_.refuse("", fmt::format("it uses all {} hosts, and a job has at most {} ranks; job.hosts "
                                  "chooses some",
                                  count, job_limits::kRanks));
  }
  for (size_t index = 0; index < steps_.size(); ++index) check_step(index, count, scenario);
  return graph_of_steps(steps_, count, table_.origin());
}

void JobKeys::check_step(size_t index, uint32_t ranks, Scenario& scenario) {
  TableReader& table = step_tables_[index];
  JobStep& step = steps_[index];
  if (table.has("compute") == step.collective.has_value()) {
    table.refuse("", "a step has either compute or collective");
  }
  const auto warn_of = [&](std::string_view key, std::string_view kind) {
    if (!table.has(key)) return;
    scenario.warnings.push_back(table.describe(key, fmt::format("ignored by {}", kind)));
  };
  if (!step.collective) {
    for (const std::string_view key : {"size", "group", "stride"}) warn_of(key, "a compute step");
    return;
  }
  if (step.collective == Collective::kBarrier) {
    warn_of("size", "a barrier");
    step.size = 0;
  } else if (!table.has("size")) {
    table.refuse("collective", "it needs a size");
  }
  if (ranks % step.stride != 0) {
    table.refuse("stride", fmt::format("it must divide the job's {} ranks", ranks));
  }
  if (ranks / step.stride % step.group.value_or(1) != 0) {
    table.refuse("group", fmt::format("{} must divide the job's {} ranks",
                                      step.stride == 1 ? "it" : "group times stride", ranks));
  }
}

void JobKeys::place_ranks(uint32_t ranks, Scenario& scenario) {
  std::vector<uint32_t>& hosts = settings_.hosts;
  if (hosts.empty()) {
    if (ranks > scenario.fabric.hosts()) {
      table_.refuse("", fmt::format("it has {} ranks, and the fabric only {} hosts; raise "
                                    "fabric.leaves or fabric.hosts_per_leaf",
                                    ranks, scenario.fabric.hosts()));
    }
    hosts.resize(ranks);
    std::iota(hosts.begin(), hosts.end(), 0);
  }
  if (hosts.size() < ranks) {
    table_.refuse("hosts", fmt::format("the job has {} ranks, and each needs a host", ranks));
  }
  if (hosts.size() > ranks) {
    scenario.warnings.push_back(
        table_.describe("hosts", fmt::format("the job's ranks use only the first {}", ranks)));
    hosts.resize(ranks);
  }
  const uint32_t per_node = settings_.pipelining.ranks_per_node;
  if (ranks % per_node != 0) {
    table_.refuse("ranks_per_node", fmt::format("it must divide the job's {} ranks", ranks));
  }
  if (!rails_) return;
  const std::vector<uint32_t> listed = hosts;
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    hosts[rank] = listed[rank % per_node * (ranks / per_node) + rank / per_node];
  }
}

void JobKeys::size_staging(const Scenario& scenario) {
  settings_.nic_rate = nic_payload_rate(scenario);
  Pipelining& pipelining = settings_.pipelining;
  const auto loop = static_cast<double>(scenario.base_rtt + 2 * scenario.host.dma_latency);
  const uint64_t wanted = std::bit_ceil(static_cast<uint64_t>(
      std::min<double>(kRoundTripsStaged * settings_.nic_rate * loop / kSecond, kMaxBuffer)));
  const uint64_t total = buffer_.value_or(wanted);
  // Each QP should have two slices under way.
  const uint64_t fine = std::min<uint64_t>(
      total / std::max(kFewestDefaultSlots, 4 * pipelining.qps), kLargestDefaultSlice);
  const uint64_t coarse = (total + job_limits::kMaxSlots - 1) / job_limits::kMaxSlots;
  pipelining.slice_bytes =
      slice_.value_or(std::max({std::bit_floor(fine), std::bit_ceil(coarse), uint64_t{kMinSlice}}));
  if (pipelining.slice_bytes % sizeof(uint64_t) != 0) {
    table_.refuse("slice", "it holds 64-bit numbers: expected a multiple of 8");
  }
  const uint64_t slots = total / pipelining.slice_bytes;
  pipelining.slots = static_cast<uint32_t>(
      std::clamp<uint64_t>(slots, job_limits::kMinSlots, job_limits::kMaxSlots));
  if (buffer_ && pipelining.slots != slots) {
    table_.refuse("buffer",
                  fmt::format("it must hold from {} to {} slices of {}", job_limits::kMinSlots,
                              job_limits::kMaxSlots, format_size(pipelining.slice_bytes)));
  }
}

void JobKeys::charge_hosts(const Job& job, const Scenario& scenario,
                           std::map<uint32_t, uint32_t>& qps) const {
  const Profile& profile = scenario.profile;
  for (uint32_t rank = 0; rank < job.ranks.size(); ++rank) {
    const uint32_t host = job.settings.hosts[rank];
    const auto peers = static_cast<uint32_t>(job.ranks[rank].peers.size());
    qps[host] += peers * job.settings.pipelining.qps;
    if (qps[host] > profile.qps) {
      table_.refuse("qps", fmt::format("rank {} has {} peers, so host {} needs {} QPs, and profile "
                                       "{} has {}",
                                       rank, peers, host, qps[host], profile.name, profile.qps));
    }
    uint64_t staged = job.ranks[rank].send_bytes + job.ranks[rank].receive_bytes;
    for (const auto& other : scenario.jobs) {
      const std::vector<uint32_t>& hosts = other->settings.hosts;
      const size_t place = std::ranges::find(hosts, host) - hosts.begin();
      if (place == hosts.size()) continue;
      staged += other->ranks[place].send_bytes + other->ranks[place].receive_bytes;
    }
    // A quarter of the address space is left for rings.
    const uint64_t room = uint64_t{3} << (profile.dma_address_bits - 2);
    if (staged > room) {
      table_.refuse("buffer",
                    fmt::format("host {} needs {} of staging, and the DMA address space "
                                "of profile {} has room for {}",
                                host, format_size(staged), profile.name, format_size(room)));
    }
  }
  if (qps.size() > limits::active_hosts(scenario.nic)) {
    table_.refuse("hosts", too_many_hosts(scenario.nic));
  }
}

void JobKeys::warn(const Job& job, Scenario& scenario) {
  std::vector<std::string>& warnings = scenario.warnings;
  warnings.insert(warnings.end(), job.graph.warnings.begin(), job.graph.warnings.end());
  const auto warn_if = [&](bool holds, std::string_view key, std::string_view remark) {
    if (holds && (key.empty() || table_.has(key))) warnings.push_back(table_.describe(key, remark));
  };
  warn_if(!chakra_, "groups", "ignored without job.chakra");
  for (const std::string_view key : {"rails", "node_bandwidth", "node_latency"}) {
    warn_if(settings_.pipelining.ranks_per_node == 1, key, "ignored without job.ranks_per_node");
  }
  warn_if(job.graph.ranks == 1 && !job.groups.empty(), "chakra",
          "on one rank its collectives move nothing; job.hosts or job.ranks gives it more");
  warn_if(job.fabric_bytes > static_cast<double>(limits::total_bytes(scenario.nic)), "",
          fmt::format("it sends {:.0f} GiB over the fabric, which takes long to simulate; "
                      "job.scale shrinks it",
                      job.fabric_bytes / 0x1p30));
}

}  // namespace mrc::sim
