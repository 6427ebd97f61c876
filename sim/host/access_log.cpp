#include "sim/host/access_log.hpp"

#include <fmt/format.h>

#include "sim/host/mailbox_word.hpp"

namespace mrc::sim {

using layout::CommandSlot;

void AccessLog::add(const SimulatedNic& nic, std::string_view actor, std::string_view what) {
  const std::string time = nic.started() ? fmt::format("{}ns", nic.now() / kNanosecond) : "-";
  file_.write(fmt::format("{} {} {} {}: {}\n", nic.name(), nic.cycle(), time, actor, what));
}

void AccessLog::add(const SimulatedNic& nic, const DmaBurst& burst) {
  add(nic, "nic",
      fmt::format("dma {} of {} bytes at {:#x} on {}{}", burst.is_write ? "write" : "read",
                  burst.bytes, burst.address, burst.bus, burst.okay ? "" : ": bus error"));
  if (!burst.completion) return;
  const layout::Completion& entry = *burst.completion;
  add(nic, "nic",
      fmt::format("completion of QP entry {}, {} {}: {}, length {}, immediate {:#x}, phase {:d}{}",
                  entry.source.qp, entry.result.receive ? "receive" : "send", entry.source.index,
                  name_of(entry.result.status), entry.length, entry.immediate, entry.result.phase,
                  entry.result.solicited ? ", solicited" : ""));
}

void DriverLog::on_read(uint64_t address, uint32_t value) {
  log_->add(*nic_, driver_, fmt::format("read {} = {:#x}", register_name(address), value));
  if (address == layout::kDeviceCommandProducerAddr) producer_ = static_cast<uint8_t>(value);
  const auto word = mailbox_word(address);
  if (!word) return;
  if (*word % CommandSlot::kWords == CommandSlot::kHeaderWord &&
      layout::CommandHeader::unpack(value).opcode == layout::CommandOpcode::kNone) {
    const uint32_t header = slots_[*word / CommandSlot::kWords].words[CommandSlot::kHeaderWord];
    log_->add(*nic_, driver_,
              fmt::format("answer to {}: {}", name_of(layout::CommandHeader::unpack(header).opcode),
                          name_of(layout::CommandAnswer::unpack(value).status)));
  }
}

void DriverLog::on_write(uint64_t address, uint32_t value) {
  const bool doorbell = address >= layout::kQpDoorbellsAddr && address < layout::kQpsAddr;
  log_->add(
      *nic_, driver_,
      fmt::format("{} {} = {:#x}", doorbell ? "doorbell" : "write", register_name(address), value));
  if (address == layout::kDeviceCommandProducerAddr) post_commands(static_cast<uint8_t>(value));
  if (const auto word = mailbox_word(address)) {
    Slot& slot = slots_[*word / CommandSlot::kWords];
    slot.words[*word % CommandSlot::kWords] = value;
    slot.written = std::max(slot.written, *word % CommandSlot::kWords + 1);
  }
}

void DriverLog::post_commands(uint8_t producer) {
  if (static_cast<uint8_t>(producer - producer_) > slots_.size()) return;
  for (; producer_ != producer; ++producer_) {
    Slot& slot = slots_[producer_ % slots_.size()];
    const auto header = layout::CommandHeader::unpack(slot.words[CommandSlot::kHeaderWord]);
    const auto arguments = std::span{slot.words}
                               .first(std::max(std::exchange(slot.written, 0), 1U))
                               .subspan(CommandSlot::kArgumentsWord);
    log_->add(*nic_, driver_,
              fmt::format("command {} of {} [{:#x}]", name_of(header.opcode), header.subject,
                          fmt::join(arguments, " ")));
  }
}

}  // namespace mrc::sim
