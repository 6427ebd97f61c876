#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "mrc/layout/commands.hpp"
#include "mrc/network.hpp"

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

inline Command command_in(std::span<const uint32_t> mailbox, uint8_t index) {
  Command command{layout::CommandHeader::unpack(
      mailbox[command_word(index, layout::CommandSlot::kHeaderWord)])};
  std::copy_n(&mailbox[command_word(index, layout::CommandSlot::kArgumentsWord)],
              command.words.size(), command.words.begin());
  return command;
}

inline IpAddress peer_address(const layout::ReceiveArguments& arguments) {
  IpAddress address{};
  for (size_t i = 0; i < address.size(); ++i) {
    address[i] = static_cast<uint8_t>(arguments.peer_address[i / 4] >> (24 - 8 * (i % 4)));
  }
  return address;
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
