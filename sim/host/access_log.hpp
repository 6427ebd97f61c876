// What a driver and its NIC do to each other, by name and cycle. See docs/guides/serve.md.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "mrc/layout/commands.hpp"
#include "mrc/layout/registers.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/output/growing_file.hpp"

namespace mrc::sim {

/// Such as "qp_doorbells[3].send". An address with no name is given in hex.
std::string register_name(uint64_t address);

/// One file for all NICs.
class AccessLog {
 public:
  /// Throws InputError if the file cannot be made.
  explicit AccessLog(std::filesystem::path path) : file_{std::move(path)} {}

  void add(const SimulatedNic& nic, std::string_view actor, std::string_view what);
  void add(const SimulatedNic& nic, const DmaBurst& burst);
  /// These two throw std::system_error if the file has refused a line.
  void check() { file_.check(); }
  void flush() { file_.flush(); }

 private:
  GrowingFile file_;
};

/// Logs one driver's register accesses, and the commands, answers and events that they spell.
class DriverLog {
 public:
  DriverLog(AccessLog& log, const SimulatedNic& nic, std::string driver)
      : log_{&log}, nic_{&nic}, driver_{std::move(driver)} {}

  void on_read(uint64_t address, uint32_t value);
  void on_write(uint64_t address, uint32_t value);

 private:
  struct Slot {
    std::array<uint32_t, layout::CommandSlot::kWords> words{};
    uint32_t written = 0;  ///< One past the last word written since the slot was last posted.
  };

  void post_commands(uint8_t producer);

  AccessLog* log_;
  const SimulatedNic* nic_;
  std::string driver_;
  std::array<Slot, layout::Mailbox::kCommandsCount> slots_{};
  uint8_t producer_ = 0;
};

}  // namespace mrc::sim
