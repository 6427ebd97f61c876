#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

#include "sim/report/pcapng_writer.hpp"

namespace mrc::sim {

/// Hosts run ahead of each other, so their frames are held until they can be written in time order.
class OrderedCapture {
 public:
  explicit OrderedCapture(const std::filesystem::path& path) : writer_{path} {}

  void add_port(uint32_t host, uint32_t port) { writer_.add_port(host, port); }
  void add(uint32_t host, uint32_t port, PcapngWriter::Direction direction, Time time,
           const std::vector<uint8_t>& frame) {
    held_.emplace(time, Record{host, port, direction, frame});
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
  struct Record {
    uint32_t host;
    uint32_t port;
    PcapngWriter::Direction direction;
    std::vector<uint8_t> frame;
  };

  PcapngWriter writer_;
  std::multimap<Time, Record> held_;
};

}  // namespace mrc::sim
