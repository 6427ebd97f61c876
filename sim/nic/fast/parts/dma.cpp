#include "sim/nic/fast/parts/dma.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/kernel/working_set.hpp"

namespace mrc::sim::fast {
namespace {

Time whole_cycles(Time time, Time cycle) {
  return std::max<Time>((time + cycle - 1) / cycle, 1) * cycle;
}

/// Calls `burst` for each part of a transfer that lies within one page, until one fails.
bool by_pages(uint64_t address, auto bytes, const auto& burst) {
  while (!bytes.empty()) {
    const size_t size =
        std::min(bytes.size(), HostMemory::kPageBytes - address % HostMemory::kPageBytes);
    if (!burst(address, bytes.first(size))) return false;
    address += size;
    bytes = bytes.subspan(size);
  }
  return true;
}

}  // namespace

Dma::Dma(const Settings& settings, const Timing& timing, HostMemory& memory)
    : memory_{memory},
      beat_{std::llround(static_cast<double>(timing.cycle) / (1 - settings.stall))},
      read_latency_{whole_cycles(settings.dma_latency, timing.cycle)},
      write_latency_{whole_cycles(settings.dma_latency / 2, timing.cycle)},
      link_{settings.pcie ? settings.pcie->bus : HostBus::kIdeal},
      most_reads_{settings.pcie ? settings.pcie->reads : 0} {
  if (settings.pcie) pcie_.emplace(*settings.pcie);
  for (uint32_t lane = 0; lane < settings.ports; ++lane) {
    buses_.push_back({fmt::format("lane {}'s bus", lane), std::countr_zero(settings.lane_bytes)});
  }
  buses_.push_back({"ring bus", std::countr_zero(settings.ring_bytes)});
}

Time Dma::read_time(uint32_t bus, uint64_t bytes) const {
  const Time on_link = pcie_ ? pcie::link_time(link_, pcie::read_data_bytes(0, bytes)) : 0;
  return read_latency_ + std::max(buses_[bus].beats(0, bytes) * beat_, on_link);
}

// A burst is of whole words within one page, and each waits for its place among the link's reads.
PcieLink::ReadData Dma::read_by_link(const Bus& bus, Time now, uint64_t address, uint64_t bytes) {
  PcieLink::ReadData all{.first = kNever};
  uint64_t start = address >> bus.width_log << bus.width_log;
  const uint64_t end = start + (uint64_t{bus.beats(address, bytes)} << bus.width_log);
  while (start < end) {
    const uint64_t size =
        std::min(end - start, HostMemory::kPageBytes - start % HostMemory::kPageBytes);
    const PcieLink::ReadData data = pcie_->read(now, start, size);
    const Time unhindered =
        read_latency_ + pcie::link_time(link_, pcie::read_data_bytes(start, size));
    const Time last = next_read() > now ? std::max(data.last, next_read() + unhindered) : data.last;
    if (reads_.size() == most_reads_) reads_.pop();
    reads_.push(last);
    all = {std::min(all.first, last - (data.last - data.first)), last};
    start += size;
  }
  return all;
}

// The link is booked in the order of the calls, so what waits inside the NIC is added afterwards.
Time Dma::book_read(uint32_t bus, Time now, Time start, uint64_t address, uint64_t bytes) {
  Bus& own = buses_[bus];
  PcieLink::ReadData data{now + read_latency_, now + read_latency_};
  if (pcie_) data = read_by_link(own, now, address, bytes);
  const Time first = std::max(data.first + (start - now), own.read_free);
  own.read_free = std::max(first + own.beats(address, bytes) * beat_, data.last + (start - now));
  return own.read_free;
}

Dma::Write Dma::book_write(uint32_t bus, Time now, Time start, uint64_t address, uint64_t bytes) {
  Bus& own = buses_[bus];
  own.write_free = std::max(start, own.write_free) + own.beats(address, bytes) * beat_;
  const Time landed = own.write_free + write_latency_;
  if (!pcie_) return {own.write_free, landed, landed};
  // The bridge answers a write as soon as it has left.
  const Time sent =
      std::max(pcie_->write(now, address, bytes).sent + (start - now), own.write_free);
  return {own.write_free, sent, sent + write_latency_};
}

void Dma::warm_for_next_turn() const {
  warm_next_turn(buses_.data(), buses_.size() * sizeof(Bus));
  warm_next_turn(observers_.data(), observers_.size() * sizeof(DmaObserver));
}

void Dma::show_burst(uint32_t bus, uint64_t address, uint64_t bytes, bool okay) {
  for (const DmaObserver& observer : observers_) {
    observer({buses_[bus].name, false, address, bytes, okay, std::nullopt,
              buses_[bus].beats(address, bytes)});
  }
}

void Dma::show_read(uint32_t bus, uint64_t address, std::span<uint8_t> bytes) {
  by_pages(address, bytes, [&](uint64_t at, std::span<uint8_t> part) {
    show_burst(bus, at, part.size(), true);
    return true;
  });
}

bool Dma::read(uint32_t bus, uint64_t address, std::span<uint8_t> bytes) {
  return by_pages(address, bytes, [&](uint64_t at, std::span<uint8_t> part) {
    const bool okay = memory_.read(at, part);
    show_burst(bus, at, part.size(), okay);
    return okay;
  });
}

bool Dma::write(uint32_t bus, uint64_t address, std::span<const uint8_t> bytes, bool ordered,
                const std::optional<layout::Completion>& completion) {
  return by_pages(address, bytes, [&](uint64_t at, std::span<const uint8_t> part) {
    const bool okay = memory_.write_burst(at, part, ordered);
    for (const DmaObserver& observer : observers_) {
      observer({buses_[bus].name, true, at, part.size(), okay, completion,
                buses_[bus].beats(at, part.size())});
    }
    return okay;
  });
}

}  // namespace mrc::sim::fast
