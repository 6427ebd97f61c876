#include "sim/check/host_checkers.hpp"

#include <utility>

namespace mrc::sim {

void HostCheckers::add_connection(const wire::Connection& connection) {
  for (auto [self, peer] : {std::pair{connection.a, connection.b}, {connection.b, connection.a}}) {
    if (!self.judged) continue;
    peer.judged = false;
    of(self.host).add_connection({self, peer, connection.mtu, connection.pkey});
  }
}

std::vector<std::string> HostCheckers::violations() const {
  std::vector<std::string> all;
  for (const auto& [host, checker] : checkers_) {
    all.insert(all.end(), checker.violations().begin(), checker.violations().end());
  }
  return all;
}

uint64_t HostCheckers::violation_count() const {
  uint64_t count = 0;
  for (const wire::WireChecker* checker : all_) count += checker->violation_count();
  return count;
}

uint64_t HostCheckers::packets_resent() const {
  uint64_t count = 0;
  for (const wire::WireChecker* checker : all_) count += checker->packets_resent();
  return count;
}

uint64_t HostCheckers::packets_delivered() const {
  uint64_t count = 0;
  for (const wire::WireChecker* checker : all_) count += checker->packets_delivered();
  return count;
}

uint64_t HostCheckers::answers_received() const {
  uint64_t count = 0;
  for (const wire::WireChecker* checker : all_) count += checker->answers_received();
  return count;
}

}  // namespace mrc::sim
