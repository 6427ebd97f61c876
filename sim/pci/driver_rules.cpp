#include "sim/pci/driver_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "mrc/layout/rings.hpp"
#include "sim/host/access_log.hpp"
#include "sim/host/mailbox_word.hpp"

namespace mrc::sim {
namespace {

using layout::CommandOpcode;
using layout::CommandSlot;
using layout::EventRings;
using layout::Mailbox;

bool is_event_doorbell(uint32_t address) {
  return address == layout::kEventDoorbellsCompletionAddr ||
         address == layout::kEventDoorbellsAsyncEventAddr;
}

bool opens_events(const Command& command) {
  return command.header.opcode == CommandOpcode::kOpenEvents;
}

uint64_t rings_of(const Command& open_events) {
  const auto arguments = open_events.as<layout::EventArguments>();
  return uint64_t{arguments.rings_high} << 32 | arguments.rings_low;
}

}  // namespace

DriverRules::DriverRules(uint32_t ports, uint32_t qps, Complaint complain, Complaint note)
    : ports_{ports}, qp_entries_{qps}, complain_{std::move(complain)}, note_{std::move(note)} {}

bool DriverRules::refuse(const std::string& why) const {
  complain_(why);
  return false;
}

bool DriverRules::allows_read(uint32_t address) const {
  const bool of_device =
      address <= layout::kDeviceOmittedAddr && address != layout::kDeviceResetAddr;
  return of_device || mailbox_word(address) || is_counter(address, ports_) ||
         refuse(fmt::format("read of {}, which no driver can read", register_name(address)));
}

bool DriverRules::allows_write(uint32_t address, uint32_t value) {
  if (const auto word = mailbox_word(address)) return write_mailbox(*word, value);
  if (is_event_doorbell(address)) return ring_event_doorbell(address, static_cast<uint8_t>(value));
  switch (address) {
    case layout::kDeviceInterruptStatusAddr:
    case layout::kDeviceInterruptEnableAddr:
      return true;
    case layout::kDeviceCommandProducerAddr:
      return post_commands(static_cast<uint8_t>(value));
    case layout::kDeviceResetAddr:
      resetting_ = resetting_ || layout::FunctionReset::unpack(value).start;
      return true;
    default:
      return ring_doorbell(address, value);
  }
}

bool DriverRules::write_mailbox(uint32_t word, uint32_t value) {
  const uint32_t slot = word / CommandSlot::kWords;
  if (static_cast<uint8_t>(slot - consumer_) % Mailbox::kCommandsCount < commands_.size()) {
    return refuse(
        fmt::format("write to slot {} of the mailbox, whose command has no answer yet", slot));
  }
  mailbox_[word] = value;
  return true;
}

bool DriverRules::post_commands(uint8_t producer) {
  if (resetting_) return refuse("a command was posted during a function reset");
  const uint8_t count = producer - consumer_;
  if (count < commands_.size() || count > Mailbox::kCommandsCount) {
    return refuse(fmt::format(
        "command ring overrun: command_producer went from {} to {} with command_consumer at {}",
        static_cast<uint8_t>(consumer_ + commands_.size()), producer, consumer_));
  }
  while (commands_.size() < count) {
    const Command& command = commands_.emplace_back(
        command_in(mailbox_, static_cast<uint8_t>(consumer_ + commands_.size())));
    // Events may come before the answer.
    if (opens_events(command)) {
      earlier_events_ = std::exchange(events_, {.address = rings_of(command)});
    }
  }
  return true;
}

bool DriverRules::ring_event_doorbell(uint32_t address, uint8_t read) {
  Events::Counts& counts = events_.counts[address == layout::kEventDoorbellsCompletionAddr ? 0 : 1];
  if (static_cast<uint8_t>(read - counts.read) >
      static_cast<uint8_t>(counts.written - counts.read)) {
    return refuse(fmt::format("{} went from {} to {}, but only {} events have been written",
                              register_name(address), counts.read, read, counts.written));
  }
  counts.read = read;
  return true;
}

QpRecord* DriverRules::qp_at(uint32_t entry) {
  const auto found = qps_.find(entry);
  return found == qps_.end() ? nullptr : &found->second;
}

bool DriverRules::ring_doorbell(uint32_t address, uint32_t value) {
  const std::optional<Doorbell> doorbell = doorbell_at(address);
  if (!doorbell) {
    return refuse(fmt::format("write to {}, which no driver can write", register_name(address)));
  }
  QpRecord* const qp = qp_at(doorbell->entry);
  const bool of_cq = doorbell->kind == Doorbell::Kind::kCq;
  if (resetting_ || (of_cq ? !cqs_.contains(doorbell->entry) : qp == nullptr)) {
    return refuse(fmt::format("doorbell on {}, a {} that is dead", register_name(address),
                              of_cq ? "CQ" : "QP"));
  }
  return of_cq || qp->ring(*doorbell, value, complain_);
}

void DriverRules::on_answer(uint32_t header, uint32_t returned) {
  const Command command = commands_.front();
  commands_.pop_front();
  mailbox_[command_word(consumer_, CommandSlot::kHeaderWord)] = header;
  mailbox_[command_word(consumer_++, CommandSlot::kArgumentsWord)] = returned;
  if (layout::CommandAnswer::unpack(header).status == layout::CommandStatus::kOk) {
    follow_success(command, returned);
  } else if (opens_events(command)) {
    events_ = earlier_events_;
  }
}

void DriverRules::follow_success(const Command& command, uint32_t returned) {
  const uint32_t subject = command.header.subject;
  switch (command.header.opcode) {
    case CommandOpcode::kCreateCq:
      cqs_.insert(returned);
      return;
    case CommandOpcode::kDestroyCq:
      cqs_.erase(subject);
      return;
    case CommandOpcode::kCreateQp:
      return (qps_[returned % qp_entries_] = {.listed = {returned}}).follow(command);
    case CommandOpcode::kDestroyQp:
      qps_.erase(subject % qp_entries_);
      return;
    case CommandOpcode::kCloseEvents:
      if (std::ranges::none_of(commands_, opens_events)) events_ = {};
      return;
    default:
      break;
  }
  QpRecord* const qp = qp_at(subject % qp_entries_);
  if (qp == nullptr) return;
  qp->follow(command);
  if (command.header.opcode == CommandOpcode::kQueryQp) {
    qp->state = layout::QpReport::unpack(returned).state;
  }
}

void DriverRules::on_reset_done() {
  commands_.clear();
  consumer_ = 0;
  resetting_ = false;
  qps_.clear();
  cqs_.clear();
  events_ = {};
}

void DriverRules::on_burst(const DmaBurst& burst) {
  if (!burst.completion || burst.completion->result.receive) return;
  if (QpRecord* qp = qp_at(burst.completion->source.qp)) qp->on_completion(*burst.completion);
}

void DriverRules::on_memory_write(uint64_t address, std::span<const uint8_t> bytes) {
  uint32_t word = 0;
  if (!events_.address || bytes.size() != sizeof word) return;
  const uint64_t place = (address - *events_.address) / sizeof word;
  if (place >= EventRings::kWords) return;
  std::memcpy(&word, bytes.data(), sizeof word);

  // Its place and phase give the count, which so cannot drift.
  const bool is_async = place >= EventRings::kAsyncEventsWord;
  const auto event = layout::EventWord::unpack(word);
  const uint32_t laps = event.phase ? 0 : 1;
  events_.counts[is_async ? 1 : 0].written = static_cast<uint8_t>(
      laps * EventRings::kCompletionsCount + place % EventRings::kCompletionsCount + 1);
  if (is_async) return on_event(event);
  note_(fmt::format("completion event of CQ {}", layout::CompletionEvent::unpack(word).cq));
}

void DriverRules::on_event(layout::EventWord event) {
  note_(fmt::format("event {} of {}", name_of(event.kind), event.subject));
  if (event.kind == layout::EventKind::kCqOverrun) complain_(describe_cq_overrun(event.subject));
  if (topic_of(event.kind) != Topic::kQp) return;
  if (QpRecord* qp = qp_at(event.subject % qp_entries_)) qp->on_error();
}

}  // namespace mrc::sim
