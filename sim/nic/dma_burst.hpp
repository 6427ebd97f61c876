#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "mrc/layout/rings.hpp"

namespace mrc::sim {

/// A burst at the moment that it reaches memory.
struct DmaBurst {
  std::string_view bus;
  bool is_write = false;
  uint64_t address = 0;
  uint64_t bytes = 0;
  bool okay = true;
  std::optional<layout::Completion> completion;
  uint32_t beats = 0;  ///< The cycles for which it takes its bus, if that never stalls.
};

using DmaObserver = std::function<void(const DmaBurst&)>;

}  // namespace mrc::sim
