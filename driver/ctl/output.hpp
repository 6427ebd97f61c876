#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace mrc::ctl {

/// Empty where there is nothing to say.
using Cell = std::variant<std::monostate, uint64_t, std::string>;
using Row = std::vector<Cell>;

struct Table {
  std::vector<std::string_view> columns;
  std::vector<Row> rows;
};

/// Aligned under its headings, or a JSON array of objects.
void print(const Table& table, bool json);
/// A line for each row, at once: `name=value` pairs, or a JSON object.
void print_lines(const Table& table, bool json);

}  // namespace mrc::ctl
