#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sim/check/wire_checker.hpp"

namespace mrc::sim {

/// A wire checker for each host, so that hosts can be judged on different threads.
class HostCheckers {
 public:
  explicit HostCheckers(const wire::Network& network) : network_{network} {}

  /// Threads may call this together only for hosts that have been asked for before.
  wire::WireChecker& of(uint32_t host) {
    const auto [entry, is_new] = checkers_.try_emplace(host, network_);
    if (is_new) all_.push_back(&entry->second);
    return entry->second;
  }

  // These mean what they do for one checker of all the hosts.
  void add_connection(const wire::Connection& connection);
  void start_sending(const wire::Connection& connection) {
    of(connection.a.host).start_sending(connection);
  }
  void remove_endpoint(uint32_t host, uint32_t qpn) { of(host).remove_endpoint(host, qpn); }
  std::string describe(uint32_t host, uint32_t qpn) { return of(host).describe(host, qpn); }
  [[nodiscard]] std::vector<std::string> violations() const;
  [[nodiscard]] uint64_t violation_count() const;
  [[nodiscard]] uint64_t packets_resent() const;
  [[nodiscard]] uint64_t packets_delivered() const;
  [[nodiscard]] uint64_t answers_received() const;

 private:
  wire::Network network_;
  std::map<uint32_t, wire::WireChecker> checkers_;
  std::vector<const wire::WireChecker*> all_;  // Quicker to sum in every step.
};

}  // namespace mrc::sim
