#include "driver/core/connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "driver/core/words.hpp"
#include "mrc/gid.hpp"
#include "mrc/nic.hpp"

namespace mrc {
namespace {

using std::chrono::nanoseconds;
using namespace std::chrono_literals;

constexpr uint32_t kMaxPsn = layout::SendStart::kMaxPsn;
constexpr uint32_t kMaxCongestionWindow = layout::CongestionSettings::kMaxWindow;

uint32_t timeout_log(nanoseconds timeout) {
  const double ratio = static_cast<double>(timeout.count()) / Connection::kTimeoutUnit.count();
  if (ratio <= 0 || std::round(std::log2(ratio)) > Connection::kMaxTimeoutLog) {
    throw Error{fmt::format("the timeout is {} ns, but must be above 0 and at most about 17 s",
                            timeout.count())};
  }
  return static_cast<uint32_t>(std::max(std::round(std::log2(ratio)), 0.0));
}

/// Rounds up. A time that was given must fit its field, and a default is made to.
uint32_t ticks_of(std::string_view name, std::optional<nanoseconds> given, nanoseconds otherwise,
                  nanoseconds least, uint32_t most_ticks) {
  const nanoseconds most = kTick * most_ticks;
  const nanoseconds time = given.value_or(std::clamp(otherwise, least, most));
  if (time < least || time > most) {
    throw Error{fmt::format("{} is {} ns, but must be from {} to {} ns", name, time.count(),
                            least.count(), most.count())};
  }
  return static_cast<uint32_t>((time + kTick - nanoseconds{1}) / kTick);
}

layout::HealthRequest health_request(const Connection& connection, nanoseconds round_trip) {
  using layout::HealthRequest;
  return {.probe_ticks = ticks_of("the probe interval", connection.probe_interval,
                                  round_trip * 3 / 2, 1ns, HealthRequest::kMaxProbeTicks),
          .step = in_range("ecn_step", connection.ecn_step.value_or(0), 0, HealthRequest::kMaxStep),
          .exact_step = connection.ecn_step.has_value(),
          .blame = connection.blame,
          .events = connection.ev_events,
          .min_active = in_range("min_active", connection.min_active, 0, 256)};
}

/// Switches store and forward, so on idle paths a probe gains four packets' time on a full packet,
/// and more in the NICs. On slow or short links that is most of the round trip.
nanoseconds default_reorder(const Connection& connection, uint32_t port_mbps) {
  constexpr uint64_t kPackets = 6;
  const nanoseconds gain{kPackets * 8 * connection.mtu * 1000 / port_mbps};
  return std::max(derived(connection.base_rtt) / 2, gain);
}

layout::LossSettings loss_settings(const Connection& connection, uint32_t port_mbps) {
  using layout::LossSettings;
  const LossSettings loss{.reorder_ticks = ticks_of(
                              "the reorder time", connection.reorder,
                              connection.timestamps ? default_reorder(connection, port_mbps) : 0ns,
                              0ns, LossSettings::kMaxReorderTicks),
                          .calm_ticks = ticks_of("the calm time", connection.calm,
                                                 default_calm(derived(connection.base_rtt)), 0ns,
                                                 LossSettings::kMaxCalmTicks),
                          .dynamic_mpr = connection.dynamic_mpr,
                          .sacks_trims = connection.trimmable && !peer_nacks_trims(connection)};
  if (loss.reorder_ticks != 0 && !connection.timestamps) {
    throw Error{"a reorder time needs timestamps"};
  }
  return loss;
}

layout::CongestionSettings congestion_settings(const Connection& connection,
                                               const CongestionProfile* profile) {
  const auto window_or = [&](uint32_t otherwise) {
    return in_range("the congestion window", connection.congestion_window.value_or(otherwise), 1,
                    kMaxCongestionWindow);
  };
  if (profile == nullptr) return {.window = window_or(0)};
  if (!connection.timestamps) throw Error{"NSCC needs timestamps"};
  const uint32_t least = profile->parameters().packet_bytes;
  const uint32_t most =
      std::clamp(profile->parameters().max_cwnd, least, layout::CcCeiling::kMaxMaxCwnd);
  const uint32_t sharers = in_range("sharers", connection.sharers, 1, UINT32_MAX);
  const uint32_t first = profile->parameters().first_window;
  return {.window = std::max(std::min(window_or(first != 0 ? first : most), most) / sharers, least),
          .nscc = true,
          .profile = profile->number()};
}

uint32_t give_up_units(nanoseconds give_up) {
  if (give_up <= 0ns) {
    throw Error{fmt::format("give_up is {} ns, but must be above 0", give_up.count())};
  }
  if (give_up == Connection::kNever) return 0;
  return static_cast<uint32_t>(
      std::min<int64_t>((give_up - 1ns) / Connection::kTimeoutUnit + 1, UINT32_MAX));
}

layout::HeaderMarks header_marks(const Connection& connection,
                                 layout::PriorityCodePoints priority_dscp) {
  using layout::HeaderMarks;
  HeaderMarks marks;
  if (connection.hop_limit) {
    marks.hop_limit =
        in_range("the hop limit", *connection.hop_limit, 1, HeaderMarks::kMaxHopLimit);
  }
  if (connection.dscp) {
    marks.dscp = in_range("the DSCP", *connection.dscp, 0, HeaderMarks::kMaxDscp);
    marks.own_dscp = true;
    if (marks.dscp == priority_dscp.trimmed || marks.dscp == priority_dscp.trimmed_last_hop) {
      throw Error{fmt::format("DSCP {} marks trimmed packets, so no QP can have it", marks.dscp)};
    }
  }
  return marks;
}

layout::MessageNumbers numbers_of(const Direction& direction) {
  return {.msn = direction.first_msn, .rqmsn = direction.first_rqmsn};
}

}  // namespace

uint32_t mtu_log(uint32_t mtu) {
  if (mtu < 256 || mtu > 4096 || !std::has_single_bit(mtu)) {
    throw Error{fmt::format("the MTU is {}, but must be 256, 512, 1024, 2048 or 4096", mtu)};
  }
  return std::countr_zero(mtu / 256);
}

bool peer_nacks_trims(const Connection& connection) {
  return connection.peer_trim_nack.value_or(connection.trim_nack);
}

layout::ReceiveArguments receive_arguments(const Connection& connection,
                                           layout::PriorityCodePoints priority_dscp,
                                           uint32_t receives_posted) {
  const Direction& receive = connection.receive;
  const uint32_t sack_bytes =
      in_range("sack_bytes", connection.sack_bytes, 0, layout::FeedbackSettings::kMaxSackBytes);
  const layout::FeedbackSettings feedback{.sack_bytes = sack_bytes,
                                          .trim_nack = connection.trim_nack,
                                          .service_time = connection.service_time};
  layout::ReceiveArguments arguments{
      .peer = {.qpn = in_range("the peer's QP number", connection.peer_qpn, 0,
                               layout::PeerRequest::kMaxQpn),
               .routing = in_range("the routing", static_cast<uint32_t>(connection.routing), 0,
                                   layout::PeerRequest::kMaxRouting),
               .trimmable = connection.trimmable,
               .mtu_log = mtu_log(connection.mtu),
               .dynamic_mpr = connection.dynamic_mpr,
               .no_remote_write = !connection.remote_write},
      .paths = {.pkey = connection.pkey,
                .evs = std::min(in_range("the number of paths", connection.paths, 1, UINT32_MAX),
                                layout::PathRequest::kMaxEvs)},
      .start = {.psn = in_range("the first PSN to receive", receive.first_psn, 0, kMaxPsn),
                .mpr = in_range("the receive MPR", receive.mpr, 1, Limits::kMaxMpr),
                .has_marks = true},
      .numbers = numbers_of(receive),
      .counts = {.max_wimm =
                     in_range("the receive max_wimm", receive.max_wimm, 0, Limits::kMaxWimm),
                 .posted = receives_posted},
      .feedback = feedback.pack(),
      .health = health_request(connection, derived(connection.base_rtt)),
      .marks = header_marks(connection, priority_dscp).pack()};
  copy_address(address_of_gid(connection.peer_address), arguments.peer_address);
  return arguments;
}

layout::SendArguments send_arguments(const Connection& connection, uint32_t port_mbps,
                                     const CongestionProfile* profile) {
  const Direction& send = connection.send;
  const layout::RetrySettings retry{
      .timeout = timeout_log(derived(connection.timeout)),
      .linear = in_range("linear_retries", connection.linear_retries, 0,
                         layout::RetrySettings::kMaxLinear),
      .exponential = in_range("exponential_retries", connection.exponential_retries, 0,
                              Connection::kRetryForever),
      .fast_loss_ticks = ticks_of("the fast-loss time", connection.fast_loss, 0ns, 1ns,
                                  layout::RetrySettings::kMaxFastLossTicks)};
  return {.start = {.psn = in_range("the first PSN to send", send.first_psn, 0, kMaxPsn),
                    .mpr = in_range("the send MPR", send.mpr, 1, layout::SendStart::kMaxMpr)},
          .numbers = numbers_of(send),
          .options = {.max_wimm = in_range("the send max_wimm", send.max_wimm, 0,
                                           layout::SendRequestOptions::kMaxMaxWimm),
                      .timestamps = connection.timestamps,
                      .has_give_up = true},
          .retry = retry.pack(),
          .congestion = congestion_settings(connection, profile).pack(),
          .loss = loss_settings(connection, port_mbps).pack(),
          .give_up = give_up_units(connection.give_up)};
}

}  // namespace mrc
