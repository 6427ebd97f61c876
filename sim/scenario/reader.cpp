#include "sim/scenario/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>

#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

constexpr std::size_t kMaxErrorsShown = 10;

std::string full_name(std::string_view table, std::string_view key) {
  return fmt::format("{}{}{}", table, table.empty() || key.empty() ? "" : ".", key);
}

template <typename Narrow, typename Wide>
std::optional<Narrow> within(std::optional<Wide> value, Narrow min, Narrow max) {
  if (!value || *value < min || *value > max) return std::nullopt;
  return static_cast<Narrow>(*value);
}

// At a shell the brackets are optional.
std::vector<std::string_view> items_of(const Value& value) {
  if (value.shape != Value::Shape::kList) return split(value.text, ',');
  return {value.items.begin(), value.items.end()};
}

/// How far `typed` is from `key`, or nothing if it is too far to be a slip for it.
std::optional<std::size_t> slip_distance(std::string_view typed, std::string_view key,
                                         bool same_table) {
  const std::size_t edits = edit_distance(typed, key);
  const std::size_t shorter = std::min(typed.size(), key.size());
  // Short words are all near each other, so a key of another table has to be all but right.
  if (!same_table) return edits <= (shorter >= 6 ? 1U : 0U) ? std::optional{edits} : std::nullopt;
  const bool part = shorter >= 3 && (key.find(typed) != key.npos || typed.starts_with(key));
  if (part || std::ranges::is_permutation(typed, key)) return std::min<std::size_t>(edits, 2);
  const bool same_start = typed.starts_with(key.front());
  const std::size_t allowed = (shorter >= 3 ? 1 : 0) + (same_start ? shorter / 5 : 0);
  return edits <= allowed ? std::optional{edits} : std::nullopt;
}

}  // namespace

TableReader::TableReader(DocumentReader& document, std::string_view name, const Table& table)
    : document_{&document}, name_{name}, table_{&table} {}

const Value* TableReader::find(std::string_view key) {
  document_->known_.emplace(name_, key);
  const auto found = table_->values.find(key);
  return found == table_->values.end() ? nullptr : &found->second;
}

template <typename Parse>
auto TableReader::read(std::string_view key, std::string_view expected, Parse parse)
    -> decltype(parse(std::string_view{})) {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (value->shape == Value::Shape::kScalar) {
    if (auto parsed = parse(value->text)) return parsed;
  }
  document_->errors_.push_back(describe(key, fmt::format("expected {}", expected)));
  return std::nullopt;
}

bool TableReader::has(std::string_view key) { return find(key) != nullptr; }

std::optional<std::uint64_t> TableReader::wide_integer(std::string_view key) {
  return read(key, "a whole number from 0 to 2^64 - 1", parse_integer);
}

std::optional<std::uint32_t> TableReader::integer(std::string_view key, std::uint32_t min,
                                                  std::uint32_t max) {
  return read(key, fmt::format("a whole number from {} to {}", min, max),
              [&](std::string_view text) { return within(parse_integer(text), min, max); });
}

std::optional<std::uint32_t> TableReader::integer_or(std::string_view word, std::string_view key,
                                                     std::uint32_t max) {
  const Value* value = find(key);
  if (value != nullptr && lower_case(trim(value->text)) == word) return std::nullopt;
  return read(key, fmt::format("\"{}\" or a whole number from 0 to {}", word, max),
              [&](std::string_view text) { return within(parse_integer(text), 0U, max); });
}

std::optional<std::uint32_t> TableReader::size(std::string_view key, std::uint32_t min,
                                               std::uint32_t max) {
  return read(key,
              fmt::format("a size from {} to {}, in B, KB, MB, GB, KiB, MiB or GiB",
                          format_size(min), format_size(max)),
              [&](std::string_view text) { return within(parse_size(text), min, max); });
}

