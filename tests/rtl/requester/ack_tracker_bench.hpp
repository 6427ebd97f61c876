// Plays the segmenter, the peer and recovery around the ACK tracker, SACK marker and completer.
#pragma once

#include <Vack_tracker_bench.h>

#include <algorithm>
#include <array>
#include <optional>

#include "mrc/layout/rings.hpp"
#include "tests/support/engine_bench.hpp"

namespace mrc::test::ack_tracker {

using Status = layout::CompletionStatus;

inline constexpr std::uint32_t kPacketUnits = 16;  // Every packet counts as 16 x 256 bytes.
inline constexpr std::uint32_t kCalmTicks = 100;

struct Settings {
  std::uint32_t first_psn = kFirstPsn;
  std::uint32_t mpr = 1;
  bool dynamic_mpr = false;
  bool sacks_trims = false;
};

struct Message {
  std::uint32_t packets = 1;
  bool immediate = false;
  bool signalled = true;
  bool full = true;
  bool ends = true;  // Otherwise the next message that is sent continues it.
};

struct Sack {
  std::uint32_t unacked = 0;                // The cumulative PSN, plus one.
  std::optional<std::uint32_t> trigger;     // By default the cumulative PSN.
  std::optional<std::uint32_t> bitmap_psn;  // Likewise.
  std::uint64_t bitmap = 1;
  std::optional<std::uint32_t> rcvd_units;  // By default those of the packets below `unacked`.
  std::uint32_t rtt = 0;
  bool probe = false;
  bool marked = false;
  std::uint32_t mpr = 0;
  std::uint32_t penalty = 0;
  bool restore = false;
};

struct Fault {
  std::optional<std::uint32_t> msn;  // With none, the oldest request that has no ACK.
  Status status = Status::kLocalProtectionError;
  bool halt = false;
  std::optional<std::uint32_t> nak_psn;
};

/// What the tracker tells the other engines.
struct State {
  std::uint32_t unacked, highest, undone, history, rcvd_units, probed_at, answers, mpr, fault_msn;
  bool probe_quick, calm, sparse, faulted, halted;
};

/// What it tells congestion control of a SACK.
struct Event {
  std::uint32_t qp, in_flight, rcvd_units, rtt, penalty;
  bool rtt_valid, full_packet, marked, restore;
};

struct Completion {
  std::uint32_t qp, cq, msn;
  Status status;
  bool epoch;
  std::uint32_t cycle;
};

struct Results {
  std::vector<Event> events;
  std::vector<Completion> completions;
  Values alerts;  // QPs.
  std::uint32_t invalid = 0;
  std::uint32_t ack_wakes = 0;  // These two are of the segmenter.
  std::uint32_t completion_wakes = 0;
};

class Bench final : public EngineBench<Vack_tracker_bench> {
 public:
  explicit Bench(const Settings& settings = {}, const Stimulus& stimulus = {})
      : EngineBench{stimulus} {
    rtl().doorbell_i = rtl().sent_i = 0;
    set_time(0);
    power_up();
    connect(kDefaultQp, settings);
  }

  static std::uint32_t cq_of(std::uint32_t qp) { return 1000 - qp; }

  void connect(std::uint32_t qp, const Settings& settings = {}) {
    use(qp);
    qps_[qp] = {.first_psn = settings.first_psn, .window = window_of(qp, settings.mpr)};
    init_send(settings.first_psn);
    write_sent(false);
    post(0);
    const layout::LossSettings loss{.calm_ticks = kCalmTicks,
                                    .dynamic_mpr = settings.dynamic_mpr,
                                    .sacks_trims = settings.sacks_trims};
    configure(layout::kQpsLossAddr, loss.pack());
    configure(layout::kQpsSendOwnerAddr, layout::QueueOwner{.cq = cq_of(qp)}.pack());
    configure(layout::kQpsSendWindowAddr, own().window.pack());
  }

  /// Disables the QP, and has its requests flushed or left alone.
  Results stop(bool flush) {
    own().window.enable = false;
    own().window.flush = flush;
    configure(layout::kQpsSendWindowAddr, own().window.pack());
    post(0);
    return drain();
  }

  /// Rings the doorbell for requests that are not sent yet.
  void post(std::uint32_t count) {
    own().posted += count;
    wait_until([this] { return rtl().doorbell_room_o != 0; });
    rtl().qp_i = qp();
    rtl().posted_i = kFirstMsn + own().posted;
    pulse(rtl().doorbell_i);
  }

  void send(const Message& message, std::uint32_t count = 1) {
    Qp& state = own();
    post(std::max(state.posted, state.next_msn + count) - state.posted);
    for (std::uint32_t i = 1; i <= count * message.packets; ++i) {
      auto& pins = rtl();
      pins.base_i = state.window.base;
      pins.size_log_i = state.window.size_log;
      pins.psn_i = state.first_psn + state.next_psn;
      pins.msn_i = kFirstMsn + state.next_msn;
      pins.first_of_qp_i = state.next_psn == 0;
      pins.full_i = message.full;
      pins.immediate_i = message.immediate;
      pins.signalled_i = message.signalled;
      state.partial = i % message.packets != 0 || !message.ends;
      ++state.next_psn;
      if (!state.partial) ++state.next_msn;
      write_sent(true);
    }
    wait(kShortestRoundTrip);
  }

