#pragma once

#include <stdint.h>

#include "firmware/paths/lossy_planes.hpp"
#include "firmware/paths/port_status.hpp"
#include "firmware/platform/capacity.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc::firmware {

using Address = uint32_t[4];
struct EvList;
struct Named;
struct Peer;

constexpr bool same_address(const Address& a, const Address& b) {
  uint32_t difference = 0;
  for (uint32_t i = 0; i < 4; ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

/// The paths of a connected QP.
struct Route {
  Peer* peer = nullptr;   // Null unless it is connected.
  Route* next = nullptr;  // Of the same peer.
  const Named* profile = nullptr;
  EvList* list = nullptr;  // The profile's, unless its EVs are automatic.
  uint32_t window = 0;     // Its `send_window`, as last written.
  uint32_t receive_window = 0;
  uint32_t health = 0;  // Its `health` and `marks`, as written.
  uint16_t marks = 0;
  uint16_t health_entry = 0;
  uint16_t entry = 0;
  uint16_t evs = 0;  // In each plane.
  uint16_t first_uplink = 0;
  uint16_t uplinks = 0;
  uint8_t planes = 0;
  uint8_t denied_planes = 0;  // Those in which every EV is denied.
  layout::Routing routing{};
  bool names_spines = false;
  bool moves_to_spares = false;
  bool reports_events = false;

  [[nodiscard]] bool listed() const { return kHasPool && list != nullptr; }
  [[nodiscard]] uint32_t uplink_of(uint32_t ev, bool spare) const {
    return (first_uplink + ev + (spare ? evs : 0U)) % uplinks;
  }
  /// Whether what it learns of its EVs holds for another QP to its peer. Another traffic class or
  /// hop limit may fare differently on the same links.
  [[nodiscard]] bool has_paths_of(const Route& other) const {
    return (!kHasPool || list == other.list) && health == other.health && marks == other.marks &&
           evs == other.evs && first_uplink == other.first_uplink && planes == other.planes &&
           routing == other.routing;
  }
};

/// A NIC to which at least one QP is connected.
struct Peer {
  Address address{};
  Route* routes = nullptr;  // Null if the record is free.
  /// A QP's probe interval, a little over a round trip. Every short time is a multiple of it.
  uint16_t interval = 0;
  uint16_t first_uplink = 0;  // Of its first QP. The others count whole sets of EVs from here.
  uint8_t ports_down = 0;     // By its own word.
  uint16_t rechecks = 0;      // Of those ports, since it last spoke.
  uint32_t recheck_at = 0;
  PortStatusSender status;
  LossyPlanes lossy;
};

/// The connected QPs, grouped by peer.
class Peers {
 public:
  /// Null if the QP at `entry` is not connected.
  Route* route(uint32_t entry) {
    return entry < kMaxQps && routes_[entry].peer != nullptr ? &routes_[entry] : nullptr;
  }
  /// Of the QP's latest connection, which may have ended.
  [[nodiscard]] uint32_t health_entry(uint32_t entry) const { return routes_[entry].health_entry; }
  Peer* find(const Address& address);

  /// A new peer takes `first_uplink` as its own.
  Route& add(const Route& route, const Address& address, uint32_t first_uplink);
  void remove(Route& route);

  /// Free records are among these.
  Peer* begin() { return peers_; }
  Peer* end() { return peers_ + used_; }

 private:
  Route routes_[kMaxQps]{};
  Peer peers_[kMaxQps]{};
  uint32_t used_ = 0;
};

}  // namespace mrc::firmware