std::optional<std::uint64_t> TableReader::wide_size(std::string_view key, std::uint64_t max) {
  return read(
      key, fmt::format("a size up to {}, in B, KB, MB, GB, KiB, MiB or GiB", format_size(max)),
      [&](std::string_view text) { return within(parse_size(text), std::uint64_t{0}, max); });
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> TableReader::size_pair(
    std::string_view key) {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  const auto items = items_of(*value);
  if (items.size() == 2) {
    const auto first = parse_size(items[0]);
    const auto second = parse_size(items[1]);
    if (first && second) return std::pair{*first, *second};
  }
  document_->errors_.push_back(describe(key, R"(expected two sizes, like ["24KB", "96KB"])"));
  return std::nullopt;
}

std::vector<std::uint32_t> TableReader::numbers(std::string_view key, std::uint32_t max,
                                                std::size_t most) {
  const Value* value = find(key);
  if (value == nullptr) return {};
  const auto wrong = [&](std::string_view cause) {
    document_->errors_.push_back(describe(key, cause));
    return std::vector<std::uint32_t>{};
  };
  std::vector<std::uint32_t> all;
  std::set<std::uint32_t> seen;
  for (const std::string_view item : items_of(*value)) {
    const std::vector<std::string_view> ends = split(item, '-');
    const auto first = within(parse_integer(ends.front()), 0U, max);
    const auto last = within(parse_integer(ends.back()), 0U, max);
    if (ends.size() > 2 || !first || !last || *first > *last) {
      return wrong(
          fmt::format(R"(expected numbers up to {} and ranges, like [0, 9, "16-19"])", max));
    }
    for (std::uint32_t number = *first; number <= *last; ++number) {
      if (all.size() == most) return wrong(fmt::format("the limit is {} of them", most));
      if (!seen.insert(number).second) return wrong(fmt::format("{} comes twice", number));
      all.push_back(number);
    }
  }
  return all.empty() ? wrong("the list is empty") : all;
}

std::vector<std::uint32_t> TableReader::numbers_or_none(std::string_view key, std::uint32_t max,
                                                        std::size_t most) {
  const Value* value = find(key);
  if (value == nullptr || std::ranges::all_of(items_of(*value), &std::string_view::empty))
    return {};
  return numbers(key, max, most);
}

std::optional<Time> TableReader::time(std::string_view key, Time min, Time max) {
  return read(
      key,
      fmt::format("a time from {} to {}, in ns, us, ms or s", format_time(min), format_time(max)),
      [&](std::string_view text) { return within(parse_time(text), min, max); });
}

std::optional<Time> TableReader::time_or(std::string_view word, std::string_view key, Time min,
                                         Time max) {
  const Value* value = find(key);
  if (value != nullptr && lower_case(trim(value->text)) == word) return std::nullopt;
  return read(
      key, fmt::format("\"{}\" or a time from {} to {}", word, format_time(min), format_time(max)),
      [&](std::string_view text) { return within(parse_time(text), min, max); });
}

std::optional<double> TableReader::fraction(std::string_view key, double min, double max) {
  return read(key, fmt::format("a number from {} to {}, or a percentage like \"5%\"", min, max),
              [&](std::string_view text) { return within(parse_fraction(text), min, max); });
}

std::optional<double> TableReader::number(std::string_view key, double min, double max) {
  return read(key, fmt::format("a number from {} to {}", min, max), [&](std::string_view text) {
    const bool plain = text.find('%') == std::string_view::npos;
    return within(plain ? parse_fraction(text) : std::nullopt, min, max);
  });
}

std::optional<double> TableReader::rate(std::string_view key, double min, double max) {
  return read(
      key,
      fmt::format(R"(a rate from {} to {} GB/s, like "450GB/s" for bytes or "3.6Tb/s" for bits)",
                  min / 1e9, max / 1e9),
      [&](std::string_view text) { return within(parse_rate(text), min, max); });
}

std::optional<std::string> TableReader::text(std::string_view key) {
  return read(key, "some text", [](std::string_view given) {
    return given.empty() ? std::nullopt : std::optional{std::string{given}};
  });
}

std::vector<TableReader> TableReader::entries(std::string_view key, std::string_view name) {
  const Value* value = find(key);
  if (value == nullptr) return {};
  if (value->tables.empty()) {
    document_->errors_.push_back(describe(key, "expected a list of tables, like [{ key = 1 }]"));
  }
  std::vector<TableReader> readers;
  for (const Table& entry : value->tables) {
    readers.emplace_back(*document_, name, entry);
    document_->nested_.emplace_back(name, &entry);
  }
  return readers;
}

std::optional<bool> TableReader::flag(std::string_view key) {
  static constexpr std::array<std::string_view, 2> kNames{"true", "false"};
  const auto index = choice(key, kNames);
  if (!index) return std::nullopt;
  return *index == 0;
}

std::optional<std::size_t> TableReader::choice(std::string_view key,
                                               std::span<const std::string_view> names) {
  return read(key, fmt::format("one of {}", fmt::join(names, ", ")),
              [&](std::string_view text) -> std::optional<std::size_t> {
                const auto found = std::ranges::find(names, lower_case(trim(text)));
                if (found == names.end()) return std::nullopt;
                return found - names.begin();
              });
}

std::optional<MacAddress> TableReader::mac(std::string_view key) {
  return read(key, "a MAC address like 02:00:00:00:00:02", parse_mac);
}

std::optional<IpAddress> TableReader::ip(std::string_view key) {
  return read(key, "an IPv6 or IPv4 address", parse_ip);
}

std::optional<std::filesystem::path> TableReader::path(std::string_view key) {
  namespace fs = std::filesystem;
  return read(key, "a file's name", [&](std::string_view text) -> std::optional<fs::path> {
    if (text.empty() || text.find('\0') != std::string_view::npos) return std::nullopt;
    if (find(key)->origin.starts_with("--set ")) return text;
    return fs::path{document_->document_->root.origin}.parent_path() / text;
  });
}

std::string TableReader::describe(std::string_view key, std::string_view remark) const {
  const auto found = table_->values.find(key);
  if (found == table_->values.end()) {
    return fmt::format("{}: {}: {}", table_->origin, full_name(name_, key), remark);
  }
  const Value& value = found->second;
  if (value.origin.starts_with("--set ")) return fmt::format("{}: {}", value.origin, remark);
  const std::string shown = value.shape == Value::Shape::kList
                                ? fmt::format("[{}]", fmt::join(value.items, ", "))
                                : value.text;
  return fmt::format("{}: {} = {}: {}", value.origin, full_name(name_, key),
                     shown.empty() ? "\"\"" : printable(shown), remark);
}

void TableReader::refuse(std::string_view key, std::string_view cause) const {
  throw InputError{describe(key, cause)};
}

DocumentReader::DocumentReader(const Document& document)
    : document_{&document}, empty_{.origin = document.root.origin} {}

TableReader DocumentReader::root() { return {*this, "", document_->root}; }

TableReader DocumentReader::default_entry(std::string_view name) { return {*this, name, empty_}; }

TableReader DocumentReader::table(std::string_view name) {
  const std::vector<TableReader> found = entries(name, 1);
  return found.empty() ? default_entry(name) : found.front();
}

std::vector<TableReader> DocumentReader::entries(std::string_view name, std::size_t most) {
  known_.emplace("", name);
  const auto value = document_->root.values.find(name);
  if (value == document_->root.values.end()) return {};
  const bool empty_list = value->second.shape == Value::Shape::kList && value->second.items.empty();
  if (value->second.shape != Value::Shape::kTable && !empty_list) {
    root().refuse(name, fmt::format("expected a table; its keys are set as {}.key", name));
  }

  std::vector<TableReader> readers;
  if (const auto tables = document_->tables.find(name); tables != document_->tables.end()) {
    for (const Table& entry : tables->second) {
      if (readers.size() == most) {
        throw InputError{
            fmt::format("{}: a scenario has at most {} [{}]", entry.origin, most, name)};
      }
      readers.emplace_back(*this, name, entry);
    }
  }
  return readers;
}

std::string DocumentReader::advice_on(std::string_view table, std::string_view key) const {
  const std::string typed = lower_case(printable(key));
  std::string nearest;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  std::vector<std::string_view> own_keys;
  for (const auto& [known_table, known_key] : known_) {
    const bool same_table = known_table == table;
    if (same_table) own_keys.push_back(known_key);
    const std::optional<std::size_t> edits = slip_distance(typed, known_key, same_table);
    if (!edits) continue;
    // People seldom get the first letter wrong.
    const std::size_t distance =
        2 * *edits + (typed.starts_with(known_key.front()) ? 0 : 1) + (same_table ? 0 : 3);
    if (distance < least) {
      least = distance;
      nearest = full_name(known_table, known_key);
    }
  }
  if (!nearest.empty()) return fmt::format("did you mean {}?", nearest);
  return fmt::format("{} has {}", table.empty() ? "a scenario" : table, fmt::join(own_keys, ", "));
}

void DocumentReader::note_unknown_keys(std::string_view name, const Table& table) {
  for (const auto& [key, value] : table.values) {
    if (errors_.size() > kMaxErrorsShown) return;
    if (known_.contains({name, key})) continue;
    errors_.push_back(fmt::format("{}: unknown key {}; {}", value.origin,
                                  full_name(name, printable(key)), advice_on(name, key)));
  }
}

void DocumentReader::finish() {
  note_unknown_keys("", document_->root);
  for (const auto& [name, tables] : document_->tables) {
    if (!known_.contains({"", name})) continue;
    for (const Table& table : tables) note_unknown_keys(name, table);
  }
  for (const auto& [name, table] : nested_) note_unknown_keys(name, *table);
  if (errors_.empty()) return;

  // An override that goes to every entry is wrong in each of them.
  std::set<std::string> seen;
  std::erase_if(errors_, [&](const std::string& error) { return !seen.insert(error).second; });
  if (errors_.size() > kMaxErrorsShown) {
    errors_.resize(kMaxErrorsShown);
    errors_.emplace_back("and more");
  }
  throw InputError{fmt::to_string(fmt::join(errors_, "\n"))};
}

}  // namespace mrc::sim
