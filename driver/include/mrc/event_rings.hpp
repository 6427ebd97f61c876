#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "mrc/device.hpp"
#include "mrc/dma.hpp"
#include "mrc/layout/commands.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc {

/// The memory in which a NIC puts its events, and the reading of it, which needs no register read.
/// Applications need none of this.
class EventRings {
 public:
  explicit EventRings(Device& device) : device_{device}, memory_{device, 0} {}

  /// For the command that opens them.
  [[nodiscard]] layout::EventArguments arguments() const;

  [[nodiscard]] bool empty() { return !peek(kCompletion) && !peek(kAsync); }
  /// The number of the oldest CQ that has fired.
  std::optional<uint32_t> take_fired();
  std::optional<layout::EventWord> take_async();

 private:
  enum Ring : uint8_t { kCompletion, kAsync };

  std::optional<uint32_t> peek(Ring ring);
  std::optional<uint32_t> take(Ring ring);

  Device& device_;
  DmaRing<layout::EventRings> memory_;
  std::array<uint8_t, 2> read_{};
};

}  // namespace mrc
