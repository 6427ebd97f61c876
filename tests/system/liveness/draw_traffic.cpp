// The flows of a random scenario, cut to what a test can afford.
#include <algorithm>
#include <vector>

#include "tests/system/liveness/fabric_drawing.hpp"
#include "tests/system/liveness/fabric_ideal.hpp"
#include "tests/system/testbed/plan.hpp"

namespace mrc::sim::trial {

std::vector<uint32_t> FabricDrawing::draw_hosts(uint32_t wanted) {
  const uint32_t count = std::min(wanted, shape_.hosts());
  const uint32_t span = rng_.one_in(2) ? shape_.hosts() : rng_.scaled(count, shape_.hosts());
  std::vector<uint32_t> hosts;
  while (hosts.size() < count) {
    const uint32_t host = rng_.between(0, span - 1);
    if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  }
  return hosts;
}

void FabricDrawing::draw_traffic() {
  // Bring-up may take about a third of the budget.
  const auto affordable =
      static_cast<uint32_t>(std::clamp<uint64_t>(budget_ / (narrow() ? 10'000 : 16'000), 3, 16));
  const std::vector<uint32_t> hosts = draw_hosts(rng_.between(2, affordable));
  const uint32_t entries = rng_.pick({1, 1, 1, 2, 3});
  const auto most_qps = static_cast<uint32_t>(std::min<uint64_t>(profile_.qps, budget_ / 2000));
  const Time first_start = rng_.one_in(12) ? 8380 * kMicrosecond : 0;  // 16-bit times wrap.
  for (uint32_t entry = 0; entry < entries; ++entry) {
    const Time start = first_start + (entry == 0 ? 0 : part_of(3000 * profile_.cycle(), 0, 100));
    const uint32_t qps = most_qps / entries;
    const std::vector<uint32_t> members{
        hosts.begin(), hosts.begin() + std::min<ptrdiff_t>(std::ssize(hosts), qps + 1)};
    if (entry == 0 && rng_.one_in(12)) {
      draw_matrix(members, start);
    } else {
      draw_entry(members, qps, start);
    }
  }
}

uint64_t FabricDrawing::draw_size() {
  const auto small = rng_.scaled<uint64_t>(0, 200);
  return rng_.pick<uint64_t>({small, small, rng_.between(1, 200), rng_.between(1, 2 * mtu_),
                              mtu_ * rng_.scaled(1, 8), rng_.between(1, 256 << 10), 4 << 20});
}

void FabricDrawing::draw_entry(const std::vector<uint32_t>& hosts, uint32_t qps, Time start) {
  TrafficEntry& entry = traffic_.emplace_back(TrafficEntry{.size = draw_size()});
  Table& keys = entry.keys;
  const std::string_view pattern =
      rng_.pick({"write", "write", "write", "incast", "incast", "incast", "incast", "permutation",
                 "all-to-all", "ring-allreduce"});
  keys.set_text("pattern", pattern);
  if (pattern == "write") {
    const size_t src = rng_.below(hosts.size());
    keys.set("src", hosts[src]);
    keys.set("dst", hosts[(src + rng_.between(1, hosts.size() - 1)) % hosts.size()]);
  } else {
    keys.set("hosts", fmt::format("[{}]", fmt::join(hosts, ", ")));
  }
  if (start != 0) keys.set_time("start", start);
  entry.is_ring = pattern == "ring-allreduce";
  if (entry.is_ring) return;

  entry.count = std::clamp<uint64_t>((4 << 20) / (entry.size + 1), 1, rng_.between(1, 8000));
  if (rng_.one_in(3)) keys.set("immediate", true);
  if (pattern == "all-to-all") {
    if (rng_.one_in(2)) keys.set("open", rng_.between(1, hosts.size() - 1));
    return;
  }
  const size_t flows = pattern == "incast" ? hosts.size() - 1 : 2;
  const size_t most = std::max<size_t>(qps / flows, 1);
  if (rng_.one_in(2)) keys.set("qps", rng_.one_in(2) ? most : rng_.scaled(1, most));
  draw_requests(entry);
}

void FabricDrawing::draw_requests(TrafficEntry& entry) {
  Table& keys = entry.keys;
  const uint32_t depth = rng_.one_in(3) ? rng_.scaled(1, 4096) : Flow{}.depth;
  if (depth != Flow{}.depth) keys.set("depth", depth);
  if (varies()) keys.set("signal_every", rng_.scaled(1, depth));
  if (entry.size <= limits::kInlineBytes && rng_.one_in(3)) {
    keys.set("inline", true);
  } else if (varies()) {
    keys.set("gather", rng_.between(2, limits::kGatherEntries));
  }
  if (varies()) keys.set("src_offset", kPage - rng_.scaled(1, kPage));
  if (varies()) keys.set("dst_offset", kPage - rng_.scaled(1, kPage));
}

void FabricDrawing::draw_matrix(const std::vector<uint32_t>& hosts, Time start) {
  const uint32_t phases = rng_.between(1, 4);
  for (uint32_t phase = 0; phase < phases; ++phase) {
    const uint32_t flows = rng_.scaled(1, 12);
    for (uint32_t flow = 0; flow < flows; ++flow) {
      const size_t src = rng_.below(hosts.size());
      const size_t dst = (src + rng_.between(1, hosts.size() - 1)) % hosts.size();
      std::string triggers = phase == 0 ? "start 0" : fmt::format("trigger {}", phase);
      if (phase + 1 < phases) {
        triggers += fmt::format(" {}_done_trigger {}", rng_.pick({"send", "recv"}), phase + 1);
      }
      matrix_.push_back({fmt::format("{}->{}", src, dst), draw_size() + 1, triggers});
    }
    if (phase + 1 == phases) break;
    matrix_triggers_ += fmt::format("trigger id {} barrier count {}\n", phase + 1, flows);
  }
  matrix_header_ = fmt::format("Nodes {}\nConnections {}\nTriggers {}\n", hosts.size(),
                               matrix_.size(), phases - 1);
  matrix_keys_.set_text("pattern", "matrix");
  matrix_keys_.set_text("file", case_.file_name() + ".cm");
  matrix_keys_.set("hosts", fmt::format("[{}]", fmt::join(hosts, ", ")));
  if (start != 0) matrix_keys_.set_time("start", start);
}

void FabricDrawing::fit_budget() {
  constexpr uint64_t kLeastCount = 4;
  for (bool was_cut = true; was_cut && estimate_nic_cycles(load()) > budget_;) {
    was_cut = false;
    const auto cut = [&](uint64_t& amount, uint64_t least) {
      if (amount <= least) return false;
      amount = std::max(amount * 2 / 3, least);
      return was_cut = true;
    };
    for (TrafficEntry& entry : traffic_) {
      if (!cut(entry.count, kLeastCount)) cut(entry.size, 2 * mtu_ + 1);
    }
    for (MatrixLine& line : matrix_) cut(line.size, mtu_);
  }
}

}  // namespace mrc::sim::trial
