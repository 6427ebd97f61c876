#include "firmware/paths/lossy_planes.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

constexpr uint32_t kMostDoublings = 10;
constexpr uint32_t kLongestHold = ticks_in_ms(1000);

}  // namespace

void LossyPlanes::on_revival(uint32_t plane, uint32_t now) {
  planes_[plane].revived = true;
  planes_[plane].revived_at = now;
}

bool LossyPlanes::on_failure(const Failure& failure, uint32_t interval, uint32_t now) {
  Plane& plane = planes_[failure.plane];
  // A port that is known to be down explains the failure.
  if (!has_bit(failure.usable_planes & ~held_, failure.plane)) return false;
  if (!plane.revived || now - plane.revived_at > kRelapseWithin * interval) return false;
  plane.revived = false;

  if (now - plane.struck_at > kStrikesLast * interval) plane.strikes = 0;
  if (plane.strikes == 0) {
    plane.uplink = static_cast<uint16_t>(failure.uplink);
    plane.several_uplinks = false;
  } else if (now - plane.struck_at < interval) {
    return false;  // One fault, met by several EVs.
  }
  // The NIC itself steers round a single bad spine.
  if (failure.only_ev || failure.uplink != plane.uplink) plane.several_uplinks = true;
  plane.struck_at = now;
  if (plane.strikes < kFirstStrikes) ++plane.strikes;

  // A plane that has behaved for four times its last hold starts afresh.
  if (plane.holds != 0 && (now - plane.released_at) / 4 > last_hold(plane, interval)) {
    plane.holds = 0;
  }
  if (plane.strikes < (plane.holds == 0 ? kFirstStrikes : kLaterStrikes) ||
      !plane.several_uplinks || !stands_out(failure, interval, now)) {
    return false;
  }
  plane.strikes = 0;
  if (plane.holds <= kMostDoublings) ++plane.holds;
  held_ |= static_cast<uint8_t>(1U << failure.plane);
  return true;
}

void LossyPlanes::poll(uint32_t interval, uint32_t now, Clock& clock) {
  for (uint32_t index = 0; index < kMaxPorts; ++index) {
    Plane& plane = planes_[index];
    if (!has_bit(held_, index) || !clock.due(plane.struck_at + last_hold(plane, interval)))
      continue;
    held_ &= static_cast<uint8_t>(~(1U << index));
    plane.released_at = now;
    on_revival(index, now);
  }
}

uint32_t LossyPlanes::last_hold(const Plane& plane, uint32_t interval) {
  return min(kFirstHold * interval << (plane.holds - 1), kLongestHold);
}

// Leaving a plane helps only if most others are better. This also keeps the last one.
bool LossyPlanes::stands_out(const Failure& failure, uint32_t interval, uint32_t now) const {
  const uint32_t others = failure.usable_planes & ~(1U << failure.plane);
  uint32_t troubled = held_;
  for (uint32_t index = 0; index < kMaxPorts; ++index) {
    const Plane& plane = planes_[index];
    if (plane.strikes != 0 && now - plane.struck_at <= kStrikesLast * interval) {
      troubled |= 1U << index;
    }
  }
  return 2 * count_ones(others & troubled) < count_ones(others);
}

}  // namespace mrc::firmware
