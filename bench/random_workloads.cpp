#include "bench/random_workloads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>

namespace mrc::sim {
namespace {

/// The overrides of one workload. It starts with the NIC, its bus and the packet size.
class Drawing {
 public:
  explicit Drawing(RandomStream& random) : random_{&random} {
    constexpr std::array<std::pair<std::string_view, uint64_t>, 5> kProfiles{
        {{"8x100g", 8}, {"8x100g", 8}, {"4x200g", 8}, {"2x100g", 2}, {"1x100g", 1}}};
    const auto& [profile, hundreds_of_gbps] = kProfiles.at(random.below(kProfiles.size()));
    scale_ = hundreds_of_gbps;
    set("nic.profile", profile);
    sometimes(0.2, "host.bus", {"pcie3x16", "pcie4x16", "pcie5x16"});
    sometimes(0.4, "transport.mtu", {"2048", "1024", "1024", "512"});
  }

  void set(std::string_view key, const auto& value) {
    variant_.overrides.push_back(fmt::format("{}={}", key, value));
  }
  void one_of(std::string_view key, std::initializer_list<std::string_view> values) {
    set(key, values.begin()[random_->below(values.size())]);
  }
  void sometimes(double chance, std::string_view key,
                 std::initializer_list<std::string_view> values) {
    if (random_->chance(chance)) one_of(key, values);
  }

  /// Each doubling is as likely as the next.
  uint64_t between(uint64_t least, uint64_t most) {
    constexpr uint64_t kSteps = 1024;
    const double share = static_cast<double>(random_->below(kSteps + 1)) / kSteps;
    const double ratio = static_cast<double>(most) / static_cast<double>(least);
    return std::llround(static_cast<double>(least) * std::pow(ratio, share));
  }
  /// What the NIC sends in 2 to 30 us, if that many flows share it. A vector needs whole words.
  uint64_t bytes_among(uint64_t flows) { return 4 * (between(6'250, 93'750) * scale_ / flows); }

  /// One message, or else many smaller ones, on one or more QPs.
  void messages(uint64_t bytes) {
    constexpr uint64_t kMostMessages = 1000;
    if (random_->chance(0.5)) return set("traffic.size", bytes);
    const uint64_t size = between(8, bytes / 2);
    set("traffic.size", size);
    set("traffic.count", std::min(bytes / size, kMostMessages));
    sometimes(0.4, "traffic.qps", {"2", "4", "8"});
    sometimes(0.2, "traffic.immediate", {"true"});
  }

  /// Returns their number. They are spread over the leaves.
  uint64_t hosts() {
    const uint64_t per_leaf = between(1, 3);
    set("fabric.hosts_per_leaf", per_leaf);
    return 4 * per_leaf;
  }

  void pattern() {
    const uint64_t others = hosts() - 1;
    switch (random_->below(4)) {
      case 0:
        set("traffic.pattern", "permutation");
        return messages(bytes_among(1));
      case 1:
        set("traffic.pattern", "all-to-all");
        sometimes(0.3, "traffic.open", {"1", "2", "3"});
        return set("traffic.size", bytes_among(others));
      case 2:
        set("traffic.pattern", "ring-allreduce");
        return set("traffic.size", bytes_among(2));
      default:
        constexpr std::array kCollectives{"all-reduce", "all-gather", "reduce-scatter",
                                          "all-to-all", "broadcast"};
        const std::string_view collective = kCollectives.at(random_->below(kCollectives.size()));
        return set("job.steps",
                   fmt::format(R"([{{collective="{}",size={}}}])", collective, bytes_among(2)));
    }
  }

  [[nodiscard]] Variant variant() const { return variant_; }

 private:
  RandomStream* random_;
  uint64_t scale_ = 1;
  Variant variant_;
};

Variant draw_pattern(RandomStream& random) {
  Drawing drawing{random};
  drawing.pattern();
  return drawing.variant();
}

Variant draw_settings(RandomStream& random) {
  Drawing drawing{random};
  drawing.one_of("traffic.dst", {"1", "5"});
  drawing.messages(3 * drawing.bytes_among(1));
  drawing.sometimes(0.2, "traffic.depth", {"4", "16", "64"});
  drawing.sometimes(0.2, "traffic.src_offset", {"1", "100", "4090"});
  drawing.sometimes(0.2, "host.dma_latency", {"100ns", "1us", "3us"});
  drawing.sometimes(0.2, "fabric.link_latency", {"100ns", "1us", "3us"});
  drawing.sometimes(0.3, "transport.routing", {"ecmp", "structured", "srv6-srh"});
  drawing.sometimes(0.2, "transport.congestion", {"none"});
  drawing.sometimes(0.2, "transport.congestion_window", {"16KiB", "64KiB", "100KB", "256KiB"});
  drawing.sometimes(0.1, "transport.window", {"128", "256"});
  drawing.sometimes(0.1, "transport.paths", {"1", "4", "16"});
  drawing.sometimes(0.1, "transport.sack_bytes", {"4KiB", "64KiB"});
  return drawing.variant();
}

Variant draw_incast(RandomStream& random) {
  Drawing drawing{random};
  const uint64_t senders = drawing.between(2, 12);
  drawing.set("traffic.senders", senders);
  drawing.messages(6 * drawing.bytes_among(senders));
  drawing.sometimes(0.15, "fabric.trimming", {"false"});
  drawing.sometimes(0.25, "fabric.ecn_last_hop", {"true"});
  return drawing.variant();
}

Variant draw_fault(RandomStream& random) {
  Drawing drawing{random};
  if (random.chance(0.6)) {
    drawing.messages(4 * drawing.bytes_among(1));
  } else {
    drawing.pattern();
  }
  if (random.chance(0.4)) {
    drawing.one_of("fault.rate", {"0.1%", "1%", "3%"});
  } else {
    drawing.one_of("fault.kind", {"blackhole", "down", "slow"});
    drawing.set("fault.spine", random.below(4));
    drawing.sometimes(0.5, "fault.leaf", {"0", "1"});
    drawing.sometimes(0.5, "fault.plane", {"0"});
    drawing.sometimes(0.5, "fault.at", {"3us", "6us"});
  }
  return drawing.variant();
}

}  // namespace

std::span<const WorkloadKind> workload_kinds() {
  static constexpr std::array<WorkloadKind, 4> kKinds{
      {{"Permutations, all-to-alls, rings and collectives", false, draw_pattern},
       {"Two hosts, with unusual settings", false, draw_settings},
       {"Incasts", true, draw_incast},
       {"Loss, or a dead or slow link or spine", true, draw_fault}}};
  return kKinds;
}

}  // namespace mrc::sim
