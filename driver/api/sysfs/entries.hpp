// What a kernel's driver would put in /sys for mrc0.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace mrc::sysfs {

/// Every entry is in one of these.
inline constexpr std::array<std::string_view, 3> kFolders{
    "/sys/class/infiniband", "/sys/class/infiniband_verbs", "/sys/devices/virtual/mrc"};

struct Entry {
  std::string path;
  std::string text;  ///< A file's one line, or a link's target.
  bool is_link = false;
};

/// As verbs describes the device at this moment. Empty if there is none.
std::vector<Entry> entries();

}  // namespace mrc::sysfs
