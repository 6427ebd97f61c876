// The contents of targets.toml.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace mrc::sim {

struct Target {
  double bound = 0;
  bool at_least = false;

  [[nodiscard]] bool is_met_by(double value) const {
    return at_least ? value >= bound : value <= bound;
  }
  /// Such as ">= 760".
  [[nodiscard]] std::string text() const;
};

/// A scenario of examples/, with overrides of the form "table.key=value".
struct Variant {
  std::string scenario;
  std::vector<std::string> overrides;

  [[nodiscard]] std::string title() const;
};

struct Experiment {
  Variant subject;
  std::string measure;
  std::optional<Variant> baseline;
  Target target;
};

struct Targets {
  struct {
    Target goodput_gbps, million_writes_on_one_qp, million_writes_on_16_qps, own_cycles;
  } nic;
  struct {
    Target wall_speed_percent, processor_speed_percent;
  } serve;
  struct {
    Target two_threads, two_ranks, idle_hosts_percent, in_models_percent;
    Target ten_times_the_hosts, ten_times_the_bytes;
  } speed;
  struct {
    Target full_fabric_mib, longer_stream_percent, many_nics_mib;
  } memory;
  std::vector<Experiment> experiments;
};

/// Throws InputError, with the line, for a key that is missing, unknown or of the wrong type.
Targets load_targets(const std::filesystem::path& file);

}  // namespace mrc::sim
