#include "sim/report/page/sender_watch.hpp"

#include <algorithm>
#include <utility>

#include "driver/core/connection.hpp"
#include "mrc/layout/address_plan.hpp"

namespace mrc::sim {
namespace {

constexpr std::uint8_t kSkipOnce = 1;
/// So many prompt, unmarked SACKs in a row make the NIC take the fabric for calm.
constexpr std::uint32_t kCalmSacks = 15;

}  // namespace

SenderWatch::SenderWatch(const Scenario& scenario, std::uint32_t peer, bool followed,
                         HostRecord& host)
    : transport_{&scenario.transport},
      calm_{transport_->calm.value_or(default_calm(scenario.base_rtt))},
      paths_{host, followed} {
  if (followed) followed_ = {.peer = peer};
}

std::int64_t SenderWatch::unwrap(std::uint32_t psn) const {
  const std::int64_t near = latest_psn_.value_or(psn);
  return near + wire::psn_distance(static_cast<std::uint32_t>(near), psn);
}

void SenderWatch::sent(std::uint32_t port, Time time, const wire::Packet& packet) {
  now_ = std::max(now_, time);
  const std::uint32_t entropy = packet.entropy(transport_->swap_entropy);
  const bool in_label = transport_->swap_entropy && transport_->routing == RoutingMode::kStructured;
  const std::uint32_t tag = in_label ? packet.ip.flow_label : packet.udp.sport;
  paths_.discover(entropy, port, tag & address_plan::kIndexMask, now_);
  if (packet.bth.opcode == wire::Opcode::kProbe) {
    paths_.probed(entropy, has_overtaken_write(entropy), calm_sacks_ >= kCalmSacks, now_);
  } else {
    sent_write(entropy, packet);
    if (followed_) followed_->bytes_in_flight.add(time, bytes_in_flight_);
  }
}

void SenderWatch::sent_write(std::uint32_t entropy, const wire::Packet& packet) {
  const std::int64_t psn = unwrap(packet.bth.psn);
  latest_psn_ = psn;
  const auto [entry, is_new] = in_flight_.try_emplace(psn);
  Write& write = entry->second;
  if (!is_new) {  // No NACK came for the earlier copy, so the NIC takes it for lost.
    paths_.lost(write.entropy);
    bytes_in_flight_ -= write.bytes;
  }
  write = {entropy, now_, packet.nominal_size(), packet.bth.rtx};
  bytes_in_flight_ += write.bytes;
  paths_.wrote(entropy, now_);
}

bool SenderWatch::has_overtaken_write(std::uint32_t entropy) const {
  return std::ranges::any_of(in_flight_, [&](const auto& entry) {
    return entry.second.entropy == entropy && entry.second.sent < latest_arrived_;
  });
}

void SenderWatch::sacked(Time time, const wire::Seth& sack) {
  now_ = std::max(now_, time);
  const std::int64_t cumulative = unwrap(sack.cack_psn);
  Time rtt = 0;
  if (!sack.pr) {
    rtt = sample_rtt(cumulative + sack.ack_psn_offset);
  } else if (const std::optional<Time> probed = paths_.answered(sack.entropy, now_)) {
    latest_arrived_ = std::max(latest_arrived_, *probed);
    rtt = now_ - *probed;
  }
  const bool queued = sack.m == kSkipOnce || rtt >= calm_;
  calm_sacks_ = queued ? 0 : std::min(calm_sacks_ + 1, kCalmSacks);
  if (sack.m == kSkipOnce) paths_.congested(sack.entropy, PathState::kMarked, now_);

  if (followed_) followed_->bytes_in_flight.add(time, bytes_in_flight_);
  acknowledge(in_flight_.begin(), in_flight_.upper_bound(cumulative));
  std::int64_t psn = cumulative + sack.sack_offset;
  for (std::uint64_t bits = sack.bitmap; bits != 0; bits >>= 1, ++psn) {
    if ((bits & 1) != 0) acknowledge(in_flight_.lower_bound(psn), in_flight_.upper_bound(psn));
  }
}

Time SenderWatch::sample_rtt(std::int64_t psn) {
  const auto found = in_flight_.find(psn);
  if (found == in_flight_.end() || found->second.resent) return 0;
  const Time rtt = now_ - found->second.sent;
  if (followed_) {
    followed_->rtt_sum.add(now_, rtt);
    followed_->rtt_samples.add(now_, 1);
    followed_->rtt_peak.add(now_, rtt);
  }
  return rtt;
}

void SenderWatch::acknowledge(Writes::iterator first, Writes::iterator end) {
  for (; first != end; first = in_flight_.erase(first)) {
    const Write& write = first->second;
    bytes_in_flight_ -= write.bytes;
    if (write.resent) continue;  // Either copy may be the one that arrived.
    latest_arrived_ = std::max(latest_arrived_, write.sent);
  }
}

void SenderWatch::nacked(Time time, const wire::Neth& nack) {
  now_ = std::max(now_, time);
  if (nack.reason == wire::NackReason::kTrimmed) {
    paths_.congested(nack.entropy, PathState::kTrimmed, now_);
  }
  const auto found = in_flight_.find(unwrap(nack.nack_psn));
  if (found == in_flight_.end()) return;
  bytes_in_flight_ -= found->second.bytes;
  in_flight_.erase(found);
}

void SenderWatch::report(HostRecord& host) const {
  std::vector<PathHistory> paths = paths_.report(host, now_);
  if (followed_) host.followed.emplace_back(*followed_).paths = std::move(paths);
}

}  // namespace mrc::sim
