// Plays the segmenter, the lanes, the ACK tracker and the scan timer around mrc_recovery.
//
// Times are in ticks, from a start just short of the clock's wrap. Each packet is a message of its
// own, so its MSN is its PSN.
#pragma once

#include <Vrecovery_bench.h>

#include <algorithm>
#include <array>
#include <optional>

#include "tests/rtl/requester/recovery/recovery_transactions.hpp"
#include "tests/support/engine_bench.hpp"

namespace mrc::test::recovery {

class Bench final : public EngineBench<Vrecovery_bench> {
 public:
  explicit Bench(const Settings& settings = {}, const Stimulus& stimulus = {})
      : EngineBench{stimulus} {
    auto& pins = rtl();
    pins.sent_i = pins.acked_i = pins.mark_i = pins.cwnd_i = pins.paths_i = pins.left_i = 0;
    at(0);
    set_links(0xFF);
    power_up();
    connect(kDefaultQp, settings);
  }

  void connect(std::uint32_t qp, const Settings& settings = {}) {
    use(qp);
    qps_[qp] = {.first_psn = settings.first_psn, .window = window_of(qp, settings.mpr)};
    own().window.mtu_log = settings.mtu_log;
    own().window.planes = settings.planes;
    own().peer.probed_at = now_;
    init_send(settings.first_psn);
    write_sent(false, false);
    write_peer();
    set_paths(0, 0, 0);
    configure(layout::kQpsCongestionAddr,
              layout::CongestionSettings{settings.cwnd, settings.nscc}.pack());
    const layout::RetrySettings retry{settings.timeout, settings.linear, settings.exponential,
                                      settings.fast_loss};
    configure(layout::kQpsRetryAddr, retry.pack());
    configure(layout::kQpsLossAddr, layout::LossSettings{settings.reorder, settings.calm}.pack());
    configure(layout::kQpOptionsGiveUpAddr, settings.give_up);
    configure(layout::kQpsSendWindowAddr, own().window.pack());
  }

  void disable() {
    own().window.enable = false;
    configure(layout::kQpsSendWindowAddr, own().window.pack());
  }

  void at(std::uint32_t ticks) {
    now_ = ticks;
    rtl().time_i = kStart + ticks;
  }

  // ---- The sender ----

  void send(std::uint32_t count, const Sending& sending = {}) {
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t psn = next_psn();
      const bool alone = sending.units < kPacketBytes / 256 && !sending.is_end;
      own().packets.push_back({.units = sending.units, .offset = alone ? 0 : offset_of(psn)});
      own().sent_units += sending.units;
      if (psn == 0 || (own().first_psn + psn) % 32 == 0) write_marks(psn);
      address(psn);
      rtl().msn_i = kFirstMsn + psn;
      rtl().rqmsn_i = kFirstRqmsn + psn / 2;
      rtl().offset_i = own().packets.back().offset;
      rtl().size_i = sending.units;
      write_sent(true, sending.partial);
      in_lanes_.push_back({.qp = qp(), .psn = psn, .dead_link = sending.dead_link});
      if (!holding_) release();
    }
  }

  /// From now on, packets and resends wait in the lanes until release() is called.
  void hold() { holding_ = true; }

  /// Lets what waits in the lanes leave.
  void release() { release_newest(in_lanes_.size()); }
  void release_newest(std::size_t count) {
    const std::uint32_t chosen = qp();
    const std::size_t older = in_lanes_.size() - count;
    for (std::size_t i = older; i < in_lanes_.size(); ++i) leave(in_lanes_[i]);
    in_lanes_.resize(older);
    use(chosen);
  }

  // ---- The peer ----

  void sack(const Values& psns) {
    Peer& peer = own().peer;
    for (const std::uint32_t psn : psns) {
      arrive(psn);
      write_marks(psn);
      peer.highest = std::max(peer.highest, psn);
    }
    peer.probe_quick = false;
    answer();
  }

  /// A transport ACK of every PSN below `undone`, and their SACK.
  void ack(std::uint32_t undone) {
    for (std::uint32_t psn = own().peer.unacked; psn < undone; ++psn) arrive(psn);
    own().peer.undone = undone;
    answer();
  }

  void answer_probe(std::uint32_t sent_at, bool quick = false) {
    own().peer.probed_at = sent_at;
    own().peer.probe_quick = quick;
    write_peer();
  }

