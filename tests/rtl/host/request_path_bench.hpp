// Plays the host's memory and a lane around the fetcher, the cache and the packet builder.
#pragma once

#include <Vrequest_path_bench.h>

#include <array>
#include <cstring>
#include <map>

#include "mrc/layout/rings.hpp"
#include "tests/support/engine_bench.hpp"

namespace mrc::test::request_path {

inline constexpr std::uint32_t kSlotBytes = 4 * layout::SendRequest::kSlotWords;
inline constexpr std::uint32_t kBeatBytes = 64;
inline constexpr std::uint32_t kDmaBase = 0x4000'0000;  // Where key 0 puts address 0.

using Bytes = std::vector<std::uint8_t>;

struct Settings {
  std::uint32_t cache_log = 7;
  std::uint32_t ring_log = 10;
  std::uint32_t ring_offset = 0;  // From a page boundary.
};

struct Request {
  Values gather;  // The entries' lengths. Entry n is at address 0x1000 x n + `tag`.
  std::optional<Bytes> inline_data;
  std::optional<std::uint32_t> length;  // In place of the true one.
  std::uint32_t tag = 0;                // It comes back as the packet's remote address.
  bool unreadable = false;
};

struct Packet {
  std::uint32_t qp, msn, tag, length, cycle;
  bool rtx;
  Values addresses, lengths;  // Of the fragments that are read from the host.
  Bytes inline_data;
  std::uint32_t outcome;
};

struct Burst {
  std::uint32_t address, requests;
};

class Bench final : public EngineBench<Vrequest_path_bench> {
 public:
  explicit Bench(const Settings& settings = {}, const Stimulus& stimulus = {})
      : EngineBench{stimulus} {
    auto& pins = rtl();
    pins.key_write_i = pins.doorbell_i = pins.refetch_valid_i = 0;
    power_up();
    const Values key{layout::KeyRights{.enable = true}.pack(), 0, 0, 0, 1 << 20, 0, kDmaBase, 0};
    for (pins.address_i = 0; pins.address_i < key.size(); ++pins.address_i) {
      pins.data_i = key[pins.address_i];
      pulse(pins.key_write_i);
    }
    connect(kDefaultQp, settings);
  }

  void connect(std::uint32_t qp, const Settings& settings) {
    use(qp);
    qps_[qp] = {.settings = settings};
    init_send(kFirstPsn);
    ring();
    const layout::SendQueue queue{
        .cache_base = 128 * qp, .cache_log = settings.cache_log, .ring_log = settings.ring_log};
    configure(layout::kQpsSendQueueAddr, queue.pack());
    configure(layout::kQpsSendRingLowAddr, ring_address());
    configure(layout::kQpsSendRingHighAddr, 0);
    configure(layout::kQpsSendOwnerAddr, 0);
    configure(layout::kQpsSendWindowAddr, window_of(qp, 1).pack());
  }

  /// Writes it to the ring, with no doorbell.
  void post(const Request& request) {
    Qp& state = qps_[qp()];
    const std::uint32_t index = (kFirstMsn + state.posted++) % (1U << state.settings.ring_log);
    Slot& slot = slots_[ring_address() + kSlotBytes * index];
    slot.unreadable = request.unreadable;
    for (std::uint32_t& word : slot.words) word = random(0, ~0U);

    std::uint32_t* data = &slot.words[layout::SendRequest::kGatherWord];
    std::uint32_t length = 0;
    for (std::uint32_t i = 0; i < request.gather.size(); ++i) {
      layout::GatherEntry{.address_low = 0x1000 * i + request.tag, .length = request.gather[i]}
          .pack(data + std::size_t{layout::GatherEntry::kWords} * i);
      length += request.gather[i];
    }
    if (request.inline_data) {
      length = static_cast<std::uint32_t>(request.inline_data->size());
      if (length != 0) std::memcpy(data, request.inline_data->data(), length);
    }
    layout::RequestHeader{.control = {.entries = static_cast<std::uint32_t>(request.gather.size()),
                                      .is_inline = request.inline_data.has_value()},
                          .length = request.length.value_or(length),
                          .remote_address_low = request.tag}
        .pack(slot.words.data());
  }

  void ring() {
    rtl().qp_i = qp();
    rtl().msn_i = kFirstMsn + qps_[qp()].posted;
    pulse(rtl().doorbell_i);
    wait(3);
  }

