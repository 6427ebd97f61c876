#include <fmt/core.h>

#include "mrc/layout/register_names.hpp"
#include "sim/host/access_log.hpp"
#include "sim/host/mailbox_word.hpp"

namespace mrc::sim {
namespace {

std::string mailbox_name(uint32_t word) {
  const uint32_t slot = word / layout::CommandSlot::kWords;
  word %= layout::CommandSlot::kWords;
  if (word == layout::CommandSlot::kHeaderWord)
    return fmt::format("mailbox.commands[{}].header", slot);
  return fmt::format("mailbox.commands[{}].arguments[{}]", slot,
                     word - layout::CommandSlot::kArgumentsWord);
}

}  // namespace

std::string register_name(uint64_t address) {
  if (const auto word = mailbox_word(address)) return mailbox_name(*word);
  for (const layout::RegisterName& entry : layout::kRegisterNames) {
    const uint64_t offset = address - entry.address;
    if (offset % entry.stride != 0 || offset / entry.stride >= entry.count) continue;
    return fmt::format(fmt::runtime(entry.pattern), offset / entry.stride);
  }
  return fmt::format("{:#x}", address);
}

}  // namespace mrc::sim
