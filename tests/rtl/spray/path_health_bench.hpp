// Plays the path monitor and the lanes around mrc_path_health.
#pragma once

#include <Vpath_health_bench.h>

#include <array>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::path_health {

using layout::EvState;

/// As path_job_e.
enum class Kind : std::uint8_t {
  kPickData,
  kPickReply,
  kPickProbe,
  kMarked,
  kTrimmed,
  kRelax,
  kBlame,
  kAudit,
  kCondemn,
  kEcho,
  kTend,
  kQuery,
  kDeny,
  kAllow,
  kLate
};

inline constexpr std::uint32_t kSpare = 0x100;  // Added to an EV that is on its spare uplink.
inline constexpr std::uint32_t kProbeTicks = 100;

struct Settings {
  std::uint32_t evs = 8;  // In each plane.
  std::uint32_t group_log = 0;
  std::uint32_t first_uplink = 0;
  std::uint32_t uplinks = 1024;
  std::uint32_t step = 4;
  std::uint32_t min_active = 0;
  bool spares = false;
  bool mirror = false;
  bool blame = true;
  bool events = false;
};

struct Job {
  Kind kind = Kind::kPickData;
  std::uint32_t ev = 0;  // That news is about. For kRelax and kTend, any of the group.
  std::uint32_t hint = 0;
  bool strict = false;
  bool peeks = false;  // It then waits for no earlier job.
};

struct Result {
  std::uint32_t qp, plane, ev, uplink, throttle;
  EvState state;  // These two are as the job found them.
  bool probes, fails, revives, reports;
  std::uint32_t cycle;
};

struct Summary {
  std::uint32_t closed, dead, healthy, usable, degraded, throttled;
};

class Bench final : public EngineBench<Vpath_health_bench> {
 public:
  explicit Bench(const Settings& settings = {}, const Stimulus& stimulus = {},
                 bool large_table = true)
      : EngineBench{stimulus} {
    rtl().large_i = large_table;
    set_time(0);
    set_mirror_planes(0xFF);
    power_up();
    connect(kDefaultQp, settings);
  }

  void connect(std::uint32_t qp, const Settings& settings = {}) {
    connect(qp, settings, {.entry = qp, .joins = true, .fresh = true});
  }
  /// Connects a QP to an entry that is in use.
  void share(std::uint32_t qp, std::uint32_t entry, const Settings& settings = {}) {
    connect(qp, settings, {.entry = entry, .joins = true});
  }
  void connect(std::uint32_t qp, const Settings& settings, layout::HealthChoice choice) {
    use(qp);
    rtl().choice_i = choice.pack();
    qps_[qp].entry = choice.entry;
    qps_[qp].group_log = settings.group_log;
    const layout::PathSettings paths{settings.evs - 1, settings.first_uplink, settings.uplinks};
    const layout::HealthSettings health{kProbeTicks,        settings.step,   settings.min_active,
                                        settings.group_log, settings.spares, settings.mirror,
                                        settings.blame,     settings.events};
    configure(layout::kQpsPathsAddr, paths.pack());
    configure(layout::kQpsHealthAddr, health.pack());
    init_receive(0, {});
  }

  /// Chooses the plane that later calls are about.
  void use_plane(std::uint32_t plane) { plane_ = plane; }
  void set_mirror_planes(std::uint32_t planes) { rtl().mirror_planes_i = planes; }
  void set_time(std::uint32_t ticks) { rtl().time_i = ticks; }
  /// Fewer than six cycles break the rule of the engine's input.
  void set_spacing(std::uint32_t cycles) { spacing_ = cycles; }

  void queue(const Job& job) { jobs_.push({qp(), plane_, job}); }
  std::vector<Result> drain() {
    settle();
    require(awaited_.empty(), "every job has a result");
    return std::exchange(results_, {});
  }
  Result run(const Job& job) {
    queue(job);
    return only(drain());
  }
  Result tell(Kind kind, std::uint32_t ev) { return run({kind, ev}); }
  EvState state(std::uint32_t ev) { return tell(Kind::kQuery, ev).state; }
  std::uint32_t throttle(std::uint32_t ev) { return tell(Kind::kQuery, ev).throttle; }

