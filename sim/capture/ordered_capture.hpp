#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <tuple>
#include <vector>

#include "sim/capture/pcapng_writer.hpp"

namespace mrc::sim {

/// Hosts run ahead of each other, so their frames are held until they can be written in time order.
class OrderedCapture {
 public:
  struct Record {
    uint32_t host = 0;
    uint32_t port = 0;
    PcapngWriter::Direction direction = PcapngWriter::Direction::kInbound;
    Time time = 0;
    std::vector<uint8_t> frame;

    auto fields() { return std::tie(host, port, direction, time, frame); }
  };

  explicit OrderedCapture(const std::filesystem::path& path) : writer_{path} {}

  void add_ports(uint32_t host, uint32_t count) {
    for (uint32_t port = 0; port < count; ++port) writer_.add_port(host, port);
  }
  /// One step's frames. Those of one instant are written in the order of their hosts.
  void add(std::vector<Record> records) {
    std::ranges::stable_sort(records, {}, &Record::host);
    for (Record& record : records) held_.emplace(record.time, std::move(record));
  }

  /// Call once no frame earlier than `time` can still be added.
  void write_through(Time time) {
    for (; !held_.empty() && held_.begin()->first <= time; held_.erase(held_.begin())) {
      const auto& [when, record] = *held_.begin();
      writer_.write(record.host, record.port, record.direction, when, record.frame);
    }
  }
  void close() {
    write_through(kNever);
    writer_.close();
  }

 private:
  PcapngWriter writer_;
  std::multimap<Time, Record> held_;
};

}  // namespace mrc::sim
