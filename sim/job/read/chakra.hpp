#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "sim/job/program.hpp"

namespace mrc::sim {

struct ChakraSource {
  /// What comes before ".0.et", ".1.et" and so on, with or without ".gz". Or one rank's file, which
  /// every rank then runs.
  std::filesystem::path path;
  std::optional<std::filesystem::path> groups;
  std::optional<uint32_t> ranks;  ///< Absent: one for each file.
};

/// Throws InputError.
JobGraph read_chakra(const ChakraSource& source);

}  // namespace mrc::sim
