#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

#include "sim/serve/memory_map.hpp"

namespace mrc::sim {

/// Tells whether a process still has the memory that it gave a NIC, or other memory at the same
/// address. The server cannot pin pages as a kernel driver would, so it watches them instead.
///
/// A userfaultfd reports each unmapping, and holds the thread that caused it until the server has
/// read the report. No page is ever protected, so it never sees a fault. Memory that cannot be
/// watched so is judged by the process's memory map, which misses a new mapping of the same kind.
class AddressSpace {
 public:
  struct Buffer {
    AddressRange range;
    std::vector<MemoryArea> areas;  ///< As they were at first.
    bool watched = false;
    std::vector<AddressRange> unmapped;
  };

  explicit AddressSpace(protocol::Descriptor maps) : maps_{std::move(maps)} {}

  /// Takes the process's new userfaultfd, unless it has one. False if it is left with none.
  bool watch_with(protocol::Descriptor userfaultfd);
  /// Readable while a thread of the process waits for take_reports(). It may be -1.
  [[nodiscard]] int fd() const { return reports_.get(); }
  void take_reports();

  /// False once the process has ended or exec'd.
  [[nodiscard]] bool exists() const;

  /// Follows the memory that is in `range` now, for as long as the result lasts.
  std::shared_ptr<const Buffer> follow(AddressRange range);
  /// Whether `part` of a buffer is still that memory.
  bool still_has(const Buffer& buffer, AddressRange part, bool for_writing);

 private:
  bool catch_up(uint64_t address);
  [[nodiscard]] bool looks_unchanged(const Buffer& buffer, AddressRange part) const;

  protocol::Descriptor maps_;
  protocol::Descriptor reports_;
  std::vector<std::weak_ptr<Buffer>> buffers_;
};

/// A page can have only one userfaultfd, so all the devices of a process share one AddressSpace.
class AddressSpaces {
 public:
  /// `maps` is the process's /proc/self/maps. The result is null if it is some other file.
  std::shared_ptr<AddressSpace> of(pid_t process, protocol::Descriptor maps);
  /// Tells the user, the first time, what is lost without a userfaultfd.
  void warn_of_unwatched(pid_t process);

 private:
  std::map<pid_t, std::weak_ptr<AddressSpace>> spaces_;
  bool warned_ = false;
};

}  // namespace mrc::sim
