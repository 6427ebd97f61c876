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

/// A scenario of examples/, or else the default one, with overrides of the form "table.key=value".
struct Variant {
  std::string scenario;
  std::vector<std::string> overrides;

  [[nodiscard]] std::string title() const;
};

struct Goal {
  std::string measure;
  Target target;
};

struct Experiment {
  std::string name;  ///< A rate must have one.
  Variant subject;
  std::optional<Variant> baseline;
  /// The first is for the median seed, and the others for every seed.
  std::vector<Goal> goals;
  std::vector<std::string> shortened;  ///< Of a rate: the further overrides of its short form.

  [[nodiscard]] std::string title() const;
};

struct Targets {
  struct {
    Target own_cycles;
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
  struct {
    Target error_percent, over_rtl, over_rtl_in_serve, many_hosts_mib;
  } fast;
  std::vector<Experiment> rates;
  std::vector<Experiment> experiments;
};

/// Throws InputError, with the line, for a key that is missing, unknown or of the wrong type.
Targets load_targets(const std::filesystem::path& file);

}  // namespace mrc::sim
