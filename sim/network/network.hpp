#pragma once

#include <cstdint>
#include <vector>

#include "sim/network/frame.hpp"

namespace mrc::sim {

/// Whatever lies between the NICs' ports, from which it takes frames and to which it gives them.
/// All times are the scenario's.
///
/// The const calls about a host's links may come from several threads at once. The rest come from
/// one thread, while no NIC runs.
class Network {
 public:
  virtual ~Network() = default;

  /// Nothing that a port sends has any effect sooner than this, so NICs may run that far apart.
  [[nodiscard]] virtual Time latency() const = 0;

  /// Takes a frame whose last bit leaves the NIC at `sent`. The NIC paces its own port.
  virtual void send(std::uint32_t host, std::uint32_t plane, Frame frame, Time sent) = 0;

  /// When it next has work, or kNever.
  [[nodiscard]] virtual Time next_event() const = 0;

  /// Runs through `time`, and appends each frame that started down a host's link. These are handed
  /// over early: afterwards the caller has every frame that arrives by `time` plus the latency, and
  /// perhaps later ones. Each port's frames come in order of arrival. A NIC begins to take a frame
  /// in before its last bit comes, so one handed over after its first bit may be taken late.
  virtual void run_until(Time time, std::vector<Delivery>& deliveries) = 0;

  /// The rate of a host's link, for `wire_time`.
  [[nodiscard]] virtual std::uint32_t link_mbps(std::uint32_t host, std::uint32_t plane,
                                                Time time) const = 0;
  /// Bit n is set when port n has a signal.
  [[nodiscard]] virtual std::uint32_t links_up(std::uint32_t host, Time time) const = 0;
  /// The first moment later than `time` at which `links_up` may change, or kNever.
  [[nodiscard]] virtual Time next_link_change(std::uint32_t host, Time time) const = 0;
};

}  // namespace mrc::sim
