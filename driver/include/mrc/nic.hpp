#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "mrc/congestion.hpp"
#include "mrc/defaults.hpp"
#include "mrc/device.hpp"
#include "mrc/error.hpp"
#include "mrc/layout/commands.hpp"
#include "mrc/network.hpp"
#include "mrc/paths.hpp"

namespace mrc {

class CompletionQueue;
class EventRings;
class QueuePair;

/// The sizes that the NIC was built with.
struct Limits {
  static constexpr uint32_t kPacketsPerMpr = 128;
  static constexpr uint32_t kMaxMpr = 32;
  static constexpr uint32_t kMaxWimm = 4096;

  uint32_t ports = 0;
  uint32_t port_mbps = 0;
  uint32_t clock_khz = 0;
  uint32_t dma_address_bits = 0;
  uint32_t qps = 0;
  uint32_t cqs = 0;
  uint32_t keys = 0;
  uint32_t window_slots = 0;
  uint32_t cache_entries = 0;
  uint32_t stash_entries = 0;

  /// The largest MPR, in units of 128 packets, that each of `qp_count` QPs can have.
  [[nodiscard]] uint32_t largest_mpr(uint32_t qp_count) const;
  /// The most immediates that each of `qp_count` QPs can hold.
  [[nodiscard]] uint32_t largest_max_wimm(uint32_t qp_count) const;
};

using EventKind = layout::EventKind;

struct AsyncEvent {
  EventKind kind{};
  uint32_t subject = 0;  ///< The number of the QP, CQ or port.
  Ev ev{};               ///< The one that failed or recovered.

  bool operator==(const AsyncEvent&) const = default;
};

struct CounterValue {
  std::string_view name;
  uint64_t value = 0;
};

/// One open NIC, for one thread at a time. The device must outlive it, and it must outlive the
/// domains, regions, CQs and QPs made on it.
///
/// If the device takes concurrent writes, then posting to a QP, and polling or arming a CQ, may go
/// on beside anything that does not concern that queue, and a QP's posts beside its CQs' polls.
class Nic {
 public:
  static constexpr std::chrono::milliseconds kCommandTimeout{100};
  static constexpr std::chrono::seconds kResetTimeout{5};

  /// Ends every object on the NIC, whoever made it, and returns once all DMA has ended too. The
  /// network's settings and the counters stay. On a shared NIC it ends only this device's objects.
  /// A Nic that is open on the device must be abandoned first. Throws DeviceLost after `timeout`.
  static void reset_function(Device& device, std::chrono::nanoseconds timeout = kResetTimeout);

  /// Waits until the NIC is ready, checks its identity and reads its sizes.
  explicit Nic(Device& device, std::chrono::nanoseconds command_timeout = kCommandTimeout);
  Nic(const Nic&) = delete;
  Nic& operator=(const Nic&) = delete;
  ~Nic();

  [[nodiscard]] const Limits& limits() const noexcept { return limits_; }

  /// Needed before a QP connects, and refused while one is connected.
  void configure_network(const NetworkConfig& config);
  /// Replaces the address plan of a configured NIC. It is refused while a QP is connected.
  void set_address_plan(const AddressPlan& plan);
  /// The SRv6 route that a QP to `peer` would get, if the address plan has one.
  std::optional<PeerRoute> find_route(const IpAddress& peer);

  /// What QP `qpn` gets for `connection`: its own fields, then the fabric's, and then those that
  /// follow from the path. Only `reorder`, `calm`, `probe_interval` and `ecn_step` may stay open.
  [[nodiscard]] Connection settings_for(uint32_t qpn, Connection connection = {}) const;
  /// The default windows, with room for `expected_qps`.
  [[nodiscard]] WindowPlan window_plan(std::optional<uint32_t> expected_qps = std::nullopt) const;
  /// How many QPs they leave room for if the program does not say.
  [[nodiscard]] uint32_t default_qps() const;
  [[nodiscard]] FabricEstimate fabric_estimate() const;

  /// Bit n is set while port n has a link.
  uint32_t links_up();

