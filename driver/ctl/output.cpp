#include "driver/ctl/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace mrc::ctl {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Cell& cell) {
  if (const auto* number = std::get_if<uint64_t>(&cell)) return std::to_string(*number);
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  return "-";
}

Json object_of(const Table& table, const Row& row) {
  Json object;
  for (size_t column = 0; column < row.size(); ++column) {
    Json& value = object[std::string{table.columns[column]}];
    if (const auto* number = std::get_if<uint64_t>(&row[column])) value = *number;
    if (const auto* text = std::get_if<std::string>(&row[column])) value = *text;
  }
  return object;
}

}  // namespace

void print(const Table& table, bool json) {
  if (json) {
    Json objects = Json::array();
    for (const Row& row : table.rows) objects.push_back(object_of(table, row));
    return fmt::print("{}\n", objects.dump(2));
  }
  std::vector<std::string> lines(table.rows.size() + 1);
  size_t start = 0;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    size_t end = start;
    for (size_t line = 0; line < lines.size(); ++line) {
      lines[line].resize(start, ' ');
      lines[line] +=
          line == 0 ? std::string{table.columns[column]} : text_of(table.rows[line - 1][column]);
      end = std::max(end, lines[line].size());
    }
    start = end + 2;
  }
  for (const std::string& line : lines) fmt::print("{}\n", line);
}

void print_lines(const Table& table, bool json) {
  for (const Row& row : table.rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      if (std::holds_alternative<std::monostate>(row[column])) continue;
      line += fmt::format("{}{}={}", line.empty() ? "" : "  ", table.columns[column],
                          text_of(row[column]));
    }
    fmt::print("{}\n", json ? object_of(table, row).dump() : line);
  }
  std::fflush(stdout);
}

}  // namespace mrc::ctl
