#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/kernel/random.hpp"

namespace mrc::sim::trial {

/// Which model of the NIC the hosts of a random scenario get.
enum class Models : uint8_t { kRtl, kFast, kMixed };

inline constexpr std::array<std::string_view, 3> kModelsNames{"rtl", "fast", "mixed"};

constexpr std::string_view name_of(Models models) {
  return kModelsNames.at(static_cast<size_t>(models));
}

/// It has its own random numbers, so a seed is the same scenario with any models.
inline bool draws_fast_model(Models models, uint64_t seed, uint32_t host) {
  constexpr uint64_t kModelStream = 0x6D'6F64'656C;  // "model"
  if (models != Models::kMixed) return models == Models::kFast;
  return RandomStream{seed, {kModelStream, host}}.chance(0.5);
}

}  // namespace mrc::sim::trial
