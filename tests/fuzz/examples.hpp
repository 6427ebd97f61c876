#pragma once

#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "tests/fuzz/harness.hpp"

namespace mrc::fuzz {

inline Bytes read_file(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  require(file.is_open(), "an input can be opened");
  return {std::istreambuf_iterator<char>{file}, {}};
}

/// The files in one folder of examples/ that have this extension, in the order of their names.
inline std::vector<Bytes> examples(const char* folder, const char* extension) {
  std::set<std::filesystem::path> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator{std::filesystem::path{MRC_EXAMPLES} / folder}) {
    if (entry.path().extension() == extension) paths.insert(entry.path());
  }
  std::vector<Bytes> files;
  std::ranges::transform(paths, std::back_inserter(files), read_file);
  return files;
}

}  // namespace mrc::fuzz
