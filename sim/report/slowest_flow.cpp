#include "sim/report/slowest_flow.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mrc/queue_pair.hpp"
#include "sim/kernel/text.hpp"
#include "sim/scenario/limits.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {
namespace {

struct CauseWords {
  Cause cause;
  std::string_view limit;
  std::string_view name;
  std::string_view text;  ///< For a window, `{}` is its size.
};

constexpr auto kCauseWords = std::to_array<CauseWords>({
    {Cause::kLatency, "latency", "latency", "it was too short to fill the path"},
    {Cause::kOtherDelay, "latency", "other_delay", "it was delayed, with no sign of the reason"},
    {Cause::kSenderLinks, "wire", "sender_links", "the sender's links were full"},
    {Cause::kReceiverLinks, "wire", "receiver_links", "the receiver's links were full"},
    {Cause::kFabricCongestion, "wire", "fabric_congestion",
     "switches marked or trimmed its packets"},
    {Cause::kSenderPacketRate, "packet rate", "sender_packet_rate",
     "the sender's NIC sent packets without a pause"},
    {Cause::kReceiverPacketRate, "packet rate", "receiver_packet_rate",
     "the receiver's NIC could not take packets any faster"},
    {Cause::kSenderBus, "host bus", "sender_bus", "the sender's NIC waited for its host's memory"},
    {Cause::kReceiverBus, "host bus", "receiver_bus",
     "the receiver's NIC waited for its host's memory"},
    {Cause::kPacketWindow, "window", "packet_window", "its window of {} packets was full"},
    {Cause::kCongestionWindow, "window", "congestion_window",
     "its congestion window of at most {} was full"},
    {Cause::kFirstWindow, "window", "first_window", "its congestion window had to grow from {}"},
    {Cause::kMaxWimm, "window", "max_wimm", "it could have only {} of its immediates unanswered"},
    {Cause::kDepth, "window", "depth", "it could have only {} of its messages outstanding"},
    {Cause::kLossRecovery, "loss recovery", "loss_recovery", "it waited for lost packets"},
});
static_assert(kCauseWords.size() == TimeByCause{}.times.size());

const CauseWords& words_for(Cause cause) {
  return *std::ranges::find(kCauseWords, cause, &CauseWords::cause);
}

struct WindowKey {
  std::string_view key;
  std::uint64_t most = 0;
  bool in_bytes = false;
};

WindowKey window_key(const Scenario& scenario, Cause cause) {
  const std::uint64_t most_bytes =
      scenario.transport.nscc ? limits::kNsccWindow : limits::kCongestionWindow;
  switch (cause) {
    case Cause::kPacketWindow:
      return {"transport.window", limits::kMaxWindow};
    case Cause::kCongestionWindow:
      return {"transport.congestion_window", most_bytes, true};
    case Cause::kFirstWindow:
      return {"transport.first_window", most_bytes, true};
    case Cause::kMaxWimm:
      return {"transport.max_wimm", limits::kWimm};
    case Cause::kDepth:
      return {"traffic.depth", QueuePair::kMaxDepth};
    default:
      return {};
  }
}

}  // namespace

std::string_view limit_of(Cause cause) { return words_for(cause).limit; }
std::string_view name_of(Cause cause) { return words_for(cause).name; }

std::vector<std::pair<std::string_view, Time>> time_by_limit(const SlowestFlow& slowest) {
  std::vector<std::pair<std::string_view, Time>> limits;
  for (const CauseWords& words : kCauseWords) {
    if (limits.empty() || limits.back().first != words.limit) limits.emplace_back(words.limit, 0);
    limits.back().second += slowest.budget[words.cause];
  }
  std::erase_if(limits, [](const auto& limit) { return limit.second == 0; });
  std::ranges::stable_sort(limits, std::greater{}, &std::pair<std::string_view, Time>::second);
  return limits;
}

void add_explanation(SlowestFlow& slowest, const Scenario& scenario, std::uint64_t window) {
  const auto [key, most, in_bytes] = window_key(scenario, slowest.cause);
  slowest.explanation = fmt::format(fmt::runtime(words_for(slowest.cause).text),
                                    in_bytes ? format_size(window) : std::to_string(window));
  if (scenario.host.bus != HostBus::kIdeal && limit_of(slowest.cause) == "host bus") {
    slowest.explanation += fmt::format(", over {}", name_of(scenario.host.bus));
    if (slowest.cause == Cause::kSenderBus) {
      slowest.explanation += fmt::format(" with host.reads = {}", scenario.host.reads);
    }
  }
  if (key.empty()) return;
  if (window < most) {
    slowest.key = key;
    slowest.explanation += fmt::format("; raise {}", key);
    return;
  }
  slowest.explanation += fmt::format("; {} is at its largest", key);
  if (scenario.flows.at(slowest.flow).shares_qp) return;
  slowest.key = "traffic.qps";
  slowest.explanation += ", so send several messages and raise traffic.qps";
}

}  // namespace mrc::sim
