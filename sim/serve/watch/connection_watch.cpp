#include "sim/serve/watch/connection_watch.hpp"

namespace mrc::sim {

using layout::CommandOpcode;

void ConnectionWatch::before(const Command& command) {
  const uint32_t qpn = command.header.subject;
  just_added_ =
      command.header.opcode == CommandOpcode::kReadyToReceive && !connections_.contains(qpn);
  if (!just_added_) return;

  const auto arguments = command.as<layout::ReceiveArguments>();
  const IpAddress peer = peer_address(arguments);
  const bool ipv4 = peer == map_ipv4(arguments.peer_address[3]);
  wire::Connection connection{
      .a = {.host = host_,
            .address = ipv4 ? map_ipv4(network_.ipv4_address) : network_.address,
            .qpn = qpn,
            .routing = static_cast<wire::Routing>(arguments.peer.routing),
            .mpr = arguments.start.mpr,
            .max_wimm = arguments.counts.max_wimm,
            .dynamic_mpr = arguments.peer.dynamic_mpr},
      .b = {.address = peer,
            .qpn = arguments.peer.qpn,
            .first_psn = arguments.start.psn,
            .first_msn = static_cast<uint16_t>(arguments.numbers.msn),
            .first_rqmsn = static_cast<uint16_t>(arguments.numbers.rqmsn),
            .judged = false},
      .mtu = 256U << arguments.peer.mtu_log,
      .pkey = static_cast<uint16_t>(arguments.paths.pkey)};
  if (const auto marks = layout::HeaderMarks::unpack(arguments.marks);
      arguments.start.has_marks && marks.own_dscp) {
    connection.a.dscp = static_cast<uint8_t>(marks.dscp);
  }
  if (with_ev_profile_.contains(qpn)) connection.a.routing.reset();
  connections_[qpn] = connection;
  ended_.erase(qpn);
  checker_->add_connection(connection);
}

void ConnectionWatch::after(const Command& command, bool succeeded) {
  const CommandOpcode opcode = command.header.opcode;
  const uint32_t qpn = command.header.subject;
  if (!succeeded) {
    if (just_added_) remove(qpn);
  } else if (opcode == CommandOpcode::kResetQp || opcode == CommandOpcode::kDestroyQp) {
    remove(qpn);
    with_ev_profile_.erase(qpn);
  } else if (opcode == CommandOpcode::kUseProfiles) {
    with_ev_profile_.erase(qpn);
    if (command.as<layout::ProfileChoice>().wanted.ev) with_ev_profile_.insert(qpn);
  } else if (opcode == CommandOpcode::kReadyToSend) {
    const auto arguments = command.as<layout::SendArguments>();
    wire::Connection& connection = connections_.at(qpn);
    connection.a.first_psn = arguments.start.psn;
    connection.a.first_msn = static_cast<uint16_t>(arguments.numbers.msn);
    connection.a.first_rqmsn = static_cast<uint16_t>(arguments.numbers.rqmsn);
    connection.b.mpr = arguments.start.mpr;
    connection.b.max_wimm = arguments.options.max_wimm;
    checker_->start_sending(connection);
  }
}

void ConnectionWatch::remove(uint32_t qpn) {
  connections_.erase(qpn);
  ended_.insert(qpn);
}

void ConnectionWatch::remove_all() {
  while (!connections_.empty()) remove(connections_.begin()->first);
  with_ev_profile_.clear();
}

void ConnectionWatch::on_nic_idle() {
  for (const uint32_t qpn : ended_) checker_->remove_endpoint(host_, qpn);
  ended_.clear();
}

}  // namespace mrc::sim
