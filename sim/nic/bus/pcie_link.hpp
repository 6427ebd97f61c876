#pragma once

#include <algorithm>
#include <cstdint>

#include "sim/kernel/ring_queue.hpp"
#include "sim/kernel/time.hpp"
#include "sim/nic/bus/host_bus.hpp"

namespace mrc::sim {

/// The timing of the one PCIe link that all of a NIC's DMA and register accesses share. Each call
/// books a transfer and says when it ends; `now` must never go back.
///
/// Whatever goes to the host keeps its order, so no read, register value or interrupt passes an
/// earlier write. Writes are posted: the bridge answers one as soon as it has left, and never
/// with an error.
class PcieLink {
 public:
  /// The bridge takes no write data while the link is booked this far ahead.
  static constexpr Time kWriteQueue = 320 * kNanosecond;

  struct Settings {
    HostBus bus = HostBus::kPcie3x16;
    std::uint32_t reads = pcie::kDefaultReads;  ///< Bursts of up to 4 KiB.
    Time latency = 0;  ///< Of a read, without its time on the link. One way takes half.
  };
  /// When its first and its last packet have reached the NIC.
  struct ReadData {
    Time first = 0;
    Time last = 0;
  };
  /// When it is answered, and when its data is in memory.
  struct Write {
    Time sent = 0;
    Time landed = 0;
  };

  explicit PcieLink(const Settings& settings) : settings_{settings} {}

  /// The earliest times for the next read() and the next write().
  [[nodiscard]] Time next_read() const {
    return reads_.size() < settings_.reads ? 0 : reads_.front();
  }
  [[nodiscard]] Time next_write() const { return to_host_free_ - kWriteQueue; }

  ReadData read(Time now, std::uint64_t address, std::uint64_t bytes) {
    const Time asked = book(to_host_free_, now, pcie::read_request_bytes(address, bytes));
    const std::uint64_t all = pcie::read_data_bytes(address, bytes);
    const std::uint64_t first = std::min(all, pcie::kMaxPayload + pcie::kOverhead);
    const Time last = book(to_nic_free_, asked + settings_.latency, all);
    if (reads_.size() == settings_.reads) reads_.pop();
    reads_.push(last);
    return {last - pcie::link_time(settings_.bus, all - first), last};
  }

  Write write(Time now, std::uint64_t address, std::uint64_t bytes) {
    const Time sent = book(to_host_free_, now, pcie::write_bytes(address, bytes));
    landed_ = sent + settings_.latency / 2;
    return {sent, landed_};
  }
  /// When every write so far is in memory.
  [[nodiscard]] Time writes_landed() const { return landed_; }

  /// A register access. Returns when it reaches the NIC; it may pass read data, whose time it
  /// takes.
  Time word_to_nic(Time now) {
    const Time sent = now + settings_.latency / 2;
    book(to_nic_free_, sent, kWordBytes);
    return sent + pcie::link_time(settings_.bus, kWordBytes);
  }
  /// A register's value, or an interrupt. Returns when it reaches the host.
  Time word_to_host(Time now) {
    return book(to_host_free_, now, kWordBytes) + settings_.latency / 2;
  }

 private:
  static constexpr std::uint64_t kWordBytes = pcie::write_bytes(0, 4);

  Time book(Time& free, Time earliest, std::uint64_t bytes) const {
    free = std::max(free, earliest) + pcie::link_time(settings_.bus, bytes);
    return free;
  }

  Settings settings_;
  Time to_host_free_ = 0;
  Time to_nic_free_ = 0;
  Time landed_ = 0;
  RingQueue<Time> reads_;  // The ends of the latest.
};

}  // namespace mrc::sim
