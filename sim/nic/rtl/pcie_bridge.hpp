#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "sim/kernel/clock.hpp"
#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/bus/pcie_link.hpp"
#include "sim/nic/rtl/pins.hpp"
#include "sim/nic/rtl/register_master.hpp"
#include "sim/nic/simulated_nic.hpp"

namespace mrc::sim {

class AxiSlave;

/// Joins the NIC's masters and the host's register port to one PcieLink. As a RegisterPort it is
/// the host's end of that link.
class PcieBridge final : public RegisterPort {
 public:
  struct ReadData {
    Cycle first = 0;
    Cycle last = 0;
  };
  struct Write {
    Cycle sent = 0;
    Cycle landed = 0;
  };

  /// `nic` gives the cycle, and says whether the host's accesses take time.
  PcieBridge(const PcieLink::Settings& settings, const Clock& clock, const SimulatedNic& nic,
             RegisterMaster& registers, const NicPins& pins);

  void write(uint32_t address, uint32_t value) override;
  void read(uint32_t address) override;
  [[nodiscard]] bool quiet() const override { return registers_->quiet() && answers_.empty(); }
  [[nodiscard]] uint64_t reads_answered() const override { return reads_answered_; }
  [[nodiscard]] Answer last_read() const override { return last_read_; }
  [[nodiscard]] bool interrupt() const override { return vectors_ != 0; }
  [[nodiscard]] uint32_t vectors() const override { return vectors_; }

  // For the slaves.
  ReadData book_read(Cycle now, uint64_t address, uint64_t bytes);
  Write book_write(Cycle now, uint64_t address, uint64_t bytes);
  [[nodiscard]] bool takes_writes(Cycle now) const {
    return link_.next_write() <= clock_.edge(now);
  }
  /// Read data does not pass a register write that came before it.
  [[nodiscard]] bool holds_read_data(Cycle arrival) const {
    return registers_->oldest_write() <= arrival;
  }

  /// Call it after each rising edge. The slaves' reads take turns for the link.
  void advance(Cycle now, std::span<AxiSlave> slaves);
  /// Something is on its way to the host's processor.
  [[nodiscard]] bool busy() const { return !answers_.empty() || vectors_ != raised_; }

 private:
  struct Returning {
    Cycle due = 0;
    Answer answer;
  };

  Cycle arrival_at_nic();
  Cycle arrival_at_host(Cycle now);
  void carry_interrupts(Cycle now);

  PcieLink link_;
  Clock clock_;
  const SimulatedNic* nic_;
  RegisterMaster* registers_;
  const uint8_t* vector_pins_;
  size_t next_slave_ = 0;

  RingQueue<Returning> answers_;
  uint64_t reads_answered_ = 0;
  Answer last_read_;
  uint32_t raised_ = 0;   // At the NIC,
  uint32_t vectors_ = 0;  // and those of them whose message has arrived.
  std::array<Cycle, 3> messages_due_{};
};

}  // namespace mrc::sim
