// Text from the user's files, and for the user's eyes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// Stops just past `limit` bytes, so that an endless file can be refused. Throws InputError.
std::string read_text(const std::filesystem::path& path, std::size_t limit);

/// The user's text for a message: on one line, and shortened if it is long.
std::string printable(std::string_view text);

std::string format_size(std::uint64_t bytes);
std::string format_time(Time time);

}  // namespace mrc::sim
