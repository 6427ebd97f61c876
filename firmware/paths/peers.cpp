#include "firmware/paths/peers.hpp"

namespace mrc::firmware {

Peer* Peers::find(const Address& address) {
  for (Peer& peer : *this) {
    if (same_address(peer.address, address) && peer.routes != nullptr) return &peer;
  }
  return nullptr;
}

Route& Peers::add(const Route& route, const Address& address, uint32_t first_uplink) {
  Peer* peer = find(address);
  if (peer == nullptr) {
    // There is a record for every QP, so one is free.
    peer = begin();
    while (peer->routes != nullptr) ++peer;
    if (peer == end()) ++used_;
    *peer = {};
    peer->first_uplink = static_cast<uint16_t>(first_uplink);
    for (uint32_t i = 0; i < 4; ++i) peer->address[i] = address[i];
  }
  Route& added = routes_[route.entry];
  added = route;
  added.peer = peer;
  added.next = peer->routes;
  peer->routes = &added;
  return added;
}

void Peers::remove(Route& route) {
  Route** link = &route.peer->routes;
  while (*link != &route) link = &(*link)->next;
  *link = route.next;
  route.peer = nullptr;
}

}  // namespace mrc::firmware
