// A scenario's keys as text, from the file and the command line alike, each with its origin.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace mrc::sim {

struct Table;

struct Value {
  enum class Shape : std::uint8_t { kScalar, kList, kTable };

  Shape shape = Shape::kScalar;
  std::string text;
  std::vector<std::string> items;  ///< Of a list.
  std::string origin;              ///< "file:line", or the `--set` argument.
  std::vector<Table> tables;       ///< Of a list of tables inside an entry, such as a job's steps.
};

struct Table {
  std::string origin;
  std::map<std::string, Value, std::less<>> values;
};

struct Document {
  /// Also has a value of shape kTable for each name in `tables`.
  Table root;
  /// [name] gives one table, and [[name]] one for each entry.
  std::map<std::string, std::vector<Table>, std::less<>> tables;
};

/// Throws InputError if the text is not TOML.
Document parse_document(std::string_view text, std::string_view name);

/// Applies "key=value", "table.key=value" (to every entry, or to a first one) or
/// "table.N.key=value" (to entry N, which may be the next). A job's key may in turn be
/// "steps.key" (to the steps that have the key, or else to all) or "steps.N.key".
/// Throws InputError.
void apply_override(Document& document, std::string_view assignment);

}  // namespace mrc::sim
