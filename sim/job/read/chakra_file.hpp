#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "sim/job/program.hpp"
#include "sim/job/read/process_groups.hpp"

namespace mrc::sim {

/// One rank's Chakra trace. Its program's groups have only their names so far, and its
/// collectives' sizes are still each rank's input.
struct ChakraFile {
  Program program;
  GroupTable groups;  ///< That its metadata lists.
  std::optional<std::string> warning;
};

/// Throws InputError.
ChakraFile read_chakra_file(const std::filesystem::path& path, uint32_t rank, GraphBudget& budget);

}  // namespace mrc::sim
