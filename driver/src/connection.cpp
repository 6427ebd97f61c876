#include "connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "mrc/nic.hpp"
#include "words.hpp"

namespace mrc {
namespace {

using std::chrono::nanoseconds;

constexpr nanoseconds kTick{128};
// OCP MRC 1.0, Table 7-1.
constexpr nanoseconds kLeastTimeout{1024};
constexpr uint32_t kMaxTimeoutLog = 24;

constexpr uint32_t kMaxPsn = layout::SendStart::kMaxPsn;
constexpr uint32_t kMaxCongestionWindow = (1U << 27) - 1;

uint32_t mtu_log(uint32_t mtu) {
  if (mtu < 256 || mtu > 4096 || !std::has_single_bit(mtu)) {
    throw Error{fmt::format("the MTU is {}, but must be 256, 512, 1024, 2048 or 4096", mtu)};
  }
  return std::countr_zero(mtu / 256);
}

/// Across a spine: wires and pipelines, and a full packet sent on each of four links.
nanoseconds estimate_round_trip(uint32_t port_mbps) {
  constexpr nanoseconds kFixed{5000};
  constexpr int64_t kPacketBits = 8 * 4096;
  return kFixed + nanoseconds{4 * kPacketBits * 1000 / port_mbps};
}

uint32_t timeout_log(nanoseconds timeout) {
  const double ratio = static_cast<double>(timeout.count()) / kLeastTimeout.count();
  if (ratio <= 0 || std::round(std::log2(ratio)) > kMaxTimeoutLog) {
    throw Error{fmt::format("the timeout is {} ns, but must be above 0 and at most about 17 s",
                            timeout.count())};
  }
  return static_cast<uint32_t>(std::max(std::round(std::log2(ratio)), 0.0));
}

uint32_t fast_loss_ticks(const Connection& connection, nanoseconds timeout) {
  constexpr nanoseconds kLongest = kTick * layout::RetrySettings::kMaxFastLossTicks;
  const nanoseconds time = connection.fast_loss.value_or(std::min(timeout / 2, kLongest));
  if (time <= nanoseconds{0} || time > kLongest) {
    throw Error{fmt::format("the fast-loss time is {} ns, but must be from 1 to {} ns",
                            time.count(), kLongest.count())};
  }
  return static_cast<uint32_t>((time + kTick - nanoseconds{1}) / kTick);
}

uint32_t default_congestion_window(nanoseconds round_trip, uint64_t mbps) {
  // Below about 16 packets, nearly every one would have to ask for a SACK.
  constexpr uint64_t kLeast = 16 * 4096;
  const uint64_t bytes_per_trip = mbps * round_trip.count() / 8000;
  return static_cast<uint32_t>(
      std::clamp<uint64_t>(bytes_per_trip * 3 / 2, kLeast, kMaxCongestionWindow));
}

layout::MessageNumbers numbers_of(const Direction& direction) {
  return {.msn = direction.first_msn, .rqmsn = direction.first_rqmsn};
}

}  // namespace

layout::ReceiveArguments receive_arguments(const Connection& connection, uint32_t receives_posted) {
  const Direction& receive = connection.receive;
  // The NIC's test is "more than", so one byte less makes `sack_bytes` itself enough.
  const uint32_t sack_bytes =
      in_range("sack_bytes", connection.sack_bytes, 0, layout::FeedbackSettings::kMaxSackBytes);
  const layout::FeedbackSettings feedback{.sack_bytes = std::max(sack_bytes, 1U) - 1,
                                          .trim_nack = connection.trim_nack,
                                          .service_time = connection.service_time};
  layout::ReceiveArguments arguments{
      .peer = {.qpn = in_range("the peer's QP number", connection.peer_qpn, 0,
                               layout::PeerRequest::kMaxQpn),
               .routing = in_range("the routing", static_cast<uint32_t>(connection.routing), 0,
                                   layout::PeerRequest::kMaxRouting),
               .trimmable = connection.trimmable,
               .mtu_log = mtu_log(connection.mtu)},
      .paths = {.pkey = connection.pkey,
                .evs = std::min(in_range("the number of paths", connection.paths, 1, UINT32_MAX),
                                layout::PathRequest::kMaxEvs)},
      .start = {.psn = in_range("the first PSN to receive", receive.first_psn, 0, kMaxPsn),
                .mpr = in_range("the receive MPR", receive.mpr, 1, Limits::kMaxMpr)},
      .numbers = numbers_of(receive),
      .counts = {.max_wimm =
                     in_range("the receive max_wimm", receive.max_wimm, 0, Limits::kMaxWimm),
                 .posted = receives_posted},
      .feedback = feedback.pack()};
  copy_address(connection.peer_address, arguments.peer_address);
  return arguments;
}

layout::SendArguments send_arguments(const Connection& connection, uint32_t port_mbps,
                                     uint32_t planes) {
  const Direction& send = connection.send;
  const nanoseconds round_trip = estimate_round_trip(port_mbps);
  const uint32_t timeout = timeout_log(connection.timeout.value_or(5 * round_trip));
  const layout::RetrySettings retry{
      .timeout = timeout,
      .linear = in_range("linear_retries", connection.linear_retries, 0,
                         layout::RetrySettings::kMaxLinear),
      .exponential = in_range("exponential_retries", connection.exponential_retries, 0,
                              Connection::kRetryForever),
      .fast_loss_ticks = fast_loss_ticks(connection, kLeastTimeout * (1U << timeout))};
  const uint32_t window = connection.congestion_window.value_or(
      default_congestion_window(round_trip, uint64_t{port_mbps} * planes));
  return {.start = {.psn = in_range("the first PSN to send", send.first_psn, 0, kMaxPsn),
                    .mpr = in_range("the send MPR", send.mpr, 1, layout::SendStart::kMaxMpr)},
          .numbers = numbers_of(send),
          .options = {.max_wimm = in_range("the send max_wimm", send.max_wimm, 0,
                                           layout::SendRequestOptions::kMaxMaxWimm),
                      .timestamps = connection.timestamps},
          .retry = retry.pack(),
          .congestion_window = in_range("the congestion window", window, 1, kMaxCongestionWindow)};
}

}  // namespace mrc
