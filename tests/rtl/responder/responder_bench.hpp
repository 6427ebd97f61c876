// Plays the ingress, the lanes and the driver around the whole of a wide NIC's mrc_responder.
#pragma once

#include <Vresponder_bench.h>

#include <algorithm>
#include <array>
#include <optional>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::responder {

inline constexpr std::uint32_t kLanes = 4;  // As in mrc_responder_bench.
inline constexpr std::uint32_t kAllLanes = 0xF;
inline constexpr std::uint32_t kMtu = 256;
inline constexpr std::uint32_t kUnit = 256;  // Of rcvd_bytes.
inline constexpr std::uint32_t kSyndromeAck = 0x1F;

enum class Kind : std::uint8_t { kMessage, kMiddle, kProbe };

/// A message has one packet, whose nominal size is one unit of rcvd_bytes.
struct Packet {
  std::uint32_t psn = 0;  // Or a probe's id.
  Kind kind = Kind::kMessage;
  std::optional<std::uint32_t> immediate;  // Its RQMSN.
  bool ar = true;
  bool congested = false;
  bool bad_key = false;
  std::uint32_t plane = 0;
};

struct Settings {
  std::uint32_t mpr = 2;
  std::uint32_t max_wimm = 256;
  std::uint32_t sack_bytes = 1 << 20;
};

struct Sack {
  std::uint32_t qp, plane, expected, cause, base, ooo_count, units, cycle;
  std::uint64_t bitmap;
  bool probe, marked;

  [[nodiscard]] bool shows(std::uint32_t psn) const {
    return psn < expected || (psn - base < 64 && (bitmap >> (psn - base) & 1U) != 0);
  }
};

struct Ack {
  std::uint32_t qp, expected, finished, syndrome, cycle;
};

struct Results {
  std::vector<Sack> sacks;
  std::vector<Ack> acks;
  std::array<Values, kQps> delivered;  // The PSNs of the immediates.
  std::uint32_t placed = 0;
  std::uint32_t most_held = 0;
};

/// What the rest of the NIC has room for.
struct Room {
  bool completions = true;
  std::uint32_t commits = kAllLanes;
  std::uint32_t sacks = kAllLanes;
  bool quiet = true;      // No reply waits in any lane.
  bool hesitant = false;  // A lane takes replies only in every other cycle.
};

class Bench final : public EngineBench<Vresponder_bench> {
 public:
  explicit Bench(const Settings& settings = {}, const Stimulus& stimulus = kNoStalls)
      : EngineBench{stimulus} {
    rtl().doorbell_i = rtl().valid_i = 0;
    power_up();
    connect(kDefaultQp, settings);
  }

  void connect(std::uint32_t qp, const Settings& settings = {}) {
    use(qp);
    const layout::WindowSettings window = window_of(qp, settings.mpr);
    init_receive(kFirstPsn, window);
    rtl().doorbell_qp_i = qp;
    rtl().posted_i = kFirstRqmsn + 20'000;
    pulse(rtl().doorbell_i);
    configure(layout::kQpsReceiveOwnerAddr, 0);
    configure(layout::kQpsStashAddr, layout::StashSettings{256 * qp, 8, settings.max_wimm}.pack());
    configure(layout::kQpsFeedbackAddr, layout::FeedbackSettings{settings.sack_bytes}.pack());
    configure(layout::kQpsReceiveWindowAddr, window.pack());
  }

