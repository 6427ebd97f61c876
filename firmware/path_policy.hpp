#pragma once

#include <stdint.h>

#include "firmware/clock.hpp"
#include "firmware/denylist.hpp"
#include "firmware/events.hpp"
#include "firmware/network.hpp"
#include "firmware/peers.hpp"
#include "firmware/registers.hpp"

namespace mrc::firmware {

/// Chooses the planes and EVs that connected QPs may use, from what the NIC, the peers and the
/// driver report. The NIC avoids a dead link of its own, and single bad EVs, without this.
class PathPolicy {
 public:
  constexpr PathPolicy(Registers& registers, const Network& network, Events& events)
      : registers_{registers}, network_{network}, events_{events} {}

  /// The QP at `entry` has reached RTR. Until it is detached, this class writes its `send_window`.
  void attach(uint32_t entry, const layout::ReceiveArguments& arguments, const PathPlan& plan,
              uint32_t send_window);
  void start_sending(uint32_t entry, uint32_t send_window);
  /// Does nothing if it is not attached.
  void detach(uint32_t entry);

  Status set_denied(layout::Denial denial, bool denied);
  Status query_ev(uint32_t entry, layout::EvRequest request, layout::EvReport& report);

  /// The probe lasts until it is answered or its time is up.
  Status start_probe(uint32_t entry, layout::EvRequest request);
  [[nodiscard]] bool probing() const { return probe_.peer != nullptr; }
  [[nodiscard]] layout::ProbeReport probe_report() const { return probe_.report; }

  void on_attention(layout::Attention attention);
  void take_endpoint_packets();
  void take_path_events();
  /// Acts on whatever has changed or come due, and sets the alarm.
  void settle();

 private:
  struct Probe {
    const Peer* peer = nullptr;
    uint32_t id = 0;
    uint32_t ends_at = 0;
    layout::ProbeReport report;
  };

  /// Planes in use whose port has a link and is not disabled.
  [[nodiscard]] uint32_t working_planes() const;
  void steer(Route& route);
  void steer(Peer& peer);
  void write_window(Route& route, uint32_t window);
  [[nodiscard]] uint32_t steered(const Route& route, uint32_t window) const;
  void on_path_event(layout::PathEvent event);

  // These are in endpoint.cpp.
  void on_endpoint_packet(layout::EndpointArrival arrival);
  void on_port_status(Peer& peer, uint32_t mask);
  void send_port_status(const Peer& peer, uint32_t ports_down);
  [[nodiscard]] uint32_t allowed_uplink(const Route& route, uint32_t plane, uint32_t wanted) const;

  Registers& registers_;
  const Network& network_;
  Events& events_;
  Clock clock_{registers_};
  Denylist denylist_{registers_};
  Probe probe_;
  uint32_t denied_planes_ = 0;
  uint32_t disabled_ports_ = 0;
  uint32_t reporting_qps_ = 0;
  bool unsettled_ = false;
  Peers peers_;
};

}  // namespace mrc::firmware