  template <typename Field, typename Value>
  void set(Field Peer::*field, Value value) {
    own().peer.*field = value;
    write_peer();
  }

  /// A NACK for the latest copy of a packet, with no reason yet.
  Refusal nack_of(std::uint32_t psn) {
    const std::uint32_t copy = psn < next_psn() ? own().packets[psn].copy : 0;
    return {.psn = psn, .rtx = copy != 0, .entropy_check = check_of(psn, copy)};
  }
  Refusal trim_of(std::uint32_t psn) {
    Refusal refusal = nack_of(psn);
    refusal.trimmed = true;
    return refusal;
  }
  Refusal overrun_of(std::uint32_t psn) {
    Refusal refusal = nack_of(psn);
    refusal.overrun = true;
    return refusal;
  }

  // ---- The rest of the NIC ----

  void set_cwnd(std::uint32_t bytes) {
    rtl().cwnd_bytes_i = bytes;
    write_table(rtl().cwnd_i);
  }

  void set_paths(std::uint32_t closed, std::uint32_t dead, std::uint32_t degraded) {
    rtl().closed_i = closed;
    rtl().dead_i = dead;
    rtl().degraded_i = degraded;
    write_table(rtl().paths_i);
  }

  void set_links(std::uint32_t up) { rtl().link_up_i = up; }
  void withhold_room(bool withheld) { withheld_ = withheld; }

  // ---- Running recovery ----

  void queue(const Refusal& refusal) { refusals_.push({qp(), refusal}); }
  void queue_scan() { scans_.push(qp()); }
  [[nodiscard]] const Actions& so_far() const { return actions_; }

  Actions drain() {
    const std::uint32_t start = cycle();
    settle();
    actions_.cycles = cycle() - start;
    if (!holding_) release();
    return std::exchange(actions_, {});
  }

  Actions refuse(const Refusal& refusal) {
    queue(refusal);
    return drain();
  }
  Actions trim(std::uint32_t psn) { return refuse(trim_of(psn)); }
  Actions overrun(std::uint32_t psn) { return refuse(overrun_of(psn)); }

  Actions scan(std::uint32_t ticks) {
    at(ticks);
    queue_scan();
    return drain();
  }

  /// Scans at every tick from `first` to `last`, and returns the first that brings such an action.
  template <typename Action>
  std::uint32_t time_of(std::vector<Action> Actions::*kind, std::uint32_t first,
                        std::uint32_t last) {
    for (std::uint32_t ticks = first; ticks <= last; ++ticks) {
      latest_ = scan(ticks);
      if (!(latest_.*kind).empty()) return ticks;
    }
    return kNever;
  }

  /// The same, for all such ticks.
  Values times_of(Values Actions::*kind, std::uint32_t first, std::uint32_t last) {
    Values times;
    while ((first = time_of(kind, first, last)) != kNever) times.push_back(first++);
    return times;
  }

  /// What the last scan of time_of did.
  [[nodiscard]] const Actions& latest() const { return latest_; }
  /// The overload window in packets, which is 0 while it is open.
  std::uint32_t overload() { return own().overload; }
  std::uint32_t next_psn() { return static_cast<std::uint32_t>(own().packets.size()); }

 private:
  static constexpr std::uint32_t kStart = 0xFFFF'FFC0;

  struct Packet {
    std::uint32_t units, offset, copy;
    bool arrived;
  };
  struct Qp {
    std::uint32_t first_psn;
    layout::WindowSettings window;
    std::vector<Packet> packets;
    std::uint32_t sent_units, wholly_sent;
    Peer peer;
    std::uint32_t overload = kNever;
  };
  struct Copy {
    std::uint32_t qp, psn, resends, timeouts;
    bool dead_link;
  };
  struct QueuedRefusal {
    std::uint32_t qp;
    Refusal fields;
  };

