#include "firmware/paths/denylist.hpp"

#include "firmware/network/ev_template.hpp"
#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

uint16_t link_of(uint32_t plane, uint32_t uplink) {
  return static_cast<uint16_t>(plane * kMaxUplinks + uplink);
}

}  // namespace

bool Denylist::set(uint32_t plane, uint32_t uplink, bool denied) {
  const uint32_t index = position(plane, uplink);
  if (denied && index == count_) {
    if (count_ == kCapacity) return false;
    links_[count_++] = link_of(plane, uplink);
  } else if (!denied && index < count_) {
    links_[index] = links_[--count_];
  }
  return true;
}

bool Denylist::has(uint32_t plane, uint32_t uplink) const {
  return position(plane, uplink) < count_;
}

uint32_t Denylist::planes() const {
  uint32_t planes = 0;
  for (uint32_t i = 0; i < count_; ++i) planes |= 1U << (links_[i] / kMaxUplinks);
  return planes;
}

void Denylist::apply(Route& route, uint32_t plane, uint32_t uplink) {
  if (!route.names_spines || !has_bit(route.planes, plane) || uplink >= route.uplinks) return;
  uint32_t ev = (uplink + route.uplinks - route.first_uplink) % route.uplinks;
  if (ev >= route.evs && route.moves_to_spares) ev -= route.evs;
  if (ev >= route.evs) return;
  const auto action =
      denies(route, plane, ev) ? layout::PathAction::kDeny : layout::PathAction::kAllow;
  registers_.operate_on_path({.qp = route.entry, .plane = plane, .ev = ev, .action = action});

  uint32_t denied = 0;
  while (denied < route.evs && denies(route, plane, denied)) ++denied;
  const uint32_t bit = 1U << plane;
  route.denied_planes =
      static_cast<uint8_t>((route.denied_planes & ~bit) | (denied == route.evs ? bit : 0));
}

void Denylist::apply_all(Route& route) {
  for (uint32_t i = 0; i < count_; ++i) {
    apply(route, links_[i] / kMaxUplinks, links_[i] % kMaxUplinks);
  }
}

uint32_t Denylist::position(uint32_t plane, uint32_t uplink) const {
  uint32_t index = 0;
  while (index < count_ && links_[index] != link_of(plane, uplink)) ++index;
  return index;
}

// The NIC moves an EV to its spare without asking, so both of its uplinks must be allowed.
bool Denylist::denies(const Route& route, uint32_t plane, uint32_t ev) const {
  return has(plane, route.uplink_of(ev, false)) ||
         (route.moves_to_spares && has(plane, route.uplink_of(ev, true)));
}

}  // namespace mrc::firmware
