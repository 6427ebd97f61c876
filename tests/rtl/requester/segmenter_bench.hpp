// Plays the request cache, the ACK tracker, the completer and the lanes around mrc_segmenter.
#pragma once

#include <Vsegmenter_bench.h>

#include <array>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::segmenter {

inline constexpr std::uint32_t kTxBadRequest = 2;  // Of tx_outcome_e.
inline constexpr std::uint32_t kTxBadLength = 3;
inline constexpr std::uint32_t kMtu = 1024;  // Of the default Settings.
/// UDP, BTH, METH, RETH and iCRC, plus 40 (section 8.3.1).
inline constexpr std::uint32_t kHeaders = 84;

struct Settings {
  std::uint32_t first_psn = kFirstPsn;
  std::uint32_t mtu_log = 2;
  std::uint32_t mpr = 1;
  std::uint32_t planes = 0xFF;
  std::uint32_t max_wimm = 32;
  std::uint32_t ack_request_ticks = 0xFFFF;
  std::uint32_t cwnd = layout::CongestionSettings::kMaxWindow;
  bool nscc = false;
  bool timestamps = false;
  std::uint32_t cache_log = 3;
};

struct Request {
  std::uint32_t length = 0;
  bool immediate = false;
  bool signalled = false;
  std::uint32_t last_gather = 0;
  std::uint32_t outcome = 0;
};

inline constexpr Request kEndless{.length = 1U << 31U};

/// What the ACK tracker knows.
struct Peer {
  std::uint32_t unacked = 0;
  std::uint32_t rcvd_units = 0;  // Of 256 bytes.
  std::uint32_t mpr = 0;
  bool sparse = false;
  bool faulted = false;
};

struct Sent {
  std::uint32_t next_psn, next_msn, units;
  bool partial;
};

/// A job, with the allocation that announced it.
struct Packet {
  std::uint32_t qp, psn, msn, slot;
  bool first_of_qp, full, immediate, signalled;
  std::uint32_t rqmsn, offset, size, mtu_log, entry, last_gather, outcome, planes, plane, ev_hint;
  bool last, ar, lap, epoch;
  std::uint32_t cycle;
};

/// Each test runs without and with BackToBack and StaggerEnds.
class Segmenter : public testing::TestWithParam<bool> {};

class Bench final : public EngineBench<Vsegmenter_bench> {
 public:
  explicit Bench(const Settings& settings = {}, const Stimulus& stimulus = {})
      : EngineBench{stimulus} {
    auto& pins = rtl();
    pins.acked_i = pins.completed_i = pins.cwnd_i = pins.overload_i = pins.paths_i = 0;
    pins.back_to_back_i = Segmenter::GetParam();
    set_time(0);
    set_links(0xFF);
    power_up();
    connect(kDefaultQp, settings);
  }

  void connect(std::uint32_t qp, const Settings& settings = {}) {
    use(qp);
    qps_[qp] = {.settings = settings};
    init_send(settings.first_psn);
    report({});
    complete(0, 0);
    set_overload(0);
    set_paths(0, 0);
    configure(layout::kQpsSendLimitsAddr,
              layout::SendLimits{settings.max_wimm, settings.ack_request_ticks}.pack());
    configure(layout::kQpsCongestionAddr,
              layout::CongestionSettings{settings.cwnd, settings.nscc}.pack());
    const layout::SendQueue queue{
        .cache_base = 128 * qp, .cache_log = settings.cache_log, .timestamps = settings.timestamps};
    configure(layout::kQpsSendQueueAddr, queue.pack());
    enable(true);
  }

  void enable(bool enabled) {
    const Settings& settings = qps_[qp()].settings;
    layout::WindowSettings window = window_of(qp(), settings.mpr);
    window.enable = enabled;
    window.mtu_log = settings.mtu_log;
    window.planes = settings.planes;
    configure(layout::kQpsSendWindowAddr, window.pack());
  }

  void post(const Request& request, std::uint32_t count = 1) {
    for (std::uint32_t i = 0; i < count; ++i) qps_[qp()].waiting.push_back(request);
  }

  void report(const Peer& peer) {
    rtl().unacked_psn_i = qps_[qp()].settings.first_psn + peer.unacked;
    rtl().rcvd_bytes_i = peer.rcvd_units;
    rtl().mpr_i = peer.mpr;
    rtl().sparse_i = peer.sparse;
    rtl().faulted_i = peer.faulted;
    write_table(rtl().acked_i);
  }

  void complete(std::uint32_t messages, std::uint32_t immediates) {
    rtl().completed_msn_i = kFirstMsn + messages;
    rtl().completed_rqmsn_i = kFirstRqmsn + immediates;
    write_table(rtl().completed_i);
  }

  void set_cwnd(std::uint32_t bytes) {
    rtl().cwnd_bytes_i = bytes;
    write_table(rtl().cwnd_i);
  }

  void set_overload(std::uint32_t packets) {
    rtl().overload_packets_i = packets;
    write_table(rtl().overload_i);
  }

  void set_paths(std::uint32_t closed, std::uint32_t dead) {
    rtl().closed_i = closed;
    rtl().dead_i = dead;
    write_table(rtl().paths_i);
  }

