// Typed access to a Document. Asking for a key is what makes it known, so there is no second list
// of keys to keep in step.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/document.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

class DocumentReader;

/// Each getter gives nothing for a key that is absent or wrong, and notes the wrong ones for
/// `DocumentReader::finish`.
class TableReader {
 public:
  TableReader(DocumentReader& document, std::string_view name, const Table& table);

  std::optional<std::uint64_t> wide_integer(std::string_view key);
  std::optional<std::uint32_t> integer(std::string_view key, std::uint32_t min, std::uint32_t max);
  /// As `integer`, but `word` is allowed too, and gives nothing.
  std::optional<std::uint32_t> integer_or(std::string_view word, std::string_view key,
                                          std::uint32_t max);
  std::optional<std::uint32_t> size(std::string_view key, std::uint32_t min, std::uint32_t max);
  std::optional<std::uint64_t> wide_size(std::string_view key, std::uint64_t max);
  std::optional<std::pair<std::uint64_t, std::uint64_t>> size_pair(std::string_view key);
  /// At most `most` different numbers up to `max`, in the order given. "4-7" stands for four.
  std::vector<std::uint32_t> numbers(std::string_view key, std::uint32_t max, std::size_t most);
  /// As `numbers`, but the list may be empty.
  std::vector<std::uint32_t> numbers_or_none(std::string_view key, std::uint32_t max,
                                             std::size_t most);
  std::optional<Time> time(std::string_view key, Time min, Time max);
  /// As `time`, but `word` is allowed too, and gives nothing.
  std::optional<Time> time_or(std::string_view word, std::string_view key, Time min, Time max);
  std::optional<double> fraction(std::string_view key, double min, double max);
  std::optional<double> number(std::string_view key, double min, double max);
  /// In bytes a second.
  std::optional<double> rate(std::string_view key, double min, double max);
  std::optional<std::string> text(std::string_view key);
  std::optional<bool> flag(std::string_view key);
  /// The index of the name, in any case, within `names`.
  std::optional<std::size_t> choice(std::string_view key, std::span<const std::string_view> names);
  std::optional<MacAddress> mac(std::string_view key);
  std::optional<IpAddress> ip(std::string_view key);
  /// Relative to the scenario's file, or to the working directory if `--set` gave it.
  std::optional<std::filesystem::path> path(std::string_view key);
  /// The tables that a key lists, which messages call `name`.
  std::vector<TableReader> entries(std::string_view key, std::string_view name);
  bool has(std::string_view key);
  [[nodiscard]] const std::string& origin() const { return table_->origin; }

  /// "file:line: table.key = value: remark", or as much of that as the user gave.
  [[nodiscard]] std::string describe(std::string_view key, std::string_view remark) const;
  /// Throws InputError, for a value that does not fit with the others.
  [[noreturn]] void refuse(std::string_view key, std::string_view cause) const;

 private:
  const Value* find(std::string_view key);
  template <typename Parse>
  auto read(std::string_view key, std::string_view expected, Parse parse)
      -> decltype(parse(std::string_view{}));

  DocumentReader* document_;
  std::string_view name_;
  const Table* table_;
};

/// The document, and the names passed in, must outlive the reader and its tables.
class DocumentReader {
 public:
  explicit DocumentReader(const Document& document);

  TableReader root();
  /// An empty table if the document has none of that name.
  TableReader table(std::string_view name);
  std::vector<TableReader> entries(std::string_view name, std::size_t most);
  /// An entry in which every key is absent.
  TableReader default_entry(std::string_view name);

  /// Throws one InputError for all the wrong values, and the keys that nobody asked for.
  void finish();

 private:
  friend class TableReader;

  void note_unknown_keys(std::string_view name, const Table& table);
  [[nodiscard]] std::string advice_on(std::string_view table, std::string_view key) const;

  const Document* document_;
  Table empty_;
  std::set<std::pair<std::string_view, std::string_view>> known_;  ///< Table and key.
  std::vector<std::pair<std::string_view, const Table*>> nested_;  ///< With their names.
  std::vector<std::string> errors_;
};

}  // namespace mrc::sim
