#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/nic/dma_burst.hpp"
#include "sim/nic/fast/parts/timing.hpp"
#include "sim/nic/host_memory.hpp"

namespace mrc::sim::fast {

/// The NIC's ways to host memory. A transfer is first booked, which says when it ends; its bytes
/// are moved by a call of their own.
class Dma {
 public:
  /// Each lane's bus has the lane's number.
  [[nodiscard]] uint32_t ring_bus() const { return static_cast<uint32_t>(buses_.size() - 1); }

  struct Write {
    Time taken = 0;  ///< Its last beat has left the NIC.
    Time answered = 0;
    Time landed = 0;
  };

  Dma(const Settings& settings, const Timing& timing, HostMemory& memory);

  /// Until these times, a PCIe link takes no more.
  [[nodiscard]] Time next_read() const {
    return pcie_ && reads_.size() == most_reads_ ? reads_.front() : 0;
  }
  [[nodiscard]] Time next_write() const { return pcie_ ? pcie_->next_write() : 0; }
  /// A read that starts before this would have to queue for its bus.
  [[nodiscard]] Time idle_for_read(uint32_t bus) const {
    return pcie_ ? 0 : buses_[bus].read_free - read_latency_;
  }
  /// How long a read takes when nothing is in its way.
  [[nodiscard]] Time read_time(uint32_t bus, uint64_t bytes) const;

  // Each is for a transfer that starts at `start`, which is `now` or later.
  Time book_read(uint32_t bus, Time now, Time start, uint64_t address, uint64_t bytes);
  Write book_write(uint32_t bus, Time now, Time start, uint64_t address, uint64_t bytes);
  /// When a register access of the host's reaches the NIC, and when a value is back.
  Time book_access(Time now) { return pcie_ ? pcie_->word_to_nic(now) : now + write_latency_; }
  Time book_value(Time now) { return pcie_ ? pcie_->word_to_host(now) : now; }

  [[nodiscard]] HostMemory& memory() { return memory_; }

  // False is a bus error.
  bool read(uint32_t bus, uint64_t address, std::span<uint8_t> bytes);
  /// Tells the observers of a read whose bytes were taken earlier.
  void show_read(uint32_t bus, uint64_t address, std::span<uint8_t> bytes);
  /// If it is `ordered`, its last byte lands last.
  bool write(uint32_t bus, uint64_t address, std::span<const uint8_t> bytes, bool ordered = true,
             const std::optional<layout::Completion>& completion = std::nullopt);

  void warm_for_next_turn() const;
  void observe(const DmaObserver& observer) { observers_.push_back(observer); }

 private:
  struct Bus {
    std::string name;
    int width_log = 0;
    Time read_free = 0;
    Time write_free = 0;

    [[nodiscard]] uint32_t beats(uint64_t address, uint64_t bytes) const {
      if (bytes == 0) return 0;
      return static_cast<uint32_t>(((address + bytes - 1) >> width_log) - (address >> width_log) +
                                   1);
    }
  };

  PcieLink::ReadData read_by_link(const Bus& bus, Time now, uint64_t address, uint64_t bytes);
  void show_burst(uint32_t bus, uint64_t address, uint64_t bytes, bool okay);

  HostMemory& memory_;
  Time beat_;  // With its share of the stalls.
  Time read_latency_;
  Time write_latency_;
  std::optional<PcieLink> pcie_;
  HostBus link_;
  uint32_t most_reads_;
  RingQueue<Time> reads_;  // The ends of the latest bursts on PCIe.
  std::vector<Bus> buses_;
  std::vector<DmaObserver> observers_;
};

}  // namespace mrc::sim::fast