  static std::uint32_t offset_of(std::uint32_t psn) { return 3 * psn % 0x1'0000; }
  static std::uint32_t check_of(std::uint32_t psn, std::uint32_t copy) {
    return (psn + 37 * copy) % 256;
  }

  Qp& own() { return qps_[qp()]; }

  void address(std::uint32_t psn) {
    rtl().base_i = own().window.base;
    rtl().size_log_i = own().window.size_log;
    rtl().psn_i = own().first_psn + psn;
  }

  void write_table(CData& strobe) {
    rtl().qp_i = qp();
    pulse(strobe);
  }

  void write_sent(bool allocates, bool partial) {
    rtl().next_psn_i = own().first_psn + next_psn();
    if (!partial) own().wholly_sent = next_psn();
    rtl().next_msn_i = kFirstMsn + own().wholly_sent;
    rtl().sent_bytes_i = own().sent_units;
    rtl().partial_i = partial;
    rtl().allocation_i = allocates;
    write_table(rtl().sent_i);
  }

  void write_marks(std::uint32_t psn) {
    const std::uint32_t first = psn - (own().first_psn + psn) % 32;
    rtl().mark_word_i = 0;
    for (std::uint32_t bit = 0; bit < 32; ++bit) {
      const std::uint32_t each_psn = first + bit;
      if (each_psn < next_psn() && own().packets[each_psn].arrived) rtl().mark_word_i |= 1U << bit;
    }
    address(psn);
    write_table(rtl().mark_i);
  }

  void write_peer() {
    auto& pins = rtl();
    const Peer& peer = own().peer;
    pins.unacked_psn_i = own().first_psn + peer.unacked;
    pins.highest_psn_i = own().first_psn + std::max(peer.highest, peer.unacked);
    pins.undone_psn_i = own().first_psn + peer.undone;
    pins.history_i = std::min(peer.unacked, 8191U);
    pins.rcvd_bytes_i = peer.rcvd_units;
    pins.probed_at_i = kStart + peer.probed_at;
    pins.probe_quick_i = peer.probe_quick;
    pins.answers_i = peer.answers;
    pins.calm_i = peer.calm;
    pins.mpr_i = peer.mpr;
    pins.faulted_i = peer.fault_msn.has_value() || peer.halted;
    pins.halted_i = peer.halted;
    pins.fault_msn_i = kFirstMsn + peer.fault_msn.value_or(0);
    pins.fault_status_i = static_cast<std::uint32_t>(Status::kLocalProtectionError);
    write_table(pins.acked_i);
  }

  void arrive(std::uint32_t psn) {
    Packet& packet = own().packets.at(psn);
    if (!std::exchange(packet.arrived, true)) own().peer.rcvd_units += packet.units;
  }

  void answer() {
    Peer& peer = own().peer;
    while (peer.unacked < next_psn() && own().packets[peer.unacked].arrived) ++peer.unacked;
    ++peer.answers;
    write_peer();
  }

  void leave(const Copy& copy) {
    use(copy.qp);
    Packet& packet = own().packets[copy.psn];
    if (copy.resends != 0) ++packet.copy;
    auto& pins = rtl();
    address(copy.psn);
    pins.lost_i = copy.dead_link;
    pins.resends_i = copy.resends;
    pins.timeouts_i = copy.timeouts;
    pins.plane_i = plane_of(copy.psn, packet.copy);
    pins.ev_i = ev_of(copy.psn, packet.copy);
    pins.entropy_check_i = check_of(copy.psn, packet.copy);
    write_table(pins.left_i);
  }

  [[nodiscard]] bool has_input() const override { return !refusals_.empty() || !scans_.empty(); }

  void drive() override {
    auto& pins = rtl();
    pins.room_i = !stalls(room_stall_) && !withheld_;
    pins.slots_busy_i = stalls(slots_stall_);
    pins.scan_valid_i = scans_.offer(stalls(scan_stall_));
    if (pins.scan_valid_i != 0) pins.scan_qp_i = scans_.front();
    pins.nack_valid_i = refusals_.offer(stalls(refusal_stall_));
    if (pins.nack_valid_i == 0) return;

    const auto& [qp, refusal] = refusals_.front();
    pins.refusal_qp_i = qp;
    pins.refusal_psn_i = qps_[qp].first_psn + refusal.psn;
    pins.status_i = static_cast<std::uint32_t>(refusal.status);
    pins.nak_i = refusal.nak;
    pins.finished_msn_i = kFirstMsn - 1 + refusal.finished;
    pins.trimmed_i = refusal.trimmed;
    pins.last_hop_i = refusal.last_hop;
    pins.overrun_i = refusal.overrun;
    pins.rtx_i = refusal.rtx;
    pins.refusal_check_i = refusal.entropy_check;
  }

  void sample() override {
    const auto& pins = rtl();
    scans_.advance(pins.scan_ready_o != 0);
    refusals_.advance(pins.nack_ready_o != 0);
    actions_.by_nack += pins.by_nack_o;
    actions_.by_fast_loss += pins.by_fast_loss_o;
    actions_.by_timeout += pins.by_timeout_o;
    actions_.stale += pins.stale_o;

    if (pins.keep_o != 0) actions_.kept.push_back(pins.keep_qp_o);
    if (pins.overload_valid_o != 0) qps_.at(pins.overload_qp_o).overload = pins.overload_packets_o;
    if (pins.resend_valid_o != 0) sample_resend();
    if (pins.fault_valid_o != 0) sample_fault();
    if (pins.loss_valid_o != 0) {
      require(!qps_.at(pins.loss_qp_o).packets.empty(), "a loss is of a QP that has sent");
      actions_.losses.push_back({pins.in_flight_o, pins.loss_size_o, pins.is_trim_o != 0});
    }
    if (pins.report_valid_o != 0) {
      require(pins.tend_o != 0 || !qps_.at(pins.report_qp_o).packets.empty(),
              "a loss report is of a QP that has sent");
      const std::uint32_t path = 1000 * pins.report_plane_o + pins.ev_o;
      if (pins.trimmed_o != 0) actions_.trimmed.push_back(path);
      if (pins.suspect_o != 0) actions_.suspect.push_back(path);
      if (pins.suspect_o != 0) actions_.among_queues = pins.among_queues_o != 0;
      if (pins.wants_probe_o != 0) actions_.probes.push_back(pins.report_plane_o);
      if (pins.tend_o != 0) actions_.tended.push_back(pins.tend_o);
    }
  }

  void sample_resend() {
    const auto& pins = rtl();
    const Qp& state = qps_.at(pins.resend_qp_o);
    const std::uint32_t psn = (pins.psn_o - state.first_psn) & kPsnMask;
    const std::uint32_t slots = 128U << state.window.size_log;
    require(psn < state.packets.size(), "only what was sent is resent");
    require(pins.is_resend_o != 0, "a resend has rtx and ar");
    require(pins.msn_o == ((kFirstMsn + psn) & kMsnMask) &&
                pins.rqmsn_o == ((kFirstRqmsn + psn / 2) & kMsnMask) &&
                pins.offset_o == state.packets[psn].offset &&
                pins.size_o == state.packets[psn].units && pins.mtu_log_o == state.window.mtu_log,
            "a resend carries the same bytes of the same message");
    require(pins.slot_o == 128 * state.window.base + pins.psn_o % slots &&
                pins.lap_o == pins.psn_o / slots % 2,
            "a resend's cookie names its slot");

    actions_.resent.push_back(psn);
    actions_.resends.push_back({.qp = pins.resend_qp_o,
                                .psn = psn,
                                .planes = pins.planes_o,
                                .last_plane = pins.plane_o,
                                .ev_hint = pins.ev_hint_o,
                                .resends = pins.resends_o,
                                .timeouts = pins.timeouts_o,
                                .wants_ack = pins.wants_ack_o != 0,
                                .epoch = pins.epoch_o != 0});
    in_lanes_.push_back({pins.resend_qp_o, psn, pins.resends_o, pins.timeouts_o});
  }

  void sample_fault() {
    const auto& pins = rtl();
    require(pins.fault_qp_o == qp() && pins.halt_o != 0, "a fault halts its own QP");
    Fault fault{.status = static_cast<Status>(pins.status_o)};
    if (pins.named_o != 0) fault.msn = (pins.fault_msn_o - kFirstMsn) & kMsnMask;
    if (pins.nak_o != 0) fault.acknowledged = (pins.undone_psn_o - own().first_psn) & kPsnMask;
    actions_.faults.push_back(fault);
  }

  std::array<Qp, kQps> qps_{};
  std::uint32_t now_ = 0;
  bool holding_ = false;
  bool withheld_ = false;
  std::vector<Copy> in_lanes_;
  Source<QueuedRefusal> refusals_;
  Source<std::uint32_t> scans_;
  Stall room_stall_, slots_stall_, scan_stall_, refusal_stall_;
  Actions actions_, latest_;
};

}  // namespace mrc::test::recovery
