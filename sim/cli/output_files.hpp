#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace mrc::sim {

/// Throws InputError for an output that cannot be written, or that is also an input or another
/// output. Either way every file is left as it was.
void check_outputs(const std::vector<std::filesystem::path>& outputs,
                   const std::vector<std::filesystem::path>& inputs);

/// Throws std::system_error if the file does not take it all.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace mrc::sim
