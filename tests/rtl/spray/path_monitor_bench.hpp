// Plays the path monitor's neighbours: the ingress, recovery, firmware and the health table.
#pragma once

#include <Vpath_monitor_bench.h>

#include <optional>
#include <ostream>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::path_monitor {

/// As path_job_e.
enum class Kind : std::uint8_t {
  kPickProbe = 2,
  kMarked,
  kTrimmed,
  kRelax,
  kLoss,
  kAudit,
  kPeerFailed,
  kEcho,
  kProbeRound,
  kQuery,
  kDeny,
  kAllow,
  kLate
};

struct Job {
  Kind kind = Kind::kPickProbe;
  std::uint32_t qp = kDefaultQp;
  std::uint32_t plane = 0;
  std::uint32_t group = 0;
  std::uint32_t member = 0;
  bool spare = false;

  bool operator==(const Job&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Job& job) {
    return out << "kind " << static_cast<int>(job.kind) << " of QP " << job.qp << ", plane "
               << job.plane << ", group " << job.group << ", member " << job.member
               << (job.spare ? ", spare" : "");
  }
};
using Jobs = std::vector<Job>;

enum class Mark : std::uint8_t { kNone, kCongested, kBadPath };

struct Feedback {
  std::uint32_t qp = kDefaultQp;
  std::uint32_t plane = 0;
  std::uint32_t entropy = 0;
  Mark mark = Mark::kNone;
  bool probe = false;
  bool write = false;
  bool rtx = false;
};

struct LossReport {
  std::uint32_t qp = kDefaultQp;
  std::uint32_t plane = 0;
  std::uint32_t ev = 0;
  bool spare = false;
  bool trimmed = false;
  bool suspect = false;
  bool among_queues = false;
  bool wants_probe = false;
  std::uint32_t reprobe = 0;
};

struct PoolRow {
  std::uint32_t key = 0;
  layout::PoolOwner owner{};
};

struct Connection {
  std::uint32_t qp = kDefaultQp;
  layout::PeerQp peer{};
  layout::PathSettings paths{.last_ev = 15, .uplinks = 64};
  layout::HealthSettings health{};
  std::uint32_t reply_planes = 0;
  // What the health table has said of it.
  std::uint32_t throttled = 0;
  std::uint32_t degraded = 0;
  std::uint32_t healthy = 0xFF;
  std::optional<std::uint32_t> shares_with;  // A QP that is connected.
};

class Bench final : public EngineBench<Vpath_monitor_bench> {
 public:
  explicit Bench(const Stimulus& stimulus = {}) : EngineBench{stimulus} {
    rtl().pool_write_i = rtl().summary_valid_i = 0;
    power_up();
  }

  void connect(const Connection& connection) {
    use(connection.qp);
    configure(layout::kQpsPeerQpAddr, connection.peer.pack());
    configure(layout::kQpsPathsAddr, connection.paths.pack());
    configure(layout::kQpsHealthAddr, connection.health.pack());
    configure(layout::kQpsReceiveWindowAddr,
              layout::WindowSettings{.enable = true, .planes = connection.reply_planes}.pack());
    rtl().summary_qp_i = connection.qp;
    rtl().entry_i = kQps - 1 - connection.shares_with.value_or(connection.qp);
    rtl().fresh_i = !connection.shares_with;
    rtl().throttled_i = connection.throttled;
    rtl().degraded_i = connection.degraded;
    rtl().healthy_i = connection.healthy;
    pulse(rtl().summary_valid_i);
  }

  void write_pool(std::uint32_t index, const PoolRow& row) {
    for (const auto& [address, word] :
         {std::pair{layout::kPoolKeyAddr, row.key}, std::pair{layout::kPoolEnvelopeAddr, ~row.key},
          std::pair{layout::kPoolOwnerAddr, row.owner.pack()},
          std::pair{layout::kPoolContainerAddr, ~row.key}}) {
      rtl().address_i = address + index * layout::kPoolStride;
      rtl().data_i = word;
      pulse(rtl().pool_write_i);
    }
  }

