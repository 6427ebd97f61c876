#include "sim/job/read/process_groups.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "sim/job/limits.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

using nlohmann::json;

/// Lists and strings that may lie round a group's entry.
constexpr int kMostWrappings = 4;

json parse_or_discard(std::string_view text) { return json::parse(text, nullptr, false); }

std::vector<uint32_t> ranks_in(const json& list, std::string_view name) {
  const auto refusal = [&](std::string_view cause) {
    return InputError{fmt::format("group \"{}\": {}", printable(name), cause)};
  };
  constexpr std::string_view kExpected = "expected a list of ranks, like [0, 1, 2, 3]";
  if (!list.is_array()) throw refusal(kExpected);
  std::vector<uint32_t> ranks;
  std::set<uint32_t> seen;
  for (const json& item : list) {
    if (!item.is_number_unsigned() || item.get<uint64_t>() > UINT32_MAX) throw refusal(kExpected);
    ranks.push_back(item.get<uint32_t>());
    if (!seen.insert(ranks.back()).second) {
      throw refusal(fmt::format("rank {} comes twice", ranks.back()));
    }
  }
  return ranks;
}

void add_entries(const json& value, int wrappings, GroupTable& groups) {
  if (value.is_array() && wrappings != 0) {
    for (const json& item : value) add_entries(item, wrappings - 1, groups);
    return;
  }
  if (value.is_string() && wrappings != 0) {
    return add_entries(parse_or_discard(value.get_ref<const std::string&>()), wrappings - 1,
                       groups);
  }
  const auto name = value.find("pg_name");
  const auto ranks = value.find("ranks");
  if (name == value.end() || ranks == value.end() || !name->is_primitive()) {
    throw InputError{"expected a JSON list of process groups, each with its pg_name and ranks"};
  }
  const std::string text = name->is_string() ? name->get<std::string>() : name->dump();
  groups[text] = ranks->is_string()
                     ? ranks_in(parse_or_discard(ranks->get_ref<const std::string&>()), text)
                     : ranks_in(*ranks, text);
}

GroupTable parse_group_file(std::string_view text) {
  if (text.size() > job_limits::kRecordBytes) {
    throw InputError{
        fmt::format("the limit is {} for a file of groups", format_size(job_limits::kRecordBytes))};
  }
  std::set<std::string> names;
  const auto refuse_repeats = [&](int depth, json::parse_event_t event, const json& key) {
    if (depth == 1 && event == json::parse_event_t::key &&
        !names.insert(key.get<std::string>()).second) {
      throw InputError{fmt::format("group \"{}\" comes twice", printable(key.get<std::string>()))};
    }
    return true;
  };
  const json root = json::parse(text, refuse_repeats);
  if (!root.is_object()) throw InputError{R"(expected an object, like {"1": [0, 1], "2": [2, 3]})"};
  GroupTable groups;
  for (auto entry = root.begin(); entry != root.end(); ++entry) {
    groups[entry.key()] = ranks_in(entry.value(), entry.key());
    if (entry->empty())
      throw InputError{fmt::format("group \"{}\" is empty", printable(entry.key()))};
  }
  return groups;
}

}  // namespace

GroupTable read_group_file(const std::filesystem::path& path) {
  const std::string text = read_text(path, job_limits::kRecordBytes);
  try {
    return parse_group_file(text);
  } catch (const json::exception& error) {
    const std::string_view what = error.what();  // It begins with the library's own code for it.
    throw InputError{fmt::format("{}: this is not JSON: {}", path.string(),
                                 printable(what.substr(what.find(' ') + 1)))};
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}: {}", path.string(), error.what())};
  }
}

void add_listed_groups(std::string_view input, GroupTable& groups) {
  if (input.find("pg_name") == std::string_view::npos) return;
  // Chakra's converter writes the JSON as the one string of a Python list.
  if (input.starts_with("['") && input.ends_with("']")) input = input.substr(2, input.size() - 4);
  add_entries(parse_or_discard(input), kMostWrappings, groups);
}

}  // namespace mrc::sim
