#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace mrc::sim {

/// Reads a list such as "1-5,9" that was given for `option`. Throws InputError if it is malformed,
/// repeats a number or has more than `most`.
std::vector<std::uint64_t> parse_number_list(std::string_view option, std::string_view text,
                                             std::size_t most);

}  // namespace mrc::sim
