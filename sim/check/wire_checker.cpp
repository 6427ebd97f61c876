#include "sim/check/wire_checker.hpp"

#include <fmt/core.h>

#include <utility>

#include "sim/check/format_rules.hpp"
#include "sim/check/requester_rules.hpp"
#include "sim/check/responder_rules.hpp"
#include "sim/kernel/working_set.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim::wire {
namespace {

/// A P_Key's top bit tells full members from limited ones.
constexpr std::uint16_t kPartitionMask = 0x7FFF;

std::uint64_t key(std::uint32_t host, std::uint32_t qpn) { return std::uint64_t{host} << 32 | qpn; }

bool is_endpoint_operation(Opcode opcode) {
  return opcode == Opcode::kEndpointRequest || opcode == Opcode::kEndpointResponse;
}

}  // namespace

struct WireChecker::QueuePair {
  explicit QueuePair(const Terms& agreed) : terms{agreed} {}

  Terms terms;
  std::unique_ptr<RequesterRules> requester = std::make_unique<RequesterRules>(terms);
  ResponderRules responder{terms};
};

WireChecker::WireChecker(const Network& network) : network_{network} {}
WireChecker::~WireChecker() = default;
WireChecker::WireChecker(WireChecker&&) noexcept = default;
WireChecker& WireChecker::operator=(WireChecker&&) noexcept = default;

void WireChecker::add_connection(const Connection& connection) {
  for (const auto& [self, peer] :
       {std::pair{connection.a, connection.b}, std::pair{connection.b, connection.a}}) {
    if (!self.judged) continue;
    std::unique_ptr<QueuePair>& entry = queue_pairs_[key(self.host, self.qpn)];
    if (entry) forget_sender(self.host, entry->terms.peer);
    forget_sender(self.host, peer);
    entry =
        std::make_unique<QueuePair>(Terms{network_, self, peer, connection.mtu, connection.pkey});
    entry->requester->on_links(hosts_with_a_link_down_.contains(self.host));
    senders_.emplace(key(self.host, peer.qpn), entry.get());
  }
}

void WireChecker::start_sending(const Connection& connection) {
  QueuePair& qp = *queue_pairs_.at(key(connection.a.host, connection.a.qpn));
  qp.terms.self = connection.a;
  qp.terms.peer = connection.b;
  qp.requester = std::make_unique<RequesterRules>(qp.terms);
  qp.requester->on_links(hosts_with_a_link_down_.contains(connection.a.host));
}

void WireChecker::remove_endpoint(std::uint32_t host, std::uint32_t qpn) {
  const auto found = queue_pairs_.find(key(host, qpn));
  if (found == queue_pairs_.end()) return;
  const Endpoint& peer = found->second->terms.peer;
  const auto sender = find_sender(host, peer.address, peer.qpn);
  if (sender != senders_.end() && sender->second == found->second.get()) senders_.erase(sender);
  queue_pairs_.erase(found);
}

WireChecker::Senders::iterator WireChecker::find_sender(std::uint32_t host, const IpAddress& peer,
                                                        std::uint32_t peer_qpn) {
  for (auto [sender, end] = senders_.equal_range(key(host, peer_qpn)); sender != end; ++sender) {
    if (sender->second->terms.peer.address == peer) return sender;
  }
  return senders_.end();
}

void WireChecker::forget_sender(std::uint32_t host, const Endpoint& peer) {
  const auto sender = find_sender(host, peer.address, peer.qpn);
  if (sender != senders_.end()) senders_.erase(sender);
}

