// Plays the responder's other stages and the lanes around mrc_replier.
#pragma once

#include <Vreplier_bench.h>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::replier {

inline constexpr std::uint32_t kAckDelay = 32;  // These two are as in mrc_replier_bench.
inline constexpr std::uint32_t kQueuedNacks = 4;
inline constexpr std::uint32_t kOpAck = 0xD1, kOpSack = 0xDC, kOpNack = 0xDD, kOpProbe = 0xDE;

/// The state of the rest of the NIC.
struct Conditions {
  std::uint32_t ready = 0xFF;  // Lanes that have room for a reply,
  std::uint32_t quiet = 0xFF;  // and those of them with none waiting.
  std::uint32_t links = 0xFF;
  bool ack_first = false;
  bool sending = false;
  bool swap_entropy = false;
};

/// What a reply is to say. Each kind takes the fields that it has.
struct Cause {
  std::uint32_t qp = kDefaultQp;
  std::uint32_t plane = 0;
  std::uint32_t psn = 0;
  std::uint32_t entropy = 0;
  std::uint32_t nak = 0;
  std::uint32_t finished = 0;
  bool can_wait = false;
  std::uint32_t reason = 0;
  std::uint32_t timestamp = 0;
  std::uint32_t udp_length = 0;
  bool rtx = false;
};

/// One that a lane took.
struct Reply {
  std::uint32_t qp, plane, opcode, psn, uplink, syndrome, msn;
  std::uint32_t reason, nack_psn, entropy, timestamp, udp_length;
  bool rtx;
  std::uint32_t cycle;
};

class Bench final : public EngineBench<Vreplier_bench> {
 public:
  explicit Bench(const Conditions& conditions = {}) : EngineBench{Stimulus{}} {
    auto& pins = rtl();
    pins.sack_valid_i = pins.nack_valid_i = pins.wake_ack_i = pins.fresh_i = 0;
    set(conditions);
    power_up();
  }

  void set(const Conditions& conditions) {
    auto& pins = rtl();
    pins.ready_i = conditions.ready;
    pins.quiet_i = conditions.ready & conditions.quiet;
    pins.link_up_i = conditions.links;
    pins.ack_first_i = conditions.ack_first;
    pins.sending_i = conditions.sending;
    pins.swap_entropy_i = conditions.swap_entropy;
  }

  void sack(const Cause& cause) { offer(cause, rtl().sack_valid_i); }
  void nack(const Cause& cause) { offer(cause, rtl().nack_valid_i); }
  void reset_qp(std::uint32_t qp) { offer({.qp = qp}, rtl().fresh_i); }
  void queue_probe() { probes_.push(true); }
  void owe_ack(const Cause& cause) {
    wait_until([this] { return rtl().wake_room_o != 0; });
    offer(cause, rtl().wake_ack_i);
  }

  /// The replies since the last call.
  std::vector<Reply> collect() { return std::exchange(replies_, {}); }
  /// The same, once no more will come.
  std::vector<Reply> drain() {
    settle();
    return collect();
  }

  /// SACKs, ACKs and NACKs sent, then SACKs and NACKs dropped.
  [[nodiscard]] const Values& counters() const { return counters_; }

 private:
  void offer(const Cause& cause, CData& strobe) {
    auto& pins = rtl();
    pins.qp_i = cause.qp;
    pins.plane_i = cause.plane;
    pins.psn_i = cause.psn;
    pins.entropy_i = cause.entropy;
    pins.nak_i = cause.nak;
    pins.finished_msn_i = cause.finished;
    pins.ack_can_wait_i = cause.can_wait;
    pins.reason_i = cause.reason;
    pins.timestamp_i = cause.timestamp;
    pins.udp_length_i = cause.udp_length;
    pins.rtx_i = cause.rtx;
    pulse(strobe);
  }

  [[nodiscard]] bool has_input() const override { return !probes_.empty(); }
  void drive() override { rtl().other_valid_i = probes_.offer(false); }

  void sample() override {
    const auto& pins = rtl();
    probes_.advance(pins.other_ready_o != 0);
    counters_[0] += pins.sacks_o;
    counters_[1] += pins.acks_o;
    counters_[2] += pins.nacks_o;
    counters_[3] += pins.dropped_sacks_o;
    counters_[4] += pins.dropped_nacks_o;
    if (pins.reply_valid_o == 0 || (pins.ready_i >> pins.plane_o & 1U) == 0) return;
    replies_.push_back({.qp = pins.qp_o,
                        .plane = pins.plane_o,
                        .opcode = pins.opcode_o,
                        .psn = pins.psn_o,
                        .uplink = pins.uplink_o,
                        .syndrome = pins.syndrome_o,
                        .msn = pins.msn_o,
                        .reason = pins.reason_o,
                        .nack_psn = pins.nack_psn_o,
                        .entropy = pins.entropy_o,
                        .timestamp = pins.timestamp_o,
                        .udp_length = pins.udp_length_o,
                        .rtx = pins.rtx_o != 0,
                        .cycle = cycle()});
  }

  Source<bool> probes_;
  Values counters_ = Values(5, 0);
  std::vector<Reply> replies_;
};

}  // namespace mrc::test::replier
