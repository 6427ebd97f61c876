#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "mrc/network.hpp"
#include "sim/check/wire_checker.hpp"
#include "sim/serve/watch/command.hpp"

namespace mrc::sim {

/// Tells the wire checker of one NIC's connections, as its commands make and end them. Each end is
/// judged by what it was itself told, whether or not its peer agrees.
class ConnectionWatch {
 public:
  ConnectionWatch(wire::WireChecker& checker, uint32_t host, NetworkConfig network)
      : checker_{&checker}, host_{host}, network_{std::move(network)} {}

  /// A QP may take packets before firmware has answered, so this comes first.
  void before(const Command& command);
  void after(const Command& command, bool succeeded);
  /// For a function reset.
  void remove_all();
  /// A QP's last frames may still be in a port when it ends, so it is forgotten only now.
  void on_nic_idle();

 private:
  void remove(uint32_t qpn);

  wire::WireChecker* checker_;
  uint32_t host_;
  NetworkConfig network_;
  std::map<uint32_t, wire::Connection> connections_;  // By QP number.
  std::set<uint32_t> with_ev_profile_;
  std::set<uint32_t> ended_;
  bool just_added_ = false;
};

}  // namespace mrc::sim
