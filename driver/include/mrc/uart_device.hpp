#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "mrc/board_link.hpp"
#include "mrc/device.hpp"
#include "mrc/nic.hpp"

namespace mrc {

/// What a board's MAC and PHY report. Unlike Nic::links_up, it does not wait for the next hop.
struct EthernetStatus {
  bool phy_found = false;
  uint32_t phy_address = 0;
  bool link = false;  ///< At a gigabit.
  bool seeking_next_hop = false;
  bool underrun = false;               ///< The MAC has had to cut a frame short.
  std::vector<CounterValue> counters;  ///< Of 32 bits.
};

/// A board at the end of a serial line. Its NIC reaches only the board's own memory, so mapped
/// buffers are copied there: see MemoryRegion::copy_to_device. The stream must outlive it.
class UartDevice final : public Device {
 public:
  /// Greets the board, and leaves its state alone.
  explicit UartDevice(ByteStream& stream, const BoardLinkOptions& options = {});

  /// Restarts the NIC, its firmware and its PHYs, which ends whatever an earlier program left. Call
  /// it before making a Nic.
  void reset();

  [[nodiscard]] uint32_t memory_bytes() const noexcept { return memory_bytes_; }
  [[nodiscard]] uint64_t retries() const noexcept { return link_.retries(); }
  /// Ports count from 0.
  EthernetStatus ethernet_status(uint32_t port);
  /// By the stream's clock, which is simulated time for a simulated board.
  [[nodiscard]] std::chrono::nanoseconds now() const { return stream_.now(); }
  void sleep(std::chrono::nanoseconds time);

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  uint64_t map(std::span<std::byte> buffer) override;
  void unmap(uint64_t dma_address) noexcept override;
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override;

  [[nodiscard]] bool has_own_memory() const noexcept override { return true; }
  void copy_to_device(uint64_t dma_address, std::span<const std::byte> bytes) override;
  void copy_from_device(uint64_t dma_address, std::span<std::byte> bytes) override;

 private:
  uint32_t read_word(BoardLink::Opcode opcode, uint32_t address);
  [[nodiscard]] uint64_t find_room(size_t size) const;

  ByteStream& stream_;
  BoardLink link_;
  uint32_t memory_bytes_ = 0;
  uint32_t interrupt_enable_ = 0;
  std::map<uint64_t, size_t> mappings_;  // Sizes, by address.
};

}  // namespace mrc
