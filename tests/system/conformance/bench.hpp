// One simulated NIC whose ports end at the test, with the wire checker watching them.
#pragma once

#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "mrc/device.hpp"
#include "sim/check/wire_checker.hpp"
#include "sim/nic/cables.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {
class Host;
}

namespace mrc::sim::wire {

/// A packet that the NIC sent.
struct Seen : Packet {
  std::uint32_t port = 0;
  Time time = 0;
};

/// What the NIC sent in some span of time, each kind in the order it left.
struct Traffic {
  std::vector<Seen> writes;
  std::vector<Seen> sacks;
  std::vector<Seen> nacks;
  std::vector<Seen> acks;
  std::vector<Seen> naks;
  std::vector<Seen> others;

  [[nodiscard]] std::size_t size() const {
    return writes.size() + sacks.size() + nacks.size() + acks.size() + naks.size() + others.size();
  }
  [[nodiscard]] bool empty() const { return size() == 0; }
};

std::ostream& operator<<(std::ostream& out, const Seen& seen);
std::ostream& operator<<(std::ostream& out, const Traffic& traffic);

/// Throws, which fails the test, unless there is exactly one.
Seen only(const std::vector<Seen>& packets, const char* file = __builtin_FILE(),
          int line = __builtin_LINE());

class Bench : private Cables {
 public:
  explicit Bench(const Scenario& scenario);
  ~Bench() override;

  Device& device();
  [[nodiscard]] Time now() const;

  /// From now on the NIC's frames are judged as those of `connection`, whose host is 0.
  void watch(const Network& network, const Connection& connection);

  /// Frames for one port follow each other at the line rate.
  void send(Bytes frame, std::uint32_t port, bool bad_fcs);
  /// When the NIC was last given the start of a frame.
  [[nodiscard]] Time last_arrival() const { return last_arrival_; }

  // Each returns what the NIC has sent since the last of them returned.
  Traffic run_for(Time duration);
  /// Runs until the NIC has nothing to do but wait for a timer.
  Traffic settle();

  /// Of the wire and of the buses.
  [[nodiscard]] std::vector<std::string> violations() const;

 private:
  bool advance(Time limit);
  void run_until(Time limit);

  [[nodiscard]] std::uint32_t mbps(std::uint32_t port, Time now) const override;
  void sent(std::uint32_t port, Frame frame, Time now, Time last_bit) override;
  void receiving(std::uint32_t port, const Arrival& arrival, Time now) override;

  std::uint32_t port_mbps_;
  Time longest_settle_;
  std::vector<Time> wire_free_;  // Of each port's way in.
  std::uint16_t udp_port_ = kDefaultUdpPort;
  WireChecker checker_;
  std::vector<std::string> earlier_violations_;
  Traffic traffic_;
  Time last_arrival_ = 0;
  Time last_sent_ = 0;
  std::unique_ptr<Host> host_;
};

}  // namespace mrc::sim::wire
