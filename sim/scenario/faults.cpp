#include "sim/scenario/faults.hpp"

#include <fmt/format.h>

#include <array>

#include "sim/scenario/limits.hpp"
#include "sim/scenario/text.hpp"
#include "sim/scenario/traffic.hpp"

namespace mrc::sim {
namespace {

constexpr std::array<std::string_view, 5> kFaultNames{"blackhole", "down", "loss", "corrupt",
                                                      "slow"};
constexpr double kDefaultRate = 0.01;
constexpr double kDefaultFactor = 0.25;
constexpr double kMinFactor = 0.001;

bool is_random(FaultKind kind) { return kind == FaultKind::kLoss || kind == FaultKind::kCorrupt; }

void check_link(const Fault& fault, const TableReader& table, const FabricSettings& fabric) {
  if (fault.leaf && fault.core) table.refuse("core", "no link joins a leaf to a core");
  if (!fault.spine) return;
  const std::uint32_t pod = *fault.spine / fabric.spines;
  if (fault.leaf && fabric.pod_of(*fault.leaf) != pod) {
    const std::uint32_t first = fabric.spine_on(0, fabric.pod_of(*fault.leaf));
    table.refuse("spine", fmt::format("leaf {} has links to spines {} to {}", *fault.leaf, first,
                                      first + fabric.spines - 1));
  }
  if (fault.core && fabric.spine_on(*fault.core, pod) != *fault.spine) {
    table.refuse("spine", fmt::format("in pod {}, the link of core {} goes to spine {}", pod,
                                      *fault.core, fabric.spine_on(*fault.core, pod)));
  }
}

}  // namespace

std::string_view name_of(FaultKind kind) { return kFaultNames.at(static_cast<std::size_t>(kind)); }

Fault read_fault(TableReader& table) {
  const auto rate = table.fraction("rate", 0, 1);
  const auto factor = table.fraction("factor", kMinFactor, 1);
  Fault fault{.plane = table.integer("plane", 0, limits::kRadix - 1),
              .leaf = table.integer("leaf", 0, limits::kRadix - 1),
              .spine = table.integer("spine", 0, limits::kRadix * limits::kRadix - 1),
              .core = table.integer("core", 0, limits::kRadix - 1),
              .host = table.integer("host", 0, limits::kHosts - 1),
              .at = table.time("at", 0, limits::kTime).value_or(0),
              .until = table.time_or("never", "until", 0, limits::kTime).value_or(kNever),
              .every = table.time("every", kMicrosecond, limits::kTime).value_or(0)};
  if (const auto kind = table.choice("kind", kFaultNames)) {
    fault.kind = static_cast<FaultKind>(*kind);
  } else if (rate) {
    fault.kind = FaultKind::kLoss;
  } else if (factor) {
    fault.kind = FaultKind::kSlow;
  }
  if (is_random(fault.kind)) fault.rate = rate.value_or(kDefaultRate);
  if (fault.kind == FaultKind::kSlow) fault.factor = factor.value_or(kDefaultFactor);
  return fault;
}

void check_fault(const Fault& fault, TableReader& table, Scenario& scenario) {
  const FabricSettings& fabric = scenario.fabric;
  const auto check_index = [&](std::string_view key, std::optional<std::uint32_t> index,
                               std::string_view plural, std::uint32_t count) {
    if (index < count) return;
    table.refuse(key, fmt::format("out of range: the {} are 0 to {}", plural, count - 1));
  };
  check_index("plane", fault.plane, "planes", fabric.planes);
  check_index("leaf", fault.leaf, "leaves", fabric.leaves);
  check_index("spine", fault.spine, "spines", fabric.all_spines());
  if (fault.core && fabric.pods == 1) table.refuse("core", "a fabric of one pod has no cores");
  if (fault.core) check_index("core", fault.core, "cores", fabric.cores);
  check_host(table, "host", fault.host, fabric);
  if (fault.host && (fault.leaf || fault.spine || fault.core)) {
    table.refuse("host", "a fault names a host, or a leaf and a spine, but not both");
  }
  check_link(fault, table, fabric);

  if (fault.until <= fault.at) {
    table.refuse("until", fmt::format("it must be later than `at`, {}", format_time(fault.at)));
  }
  if (fault.every != 0 && fault.until == kNever) {
    table.refuse("every", "a fault that flaps needs `until`, the end of its first outage");
  }
  if (fault.every != 0 && fault.every <= fault.until - fault.at) {
    table.refuse("every", fmt::format("the period must be longer than the outage, {}",
                                      format_time(fault.until - fault.at)));
  }

  const auto warn_if = [&](bool unused, std::string_view key) {
    if (!unused || !table.has(key)) return;
    scenario.warnings.push_back(
        table.describe(key, fmt::format("ignored by a fault of kind {}", name_of(fault.kind))));
  };
  warn_if(!is_random(fault.kind), "rate");
  warn_if(fault.kind != FaultKind::kSlow, "factor");
}

}  // namespace mrc::sim
