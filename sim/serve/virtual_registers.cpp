#include "sim/serve/virtual_registers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace mrc::sim {

using layout::CommandSlot;
using layout::InterruptCauses;
using layout::Mailbox;

uint32_t* VirtualRegisters::mailbox_at(uint64_t address) {
  const uint64_t word = (address - layout::kMailboxAddr) / layout::kMailboxStride;
  return word < mailbox_.size() && address % layout::kMailboxStride == 0 ? &mailbox_[word]
                                                                         : nullptr;
}

uint32_t VirtualRegisters::causes() const {
  return InterruptCauses{.completion = events_open() && !completions_.unread.empty(),
                         .command = answered_,
                         .async_event = events_open() && !async_.unread.empty()}
      .pack();
}

std::optional<uint32_t> VirtualRegisters::read(uint64_t address) {
  switch (address) {
      // clang-format off
    case layout::kDeviceInterruptStatusAddr: return causes();
    case layout::kDeviceInterruptEnableAddr: return enabled_;
    case layout::kDeviceCommandProducerAddr: return command_producer_;
    case layout::kDeviceCommandConsumerAddr: return command_consumer_;
    // clang-format on
    default:
      if (const uint32_t* word = mailbox_at(address)) return *word;
      return std::nullopt;
  }
}

bool VirtualRegisters::write(uint64_t address, uint32_t value) {
  if (uint32_t* word = mailbox_at(address)) {
    *word = value;
  } else if (address == layout::kDeviceInterruptStatusAddr) {
    answered_ = answered_ && !InterruptCauses::unpack(value).command;
  } else if (address == layout::kDeviceInterruptEnableAddr) {
    enabled_ = InterruptCauses::unpack(value).pack();
  } else if (address == layout::kDeviceCommandProducerAddr) {
    set_command_producer(static_cast<uint8_t>(value));
  } else if (address == layout::kDeviceResetAddr) {
    resetting_ = resetting_ || layout::FunctionReset::unpack(value).start;
  } else if (address == layout::kEventDoorbellsCompletionAddr) {
    ring_doorbell(completions_, static_cast<uint8_t>(value));
  } else if (address == layout::kEventDoorbellsAsyncEventAddr) {
    ring_doorbell(async_, static_cast<uint8_t>(value));
  } else {
    return false;
  }
  return true;
}

void VirtualRegisters::set_command_producer(uint8_t producer) {
  const uint8_t before = command_producer_ - command_consumer_;
  const uint8_t after = producer - command_consumer_;
  if (after < before || after > Mailbox::kCommandsCount) {
    complain_(fmt::format(
        "command ring overrun: command_producer went from {} to {} with command_consumer at {}",
        command_producer_, producer, command_consumer_));
    return;
  }
  command_producer_ = producer;
}

void VirtualRegisters::ring_doorbell(Ring& ring, uint8_t read) {
  const size_t written = events_open() ? ring.unread.size() : 0;
  const uint8_t count = read - ring.read;
  if (count > written) {
    complain_(fmt::format("event_doorbells.{} went from {} to {}, past the {} unread events",
                          ring.doorbell, ring.read, read, written));
    return;
  }
  ring.read = read;
  ring.unread.erase(ring.unread.begin(), ring.unread.begin() + count);
  deliver_events();
}

void VirtualRegisters::add(Ring& ring, uint32_t word) {
  const auto index = static_cast<uint8_t>(ring.read + ring.unread.size());
  ring.unread.push_back(word);
  if (!events_open()) return;
  store_(ring.first_word + index % kRingEvents,
         word | layout::EventWord{.phase = index < kRingEvents}.pack());
}

void VirtualRegisters::open_events(Store store) {
  close_events();
  store_ = std::move(store);
  for (Ring* ring : {&completions_, &async_}) {
    for (const uint32_t word : std::exchange(ring->unread, {})) add(*ring, word);
  }
}

void VirtualRegisters::close_events() {
  if (!std::exchange(store_, nullptr)) return;
  for (Ring* ring : {&completions_, &async_}) *ring = {ring->doorbell, ring->first_word};
  deliver_events();
}

Command VirtualRegisters::command() const { return command_in(mailbox_, command_consumer_); }

void VirtualRegisters::answer(layout::CommandStatus status, std::span<const uint32_t> returned) {
  std::ranges::copy(returned,
                    &mailbox_[command_word(command_consumer_, CommandSlot::kArgumentsWord)]);
  mailbox_[command_word(command_consumer_++, CommandSlot::kHeaderWord)] =
      layout::CommandAnswer{.status = status}.pack();
  answered_ = true;
}

// What waits for a driver that reads no events is bounded: a repeated error counts once, and a
// port's change cancels the one before it.
void VirtualRegisters::post_event(layout::EventWord event) {
  const bool of_port = topic_of(event.kind) == Topic::kPort;
  const auto earlier = std::ranges::find_if(waiting_events_, [&](layout::EventWord other) {
    return other.subject == event.subject &&
           (of_port ? topic_of(other.kind) == Topic::kPort : other.kind == event.kind);
  });
  if (earlier == waiting_events_.end()) {
    waiting_events_.push_back(event);
  } else if (earlier->kind != event.kind) {
    waiting_events_.erase(earlier);
  }
  deliver_events();
}

void VirtualRegisters::offer_event(layout::EventWord event) {
  if (async_.unread.size() < kRingEvents / 2) {
    post_event(event);
  } else {
    dropped_events_ = true;
  }
}

void VirtualRegisters::deliver_events() {
  for (; !fired_cqs_.empty() && completions_.unread.size() < kRingEvents; fired_cqs_.pop_front()) {
    add(completions_, layout::CompletionEvent{.cq = fired_cqs_.front()}.pack());
  }
  for (; !waiting_events_.empty() && async_.unread.size() < kRingEvents;
       waiting_events_.pop_front()) {
    add(async_, waiting_events_.front().pack());
  }
  if (dropped_events_ && async_.unread.size() < kRingEvents / 2) {
    dropped_events_ = false;
    add(async_, layout::EventWord{.kind = layout::EventKind::kEvEventsDropped}.pack());
  }
}

void VirtualRegisters::post_completion_event(uint32_t cq) {
  if (std::ranges::find(fired_cqs_, cq) == fired_cqs_.end()) fired_cqs_.push_back(cq);
  deliver_events();
}

void VirtualRegisters::forget(Topic topic, uint32_t subject) {
  if (topic == Topic::kCq) std::erase(fired_cqs_, subject);
  std::erase_if(waiting_events_, [&](layout::EventWord event) {
    return topic_of(event.kind) == topic && event.subject == subject;
  });
}

}  // namespace mrc::sim
