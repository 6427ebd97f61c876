#include "sim/output/text_table.hpp"

#include <algorithm>
#include <string_view>

namespace mrc::sim {
namespace {

std::size_t width_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(text.begin(), '\'');
  // Semicolons and tabs separate cells in some locales.
  if (text.find_first_of("\",;\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string align_columns(const TextRows& rows, std::size_t left_columns) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t padding = widths[i] - width_of(row[i]);
      line.append(2 + (i < left_columns ? 0 : padding), ' ');
      line.append(row[i]).append(i < left_columns ? padding : 0, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string to_csv(const TextRows& rows) {
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text.append(i == 0 ? "" : ",").append(csv_cell(row[i]));
    }
    text += "\r\n";
  }
  return text;
}

}  // namespace mrc::sim