  void set_links(std::uint32_t up) { rtl().link_up_i = up; }
  void set_time(std::uint32_t ticks) { rtl().time_i = ticks; }
  void withhold_room(bool withheld) { withheld_ = withheld; }
  void take_a_job_every(std::uint32_t cycles) { job_period_ = cycles; }

  /// The packets since the last call.
  std::vector<Packet> collect() { return std::exchange(packets_, {}); }
  /// The same, once no more will come.
  std::vector<Packet> drain() {
    settle();
    return collect();
  }
  [[nodiscard]] const Sent& sent() const { return qps_[qp()].sent; }

 private:
  struct Qp {
    Settings settings;
    std::deque<Request> waiting;
    std::uint32_t loaded = 0;
    std::uint32_t released = 0;
    Sent sent{};

    [[nodiscard]] bool can_load() const {
      return !waiting.empty() && loaded - released < 1U << settings.cache_log;
    }
  };

  void write_table(CData& strobe) {
    wait_until([this] { return rtl().wake_room_o != 0; });
    rtl().qp_i = qp();
    pulse(strobe);
  }

  [[nodiscard]] bool has_input() const override {
    for (const Qp& state : qps_) {
      if (state.can_load()) return true;
    }
    return false;
  }

  void drive() override {
    auto& pins = rtl();
    pins.job_ready_i = !stalls(job_stall_) && ++job_clock_ % job_period_ == 0;
    pins.allocation_room_i = !stalls(room_stall_) && !withheld_;
    pins.loaded_valid_i =
        !stalls(load_stall_) && pins.loaded_room_o != 0 && pins.busy_o == 0 && has_input();
    if (pins.loaded_valid_i != 0) load();
  }

  void load() {
    do {
      loading_ = (loading_ + 1) % kQps;
    } while (!qps_[loading_].can_load());
    Qp& state = qps_[loading_];
    const Request request = state.waiting.front();
    const std::uint32_t msn = kFirstMsn + state.loaded++;
    state.waiting.pop_front();

    auto& pins = rtl();
    pins.loaded_qp_i = loading_;
    pins.loaded_msn_i = msn;
    pins.entry_i = 128 * loading_ + msn % (1U << state.settings.cache_log);
    pins.length_i = request.length;
    pins.immediate_i = request.immediate;
    pins.signalled_i = request.signalled;
    pins.last_gather_i = request.last_gather;
    pins.outcome_i = request.outcome;
  }

  void sample() override {
    const auto& pins = rtl();
    if (pins.sent_valid_o != 0) {
      qps_.at(pins.sent_qp_o).sent = {.next_psn = psn_of(pins.sent_qp_o, pins.sent_psn_o),
                                      .next_msn = (pins.sent_msn_o - kFirstMsn) & kMsnMask,
                                      .units = pins.sent_bytes_o,
                                      .partial = pins.sent_partial_o != 0};
    }
    if (pins.allocation_valid_o != 0) {
      allocated_.push_back({.qp = pins.allocation_qp_o,
                            .psn = psn_of(pins.allocation_qp_o, pins.allocation_psn_o),
                            .msn = (pins.allocation_msn_o - kFirstMsn) & kMsnMask,
                            .slot = pins.allocation_slot_o,
                            .first_of_qp = pins.first_of_qp_o != 0,
                            .full = pins.full_o != 0,
                            .immediate = pins.immediate_o != 0,
                            .signalled = pins.signalled_o != 0});
    }
    if (pins.job_valid_o != 0 && pins.job_ready_i != 0) take_job();
  }

  void take_job() {
    const auto& pins = rtl();
    require(!allocated_.empty(), "a PSN is announced before its job");
    Packet packet = allocated_.front();
    allocated_.pop_front();
    require(pins.qp_o == packet.qp && psn_of(pins.qp_o, pins.psn_o) == packet.psn &&
                ((pins.msn_o - kFirstMsn) & kMsnMask) == packet.msn && pins.slot_o == packet.slot,
            "a job agrees with its allocation");
    require(pins.is_first_copy_o != 0, "a new packet is not a resend");

    packet.rqmsn = (pins.rqmsn_o - kFirstRqmsn) & kMsnMask;
    packet.offset = 256 * pins.offset_o;
    packet.size = pins.size_o;
    packet.mtu_log = pins.mtu_log_o;
    packet.entry = pins.entry_o;
    packet.last_gather = pins.last_gather_o;
    packet.outcome = pins.outcome_o;
    packet.planes = pins.planes_o;
    packet.plane = pins.plane_o;
    packet.ev_hint = pins.ev_hint_o;
    packet.last = pins.releases_o != 0;
    packet.ar = pins.ar_o != 0;
    packet.lap = pins.lap_o != 0;
    packet.epoch = pins.epoch_o != 0;
    packet.cycle = cycle();
    if (packet.last) ++qps_[packet.qp].released;
    packets_.push_back(packet);
  }

  [[nodiscard]] std::uint32_t psn_of(std::uint32_t qp, std::uint32_t wire_psn) const {
    return (wire_psn - qps_.at(qp).settings.first_psn) & kPsnMask;
  }

  std::array<Qp, kQps> qps_;
  std::uint32_t loading_ = 0;
  bool withheld_ = false;
  std::uint32_t job_period_ = 1, job_clock_ = 0;
  Stall job_stall_, room_stall_, load_stall_;
  std::deque<Packet> allocated_;
  std::vector<Packet> packets_;
};

}  // namespace mrc::test::segmenter
