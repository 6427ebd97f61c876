#include "sim/report/bottleneck/flow_watch.hpp"

#include <algorithm>
#include <bit>

#include "sim/kernel/working_set.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

/// A sign of trouble explains a full window for this many round trips,
constexpr Time kRecentRoundTrips = 2;
/// and other pauses for this many, while the congestion window grows back.
constexpr Time kRegrowthRoundTrips = 16;

QpWatch::Lags lags_of(const Scenario& scenario) {
  // Generous, since a packet that nearly had to wait does no harm to the verdict.
  const Time in_nic =
      2 * kNicPipelineCycles * scenario.profile.cycle() +
      2 * wire_time(full_frame_bytes(scenario.transport), scenario.profile.port_mbps);
  const Time read = scenario.host.dma_latency;
  // The completion and the doorbell take as long as one read, and then the request is read too.
  return {.reply_to_packet = read + in_nic, .reply_to_next_message = 3 * read + in_nic};
}

QpWindows windows_of(const Connection& connection) {
  const std::uint32_t fixed = connection.congestion_window.value_or(UINT32_MAX);
  const std::uint32_t most = connection.nscc ? connection.nscc->max_cwnd : fixed;
  const std::uint32_t first = connection.nscc ? connection.nscc->first_window : 0;
  return {.packets = connection.send.mpr * wire::kMprUnit,
          .max_wimm = connection.send.max_wimm,
          .first_bytes = first == 0 ? most : std::min(first, most),
          .most_bytes = most};
}

}  // namespace

FlowWatch::FlowWatch(const Scenario& scenario)
    : scenario_{&scenario}, lags_{lags_of(scenario)}, load_{scenario} {}

void FlowWatch::add_qp(std::uint32_t qpn, const Connection& connection) {
  const Direction& send = connection.send;
  qps_.insert_or_assign(qpn, Qp{{send.first_psn, send.first_msn, windows_of(connection), lags_}});
  by_peer_[{connection.peer_qpn, connection.peer_address}] = qpn;
}

void FlowWatch::begin(std::uint32_t flow, std::uint32_t qpn, Time start, const QpUse& use) {
  Qp& qp = qps_.at(qpn);
  qp.watch.use_for(use);
  OpenFlow& open = open_[flow];
  if (open.qps++ != 0) {
    qp.account = open.account;
    return;
  }
  if (!qp.account) qp.account = std::make_shared<Account>();
  Account& account = *qp.account;
  // The QP may have had nothing to send until now.
  account.marks.assign(load_.ports().size(), std::nullopt);
  account.first_packet.reset();
  account.seen.windows = qp.watch.windows();
  account.seen.depth = use.depth;

  open.account = qp.account;
  open.start = start;
  open.idle = account.seen.idle;
  for (const NicLoad::Port& port : load_.ports()) open.ports_busy.push_back(port.busy);
  for (const NicLoad::Channel& channel : load_.channels()) {
    open.channels_busy.push_back(channel.busy);
  }
}

void FlowWatch::end(std::uint32_t flow, Time now) {
  OpenFlow& open = open_.at(flow);
  if (--open.qps != 0) return;
  if (!slowest_ || now - open.start > slowest_->finish - slowest_->start) {
    slowest_ = close(flow, open, now);
  }
  open_.erase(flow);
}

SenderEvidence FlowWatch::close(std::uint32_t flow, const OpenFlow& open, Time now) const {
  SenderEvidence seen = open.account->seen;
  seen.flow = flow;
  seen.start = open.start;
  seen.finish = now;
  for (std::size_t cause = 0; cause < seen.idle.times.size(); ++cause) {
    seen.idle.times.at(cause) -= open.idle.times.at(cause);
    seen.idle.times.at(cause) /= std::max(std::popcount(seen.ports), 1);
  }
  for (std::uint32_t port = 0; port < open.ports_busy.size(); ++port) {
    if ((seen.ports >> port & 1) == 0) continue;
    seen.link_busy = std::max(seen.link_busy, load_.ports()[port].busy - open.ports_busy[port]);
  }
  for (std::size_t index = 0; index < load_.channels().size(); ++index) {
    const Time before = index < open.channels_busy.size() ? open.channels_busy[index] : 0;
    seen.bus_busy = std::max(seen.bus_busy, load_.channels()[index].busy - before);
  }
  return seen;
}