  /// The EVs of so many picks. Their hints count up as the PSNs that come to one plane do.
  Values pick(std::uint32_t count, Kind kind = Kind::kPickData) {
    for (std::uint32_t i = 0; i < count; ++i) {
      queue({.kind = kind, .hint = i * (8U >> qps_[qp()].group_log)});
    }
    return each(drain(), &Result::ev);
  }

  /// Lets time pass, and then tends the first group until it sends no more probes.
  std::vector<Result> probe_round(std::uint32_t ticks = kProbeTicks) {
    set_time(rtl().time_i + ticks);
    std::vector<Result> probes;
    for (Result result = run({Kind::kTend}); result.probes; result = run({Kind::kTend})) {
      probes.push_back(result);
      require(probes.size() <= 32, "a round probes each EV once");
    }
    return probes;
  }

  const Summary& summary() { return entry_of(qp()).summary; }

 private:
  struct Qp {
    std::uint32_t group_log, entry;
  };
  struct Entry {
    Summary summary;
    std::array<std::uint32_t, 8> last_job_cycles;
  };
  struct QueuedJob {
    std::uint32_t qp, plane;
    Job job;
  };

  Entry& entry_of(std::uint32_t qp) { return entries_[qps_[qp].entry]; }

  [[nodiscard]] bool has_input() const override { return !jobs_.empty(); }

  void drive() override {
    auto& pins = rtl();
    const bool spaced =
        !jobs_.empty() &&
        (jobs_.front().job.peeks ||
         cycle() - entry_of(jobs_.front().qp).last_job_cycles[jobs_.front().plane] >= spacing_);
    pins.valid_i = jobs_.offer(stalls(stall_) || !spaced || pins.busy_o != 0);
    if (pins.valid_i == 0) return;

    const auto& [qp, plane, job] = jobs_.front();
    const std::uint32_t group_log = qps_[qp].group_log;
    const std::uint32_t k = job.ev % kSpare;
    const bool is_route = job.kind == Kind::kPickData || job.kind == Kind::kPickReply;
    if (!job.peeks) entry_of(qp).last_job_cycles[plane] = cycle();
    pins.kind_i = static_cast<std::uint32_t>(job.kind);
    pins.qp_i = qp;
    pins.entry_i = qps_[qp].entry;
    pins.plane_i = plane;
    pins.group_i = is_route ? 0 : plane + k % (1U << group_log) * (8U >> group_log);
    pins.member_i = k >> group_log;
    pins.spare_i = job.ev >= kSpare;
    pins.strict_i = job.strict;
    pins.peeks_i = job.peeks;
    pins.hint_i = job.hint;
    awaited_.push_back(jobs_.front());
  }

  void sample() override {
    const auto& pins = rtl();
    jobs_.advance(true);
    if (pins.summary_valid_o != 0) {
      entries_.at(pins.summary_entry_o).summary = {pins.closed_o,   pins.dead_o,
                                                   pins.sound_o,    pins.usable_o,
                                                   pins.degraded_o, pins.throttled_o};
    }
    if (pins.valid_o == 0) {
      require(pins.probes_o + pins.fails_o + pins.revives_o == 0, "events come with a result");
      return;
    }
    require(!awaited_.empty() && pins.qp_o == awaited_.front().qp &&
                pins.entry_o == qps_[pins.qp_o].entry && pins.plane_o == awaited_.front().plane &&
                pins.kind_o == static_cast<std::uint32_t>(awaited_.front().job.kind),
            "results come in the order of their jobs");
    awaited_.pop_front();
    results_.push_back({.qp = pins.qp_o,
                        .plane = pins.plane_o,
                        .ev = pins.ev_o,
                        .uplink = pins.uplink_o,
                        .throttle = pins.throttle_o,
                        .state = static_cast<EvState>(pins.state_o),
                        .probes = pins.probes_o != 0,
                        .fails = pins.fails_o != 0,
                        .revives = pins.revives_o != 0,
                        .reports = pins.reports_o != 0,
                        .cycle = cycle()});
  }

  std::array<Qp, kQps> qps_{};
  std::array<Entry, kQps> entries_{};
  std::uint32_t plane_ = 0;
  std::uint32_t spacing_ = 6;
  Source<QueuedJob> jobs_;
  Stall stall_;
  std::deque<QueuedJob> awaited_;
  std::vector<Result> results_;
};

}  // namespace mrc::test::path_health