  void queue_sack(const Sack& sack) { acks_.push({qp(), true, sack}); }
  /// The fields that a transport ACK lacks hold rubbish, as they do when a lane parses one.
  void queue_ack(std::uint32_t undone) {
    const Sack rubbish{.unacked = undone,
                       .trigger = undone + random(0, 100),
                       .bitmap = random(0, ~0U),
                       .rcvd_units = random(0, kPsnMask),
                       .rtt = random(0, 2 * kCalmTicks),
                       .probe = one_in(2),
                       .marked = one_in(2),
                       .mpr = random(0, 3)};
    acks_.push({qp(), false, rubbish});
  }
  void queue_fault(const Fault& fault) { faults_.push({qp(), fault}); }

  /// All that has come out since the last call, once no more will come.
  Results drain() {
    settle();
    return std::exchange(results_, {});
  }
  Results sack(const Sack& sack) {
    queue_sack(sack);
    return drain();
  }
  /// A transport ACK of every PSN below `undone`.
  Results ack(std::uint32_t undone) {
    queue_ack(undone);
    return drain();
  }
  Results fault(const Fault& fault) {
    queue_fault(fault);
    return drain();
  }

  void set_time(std::uint32_t ticks) { rtl().time_i = ticks; }
  void withhold_completions(bool withheld) { withheld_ = withheld; }
  /// These two break the rules of the tracker's input.
  void set_spacing(std::uint32_t cycles) { spacing_ = cycles; }
  void ignore_room() { ignores_room_ = true; }

  const State& state() { return own().state; }
  /// How many requests, and how many of them with an immediate, have completed.
  Values completed() { return {own().completed, own().completed_immediates}; }

  /// The outstanding PSNs above the first hole that are marked as arrived.
  Values marks() {
    const Qp& state = own();
    Values psns;
    for (std::uint32_t psn = state.state.unacked + 1; psn < state.next_psn; ++psn) {
      const std::uint32_t place = (state.first_psn + psn) % (256U << state.window.size_log);
      const std::uint32_t word = mark_words_.at(8 * state.window.base + place / 32);
      if ((word >> place % 32 & 1U) != 0) psns.push_back(psn);
    }
    return psns;
  }

 private:
  static constexpr std::uint32_t kShortestRoundTrip = 8;
  static constexpr std::uint32_t kRoomLag = 3;

  struct Qp {
    std::uint32_t first_psn;
    layout::WindowSettings window;
    std::uint32_t posted, next_psn, next_msn, completed, completed_immediates, acked_cycle;
    bool partial;
    State state;
  };
  struct QueuedAck {
    std::uint32_t qp;
    bool is_sack;
    Sack fields;
  };
  struct QueuedFault {
    std::uint32_t qp;
    Fault fields;
  };

  Qp& own() { return qps_[qp()]; }

  void write_sent(bool allocates) {
    auto& pins = rtl();
    pins.qp_i = qp();
    pins.next_psn_i = own().first_psn + own().next_psn;
    pins.next_msn_i = kFirstMsn + own().next_msn;
    pins.partial_i = own().partial;
    pins.sent_bytes_i = kPacketUnits * own().next_psn;
    pins.allocation_i = allocates;
    pulse(pins.sent_i);
  }

  [[nodiscard]] bool has_input() const override { return !acks_.empty() || !faults_.empty(); }

  void drive() override {
    auto& pins = rtl();
    pins.segmenter_room_i = !stalls(segmenter_stall_);
    pins.outcome_room_i = !stalls(outcome_stall_) && !withheld_;

    // An acknowledgement comes as long after the room for it as is allowed.
    const bool had_room = (room_history_ >> (kRoomLag - 1) & 1U) != 0 || ignores_room_;
    const bool spaced = !acks_.empty() && cycle() - qps_[acks_.front().qp].acked_cycle >= spacing_;
    pins.ack_valid_i = acks_.offer(stalls(ack_stall_) || !had_room || !spaced || pins.busy_o != 0);
    if (pins.ack_valid_i != 0) drive_ack(acks_.front());
    pins.fault_valid_i = faults_.offer(stalls(fault_stall_));
    if (pins.fault_valid_i != 0) drive_fault(faults_.front());
  }

