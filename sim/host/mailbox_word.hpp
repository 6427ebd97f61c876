#pragma once

#include <cstdint>
#include <optional>

#include "mrc/layout/commands.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc::sim {

/// Which word of the mailbox is at `address`, if any.
inline std::optional<uint32_t> mailbox_word(uint64_t address) {
  const uint64_t word = (address - layout::kMailboxAddr) / layout::kMailboxStride;
  if (word >= layout::Mailbox::kWords || address % layout::kMailboxStride != 0) return std::nullopt;
  return static_cast<uint32_t>(word);
}

}  // namespace mrc::sim