  void refetch(std::uint32_t msn) {
    wait_until([this] { return rtl().refetch_ready_o != 0; });
    rtl().qp_i = qp();
    rtl().msn_i = kFirstMsn + msn;
    pulse(rtl().refetch_valid_i);
  }

  void hold_lane(bool held) { held_ = held; }

  std::vector<Packet> drain() {
    settle();
    require(rows_.empty() && building_.empty(), "every packet and row gets its fragments");
    return std::exchange(packets_, {});
  }
  std::vector<Burst> bursts() { return std::exchange(bursts_, {}); }

 private:
  static constexpr std::uint32_t kLatency = 125;

  struct Qp {
    Settings settings;
    std::uint32_t posted = 0;
  };
  struct Slot {
    std::array<std::uint32_t, layout::SendRequest::kSlotWords> words;
    bool unreadable;
  };
  struct Beat {
    std::uint32_t address, due;
    bool last;
  };

  [[nodiscard]] std::uint32_t ring_address() const {
    return (qp() << 20U) + qps_[qp()].settings.ring_offset;
  }
  [[nodiscard]] bool has_input() const override { return !beats_.empty(); }

  void drive() override {
    auto& pins = rtl();
    pins.arready_i = !stalls(address_stall_);
    pins.lane_ready_i = !stalls(lane_stall_) && !held_;
    pins.rvalid_i =
        beats_.offer(stalls(data_stall_) || beats_.empty() || beats_.front().due > cycle());
    if (pins.rvalid_i == 0) return;
    const Beat& beat = beats_.front();
    const Slot& slot = slots_.at(beat.address / kSlotBytes * kSlotBytes);
    std::memcpy(pins.rdata_i.data(), &slot.words[beat.address % kSlotBytes / 4], kBeatBytes);
    pins.rlast_i = beat.last;
    pins.rerror_i = slot.unreadable && beat.address % kSlotBytes == 0;
  }

  void sample() override {
    const auto& pins = rtl();
    beats_.advance(pins.rready_o != 0);
    if (pins.arvalid_o != 0 && pins.arready_i != 0) {
      const std::uint32_t bytes = kBeatBytes * (pins.arlen_o + 1);
      require(pins.araddr_o % 4096 + bytes <= 4096, "a burst stays in its page");
      bursts_.push_back({pins.araddr_o, bytes / kSlotBytes});
      for (std::uint32_t at = 0; at < bytes; at += kBeatBytes) {
        beats_.push({pins.araddr_o + at, cycle() + kLatency, at + kBeatBytes == bytes});
      }
    }
    if (pins.inline_valid_o != 0) std::memcpy(rows_.emplace_back().data(), &pins.inline_row_o, 32);
    if (pins.packet_valid_o != 0) {
      building_.push_back({.qp = pins.qp_o,
                           .msn = (pins.msn_o - kFirstMsn) & kMsnMask,
                           .tag = pins.va_o,
                           .length = pins.length_o,
                           .cycle = cycle(),
                           .rtx = pins.rtx_o != 0});
    }
    if (pins.fragment_valid_o != 0) take_fragment();
  }

  void take_fragment() {
    const auto& pins = rtl();
    require(!building_.empty(), "a fragment follows its packet");
    Packet& packet = building_.front();
    if (packet.outcome == 0) packet.outcome = pins.outcome_o;
    if (pins.is_inline_o != 0) {
      require(!rows_.empty() && pins.fragment_length_o <= 32, "inline data has a row to come from");
      const std::uint8_t* row = rows_.front().data();
      packet.inline_data.insert(packet.inline_data.end(), row, row + pins.fragment_length_o);
      rows_.pop_front();
    } else {
      packet.addresses.push_back(pins.fragment_addr_o - kDmaBase);
      packet.lengths.push_back(pins.fragment_length_o);
    }
    if (pins.last_o == 0) return;
    packets_.push_back(packet);
    building_.pop_front();
  }

  std::array<Qp, kQps> qps_;
  std::map<std::uint32_t, Slot> slots_;
  Source<Beat> beats_;
  Stall address_stall_, data_stall_, lane_stall_;
  bool held_ = false;
  std::vector<Burst> bursts_;
  std::deque<std::array<std::uint8_t, 32>> rows_;
  std::deque<Packet> building_;
  std::vector<Packet> packets_;
};

}  // namespace mrc::test::request_path
