#pragma once

#include <stdint.h>

#include "firmware/network/network.hpp"
#include "firmware/paths/denylist.hpp"
#include "firmware/paths/ev_log.hpp"
#include "firmware/paths/health_entries.hpp"
#include "firmware/paths/peers.hpp"
#include "firmware/paths/requests.hpp"
#include "firmware/platform/clock.hpp"
#include "firmware/platform/events.hpp"
#include "firmware/platform/registers.hpp"
#include "firmware/profiles/ev_pool.hpp"

namespace mrc::firmware {

/// Chooses the planes and EVs that connected QPs may use, from what the NIC, the peers and the
/// driver report. The NIC avoids a dead link of its own, and single bad EVs, without this.
class PathPolicy {
 public:
  constexpr PathPolicy(Registers& registers, Network& network, Events& events, EvPool& pool,
                       EvLog& log)
      : registers_{registers}, network_{network}, events_{events}, pool_{pool}, log_{log} {}

  /// A QP is going to RTR, and `route` has its entry, profile and windows. This lines `plan` up
  /// with the peer's other QPs, and names the health entry for the receive half that is loaded
  /// next.
  Route& add_route(const Route& from, const layout::ReceiveArguments& arguments, PathPlan& plan);
  /// Its receive half runs. Until it is detached, this class writes its `send_window`.
  void attach(Route& route);
  void start_sending(uint32_t entry, uint32_t send_window);
  /// It need not be attached. A QP that still answers its peer keeps its route and its health
  /// entry.
  void detach(uint32_t entry, bool still_answers);

  /// Undoes every denial, and stops waiting for a probe. No QP may be left.
  void reset();

  Status set_denied(layout::Denial denial, bool denied);
  Status query_ev(uint32_t entry, layout::EvRequest request, layout::EvReport& report);

  [[nodiscard]] const Route* route(uint32_t entry) { return peers_.route(entry); }
  [[nodiscard]] layout::PlaneReport plane_report() const {
    return {
        .in_use = network_.fabric().planes, .denied = denied_planes_, .disabled = disabled_ports_};
  }

  Status store_listed(EvList& list, ListedEv& ev, const layout::ListedRecord& record);
  Status deny_listed(EvList& list, ListedEv& ev, bool denied);
  /// The EV's worst state among the profile's QPs. A change is logged.
  layout::EvState review(const Named& profile, const EvList& list, ListedEv& ev);

  /// probing() holds until this probe is answered or its time is up.
  Status start_probe(uint32_t entry, layout::EvRequest request);
  [[nodiscard]] bool probing() const { return !probe_report().ended; }
  [[nodiscard]] layout::ProbeReport probe_report() const { return response_to(probe_id_); }
  Status send_request(const layout::RequestArguments& arguments, uint32_t& id);
  [[nodiscard]] layout::ProbeReport response_to(uint32_t id) const { return requests_.report(id); }

  void on_attention(layout::Attention attention);
  void take_endpoint_packets();
  void take_path_events();
  /// Acts on whatever has changed or come due, and sets the alarm.
  void settle();

 private:
  /// Planes in use whose port has a link and is not disabled.
  [[nodiscard]] uint32_t working_planes() const;
  void choose_replies();
  void steer(Route& route);
  void steer(Peer& peer);
  void write_window(Route& route, uint32_t window);
  [[nodiscard]] uint32_t steered(const Route& route, uint32_t window) const;
  void choose_health_entry(Route& route);
  void on_path_event(layout::PathEvent event);
  /// Tells the QP and its automatic profile, if they ask.
  void announce(const Route& route, layout::PathEvent event);
  void announce_earlier_failures(const Route& route);

  // These are in listed_paths.cpp.
  void apply_list(Route& route);
  void keep_to_open_planes(Route& route);
  void tell_users(const EvList& list, const ListedEv& ev, layout::PathAction action);
  layout::PathResult operate(const Route& route, const ListedEv& ev, layout::PathAction action);
  void set_bad(const Named& profile, ListedEv& ev, bool bad);
  void log_path_event(const Route& route, layout::PathEvent event);

  // These are in endpoint.cpp.
  /// Writes a route to an entry that no connected QP has, and fills in where `packet` goes.
  Status borrow_route(const layout::RequestArguments& arguments, layout::EndpointSend& packet);
  void send_endpoint_request(layout::EndpointSend packet, uint32_t id, uint32_t planes_up);
  void answer_request(const Peer* peer, const Address& source, layout::EndpointArrival arrival);
  void on_endpoint_packet(layout::EndpointArrival arrival);
  void on_port_status(Peer& peer, uint32_t mask);
  void recheck_ports(Peer& peer, uint32_t now);
  void send_port_status(const Peer& peer, uint32_t ports_down);
  /// Sends a request with the tag and mask last written, if the plane can take it.
  void send_on_plane(const Peer& peer, uint32_t plane, uint32_t turn, uint32_t op);
  [[nodiscard]] uint32_t allowed_uplink(const Route& route, uint32_t plane, uint32_t wanted) const;

  Registers& registers_;
  Network& network_;
  Events& events_;
  EvPool& pool_;
  EvLog& log_;
  Clock clock_{registers_};
  Denylist denylist_{registers_};
  Requests requests_;
  uint32_t probe_id_ = 0;
  uint32_t lent_until_[kMaxQps]{};
  bool answering_[kMaxQps]{};
  uint32_t last_lent_ = 0;
  uint32_t denied_planes_ = 0;
  uint32_t disabled_ports_ = 0;
  uint32_t reporting_qps_ = 0;
  bool unsettled_ = false;
  HealthEntries health_entries_;
  Peers peers_;
};

}  // namespace mrc::firmware
