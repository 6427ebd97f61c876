#pragma once

#include <cstdint>
#include <vector>

#include "mrc/unix_socket.hpp"

namespace mrc::sim {

/// Addresses of a process, from `start` to just before `end`.
struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;

  [[nodiscard]] bool overlaps(const AddressRange& other) const {
    return start < other.end && other.start < end;
  }
};

/// One line of /proc/PID/maps.
struct MemoryArea {
  /// All zero for private anonymous memory.
  struct Backing {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t origin = 0;  ///< The address at which the file's first byte would lie.
    bool shared = false;

    bool operator==(const Backing&) const = default;
  };

  AddressRange range;
  bool writable = false;
  Backing backing;
};

/// The areas that overlap `range` now, in order. A process that has ended or exec'd has none.
std::vector<MemoryArea> areas_in(const protocol::Descriptor& maps, AddressRange range);

/// False for a descriptor of any other file system, a read of which could block the server.
bool is_proc_file(const protocol::Descriptor& file);

}  // namespace mrc::sim
