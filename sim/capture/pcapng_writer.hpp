#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "sim/kernel/time.hpp"
#include "sim/output/growing_file.hpp"

namespace mrc::sim {

/// Writes frames as pcapng, in simulated nanoseconds and without FCS. Each NIC port is an
/// interface named like "host3-port0".
class PcapngWriter {
 public:
  /// As the NIC sees it.
  enum class Direction : std::uint8_t { kInbound = 1, kOutbound = 2 };

  /// Throws InputError if the file cannot be created.
  explicit PcapngWriter(std::filesystem::path path);

  /// Describes a port, unless that is done, and gives its interface's number. `write` does this
  /// too; call it first to list ports in order, and those that stay silent.
  std::uint32_t add_port(std::uint32_t host, std::uint32_t port);

  /// Frames stand in the order written. Throws std::system_error if the file takes no more.
  void write(std::uint32_t host, std::uint32_t port, Direction direction, Time time,
             std::span<const std::uint8_t> frame);

  /// Flushes, and throws as `write` does. The destructor flushes too, but cannot report.
  void close();

 private:
  void write_block(std::uint32_t type);

  GrowingFile file_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> interfaces_;
  std::vector<std::uint8_t> body_;  ///< Of the block being put together.
};

}  // namespace mrc::sim
