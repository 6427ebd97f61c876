#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace mrc::sim {

using TextRows = std::vector<std::vector<std::string>>;

/// For the terminal. The first `left_columns` are flush left and the others flush right.
std::string align_columns(const TextRows& rows, std::size_t left_columns = 1);

/// As RFC 4180 has it. Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string to_csv(const TextRows& rows);

}  // namespace mrc::sim
