#include "sim/report/sender_watch.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim {
namespace {

constexpr std::uint32_t kUplinkMask = 0x7FF;
constexpr std::uint8_t kSkipOnce = 1;
/// The NIC gives an EV up as it sends the probe after these.
constexpr std::uint32_t kFatalMisses = 3;

}  // namespace

SenderWatch::SenderWatch(const TransportSettings& transport, std::uint32_t peer, bool followed,
                         HostRecord& host)
    : transport_{&transport}, host_{&host}, peer_{peer} {
  if (followed) followed_ = {.peer = peer};
}

SenderWatch::Path& SenderWatch::path_of(std::uint32_t port, const wire::Packet& packet) {
  const auto [found, is_new] = paths_.try_emplace(packet.entropy(transport_->swap_entropy));
  Path& path = found->second;
  if (!is_new) return path;
  const bool in_label = transport_->swap_entropy && transport_->routing == RoutingMode::kStructured;
  const std::uint32_t tag = in_label ? packet.ip.flow_label : packet.udp.sport;
  path.record = {.peer = peer_, .plane = port, .uplink = tag & kUplinkMask};
  enter(path, PathState::kGood);
  return path;
}

std::int64_t SenderWatch::unwrap(std::uint32_t psn) const {
  const std::int64_t near = latest_psn_.value_or(psn);
  return near + wire::psn_distance(static_cast<std::uint32_t>(near), psn);
}

void SenderWatch::sent(std::uint32_t port, Time time, const wire::Packet& packet) {
  now_ = std::max(now_, time);
  Path& path = path_of(port, packet);
  if (packet.bth.opcode == wire::Opcode::kProbe) {
    sent_probe(path);
  } else {
    sent_write(path, packet);
    if (followed_) followed_->bytes_in_flight.add(time, bytes_in_flight_);
  }
}

void SenderWatch::sent_write(Path& path, const wire::Packet& packet) {
  const std::int64_t psn = unwrap(packet.bth.psn);
  latest_psn_ = psn;
  Write& write = in_flight_[psn];
  if (write.path != nullptr) {  // No NACK came for the earlier copy, so the NIC takes it for lost.
    PathRecord& loser = write.path->record;
    ++loser.writes_lost;
    loser.first_loss = std::min(loser.first_loss, write.sent);
    write.path->just_lost = true;
    bytes_in_flight_ -= write.bytes;
  }
  write = {&path, now_, packet.nominal_size(), packet.bth.rtx};
  bytes_in_flight_ += write.bytes;
  if (path.state == PathState::kBad && path.unanswered == 0) enter(path, PathState::kGood);
}

// A probe of a path that has lost nothing only asks for the peer's state.
void SenderWatch::sent_probe(Path& path) {
  const bool overtaken = std::ranges::any_of(in_flight_, [&](const auto& entry) {
    return entry.second.path == &path && entry.second.sent < latest_arrived_;
  });
  const bool doubted = std::exchange(path.just_lost, false) || overtaken || path.unanswered != 0;
  if (path.state == PathState::kGood && doubted) enter(path, PathState::kSuspect);
  if (path.unanswered == 0) {
    path.first_unanswered = now_;
  } else {
    ++path.record.probes_lost;
    path.record.first_loss = std::min(path.record.first_loss, path.first_unanswered);
  }
  if (path.state == PathState::kSuspect && path.unanswered >= kFatalMisses) {
    enter(path, PathState::kBad);
    path.record.went_bad = true;
  }
  ++path.unanswered;
  path.last_probe = now_;
}

void SenderWatch::probe_answered(Path& path) {
  path.unanswered = 0;
  path.just_lost = false;
  path.record.last_success = std::max(path.record.last_success, path.last_probe);
  latest_arrived_ = std::max(latest_arrived_, path.last_probe);
  if (path.state == PathState::kSuspect) enter(path, PathState::kGood);
}

void SenderWatch::sacked(Time time, const wire::Seth& sack) {
  now_ = std::max(now_, time);
  const std::int64_t cumulative = unwrap(sack.cack_psn);
  if (!sack.pr) {
    sample_rtt(cumulative + sack.ack_psn_offset);
  } else if (const auto probed = paths_.find(sack.entropy); probed != paths_.end()) {
    probe_answered(probed->second);
  }
  if (sack.m == kSkipOnce) note(sack.entropy, PathState::kMarked);

  if (followed_) followed_->bytes_in_flight.add(time, bytes_in_flight_);
  acknowledge(in_flight_.begin(), in_flight_.upper_bound(cumulative));
  std::int64_t psn = cumulative + sack.sack_offset;
  for (std::uint64_t bits = sack.bitmap; bits != 0; bits >>= 1, ++psn) {
    if ((bits & 1) != 0) acknowledge(in_flight_.lower_bound(psn), in_flight_.upper_bound(psn));
  }
}

void SenderWatch::sample_rtt(std::int64_t psn) {
  const auto found = in_flight_.find(psn);
  if (!followed_ || found == in_flight_.end() || found->second.resent) return;
  const Time rtt = now_ - found->second.sent;
  followed_->rtt_sum.add(now_, rtt);
  followed_->rtt_samples.add(now_, 1);
  followed_->rtt_peak.add(now_, rtt);
}

void SenderWatch::acknowledge(Writes::iterator first, Writes::iterator end) {
  for (; first != end; first = in_flight_.erase(first)) {
    const Write& write = first->second;
    bytes_in_flight_ -= write.bytes;
    if (write.resent) continue;  // Either copy may be the one that arrived.
    write.path->record.last_success = std::max(write.path->record.last_success, write.sent);
    latest_arrived_ = std::max(latest_arrived_, write.sent);
  }
}

void SenderWatch::nacked(Time time, const wire::Neth& nack) {
  now_ = std::max(now_, time);
  if (nack.reason == wire::NackReason::kTrimmed) note(nack.entropy, PathState::kTrimmed);
  const auto found = in_flight_.find(unwrap(nack.nack_psn));
  if (found == in_flight_.end()) return;
  bytes_in_flight_ -= found->second.bytes;
  in_flight_.erase(found);
}

void SenderWatch::note(std::uint32_t entropy, PathState event) {
  const auto found = paths_.find(entropy);
  if (followed_ && found != paths_.end()) {
    found->second.states.add(now_, static_cast<std::uint64_t>(event));
  }
}

void SenderWatch::enter(Path& path, PathState state) {
  book_state(path, *host_, path.states);
  path.state = state;
  path.since = now_;
}

void SenderWatch::book_state(const Path& path, HostRecord& host, Series& states) const {
  if (followed_) states.add_over(path.since, now_, static_cast<std::uint64_t>(path.state));
  if (path.state < PathState::kSuspect) return;
  Series& total = path.state == PathState::kBad ? host.bad_ns : host.suspect_ns;
  total.add_over(path.since, now_, (now_ - path.since) / kNanosecond);
}

void SenderWatch::report(HostRecord& host) const {
  std::optional<ConnectionRecord> connection = followed_;
  for (const auto& [entropy, path] : paths_) {
    PathHistory history{path.record.plane, path.record.uplink, path.states};
    book_state(path, host, history.states);
    host.paths.push_back(path.record);
    if (connection) connection->paths.push_back(std::move(history));
  }
  if (!connection) return;
  std::ranges::sort(connection->paths, {}, [](const PathHistory& path) {
    return std::pair{path.plane, path.uplink};
  });
  host.followed.push_back(std::move(*connection));
}

}  // namespace mrc::sim
