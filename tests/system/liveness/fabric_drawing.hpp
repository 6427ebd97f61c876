// A random scenario while it is being drawn.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/limits.hpp"
#include "tests/system/liveness/fabric_case.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {

/// One table of a TOML file.
class Table {
 public:
  explicit Table(std::string_view header) : header_{header} {}

  void set(std::string_view key, const auto& value) {
    keys_ += fmt::format("{} = {}\n", key, value);
  }
  void set_text(std::string_view key, std::string_view text) {
    set(key, fmt::format("\"{}\"", text));
  }
  void set_time(std::string_view key, Time time) {
    set_text(key, fmt::format("{}ns", time / kNanosecond));
  }
  [[nodiscard]] std::string text() const {
    return keys_.empty() ? "" : fmt::format("{}\n{}", header_, keys_);
  }

 private:
  std::string_view header_;
  std::string keys_;
};

/// A `[[traffic]]` entry, whose volume can still be cut.
struct TrafficEntry {
  Table keys{"[[traffic]]"};
  uint64_t size = 0;
  uint64_t count = 1;
  bool is_ring = false;
};

/// A flow of a connection matrix.
struct MatrixLine {
  std::string ends;
  uint64_t size = 0;
  std::string triggers;
};

/// Every draw comes from one stream, so adding or moving one changes the later draws of each seed.
class FabricDrawing {
 public:
  FabricDrawing(uint64_t seed, std::string_view profile);

  FabricCase draw(Models models) &&;

 private:
  [[nodiscard]] bool narrow() const { return profile_.lane_bytes < 64; }
  /// Whether a key leaves its default.
  bool varies() { return rng_.one_in(odds_); }
  /// From `least` to `most` per cent of `time`.
  Time part_of(Time time, uint32_t least, uint32_t most) {
    return std::max(time / 100 * rng_.between<Time>(least, most), limits::kTick);
  }

  void write();
  Scenario load();
  void draw_models(Models models);

  // In draw_settings.cpp.
  void draw_shape();
  void draw_host();
  void draw_envelope();
  void draw_queues(const Scenario& scenario);
  void draw_windows(const Scenario& scenario);
  void draw_timers(const Scenario& scenario);
  void draw_nscc(const Scenario& scenario);
  void draw_headers_and_classes();

  // In draw_traffic.cpp.
  /// Distinct hosts, often close enough to share links.
  std::vector<uint32_t> draw_hosts(uint32_t wanted);
  void draw_traffic();
  uint64_t draw_size();
  /// No host gets more than `qps` QPs.
  void draw_entry(const std::vector<uint32_t>& hosts, uint32_t qps, Time start);
  void draw_requests(TrafficEntry& entry);
  /// Phases of flows, each of which waits for all of the one before.
  void draw_matrix(const std::vector<uint32_t>& hosts, Time start);
  /// Cuts the traffic until the run is cheap enough, or there is no more to cut.
  void fit_budget();

  // In draw_faults.cpp.
  /// Of one plane or all, and on the way of some flow. True if it leaves every QP another path.
  bool draw_place(Table& fault, const Scenario& scenario);
  void draw_faults(const Scenario& scenario);
  void draw_limits(const Scenario& scenario);
  void draw_give_up(const Scenario& scenario);

  Rng rng_;
  FabricCase case_;
  Profile profile_;
  uint64_t budget_ = 0;
  uint64_t odds_ = 1;
  FabricSettings shape_;
  uint32_t mtu_ = TransportSettings{}.mtu;

  Table nic_{"[nic]"};
  Table host_{"[host]"};
  Table fabric_{"[fabric]"};
  Table transport_{"[transport]"};
  std::vector<TrafficEntry> traffic_;
  std::vector<Table> faults_;
  Table matrix_keys_{"[[traffic]]"};
  std::string matrix_header_;
  std::vector<MatrixLine> matrix_;
  std::string matrix_triggers_;
};

}  // namespace mrc::sim::trial
