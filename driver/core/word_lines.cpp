#include "driver/core/word_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

#include "mrc/error.hpp"

namespace mrc {
namespace {

Words words_of(std::string_view line) {
  Words words = split_at(line.substr(0, line.find('#')), " \t\r");
  std::erase(words, "");
  const auto is_printable = [](unsigned char letter) { return letter > ' ' && letter <= '~'; };
  for (const std::string_view word : words) {
    if (std::ranges::all_of(word, is_printable)) continue;
    throw Error{"outside its comments, the file must be plain ASCII text"};
  }
  return words;
}

}  // namespace

Words split_at(std::string_view text, std::string_view separators) {
  Words parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find_first_of(separators, start) - start));
  }
  return parts;
}

std::optional<uint32_t> number_in(std::string_view text, uint32_t most, int base) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc{} || end != text.end() || number > most) return std::nullopt;
  return number;
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::string read_small_file(const std::string& path, std::string_view what) {
  constexpr size_t kMostBytes = 1 << 20;
  std::ifstream file{path, std::ios::binary};
  std::string text(kMostBytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    throw Error{fmt::format("cannot read {}: {}", path, std::strerror(errno))};
  }
  if (!file.eof()) throw Error{fmt::format("{}: {} is at most 1 MiB long", path, what)};
  text.resize(static_cast<size_t>(file.gcount()));
  return text;
}

void for_each_line(std::string_view text, std::string_view name,
                   const std::function<void(const Words&, size_t line)>& take) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const Words lines = split_at(text, text.find('\n') == std::string_view::npos ? "\r" : "\n");
  for (size_t line = 1; line <= lines.size(); ++line) {
    try {
      if (const Words words = words_of(lines[line - 1]); !words.empty()) take(words, line);
    } catch (const Error& error) {
      throw Error{fmt::format("{}:{}: {}", name, line, error.what())};
    }
  }
}

}  // namespace mrc
