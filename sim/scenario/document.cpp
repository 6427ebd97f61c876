#include "sim/scenario/document.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <span>

#include "sim/kernel/input_error.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

constexpr std::size_t kMaxLineBytes = 16384;
constexpr std::size_t kMaxKeyParts = 8;

std::string origin_of(const toml::source_region& source, std::string_view name) {
  return fmt::format("{}:{}", name, source.begin.line);
}

std::string text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return fmt::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::to_string(real->get());
  if (const auto* flag = node.as_boolean()) return fmt::to_string(flag->get());
  if (node.is_array()) return "[...]";
  return node.is_table() ? "{...}" : "<date or time>";
}

Value convert_value(const toml::node& node, std::string origin) {
  Value value{.text = text_of(node), .origin = std::move(origin)};
  if (node.is_table() || node.is_array_of_tables()) {
    value.shape = Value::Shape::kTable;
  } else if (const auto* array = node.as_array()) {
    value.shape = Value::Shape::kList;
    for (const toml::node& item : *array) value.items.push_back(text_of(item));
  }
  return value;
}

Table convert_table(const toml::table& source, std::string_view name) {
  Table table{.origin = origin_of(source.source(), name)};
  for (const auto& [key, node] : source) {
    table.values.emplace(key.str(), convert_value(node, origin_of(key.source(), name)));
  }
  return table;
}

/// With the lists of tables inside it.
Table convert_entry(const toml::table& source, std::string_view name) {
  Table entry = convert_table(source, name);
  for (const auto& [key, node] : source) {
    std::vector<Table>& tables = entry.values[std::string{key.str()}].tables;
    if (node.is_table()) tables.push_back(convert_table(*node.as_table(), name));
    if (!node.is_array_of_tables()) continue;
    for (const toml::node& item : *node.as_array()) {
      tables.push_back(convert_table(*item.as_table(), name));
    }
  }
  return entry;
}

void refuse_long_lines(std::string_view text, std::string_view name) {
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.size() > kMaxLineBytes) {
      throw InputError{
          fmt::format("{}:{}: the line is longer than {} bytes", name, number, kMaxLineBytes)};
    }
  }
}

/// Where the string ends whose first quote is at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const bool multiline = text.substr(start).starts_with(triple);
  for (std::size_t at = start + (multiline ? triple.size() : 1); at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (multiline && text.substr(at).starts_with(triple)) {
      return text.find_first_not_of(quote, at);  // Its last characters may be quotes too.
    } else if (!multiline && (text[at] == quote || text[at] == '\n')) {
      return at + 1;
    }
  }
  return text.size();
}

// The parser limits the nesting of values, but recurses without limit on the parts of their keys.
void refuse_deep_keys(std::string_view text, std::string_view name) {
  std::size_t parts = 1;
  for (std::size_t at = 0; (at = text.find_first_of(".\"'#,=\n", at)) != text.npos;) {
    if (text[at] == '"' || text[at] == '\'') {
      at = end_of_string(text, at);
    } else if (text[at] == '#') {
      at = text.find('\n', at);
    } else if (text[at++] != '.') {
      parts = 1;
    } else if (++parts > kMaxKeyParts) {
      throw InputError{fmt::format("{}:{}: a key has more than {} dotted parts", name,
                                   std::ranges::count(text.substr(0, at), '\n') + 1, kMaxKeyParts)};
    }
  }
}

std::string_view hint_for(std::string_view line) {
  if (lower_case(line).starts_with("nodes ")) return ". A connection matrix goes in traffic.file";
  if (line.starts_with("num_ranks")) return ". A GOAL schedule goes in job.goal";
  if (line.starts_with("//")) return ". A comment starts with #; a GOAL schedule goes in job.goal";
  const std::size_t equals = line.find('=');
  const std::string_view value = equals == line.npos ? "" : trim(line.substr(equals + 1));
  const bool has_unit = value.find_first_not_of("0123456789._") != value.npos &&
                        (parse_size(value) || parse_time(value) || parse_fraction(value));
  return has_unit ? ". A number with a unit needs quotes" : "";
}

std::string unquoted(std::string_view text) {
  text = trim(text);
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return std::string{quoted ? text.substr(1, text.size() - 2) : text};
}

// A shell has usually eaten the quotes, so they are optional.
Value shell_value(std::string_view text, const std::string& origin) {
  Value value{.text = unquoted(text), .origin = origin};
  if (value.text.starts_with('[') && value.text.ends_with(']')) {
    value.shape = Value::Shape::kList;
    const std::string_view inside = std::string_view{value.text}.substr(1, value.text.size() - 2);
    for (const std::string_view item : split(inside, ',')) value.items.push_back(unquoted(item));
  }
  return value;
}

