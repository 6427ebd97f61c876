#include "sim/nic/rtl/pcie_bridge.hpp"

#include "sim/nic/rtl/axi_slave.hpp"

namespace mrc::sim {

PcieBridge::PcieBridge(const PcieLink::Settings& settings, const Clock& clock,
                       const SimulatedNic& nic, RegisterMaster& registers, const NicPins& pins)
    : link_{settings},
      clock_{clock},
      nic_{&nic},
      registers_{&registers},
      vector_pins_{pins.vectors} {}

void PcieBridge::write(uint32_t address, uint32_t value) {
  registers_->write(address, value, arrival_at_nic());
}

void PcieBridge::read(uint32_t address) { registers_->read(address, arrival_at_nic()); }

PcieBridge::ReadData PcieBridge::book_read(Cycle now, uint64_t address, uint64_t bytes) {
  const PcieLink::ReadData data = link_.read(clock_.edge(now), address, bytes);
  return {clock_.cycle_at(data.first), clock_.cycle_at(data.last)};
}

PcieBridge::Write PcieBridge::book_write(Cycle now, uint64_t address, uint64_t bytes) {
  const PcieLink::Write write = link_.write(clock_.edge(now), address, bytes);
  return {clock_.cycle_at(write.sent), clock_.cycle_at(write.landed)};
}

Cycle PcieBridge::arrival_at_nic() {
  const Cycle now = nic_->cycle();
  return nic_->started() ? clock_.cycle_at(link_.word_to_nic(clock_.edge(now))) : now;
}

// Bring-up has no latency, but it has the order.
Cycle PcieBridge::arrival_at_host(Cycle now) {
  return clock_.cycle_at(nic_->started() ? link_.word_to_host(clock_.edge(now))
                                         : link_.writes_landed());
}

void PcieBridge::advance(Cycle now, std::span<AxiSlave> slaves) {
  const Time time = clock_.edge(now);
  const size_t first = next_slave_;
  for (size_t turn = 0; turn < slaves.size() && link_.next_read() <= time; ++turn) {
    const size_t slave = (first + turn) % slaves.size();
    if (slaves[slave].send_read(now)) next_slave_ = slave + 1;
  }

  if (registers_->reads_answered() != reads_answered_ + answers_.size()) {
    answers_.push(
        {arrival_at_host(now), {registers_->last_read(), registers_->last_read_refused()}});
  }
  if (!answers_.empty() && answers_.front().due <= now) {
    last_read_ = answers_.front().answer;
    answers_.pop();
    ++reads_answered_;
  }
  if ((raised_ | *vector_pins_) != 0) carry_interrupts(now);
}

// A rise is a message, which follows the writes before it. A fall needs none.
void PcieBridge::carry_interrupts(Cycle now) {
  const uint32_t risen = *vector_pins_ & ~raised_;
  raised_ = *vector_pins_;
  vectors_ = 0;
  for (size_t vector = 0; vector < messages_due_.size(); ++vector) {
    if ((risen >> vector & 1) != 0) messages_due_[vector] = arrival_at_host(now);
    if (messages_due_[vector] <= now) vectors_ |= raised_ & 1U << vector;
  }
}

}  // namespace mrc::sim
