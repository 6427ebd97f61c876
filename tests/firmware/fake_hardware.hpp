#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "firmware/platform/hardware.hpp"
#include "firmware/platform/registers.hpp"

namespace mrc::test {

inline constexpr firmware::Sizes kLargeNic{.ports = 8,
                                           .dma_address_bits = 48,
                                           .qps = 1024,
                                           .cqs = 1024,
                                           .keys = 2048,
                                           .window_slots = 131072,
                                           .cache_entries = 4096,
                                           .stash_entries = 32768,
                                           .pool_evs = 2048};
inline constexpr firmware::Sizes kSmallNic{.ports = 2,
                                           .dma_address_bits = 32,
                                           .qps = 16,
                                           .cqs = 32,
                                           .keys = 64,
                                           .window_slots = 2048,
                                           .cache_entries = 64,
                                           .stash_entries = 512};

/// The NIC's register file, with no transport behind it. It fails the test when firmware breaks a
/// rule of the register map: writing a word that is in use, starting an operation too early,
/// giving two QPs the same part of a pool, or sharing a health entry wrongly.
class FakeHardware final : public firmware::Hardware {
 public:
  struct Write {
    uint32_t address;
    uint32_t value;
    bool operator==(const Write&) const = default;
  };

  struct Sent {
    layout::EndpointSend how;
    layout::EndpointTag tag;
    uint32_t mask;
  };
  struct Arrival {
    layout::EndpointArrival how;
    layout::EndpointTag tag;
    uint32_t mask = 0;
    std::array<uint32_t, 4> source{};
  };
  using Ev = std::tuple<uint32_t, uint32_t, uint32_t>;  ///< Health entry, plane and number.

  explicit FakeHardware(const firmware::Sizes& sizes);

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;

  /// A register as it stands, with no side effect.
  uint32_t& operator[](uint32_t address) { return words_[address / 4]; }
  uint32_t qp_word(uint32_t qpn, uint32_t address);
  uint32_t key_word(uint32_t key, uint32_t address);
  /// `address` is that of QP 0's doorbell.
  uint32_t doorbell(uint32_t qpn, uint32_t address);
  [[nodiscard]] uint32_t health_entry(uint32_t qpn) const {
    return health_entries_.at(qpn % sizes_.qps);
  }

  void set_links(uint32_t links);
  /// Moves time on by `ticks`, or to the alarm if that is sooner. Returns the ticks left.
  uint32_t advance(uint32_t ticks);
  [[nodiscard]] bool events_open() {
    return layout::EventRingsPlace::unpack((*this)[layout::kControlEventRingsLowAddr]).open;
  }
  /// Firmware's interrupt.
  bool interrupt();

  std::deque<layout::HardwareEvent> events;
  std::vector<layout::HardwareEvent> events_during_next_fence;
  std::deque<layout::PathEvent> path_events;
  std::deque<Arrival> arrivals;
  /// The asynchronous events posted since the rings were opened,
  std::vector<layout::EventWord> posted_events;
  std::function<void()> on_posted_event;  ///< and what follows each.
  std::vector<Sent> sent;
  std::set<Ev> denied;
  std::set<Ev> assumed_bad;
  std::set<Ev> on_spare;
  std::optional<uint32_t> alarm;
  std::vector<Write> writes;
  uint32_t reads_until_ready = 3;
  bool operations_hang = false;

 private:
  /// Which QP's entry holds each slot of a pool, by the slot that starts each range.
  class Claims {
   public:
    void claim(const char* pool, uint32_t entry, uint32_t first, uint32_t size, uint32_t limit);
    void release(uint32_t entry);

   private:
    struct Range {
      uint32_t end;
      uint32_t entry;
    };
    std::map<uint32_t, Range> ranges_;
  };

  bool enabled(uint32_t entry, uint32_t window_address);
  uint32_t read_arrival(uint32_t address);
  void post_event(layout::EventWord event);
  void operate_on_path(layout::PathOperation operation);
  void send_endpoint_packet(layout::EndpointSend packet);
  void start_operation(layout::Operation operation);
  void join_health_entry(uint32_t qp, layout::HealthChoice choice);
  void check_qp_write(uint32_t entry, uint32_t address, uint32_t value);
  void claim_window(Claims& claims, uint32_t entry, layout::WindowSettings window);

  firmware::Sizes sizes_;
  std::vector<uint32_t> words_;
  uint32_t busy_reads_ = 0;
  uint32_t path_busy_reads_ = 0;
  uint32_t send_busy_reads_ = 0;
  std::map<uint32_t, uint32_t> health_entries_;  // By QP.
  Claims send_windows_, receive_windows_, caches_, stashes_;
  std::vector<uint32_t> stopping_;  // QPs that keep their claims until the next fence.
};

}  // namespace mrc::test
