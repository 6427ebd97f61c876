#include "sim/network/clos/frame_seeds.hpp"

#include "sim/kernel/random.hpp"
#include "sim/network/clos/link.hpp"

namespace mrc::sim {
namespace {

constexpr std::uint32_t kPsns = 1 << 24;
constexpr std::uint32_t kLargestWindow = 4096;

bool is_later(std::uint32_t psn, std::uint32_t than) { return (than - psn) % kPsns > kPsns / 2; }

}  // namespace

std::uint32_t FrameSeeds::next(std::uint32_t host, const IpFrame::Identity& identity) {
  const std::uint64_t stream =
      RandomStream{seed_, {static_cast<std::uint64_t>(Draw::kFault), host, identity.stream}}.next();
  // Any write in the window may be sent again, but replies only move on.
  const std::uint32_t place = identity.is_write ? identity.psn % kLargestWindow : 0;
  Slot& slot = blocks_[stream + place / kSlotsInBlock][place % kSlotsInBlock];
  if (slot.sendings == 0 || is_later(identity.psn, slot.psn)) slot = {.psn = identity.psn};
  return static_cast<std::uint32_t>(RandomStream{stream, {slot.psn, slot.sendings++}}.next());
}

}  // namespace mrc::sim
