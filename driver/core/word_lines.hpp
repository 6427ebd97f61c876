// The form of the driver's text files: lines of words, and comments after a #.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mrc {

using Words = std::vector<std::string_view>;

Words split_at(std::string_view text, std::string_view separators);
std::optional<uint32_t> number_in(std::string_view text, uint32_t most, int base = 10);
std::string lower_case(std::string_view text);

/// Throws Error if it cannot be read, or is too long for `what`, such as "an address plan".
std::string read_small_file(const std::string& path, std::string_view what);

/// Calls `take` for each line that has words. An Error from it gains `name` and the line's number.
void for_each_line(std::string_view text, std::string_view name,
                   const std::function<void(const Words&, size_t line)>& take);

}  // namespace mrc