  /// Denials hold for present and future QPs until they are undone. At most 32 uplinks can be
  /// denied; QPs under ECMP cannot choose theirs, and are not affected.
  void deny_uplink(Uplink uplink);
  void allow_uplink(Uplink uplink);
  /// Keeps this NIC's data out of a plane, except that of a QP which has no other.
  void deny_plane(uint32_t plane);
  void allow_plane(uint32_t plane);
  /// The same, and peers are told that the port is down.
  void disable_port(uint32_t port);
  void enable_port(uint32_t port);
  /// Bit n is set while port n is disabled, by whomever.
  uint32_t disabled_ports();

  /// Counters have the names of docs/reference/registers.md. Each costs two register reads.
  uint64_t counter(std::string_view name);
  uint64_t port_counter(uint32_t port, std::string_view name);
  std::vector<CounterValue> counters();
  std::vector<CounterValue> port_counters(uint32_t port);

  // Events come through host memory. Once there is a CQ, the next four calls read no register.

  /// The oldest error, port change or EV event not yet taken.
  std::optional<AsyncEvent> next_async_event();

  /// The oldest armed CQ that has fired, or null.
  CompletionQueue* next_completion_event();

  /// From now on the interrupt is high while the NIC holds an event of either kind.
  void enable_event_interrupts();

  /// Enables event interrupts and sleeps until there is an event. False if none came in time.
  bool wait_for_event(std::chrono::nanoseconds timeout);

  /// For a device that is gone: commands throw at once, and each CQ, after the completions that it
  /// holds, gives every outstanding request as flushed.
  void abandon() noexcept;

 private:
  friend class CompletionQueue;
  friend class CongestionProfile;
  friend class Controller;
  friend class MemoryRegion;
  friend class ProtectionDomain;
  friend class QueuePair;

  /// Runs one command to its end. Throws unless it succeeds.
  void run(layout::CommandOpcode opcode, uint32_t subject, std::span<const uint32_t> words = {});
  template <typename Arguments>
  void run_with(layout::CommandOpcode opcode, uint32_t subject, const Arguments& arguments) {
    std::array<uint32_t, Arguments::kWords> words{};
    arguments.pack(words.data());
    run(opcode, subject, words);
  }
  /// What the last command returned.
  uint32_t returned_value(uint32_t word = 0);
  template <typename Report>
  Report returned() {
    std::array<uint32_t, Report::kWords> words{};
    for (uint32_t i = 0; i < Report::kWords; ++i) words[i] = returned_value(i);
    return Report::unpack(words.data());
  }
  /// For destructors: runs a command that ends an object, and drops the events that name it.
  void destroy(layout::CommandOpcode opcode, uint32_t subject,
               std::span<const uint32_t> words = {}) noexcept;

  /// The profile with these parameters, which lasts while any QP holds it.
  std::shared_ptr<const CongestionProfile> share_profile(const NsccParameters& parameters);

  void set_denied(layout::DenialScope scope, Uplink link, bool denied);
  EvStatus query_ev(uint32_t qpn, Ev ev);
  void wait_for_answer(layout::CommandOpcode opcode);
  void select_interrupts(layout::InterruptCauses causes);
  /// Opens them if they are not open.
  EventRings& event_rings();
  void fetch_async_events();
  uint64_t read_counter(uint32_t address);

  /// Where a QP stands in the NIC's tables. Any number with the same low bits will do.
  [[nodiscard]] uint32_t qp_entry(uint32_t qpn) const noexcept { return qpn & (limits_.qps - 1); }

  Device& device_;
  std::chrono::nanoseconds command_timeout_;
  Limits limits_;
  uint32_t planes_in_use_ = 1;
  layout::PriorityCodePoints priority_dscp_;

  uint8_t command_producer_ = 0;
  bool firmware_lost_ = false;
  bool abandoned_ = false;
  bool event_interrupts_ = false;
  std::optional<uint32_t> interrupt_enable_;  // As last written.
  std::unique_ptr<EventRings> event_rings_;
  std::deque<AsyncEvent> events_;

  std::vector<QueuePair*> qps_;  // By entry.
  std::vector<CompletionQueue*> cqs_;
  std::vector<std::weak_ptr<const CongestionProfile>> shared_profiles_;
};

}  // namespace mrc
