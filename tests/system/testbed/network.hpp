#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "sim/wire/packet.hpp"
#include "tests/system/testbed/plan.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {

/// How often things happened, by name.
using Tally = std::map<std::string, uint64_t>;

NetworkConfig network_config(const Plan& plan, uint32_t host);
wire::IpAddress address_of(const Plan& plan, uint32_t host, bool ipv4);
/// Addresses a frame to a port's MAC.
void address_to(wire::Bytes& frame, uint32_t host, uint32_t port);

struct Flight {
  uint32_t host = 0;
  uint32_t port = 0;
  wire::Bytes frame;
  bool bad_fcs = false;
};

/// Carries each frame to the same port of the host that it names, through the plan's impairments.
class Network {
 public:
  /// Both must outlive it.
  Network(const Plan& plan, Tally& tally) : plan_{&plan}, tally_{&tally}, rng_{plan.seed, {2}} {}

  /// The impairments' times count from here. Until then there are none.
  void begin_impairments(Time now) { origin_ = now; }
  [[nodiscard]] Time impairments_end() const;
  [[nodiscard]] uint32_t links_up(uint32_t host, Time now) const;
  [[nodiscard]] Time next_link_change(Time now) const;

  void carry(const wire::Packet& packet, wire::Bytes frame, uint32_t port, Time last_bit);
  /// Past the impairments.
  void deliver(Flight flight, Time at) { flights_.emplace(at, std::move(flight)); }

  [[nodiscard]] Time next_arrival() const {
    return flights_.empty() ? kNever : flights_.begin()->first;
  }
  Flight take() { return std::move(flights_.extract(flights_.begin()).mapped()); }

 private:
  bool happens(double rate, const char* name);
  [[nodiscard]] bool on_dead_path(const wire::Packet& packet, uint32_t port) const;
  void batter(const wire::Packet& packet, Flight flight, Time at);

  const Plan* plan_;
  Tally* tally_;
  Rng rng_;
  std::optional<Time> origin_;
  std::multimap<Time, Flight> flights_;
};

}  // namespace mrc::sim::trial
