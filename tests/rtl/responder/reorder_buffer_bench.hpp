// Plays the acceptor, the lanes and the driver around mrc_reorder_buffer.
#pragma once

#include <Vreorder_buffer_bench.h>

#include <array>
#include <optional>

#include "mrc/layout/rings.hpp"
#include "tests/support/engine_bench.hpp"

namespace mrc::test::reorder_buffer {

enum class Kind : std::uint8_t { kNothing, kData, kDuplicate, kProbe, kFault };  // As commit_e.
enum class Nak : std::uint8_t { kNone, kInvalidRequest, kAccessError, kOperationError };

struct Settings {
  std::uint32_t first_psn = kFirstPsn;
  std::uint32_t mpr = 1;
  std::uint32_t planes = 0;
  std::uint32_t receives = 10'000;
  std::uint32_t peers_first_rqmsn = 0x7FFE;
};

struct Packet {
  std::uint32_t psn = 0;
  bool ends_message = false;
  std::optional<std::uint32_t> immediate;  // Its RQMSN, counted from the peer's first.
  bool ar = false;
  std::uint32_t plane = 0;
  Kind kind = Kind::kData;
  Nak nak = Nak::kNone;
};

/// What the SACK generator is told.
struct Arrival {
  std::uint32_t qp, psn, plane, expected, ooo_count;
  bool moved, passed_ar;
  std::uint32_t cycle;
};

/// A transport ACK or NAK that is owed.
struct Ack {
  std::uint32_t qp, expected, finished, plane, entropy;
  Nak failure;
  bool can_wait;
};

struct Completion {
  std::uint32_t qp, cq, index, value, length;
  bool flushed, solicited, epoch;
};

struct Results {
  std::vector<Arrival> arrivals;
  std::vector<Ack> acks;
  std::vector<Completion> completions;
  std::vector<layout::HardwareEventKind> alerts;
};

/// What the peer puts in the packet with this PSN.
constexpr std::uint32_t value_of(std::uint32_t psn) { return 0xABC0'0000 + psn; }
constexpr std::uint32_t length_of(std::uint32_t psn) { return 0x4000'0000 + psn; }
constexpr std::uint32_t entropy_of(std::uint32_t psn) { return 0xE000'0000 + psn; }
constexpr bool is_solicited(std::uint32_t psn) { return psn % 2 != 0; }
constexpr std::uint32_t cq_of(std::uint32_t qp) { return 1000 - qp; }

class Bench final : public EngineBench<Vreorder_buffer_bench> {
 public:
  explicit Bench(const Settings& settings = {}, const Stimulus& stimulus = {})
      : EngineBench{stimulus} {
    rtl().doorbell_i = rtl().stash_i = 0;
    power_up();
    connect(kDefaultQp, settings);
  }

  void connect(std::uint32_t qp, const Settings& settings = {}) {
    use(qp);
    qps_[qp] = {.settings = settings, .window = window_of(qp, settings.mpr)};
    own().window.planes = settings.planes;
    init_receive(settings.first_psn, own().window);
    post_receives(settings.receives);
    configure(layout::kQpsReceiveOwnerAddr, layout::QueueOwner{.cq = cq_of(qp)}.pack());
    configure(layout::kQpsStashAddr, layout::StashSettings{128 * qp, 7, 128}.pack());
    configure(layout::kQpsReceiveWindowAddr, own().window.pack());
  }

  /// Disables the QP, and has its receives flushed or left alone.
  void stop(bool flush) {
    own().window.enable = false;
    own().window.flush = flush;
    configure(layout::kQpsReceiveWindowAddr, own().window.pack());
  }

  void post_receives(std::uint32_t count) {
    own().posted += count;
    rtl().qp_i = qp();
    rtl().posted_i = kFirstRqmsn + own().posted;
    pulse(rtl().doorbell_i);
  }

  void queue(const Packet& packet) {
    if (packet.kind == Kind::kData && packet.immediate) stash(packet.psn, *packet.immediate);
    commits_.push({qp(), packet});
  }

  /// All that has come out since the last call, once no more will come.
  Results drain() {
    settle();
    return std::exchange(results_, {});
  }
  Results commit(const Packet& packet) {
    queue(packet);
    return drain();
  }
  /// Packets in the middle of a message.
  Results commit_all(const Values& psns) {
    for (const std::uint32_t psn : psns) queue({psn});
    return drain();
  }

  void withhold_room(bool withheld) { withheld_ = withheld; }
  [[nodiscard]] const Results& so_far() const { return results_; }

  /// The first PSN that is not yet delivered, as the acceptor is told it.
  std::uint32_t expected() { return own().expected; }

  /// The PSNs of the window that have arrived, by the SACK generator's copy of the bitmap.
  Values bitmap() {
    const Qp& state = own();
    const std::uint32_t slots = 128U << state.window.size_log;
    Values psns;
    for (const std::uint32_t psn : sequence(state.expected, slots)) {
      const std::uint32_t wire_psn = state.settings.first_psn + psn;
      const std::uint32_t word = words_.at(4 * state.window.base + wire_psn % slots / 32);
      if ((word >> wire_psn % 32 & 1U) == wire_psn / slots % 2) psns.push_back(psn);
    }
    return psns;
  }

 private:
  struct Qp {
    Settings settings;
    layout::WindowSettings window;
    std::uint32_t posted;
    std::uint32_t expected = ~0U;
    std::uint32_t earliest = ~0U;
  };
  struct Commit {
    std::uint32_t qp;
    Packet packet;
  };

  Qp& own() { return qps_[qp()]; }

  void stash(std::uint32_t psn, std::uint32_t number) {
    auto& pins = rtl();
    pins.qp_i = qp();
    pins.rqmsn_i = own().settings.peers_first_rqmsn + number;
    pins.stash_index_i = 128 * qp() + pins.rqmsn_i % 128;
    pins.value_i = value_of(psn);
    pins.length_i = length_of(psn);
    pins.solicited_i = is_solicited(psn);
    pins.stash_psn_i = own().settings.first_psn + psn;
    pins.earliest_i = number < own().earliest;
    if (number < own().earliest) own().earliest = number;
    pulse(pins.stash_i);
  }

  [[nodiscard]] bool has_input() const override { return !commits_.empty(); }

  void drive() override {
    auto& pins = rtl();
    pins.room_i = !stalls(room_stall_) && !withheld_;
    pins.commit_valid_i = commits_.offer(stalls(commit_stall_));
    if (pins.commit_valid_i == 0) return;

    const auto& [qp, packet] = commits_.front();
    pins.commit_qp_i = qp;
    pins.kind_i = static_cast<std::uint32_t>(packet.kind);
    pins.nak_i = static_cast<std::uint32_t>(packet.nak);
    pins.psn_i = qps_[qp].settings.first_psn + packet.psn;
    pins.ends_message_i = packet.ends_message || packet.immediate.has_value();
    pins.immediate_i = packet.immediate.has_value();
    pins.ar_i = packet.ar;
    pins.plane_i = packet.plane;
    pins.entropy_i = entropy_of(packet.psn);
  }

  void sample() override {
    const auto& pins = rtl();
    commits_.advance(pins.commit_ready_o != 0);
    if (pins.committed_valid_o != 0) words_.at(pins.committed_index_o) = pins.committed_word_o;
    if (pins.progress_valid_o != 0) {
      qps_.at(pins.progress_qp_o).expected = psn_of(pins.progress_qp_o, pins.expected_psn_o);
    }
    if (pins.wake_ack_o != 0) {
      require(pins.progress_valid_o != 0 && pins.fresh_o == 0, "an ACK comes with its contents");
      results_.acks.push_back({.qp = pins.progress_qp_o,
                               .expected = psn_of(pins.progress_qp_o, pins.expected_psn_o),
                               .finished = pins.finished_msn_o - (kFirstMsn - 1),
                               .plane = pins.ack_plane_o,
                               .entropy = pins.ack_entropy_o,
                               .failure = static_cast<Nak>(pins.failure_o),
                               .can_wait = pins.ack_can_wait_o != 0});
    }
    if (pins.arrival_valid_o != 0) {
      require(pins.base_o == qps_.at(pins.arrival_qp_o).window.base, "an arrival has its span");
      results_.arrivals.push_back({.qp = pins.arrival_qp_o,
                                   .psn = psn_of(pins.arrival_qp_o, pins.arrival_psn_o),
                                   .plane = pins.arrival_plane_o,
                                   .expected = psn_of(pins.arrival_qp_o, pins.cack_psn_o + 1),
                                   .ooo_count = pins.ooo_count_o,
                                   .moved = pins.moved_o != 0,
                                   .passed_ar = pins.passed_ar_o != 0,
                                   .cycle = cycle()});
    }
    if (pins.outcome_valid_o != 0) sample_outcome();
  }

  void sample_outcome() {
    const auto& pins = rtl();
    if (pins.alerts_o != 0) {
      results_.alerts.push_back(static_cast<layout::HardwareEventKind>(pins.alert_kind_o));
    }
    if (pins.writes_o == 0) return;
    const auto status = static_cast<layout::CompletionStatus>(pins.status_o);
    const bool flushed = status == layout::CompletionStatus::kFlushed;
    require(pins.receive_o != 0 && (flushed || status == layout::CompletionStatus::kSuccess),
            "a receive succeeds or is flushed");
    results_.completions.push_back({.qp = pins.outcome_qp_o,
                                    .cq = pins.cq_o,
                                    .index = (pins.index_o - kFirstRqmsn) & kMsnMask,
                                    .value = pins.value_o,
                                    .length = pins.length_o,
                                    .flushed = flushed,
                                    .solicited = pins.solicited_o != 0,
                                    .epoch = pins.epoch_o != 0});
  }

  [[nodiscard]] std::uint32_t psn_of(std::uint32_t qp, std::uint32_t wire_psn) const {
    return (wire_psn - qps_.at(qp).settings.first_psn) & kPsnMask;
  }

  std::array<Qp, kQps> qps_{};
  Source<Commit> commits_;
  Stall commit_stall_, room_stall_;
  bool withheld_ = false;
  Values words_ = Values(512, 0x5A5A'5A5A);
  Results results_;
};

}  // namespace mrc::test::reorder_buffer
