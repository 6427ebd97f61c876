// Everything that one trial does. Random tests draw a plan from a seed; directed tests write one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mrc/connection.hpp"
#include "mrc/network.hpp"
#include "sim/kernel/time.hpp"
#include "sim/nic/bus/host_bus.hpp"
#include "sim/scenario/profile.hpp"
#include "tests/system/testbed/models.hpp"

namespace mrc::sim::trial {

inline constexpr uint32_t kPage = 4096;

struct Piece {
  uint32_t length = 0;
  /// Of its first byte. Without one it touches the piece before.
  std::optional<uint32_t> page_offset;
};

struct Message {
  std::vector<Piece> gather;
  std::optional<uint32_t> target_page_offset;
  bool is_inline = false;
  bool immediate = false;
  bool signalled = true;  ///< It is signalled anyway if the queue would otherwise stick.
  bool solicited = false;
  Time pause = 0;  ///< Before the next one is posted.

  [[nodiscard]] uint32_t length() const {
    uint32_t sum = 0;
    for (const Piece& piece : gather) sum += piece.length;
    return sum;
  }
};

/// One QP, and what it sends.
struct EndPlan {
  uint32_t host = 0;
  uint32_t send_depth = 128;
  uint32_t receive_depth = 128;
  uint32_t send_cq = 0;  ///< Among the host's.
  uint32_t receive_cq = 0;
  /// All but the peer's address and number, and `receive`, which is the peer's `send`.
  Connection terms;
  std::vector<Message> messages;
};

/// What goes wrong with a pair. The first eight spoil message `at` of end 0; the rest happen
/// `delay` after that message is posted.
enum class Injection : uint8_t {
  kNone,
  kBadLocalKey,
  kLocalOverrun,
  kSourceBusError,
  kBadRemoteKey,
  kRemoteOverrun,
  kTargetBusError,
  kNoReceive,
  kRingBusError,
  kSourceDeregistered,
  kTargetDeregistered,
  kBlackout,  ///< Needs a limit on retries, or a short `give_up`, as the last four do.
  kSenderFailed,
  kReceiverFailed,
  kSenderDestroyed,
  kReceiverDestroyed,
  kSenderReset,
  kReceiverReset,
};
inline constexpr auto kInjectionNames = std::to_array<std::string_view>(
    {"none", "bad local key", "local overrun", "source bus error", "bad remote key",
     "remote overrun", "target bus error", "no receive", "ring bus error", "source deregistered",
     "target deregistered", "blackout", "sender failed", "receiver failed", "sender destroyed",
     "receiver destroyed", "sender reset", "receiver reset"});

constexpr bool spoils_a_message(Injection injection) {
  return injection >= Injection::kBadLocalKey && injection <= Injection::kNoReceive;
}
constexpr bool draws_a_nak(Injection injection) {
  return injection >= Injection::kBadRemoteKey && injection <= Injection::kNoReceive;
}
/// End 0's own NIC fails it.
constexpr bool is_local_fault(Injection injection) {
  return (spoils_a_message(injection) && !draws_a_nak(injection)) ||
         injection == Injection::kRingBusError || injection == Injection::kSourceDeregistered;
}
constexpr bool removes_a_qp(Injection injection) {
  return injection >= Injection::kSenderDestroyed;
}

/// Two connected QPs.
struct PairPlan {
  std::array<EndPlan, 2> ends;
  bool ipv4 = false;
  Injection injection = Injection::kNone;
  size_t at = 0;
  Time delay = 0;
  /// Regions are deregistered as soon as their messages have completed, with copies still about.
  bool releases_early = false;
  /// Keeps the QPs of the pair before it, by way of RESET. Only PSNs, MSNs and messages may differ.
  bool reuses_qps = false;
};

/// Pairs that use the same table entries, one after another.
using Succession = std::vector<PairPlan>;

enum class Polling : uint8_t { kAtOnce, kNowAndThen, kOnInterrupt };

/// Pauses on single channels, in cycles. Some channels draw none.
struct BusStress {
  uint32_t longest_pause = 0;
  uint32_t longest_run = 0;  ///< Between pauses.
  bool ethernet_out = false;
  bool ethernet_in = false;
};

struct HostPlan {
  uint32_t place = 0;  ///< Its leaf and downlink.
  Time dma_latency = 200 * kNanosecond;
  double stall = 0;
  HostBus bus = HostBus::kIdeal;
  uint32_t reads = pcie::kDefaultReads;
  BusStress bus_stress;
  uint32_t first_tick = 0;  ///< Of the NIC's time base.
  std::vector<Polling> cqs{Polling::kAtOnce};
};

struct Outage {
  uint32_t host = 0;
  uint32_t port = 0;
  Time from = 0;
  Time until = 0;
};

/// What the network does to frames. Rates are chances for each frame, and end at `until`.
struct Impairments {
  Time latency = 300 * kNanosecond;
  Time until = kNever;
  double write_loss = 0;
  double control_loss = 0;
  double duplication = 0;
  double corruption = 0;
  double trimming = 0;
  double marking = 0;
  double decapsulation = 0;
  double long_delay = 0;
  double dead_paths = 0;  ///< The share of all EVs.
  Time jitter = 0;
  Time longest_delay = 0;
  std::vector<Outage> outages;
};

/// Times count from when the first pairs are connected.
struct Plan {
  uint64_t seed = 1;
  Profile profile;
  uint32_t planes = 1;
  uint32_t wire_mbps = 0;
  NetworkConfig network;  ///< But for addresses and ports.
  std::vector<HostPlan> hosts;
  Impairments impairments;
  std::vector<Succession> successions;
  uint32_t operator_actions = 0;  ///< Commands that must not disturb the traffic.
  /// Every NIC is reset then, and the plan starts again with the old frames still under way.
  std::optional<Time> reset_at;
  Models models = Models::kRtl;
  /// The RTL is the quick build that mrcsim runs, which starts from zeros and has no waveform.
  bool quick_build = false;

  /// Such a host has no pins, so its `bus_stress` plays no part.
  [[nodiscard]] bool has_fast_model(uint32_t host) const {
    return draws_fast_model(models, seed, host);
  }
  /// Of a full packet and its answer, with both hosts' DMA.
  [[nodiscard]] Time round_trip(uint32_t mtu = kPage) const;
  /// No wait for a timer, a bus or the end of the impairments is as long.
  [[nodiscard]] Time longest_wait() const;
};

/// A seed draws one of the first three, unless it is given another.
inline constexpr std::array kProfiles{"8x100g", "1x100g", "2x1g", "4x200g", "2x100g"};

/// Two hosts on different leaves, a calm network and no traffic.
Plan quiet_plan(std::string_view profile);
/// From host 0 to host 1, with no messages yet.
PairPlan plain_pair(const Plan& plan, uint32_t mtu = kPage);
/// The seed also chooses the profile, unless one is given.
Plan draw_plan(uint64_t seed, std::string_view profile = {});

std::string describe(const Plan& plan);

}  // namespace mrc::sim::trial