  /// Takes one cycle.
  void send(const Packet& packet) {
    constexpr std::uint32_t kOpMiddle = 0xC7, kOpOnly = 0xCA, kOpOnlyImm = 0xCB, kOpProbe = 0xDE;
    constexpr std::uint32_t kHeaders = 84;
    auto& pins = rtl();
    pins.qp_i = qp();
    pins.plane_i = packet.plane;
    pins.opcode_i = packet.immediate ? kOpOnlyImm : kOpOnly;
    pins.psn_i = (kFirstPsn + packet.psn) & kPsnMask;
    pins.dmalen_i = pins.payload_i = kUnit - kHeaders - (packet.immediate ? 4 : 0);
    if (packet.kind == Kind::kMiddle) {
      pins.opcode_i = kOpMiddle;
      pins.payload_i = kMtu;
      pins.dmalen_i = 1 << 24;
    } else if (packet.kind == Kind::kProbe) {
      pins.opcode_i = kOpProbe;
      pins.psn_i = packet.psn;
    }
    pins.rqmsn_i = packet.immediate.value_or(0);
    pins.key_i = packet.bad_key ? 1 : 0;
    pins.ar_i = packet.ar;
    pins.congested_i = packet.congested;
    pulse(pins.valid_i);
  }

  /// All that has come out since the last call, once no more will come.
  Results drain() {
    settle();
    return std::exchange(results_, {});
  }
  [[nodiscard]] const Results& so_far() const { return results_; }

  /// The first PSN that the QP's replies have not yet covered.
  [[nodiscard]] std::uint32_t expected() const { return expected_.at(qp()); }

  Room room;

 private:
  static std::uint32_t count(std::uint32_t wire_psn) { return (wire_psn - kFirstPsn) & kPsnMask; }

  [[nodiscard]] bool has_input() const override { return false; }

  void drive() override {
    auto& pins = rtl();
    pins.outcome_room_i = !stalls(completion_stall_) && room.completions;
    pins.quiet_i = room.quiet;
    pins.reply_ready_i = !room.hesitant || cycle() % 2 == 0;
    pins.commits_i = room.commits;
    pins.sack_room_i = room.sacks;
    for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
      if (stalls(commit_stalls_[lane])) pins.commits_i &= ~(1U << lane);
      if (stalls(sack_stalls_[lane])) pins.sack_room_i &= ~(1U << lane);
    }
  }

  void sample() override {
    const auto& pins = rtl();
    results_.placed += pins.placed_o;
    results_.most_held = std::max<std::uint32_t>(results_.most_held, pins.most_held_o);
    if (pins.completed_o != 0) {
      results_.delivered.at(pins.completed_qp_o).push_back(count(pins.immediate_o));
    }
    if (pins.reply_valid_o != 0 && pins.reply_ready_i != 0) sample_reply();
  }

  void sample_reply() {
    constexpr std::uint32_t kOpAck = 0xD1, kOpSack = 0xDC;
    const auto& pins = rtl();
    const bool nak = pins.opcode_o == kOpAck && pins.syndrome_o != kSyndromeAck;
    const std::uint32_t expected = count(pins.psn_o + (nak ? 0 : 1));
    expected_.at(pins.qp_o) = std::max(expected_.at(pins.qp_o), expected);
    if (pins.opcode_o == kOpAck) {
      results_.acks.push_back({.qp = pins.qp_o,
                               .expected = expected,
                               .finished = (pins.msn_o + 1 - kFirstMsn) & kMsnMask,
                               .syndrome = pins.syndrome_o,
                               .cycle = cycle()});
      return;
    }
    require(pins.opcode_o == kOpSack, "it refuses nothing");
    require(pins.entropy_o == (pins.cause_o & kPsnMask), "a SACK reflects the packet it names");
    results_.sacks.push_back({.qp = pins.qp_o,
                              .plane = pins.plane_o,
                              .expected = expected,
                              .cause = pins.probe_o != 0 ? pins.cause_o : count(pins.cause_o),
                              .base = count(pins.base_o + 1) - 1,
                              .ooo_count = pins.ooo_count_o,
                              .units = pins.rcvd_bytes_o,
                              .cycle = cycle(),
                              .bitmap = pins.bitmap_o,
                              .probe = pins.probe_o != 0,
                              .marked = pins.marked_o != 0});
  }

  Stall completion_stall_;
  std::array<Stall, kLanes> commit_stalls_, sack_stalls_;
  std::array<std::uint32_t, kQps> expected_{};
  Results results_;
};

}  // namespace mrc::test::responder
