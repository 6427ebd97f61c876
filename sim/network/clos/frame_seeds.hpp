#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "sim/network/clos/ip_frame.hpp"

namespace mrc::sim {

/// Gives each frame the seed from which random faults draw its fate. The seed follows from which
/// frame it is and how often that has been sent, and not from its time or path. So two runs that
/// differ in a setting or a model lose the same packets, and the difference is not luck.
class FrameSeeds {
 public:
  explicit FrameSeeds(std::uint64_t seed) : seed_{seed} {}

  std::uint32_t next(std::uint32_t host, const IpFrame::Identity& identity);

 private:
  /// It only moves forward, so that a frame never meets the draw of an earlier one.
  struct Slot {
    std::uint32_t psn = 0;
    std::uint32_t sendings = 0;
  };
  static constexpr std::uint32_t kSlotsInBlock = 32;

  std::uint64_t seed_;
  std::unordered_map<std::uint64_t, std::array<Slot, kSlotsInBlock>> blocks_;
};

}  // namespace mrc::sim
