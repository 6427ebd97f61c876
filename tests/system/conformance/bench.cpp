#include "tests/system/conformance/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "sim/host/host.hpp"
#include "sim/kernel/simulation_error.hpp"
#include "sim/nic/fast/fast_nic.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/run/part_settings.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim::wire {
namespace {

/// Longer than the least time between two sweeps of the NIC's timers.
constexpr Time kQuiet = 2 * kMicrosecond;
constexpr Cycle kLongestSettle = 500'000;

void print(std::ostream& out, const std::vector<Seen>& packets) {
  constexpr std::size_t kShown = 8;
  for (std::size_t i = 0; i < std::min(packets.size(), kShown); ++i) out << "\n  " << packets[i];
  if (packets.size() > kShown) out << "\n  and " << packets.size() - kShown << " more";
}

std::vector<Seen>& list_for(const Packet& packet, Traffic& traffic) {
  switch (packet.bth.opcode) {
    case Opcode::kSack:
      return traffic.sacks;
    case Opcode::kNack:
      return traffic.nacks;
    case Opcode::kAck:
      return packet.aeth.syndrome == Syndrome::kAck ? traffic.acks : traffic.naks;
    default:
      return is_write(packet.bth.opcode) ? traffic.writes : traffic.others;
  }
}

/// With MRC_TEST_FAST_MODEL set, the same rules are put to the fast model.
Host::MakeNic nic_under_test(const Scenario& scenario) {
  if (std::getenv("MRC_TEST_FAST_MODEL") == nullptr) return rtl_nic(scenario, 0);
  return [settings = fast_settings(scenario, 0)](const NicConnectors& connectors) {
    return fast::make_nic(settings, connectors);
  };
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Seen& seen) {
  return out << fmt::format("{} ns, port {}: {}", seen.time / kNanosecond, seen.port,
                            describe(seen));
}

std::ostream& operator<<(std::ostream& out, const Traffic& traffic) {
  for (const auto* packets : {&traffic.writes, &traffic.sacks, &traffic.nacks, &traffic.acks,
                              &traffic.naks, &traffic.others}) {
    print(out, *packets);
  }
  return out;
}

Seen only(const std::vector<Seen>& packets, const char* file, int line) {
  if (packets.size() == 1) return packets.front();
  std::ostringstream listed;
  print(listed, packets);
  throw std::runtime_error{fmt::format("{}:{}: the NIC sent {} such packets, not one{}", file, line,
                                       packets.size(), listed.str())};
}

Bench::Bench(const Scenario& scenario)
    : port_mbps_{scenario.profile.port_mbps},
      longest_settle_{Clock{scenario.profile.clock_khz}.edge(kLongestSettle)},
      wire_free_(scenario.profile.ports),
      host_{std::make_unique<Host>(host_settings(scenario), nic_under_test(scenario),
                                   static_cast<Cables&>(*this),
                                   [this](Time limit) { return advance(limit); })} {
  host_->nic().start(0);
}

Bench::~Bench() = default;

Device& Bench::device() { return *host_; }

Time Bench::now() const { return host_->nic().now(); }

void Bench::watch(const Network& network, const Connection& connection) {
  earlier_violations_.insert(earlier_violations_.end(), checker_.violations().begin(),
                             checker_.violations().end());
  udp_port_ = network.udp_port;
  checker_ = WireChecker{network};
  checker_.add_connection(connection);
}

void Bench::send(Bytes frame, std::uint32_t port, bool bad_fcs) {
  Time& last_bit = wire_free_.at(port);
  last_bit = std::max(last_bit, now()) + wire_time(frame.size(), port_mbps_);
  host_->nic().receive(port, {last_bit, {std::move(frame)}, bad_fcs});
}

bool Bench::advance(Time limit) {
  try {
    return host_->nic().step(limit);
  } catch (const SimulationError& error) {
    host_->halt(error.what());  // The driver's destructors are not to clock a broken model.
    throw;
  }
}

void Bench::run_until(Time limit) {
  while (advance(limit)) {
  }
}

Traffic Bench::run_for(Time duration) {
  run_until(now() + duration);
  return std::exchange(traffic_, {});
}

Traffic Bench::settle() {
  const Time start = now();
  do {
    if (now() - start > longest_settle_) {
      throw std::runtime_error{"the NIC does not come to rest"};
    }
    run_until(now() + kQuiet / 8);
  } while (!host_->nic().idle() || now() < std::max({start, last_arrival_, last_sent_}) + kQuiet);
  return std::exchange(traffic_, {});
}

std::vector<std::string> Bench::violations() const {
  std::vector<std::string> all = earlier_violations_;
  for (const auto* more : {&checker_.violations(), &host_->violations().first()}) {
    all.insert(all.end(), more->begin(), more->end());
  }
  return all;
}

std::uint32_t Bench::mbps(std::uint32_t /*port*/, Time /*now*/) const { return port_mbps_; }

void Bench::sent(std::uint32_t port, Frame frame, Time now, Time /*last_bit*/) {
  last_sent_ = now;
  checker_.on_send(0, port, now, frame.bytes);
  const Packet packet = decode(frame.bytes, {udp_port_, std::nullopt, std::nullopt});
  list_for(packet, traffic_).push_back({packet, port, now});
}

void Bench::receiving(std::uint32_t port, const Arrival& arrival, Time now) {
  last_arrival_ = now;
  if (!arrival.bad_fcs) checker_.on_receive(0, port, now, arrival.frame.bytes);
}

}  // namespace mrc::sim::wire
