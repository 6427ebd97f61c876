#include "sim/serve/client.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "sim/kernel/bits.hpp"

namespace mrc::sim {

Client::Client(const ClientIdentity& who, protocol::Descriptor memory_file, Host& host,
               AccessLog* access_log)
    : identity{who},
      memory{std::move(memory_file), host.memory(),
             [this](const std::string& what) { complain(what); }},
      registers{[this](const std::string& what) { complain(what); }},
      bus_{&host.memory()},
      reports_{host.nic(), access_log, name(), fmt::format("process {}", who.process)} {
  if (access_log != nullptr) log.emplace(*access_log, host.nic(), name());
  note(fmt::format("opened by process {}", identity.process));
}

std::string Client::name() const { return fmt::format("client{}", identity.number); }

void Client::complain(const std::string& what) {
  if (!gone) reports_.complain(what);
}

std::optional<layout::CommandStatus> Client::run_event_command(const Command& command) {
  using Status = layout::CommandStatus;
  constexpr uint32_t kAlignment = 128;
  constexpr uint64_t kBytes = sizeof(uint32_t) * layout::EventRings::kWords;
  if (command.header.opcode == layout::CommandOpcode::kCloseEvents) {
    registers.close_events();
    return Status::kOk;
  }
  if (command.header.opcode != layout::CommandOpcode::kOpenEvents) return std::nullopt;

  const auto arguments = command.as<layout::EventArguments>();
  const uint64_t rings = uint64_t{arguments.rings_high} << 32 | arguments.rings_low;
  if (rings % kAlignment != 0) return Status::kBadRingAlignment;
  MappingHold hold = memory.hold(rings, kBytes);
  if (!hold) {
    complain(fmt::format("open_events asks for DMA of {} bytes at {:#x}, outside any mapping",
                         kBytes, rings));
    return Status::kBadAddressRange;
  }
  registers.open_events([this, rings, hold = std::move(hold)](uint32_t place, uint32_t word) {
    store_event(rings, place, word);
  });
  return Status::kOk;
}

void Client::store_event(uint64_t rings, uint32_t place, uint32_t word) {
  if (gone) return;
  if (place < layout::EventRings::kAsyncEventsWord) {
    note(fmt::format("completion event of CQ {}", layout::CompletionEvent::unpack(word).cq));
  } else {
    const auto event = layout::EventWord::unpack(word);
    note(fmt::format("event {} of {}", name_of(event.kind), event.subject));
  }
  // The mapping complains if it fails.
  const auto bytes = std::bit_cast<std::array<uint8_t, sizeof word>>(word);
  bus_->write(rings + place * sizeof word, bytes, low_bits(sizeof word));
  bus_->end_burst();
}

void Client::leave() {
  note("closed");
  gone = true;
  memory.close();
}

}  // namespace mrc::sim
