#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "mrc/layout/registers.hpp"
#include "sim/nic/dma_burst.hpp"
#include "sim/serve/watch/command.hpp"
#include "sim/serve/watch/misuse.hpp"
#include "sim/serve/watch/qp_record.hpp"

namespace mrc::sim {

/// Follows a driver that has a whole NIC, and finds the accesses by which it breaks the rules of
/// the registers. It changes nothing: the caller keeps those from the NIC.
class DriverRules {
 public:
  DriverRules(uint32_t ports, uint32_t qps, Complaint complain, Complaint note);

  [[nodiscard]] bool allows_read(uint32_t address) const;
  /// A write that is allowed is taken to be made.
  bool allows_write(uint32_t address, uint32_t value);

  /// Posted, and not known to be answered. The first has the index consumer().
  [[nodiscard]] const std::deque<Command>& commands() const { return commands_; }
  [[nodiscard]] uint8_t consumer() const { return consumer_; }
  /// Takes the first two words of the first one's slot, once firmware has answered.
  void on_answer(uint32_t header, uint32_t returned);

  [[nodiscard]] bool resetting() const { return resetting_; }
  void on_reset_done();

  void on_burst(const DmaBurst& burst);
  /// Finds the events among the NIC's writes.
  void on_memory_write(uint64_t address, std::span<const uint8_t> bytes);

 private:
  struct Events {
    /// Of one ring, mod 256.
    struct Counts {
      uint8_t written = 0;
      uint8_t read = 0;
    };

    std::optional<uint64_t> address;
    std::array<Counts, 2> counts{};  ///< That of completion events first.
  };

  bool refuse(const std::string& why) const;
  bool write_mailbox(uint32_t word, uint32_t value);
  bool post_commands(uint8_t producer);
  bool ring_event_doorbell(uint32_t address, uint8_t read);
  bool ring_doorbell(uint32_t address, uint32_t value);
  void follow_success(const Command& command, uint32_t returned);
  void on_event(layout::EventWord event);
  QpRecord* qp_at(uint32_t entry);

  uint32_t ports_;
  uint32_t qp_entries_;
  Complaint complain_;
  Complaint note_;

  std::array<uint32_t, layout::kMailboxCount> mailbox_{};
  std::deque<Command> commands_;
  uint8_t consumer_ = 0;
  bool resetting_ = false;

  std::map<uint32_t, QpRecord> qps_;  // By entry.
  std::set<uint32_t> cqs_;
  Events events_;
  Events earlier_events_;  // In case firmware refuses to open others.
};

}  // namespace mrc::sim
