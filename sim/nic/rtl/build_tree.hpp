#pragma once

#include <filesystem>
#include <string>

namespace mrc::sim {

/// A folder that CMake has configured.
struct BuildTree {
  std::filesystem::path cmake;
  std::filesystem::path folder;

  /// Unless `file` is there, says so and builds `target`, all on standard error. Threads and
  /// processes take turns. Throws std::runtime_error if the file is still missing.
  void build_if_missing(const std::filesystem::path& file, const std::string& target) const;
};

}  // namespace mrc::sim
