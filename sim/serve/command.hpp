#pragma once

#include <array>
#include <cstdint>

#include "mrc/layout/commands.hpp"

namespace mrc::sim {

/// A copy of one slot of a mailbox, which its driver can no longer change.
struct Command {
  layout::CommandHeader header;
  std::array<uint32_t, layout::CommandSlot::kArgumentsCount> words{};

  template <typename Arguments>
  [[nodiscard]] Arguments as() const {
    return Arguments::unpack(words.data());
  }
};

/// The address of a word of the slot that holds command `index`, counted in words of the mailbox.
constexpr uint32_t command_word(uint8_t index, uint32_t word) {
  return layout::Mailbox::kCommandsWord +
         index % layout::Mailbox::kCommandsCount * layout::CommandSlot::kWords + word;
}

/// What an event's `subject` is.
enum class Topic : uint8_t { kQp, kCq, kPort, kEv, kOther };

constexpr Topic topic_of(layout::EventKind kind) {
  using enum layout::EventKind;
  if (kind <= kLostCq) return Topic::kQp;
  if (kind == kCqOverrun || kind == kCqBusError) return Topic::kCq;
  if (kind == kPortDown || kind == kPortUp) return Topic::kPort;
  return kind == kEvFailed || kind == kEvRecovered ? Topic::kEv : Topic::kOther;
}

}  // namespace mrc::sim
