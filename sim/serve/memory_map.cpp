#include "sim/serve/memory_map.hpp"

#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <optional>
#include <string>

namespace mrc::sim {
namespace {

std::optional<MemoryArea> parse_area(const std::string& line) {
  MemoryArea area;
  std::array<char, 4> rights{};
  uint64_t offset = 0;
  unsigned device_major = 0;
  unsigned device_minor = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel's numbers fit.
  if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64,
                  &area.range.start, &area.range.end, rights.data(), &offset, &device_major,
                  &device_minor, &area.backing.inode) != 7) {
    return std::nullopt;
  }
  area.writable = rights[1] == 'w';
  area.backing.shared = rights[3] == 's';
  area.backing.device = makedev(device_major, device_minor);
  if (area.backing.device != 0) area.backing.origin = area.range.start - offset;
  return area;
}

}  // namespace

std::vector<MemoryArea> areas_in(const protocol::Descriptor& maps, AddressRange range) {
  std::vector<MemoryArea> found;
  std::string text;
  std::array<char, 4096> bytes{};
  for (off_t place = 0;;) {
    const ssize_t count = pread(maps.get(), bytes.data(), bytes.size(), place);
    if (count <= 0) return found;
    place += count;
    text.append(bytes.data(), count);
    for (size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1)) {
      const std::optional<MemoryArea> area = parse_area(text.substr(0, end));
      if (!area || area->range.start >= range.end) return found;
      if (area->range.overlaps(range)) found.push_back(*area);
    }
  }
}

bool is_proc_file(const protocol::Descriptor& file) {
  struct statfs system {};
  return fstatfs(file.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

}  // namespace mrc::sim