  void give(const Feedback& feedback) { feedback_.push_back(feedback); }
  void give(const LossReport& report) { reports_.push_back(report); }
  void give(const layout::PathOperation& order) { orders_.push(order); }

  /// The jobs that have come by the time that the monitor is idle.
  Jobs jobs() {
    settle();
    return std::exchange(jobs_, {});
  }

  template <typename Item>
  Jobs jobs_of(const Item& item) {
    give(item);
    return jobs();
  }

  bool swap_entropy = false;
  bool probe_room = true;
  bool takes_jobs = true;
  std::uint32_t mirror_planes = 0xFF;
  std::uint16_t time = 0;
  std::uint32_t order_cycle = 0;
  Values job_cycles;

 private:
  [[nodiscard]] bool has_input() const override {
    return !feedback_.empty() || !reports_.empty() || !orders_.empty();
  }

  void drive() override {
    rtl().time_i = time;
    rtl().swap_entropy_i = swap_entropy;
    rtl().probe_room_i = probe_room;
    rtl().mirror_planes_i = mirror_planes;
    rtl().job_ready_i = takes_jobs && !stalls(job_stall_);
    rtl().operation_valid_i = orders_.offer(false);
    rtl().operation_i = orders_.empty() ? random(0, ~0U) : orders_.front().pack();
    drive_feedback();
    drive_report();
  }

  void drive_feedback() {
    rtl().feedback_valid_i = !feedback_.empty();
    if (feedback_.empty()) return;
    const Feedback& feedback = feedback_.front();
    rtl().feedback_qp_i = feedback.qp;
    rtl().feedback_plane_i = feedback.plane;
    rtl().entropy_i = feedback.entropy;
    rtl().mark_i = static_cast<std::uint32_t>(feedback.mark);
    rtl().probe_i = feedback.probe;
    rtl().is_write_i = feedback.write;
    rtl().rtx_i = feedback.rtx;
    feedback_.pop_front();
  }

  // It takes all that the monitor promises: room for two more.
  void drive_report() {
    if (rtl().loss_report_room_o != 0) credits_ = 2;
    rtl().loss_report_valid_i = !reports_.empty() && credits_ != 0;
    if (rtl().loss_report_valid_i == 0) return;
    --credits_;
    const LossReport& report = reports_.front();
    rtl().loss_qp_i = report.qp;
    rtl().loss_plane_i = report.plane;
    rtl().loss_ev_i = report.ev + (report.spare ? 256 : 0);
    rtl().trimmed_i = report.trimmed;
    rtl().suspect_i = report.suspect;
    rtl().among_queues_i = report.among_queues;
    rtl().wants_probe_i = report.wants_probe;
    rtl().reprobe_i = report.reprobe;
    reports_.pop_front();
  }

  void sample() override {
    if (rtl().operation_valid_i != 0 && rtl().operation_ready_o != 0) order_cycle = cycle();
    orders_.advance(rtl().operation_ready_o != 0);
    if (rtl().job_valid_o == 0) return;
    require(rtl().idle_o == 0, "it is not idle while it offers a job");
    if (rtl().job_ready_i == 0) return;
    Job job{static_cast<Kind>(rtl().kind_o), rtl().qp_o, rtl().plane_o, rtl().group_o};
    // The health table picks the EV for these two itself.
    if (job.kind != Kind::kPickProbe && job.kind != Kind::kProbeRound) {
      job.member = rtl().member_o;
      job.spare = job.kind != Kind::kAudit && rtl().spare_o != 0;
    }
    jobs_.push_back(job);
    job_cycles.push_back(cycle());
  }

  std::deque<Feedback> feedback_;
  std::deque<LossReport> reports_;
  Source<layout::PathOperation> orders_;
  std::uint32_t credits_ = 0;
  Stall job_stall_;
  Jobs jobs_;
};

}  // namespace mrc::test::path_monitor
