// What held a run's slowest flow back. docs/guides/analysis.md gives the rules.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

struct Scenario;

/// What a flow's time can go on.
enum class Cause : std::uint8_t {
  kLatency,
  kOtherDelay,
  kSenderLinks,
  kReceiverLinks,
  kFabricCongestion,
  kSenderPacketRate,
  kReceiverPacketRate,
  kSenderBus,
  kReceiverBus,
  kPacketWindow,
  kCongestionWindow,
  kFirstWindow,
  kMaxWimm,
  kDepth,
  kLossRecovery,
};

struct TimeByCause {
  std::array<Time, static_cast<std::size_t>(Cause::kLossRecovery) + 1> times{};

  Time& operator[](Cause cause) { return times.at(static_cast<std::size_t>(cause)); }
  Time operator[](Cause cause) const { return times.at(static_cast<std::size_t>(cause)); }
};

struct SlowestFlow {
  std::uint32_t flow = 0;  ///< Its index.
  Cause cause = Cause::kLatency;
  TimeByCause budget;       ///< It adds up to the flow's time.
  std::string explanation;  ///< Such as "the receiver's links were full".
  std::string_view key;     ///< The scenario's key to raise, if one would help.
};

/// One of "window", "packet rate", "host bus", "wire", "loss recovery" and "latency".
std::string_view limit_of(Cause cause);
/// Such as "receiver_links".
std::string_view name_of(Cause cause);

/// The budget by limit, largest first, without those that took no time.
std::vector<std::pair<std::string_view, Time>> time_by_limit(const SlowestFlow& slowest);

/// Fills in its explanation and its key. If its cause is a window, `window` is the size of that, in
/// packets, bytes or messages.
void add_explanation(SlowestFlow& slowest, const Scenario& scenario, std::uint64_t window);

}  // namespace mrc::sim