  void drive_ack(const QueuedAck& ack) {
    auto& pins = rtl();
    const Sack& sack = ack.fields;
    const std::uint32_t cack = sack.unacked - 1;
    const std::uint32_t sent_at = pins.time_i - sack.rtt;
    qps_[ack.qp].acked_cycle = cycle();
    pins.ack_qp_i = ack.qp;
    pins.sack_i = ack.is_sack;
    pins.cack_psn_i = qps_[ack.qp].first_psn + cack;
    pins.has_trigger_i = !sack.probe;
    // A probe's id is its time, and a trim may have taken its timestamp.
    pins.trigger_offset_i = sack.probe ? sent_at : sack.trigger.value_or(cack) - cack;
    pins.timestamp_i = sack.probe ? 0 : sent_at;
    pins.bitmap_offset_i = sack.bitmap_psn.value_or(cack) - cack;
    pins.bitmap_i = sack.bitmap;
    pins.rcvd_bytes_i = sack.rcvd_units.value_or(kPacketUnits * sack.unacked);
    pins.marked_i = sack.marked;
    pins.mpr_i = sack.mpr;
    pins.penalty_i = sack.penalty;
    pins.restore_i = sack.restore;
  }

  void drive_fault(const QueuedFault& fault) {
    auto& pins = rtl();
    pins.fault_qp_i = fault.qp;
    pins.named_i = fault.fields.msn.has_value();
    pins.fault_msn_i = kFirstMsn + fault.fields.msn.value_or(1000);
    pins.fault_status_i = static_cast<std::uint32_t>(fault.fields.status);
    pins.halt_i = fault.fields.halt;
    pins.nak_i = fault.fields.nak_psn.has_value();
    pins.fault_undone_psn_i = qps_[fault.qp].first_psn + fault.fields.nak_psn.value_or(1000);
  }

  void sample() override {
    const auto& pins = rtl();
    room_history_ = room_history_ << 1U | pins.ack_room_o;
    acks_.advance(true);
    faults_.advance(pins.fault_ready_o != 0);
    results_.invalid += pins.invalid_o;
    results_.ack_wakes += pins.ack_wakes_o;
    results_.completion_wakes += pins.completion_wakes_o;

    if (pins.acked_valid_o != 0) sample_state(qps_.at(pins.acked_qp_o));
    if (pins.mark_valid_o != 0) mark_words_.at(pins.mark_index_o) = pins.mark_word_o;
    if (pins.event_valid_o != 0) {
      results_.events.push_back({.qp = pins.event_qp_o,
                                 .in_flight = pins.in_flight_o,
                                 .rcvd_units = pins.event_rcvd_bytes_o,
                                 .rtt = pins.rtt_o,
                                 .penalty = pins.penalty_o,
                                 .rtt_valid = pins.rtt_valid_o != 0,
                                 .full_packet = pins.full_packet_o != 0,
                                 .marked = pins.marked_o != 0,
                                 .restore = pins.restore_o != 0});
    }
    if (pins.completed_valid_o != 0) {
      Qp& state = qps_.at(pins.completed_qp_o);
      state.completed = (pins.completed_msn_o - kFirstMsn) & kMsnMask;
      state.completed_immediates = (pins.completed_rqmsn_o - kFirstRqmsn) & kMsnMask;
    }
    if (pins.outcome_valid_o != 0) sample_outcome();
  }

  void sample_state(Qp& state) {
    const auto& pins = rtl();
    state.state = {.unacked = (pins.unacked_psn_o - state.first_psn) & kPsnMask,
                   .highest = (pins.highest_psn_o - state.first_psn) & kPsnMask,
                   .undone = (pins.undone_psn_o - state.first_psn) & kPsnMask,
                   .history = pins.history_o,
                   .rcvd_units = pins.rcvd_bytes_o,
                   .probed_at = pins.probed_at_o,
                   .answers = pins.answers_o,
                   .mpr = pins.mpr_o,
                   .fault_msn = (pins.fault_msn_o - kFirstMsn) & kMsnMask,
                   .probe_quick = pins.probe_quick_o != 0,
                   .calm = pins.calm_o != 0,
                   .sparse = pins.sparse_o != 0,
                   .faulted = pins.faulted_o != 0,
                   .halted = pins.halted_o != 0};
  }

  void sample_outcome() {
    const auto& pins = rtl();
    require(pins.is_send_o != 0, "an outcome is of a send");
    if (pins.alerts_o != 0) results_.alerts.push_back(pins.outcome_qp_o);
    if (pins.writes_o == 0) return;
    results_.completions.push_back({.qp = pins.outcome_qp_o,
                                    .cq = pins.cq_o,
                                    .msn = (pins.index_o - kFirstMsn) & kMsnMask,
                                    .status = static_cast<Status>(pins.status_o),
                                    .epoch = pins.epoch_o != 0,
                                    .cycle = cycle()});
  }

  std::array<Qp, kQps> qps_{};
  Source<QueuedAck> acks_;
  Source<QueuedFault> faults_;
  Stall ack_stall_, fault_stall_, segmenter_stall_, outcome_stall_;
  std::uint32_t room_history_ = 0;
  std::uint32_t spacing_ = 3;
  bool ignores_room_ = false;
  bool withheld_ = false;
  Values mark_words_ = Values(1024, ~0U);  // Recovery's copy, whose first contents mean nothing.
  Results results_;
};

}  // namespace mrc::test::ack_tracker