/// Tables are too much for a shell's loose syntax, so they are written as in a file.
Value shell_steps(std::string_view text, const std::string& origin) {
  Document parsed = parse_document(fmt::format("[job]\nsteps = {}", unquoted(text)), origin);
  Value steps = parsed.tables["job"].front().values["steps"];
  steps.origin = origin;
  for (Table& step : steps.tables) {
    step.origin = origin;
    for (auto& [key, value] : step.values) value.origin = origin;
  }
  return steps;
}

/// Entry `index` of a list, which may be the next, or else all. An empty list gets a first.
std::span<Table> choose_entries(std::vector<Table>& entries, std::string_view name,
                                std::optional<std::string_view> index, const std::string& origin) {
  const std::optional<std::uint64_t> number = index ? parse_integer(*index) : 0;
  if (!number) {
    throw InputError{fmt::format("{}: choose an entry of {} by its number, from 0, and not by '{}'",
                                 origin, printable(name), printable(index.value_or("")))};
  }
  if (*number > entries.size()) {
    throw InputError{fmt::format("{}: entries count from 0, and the next new one of {} is {}",
                                 origin, printable(name), entries.size())};
  }
  if (*number == entries.size()) entries.push_back({.origin = origin});
  return index ? std::span{entries}.subspan(*number, 1) : std::span{entries};
}

void set_in_steps(Table& job, std::optional<std::string_view> index, const std::string& key,
                  const Value& value) {
  Value& list = job.values["steps"];
  if (list.tables.empty()) list = {Value::Shape::kTable, "[...]", {}, value.origin};
  const std::span<Table> steps = choose_entries(list.tables, "job.steps", index, value.origin);
  const auto has_key = [&](const Table& step) { return step.values.contains(key); };
  const bool some_have_it = std::ranges::any_of(steps, has_key);
  for (Table& step : steps) {
    if (has_key(step) || !some_have_it) step.values[key] = value;
  }
}

}  // namespace

Document parse_document(std::string_view text, std::string_view name) {
  refuse_long_lines(text, name);
  refuse_deep_keys(text, name);
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::vector<std::string_view> lines = split(text, '\n');
    const std::size_t index = error.source().begin.line - 1;
    throw InputError{fmt::format("{}: this is not TOML: {}{}", origin_of(error.source(), name),
                                 error.description(),
                                 index < lines.size() ? hint_for(lines[index]) : "")};
  }

  Document document{.root = convert_table(root, name)};
  document.root.origin = name;
  for (const auto& [key, node] : root) {
    if (const auto* table = node.as_table()) {
      document.tables[std::string{key.str()}].push_back(convert_entry(*table, name));
    } else if (node.is_array_of_tables()) {
      auto& entries = document.tables[std::string{key.str()}];
      for (const toml::node& entry : *node.as_array()) {
        entries.push_back(convert_entry(*entry.as_table(), name));
      }
    }
  }
  return document;
}

void apply_override(Document& document, std::string_view assignment) {
  const std::string origin = "--set " + printable(assignment);
  const std::size_t equals = assignment.find('=');

  // "traffic[1].size" is another spelling of "traffic.1.size".
  std::string path{trim(assignment.substr(0, equals))};
  std::erase(path, ']');
  std::ranges::replace(path, '[', '.');
  const std::vector<std::string_view> parts = split(path, '.');
  // The parts before the key name a table, and perhaps then its steps, each with an index or not.
  const std::span<const std::string_view> before{parts.begin(), parts.end() - 1};
  const auto steps = parts.front() == "job" ? std::ranges::find(before, "steps") : before.end();
  const std::span<const std::string_view> outer{before.begin(), steps};
  const std::span<const std::string_view> inner{steps, before.end()};
  if (equals == std::string_view::npos || outer.size() > 2 || inner.size() > 2 ||
      std::ranges::any_of(parts, &std::string_view::empty)) {
    throw InputError{origin + ": expected table.key=value or table.N.key=value"};
  }

  const std::string key{parts.back()};
  const std::string name{parts.front()};
  const Value value = name == "job" && key == "steps"
                          ? shell_steps(assignment.substr(equals + 1), origin)
                          : shell_value(assignment.substr(equals + 1), origin);
  if (outer.empty()) {
    document.root.values[key] = value;
    return;
  }
  document.root.values.try_emplace(
      name, Value{.shape = Value::Shape::kTable, .text = "{...}", .origin = origin});
  const auto index_in = [](std::span<const std::string_view> list) {
    return list.size() == 2 ? std::optional{list[1]} : std::nullopt;
  };
  for (Table& entry : choose_entries(document.tables[name], name, index_in(outer), origin)) {
    if (inner.empty()) {
      entry.values[key] = value;
    } else {
      set_in_steps(entry, index_in(inner), key, value);
    }
  }
}

}  // namespace mrc::sim