void FlowWatch::sent(std::uint32_t port, Time now, Time last_bit, Time on_wire,
                     const wire::Packet& packet, bool nacked) {
  keep_warm(*this);
  load_.sent(port, last_bit, on_wire);
  if (!wire::is_write(packet.bth.opcode)) return;
  const auto found = by_peer_.find({packet.bth.dqp, packet.ip.dst});
  if (found == by_peer_.end()) return;
  auto& entry = *qps_.find(found->second);
  Qp& qp = entry.second;
  if (!qp.account) return;
  keep_map_node_warm(*found);
  keep_map_node_warm(entry);
  keep_warm(*qp.account);
  keep_warm(qp.account->marks[port]);
  if (packet.bth.rtx) {
    if (!nacked) qp.account->seen.lost = now;
    return;
  }
  account_for_idle(*qp.account, port, now, last_bit - on_wire, qp.watch.sent(now, packet));
}

void FlowWatch::account_for_idle(Account& account, std::uint32_t port, Time now, Time first_bit,
                                 std::optional<Cause> window) const {
  SenderEvidence& seen = account.seen;
  seen.ports |= 1U << port;
  seen.last_new_packet = now;
  if (!account.first_packet) account.first_packet = first_bit;
  const NicLoad::Port& totals = load_.ports()[port];
  if (const std::optional<NicLoad::Port> mark = std::exchange(account.marks[port], totals)) {
    seen.idle[cause_of_idle(seen, now, window, true)] += totals.steady_idle - mark->steady_idle;
    seen.idle[cause_of_idle(seen, now, window, false)] += totals.paused - mark->paused;
  } else if (window) {
    seen.idle[*window] += std::max<Time>(first_bit - *account.first_packet, 0);
  }
}

// The receiver's two causes cannot be told apart from here, so kReceiverBus stands for both.
Cause FlowWatch::cause_of_idle(const SenderEvidence& seen, Time now, std::optional<Cause> window,
                               bool steady) const {
  const Time round_trip = scenario_->base_rtt + 2 * scenario_->host.dma_latency;
  const auto trouble_within = [&](Time round_trips) -> std::optional<Cause> {
    const Time since = now - round_trips * round_trip;
    if (seen.refused > since) return Cause::kReceiverBus;
    if (seen.congested > since) return Cause::kFabricCongestion;
    // A NIC that goes on at its full rate is not waiting for what it lost.
    if (seen.lost > since && (window || !steady)) return Cause::kLossRecovery;
    return std::nullopt;
  };
  if (const auto trouble = trouble_within(kRecentRoundTrips)) return *trouble;
  if (window) return *window;
  if (steady) return Cause::kSenderPacketRate;
  if (const auto trouble = trouble_within(kRegrowthRoundTrips)) return *trouble;
  if (now - load_.reads_resumed() > lags_.reply_to_packet - scenario_->host.dma_latency) {
    return Cause::kSenderBus;
  }
  // The NIC had work, yet read nothing. Only the congestion window cannot be seen from outside.
  const bool small_start = seen.windows.first_bytes < seen.windows.most_bytes / 2;
  return small_start ? Cause::kFirstWindow : Cause::kCongestionWindow;
}

void FlowWatch::heard(Time now, const wire::Packet& packet) {
  if (packet.outcome != wire::Outcome::kOk || !wire::is_feedback(packet.bth.opcode)) return;
  const auto found = qps_.find(packet.bth.dqp);
  if (found == qps_.end() || !found->second.account) return;
  auto& [watch, account] = found->second;
  SenderEvidence& seen = account->seen;
  if (packet.bth.opcode == wire::Opcode::kNack) {
    if (wire::is_trim(packet.neth.reason)) seen.congested = now;
    if (wire::is_no_room(packet.neth.reason)) seen.refused = now;
    return;
  }
  watch.heard(now, packet);
  if (packet.bth.opcode != wire::Opcode::kSack) return;
  constexpr std::uint8_t kMarked = 1;
  const wire::Seth& sack = packet.seth;
  if (sack.m == kMarked) seen.congested = now;
  const bool narrowed = sack.mpr != 0 && sack.mpr * wire::kMprUnit < watch.windows().packets;
  if (narrowed || sack.rcv_cwnd_pen != 0) seen.refused = now;
}

}  // namespace mrc::sim