WireChecker::Sending WireChecker::on_send(std::uint32_t host, unsigned port, std::uint64_t time_ps,
                                          ByteView frame, bool summed) {
  keep_warm(*this);
  // Only switches trim, so a frame sent with their code points is just in the wrong class.
  Sending sending{decode(frame, {.udp_port = network_.udp_port,
                                 .trimmed_dscp = std::nullopt,
                                 .trimmed_last_hop_dscp = std::nullopt,
                                 .copy_payload = false,
                                 .sum_icrc = !summed})};
  const Packet& packet = sending.packet;
  const Opcode opcode = packet.bth.opcode;
  RuleErrors errors;
  if (packet.outcome != Outcome::kOk && packet.outcome != Outcome::kInTransit) {
    errors.emplace_back(packet.problem);
  } else {
    const auto sender = find_sender(host, packet.ip.dst, packet.bth.dqp);
    check_format(packet, frame, network_,
                 sender == senders_.end() ? std::nullopt : sender->second->terms.self.dscp, errors);
    if (sender != senders_.end()) {
      QueuePair& qp = *sender->second;
      keep_map_node_warm(*sender);
      keep_warm(qp);
      keep_warm(*qp.requester);
      check_addressing(packet, qp.terms, errors);
      if (is_write(opcode)) {
        const std::uint64_t earlier = qp.requester->resends();
        qp.requester->on_write_sent(packet, errors);
        packets_resent_ += qp.requester->resends() - earlier;
        sending.nack = qp.requester->take_nack(packet.bth.psn);
        if (sending.nack && is_trim(*sending.nack)) ++resent_for_trim_;
        if (sending.nack && is_no_room(*sending.nack)) ++resent_for_no_room_;
      }
      if (is_feedback(opcode)) qp.responder.on_answer_sent(packet, time_ps, errors);
    } else if (!is_endpoint_operation(opcode)) {
      errors.emplace_back("this NIC has no connection to that address and QP");
    }
  }

  for (const std::string& error : errors) {
    if (violation_count_++ >= kViolationsKept) continue;
    violations_.push_back(fmt::format("host {} port {} at {} ns sent [{}]: {}", host, port,
                                      time_ps / 1000, wire::describe(packet), error));
  }
  return sending;
}

Packet WireChecker::on_receive(std::uint32_t host, unsigned /*port*/, std::uint64_t time_ps,
                               ByteView frame, bool summed) {
  Packet packet = decode(frame, {.udp_port = network_.udp_port,
                                 .trimmed_dscp = network_.dscp.trimmed,
                                 .trimmed_last_hop_dscp = network_.dscp.trimmed_last_hop,
                                 .copy_payload = false,
                                 .fingerprint = false,
                                 .sum_icrc = !summed});
  keep_warm(*this);
  take_in(host, time_ps, packet);
  return packet;
}

void WireChecker::take_in(std::uint32_t host, std::uint64_t time_ps, const Packet& packet) {
  const Opcode opcode = packet.bth.opcode;
  const bool readable = packet.outcome == Outcome::kOk || packet.outcome == Outcome::kTrimmed ||
                        packet.outcome == Outcome::kBadOpcode;
  if (!readable || !is_mrc(opcode) || is_endpoint_operation(opcode)) return;

  const auto found = queue_pairs_.find(key(host, packet.bth.dqp));
  if (found == queue_pairs_.end()) return;
  QueuePair& qp = *found->second;
  keep_map_node_warm(*found);
  keep_warm(qp);
  if (packet.ip.dst != qp.terms.self.address || packet.ip.src != qp.terms.peer.address) return;
  const bool control = is_feedback(opcode) || opcode == Opcode::kProbe;
  const auto in_partition = [&](std::uint16_t pkey) {
    return ((packet.bth.pkey ^ pkey) & kPartitionMask) == 0;
  };
  if (!in_partition(qp.terms.pkey) && !(control && in_partition(network_.control_pkey))) return;

  if (is_feedback(opcode)) {
    ++answers_received_;
    qp.requester->on_feedback(packet);
  } else if (qp.responder.on_request(packet, time_ps)) {
    ++packets_delivered_;
  }
}

void WireChecker::on_links(std::uint32_t host, bool any_down) {
  const bool changed = any_down ? hosts_with_a_link_down_.insert(host).second
                                : hosts_with_a_link_down_.erase(host) != 0;
  if (!changed) return;
  for (const auto& [where, qp] : queue_pairs_) {
    if (qp->terms.self.host == host) qp->requester->on_links(any_down);
  }
}

std::string WireChecker::describe(std::uint32_t host, std::uint32_t qpn) const {
  const auto found = queue_pairs_.find(key(host, qpn));
  if (found == queue_pairs_.end()) return fmt::format("host {} QP {}: not connected", host, qpn);
  return fmt::format("host {} QP {}: {}; {}", host, qpn, found->second->requester->describe(),
                     found->second->responder.describe());
}

}  // namespace mrc::sim::wire
