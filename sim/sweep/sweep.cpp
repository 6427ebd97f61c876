#include "sim/sweep/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "sim/scenario/number_list.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

/// Brackets and quotes keep a separator inside a value. Nothing if they are left open.
std::optional<std::vector<std::string>> split_values(std::string_view text, char separator) {
  std::vector<std::string> values(1);
  std::string closers;
  for (const char letter : text) {
    const bool quoted = !closers.empty() && closers.back() != ']';
    if (!closers.empty() && letter == closers.back()) {
      closers.pop_back();
    } else if (!quoted && (letter == '[' || letter == '"')) {
      closers += letter == '[' ? ']' : '"';
    } else if (closers.empty() && letter == separator) {
      values.emplace_back();
      continue;
    }
    values.back() += letter;
  }
  if (!closers.empty()) return std::nullopt;
  for (std::string& value : values) value = std::string{trim(value)};
  return values;
}

void check_runs(const Sweep& sweep, std::size_t factor) {
  if (sweep.planned_runs() * factor <= Sweep::kMaxRuns) return;
  throw InputError{fmt::format("a sweep has at most {} runs", Sweep::kMaxRuns)};
}

/// Multiplies the sweep's points by one more variation.
void vary(Sweep& sweep, std::string_view variation, std::set<std::string>& varied) {
  const auto refusal = [&](std::string_view cause) {
    return InputError{fmt::format("--vary {}: {}", printable(variation), cause)};
  };
  const std::size_t equals = variation.find('=');
  if (equals == std::string_view::npos) throw refusal("expected table.key=A,B,C");
  const std::string_view label = trim(variation.substr(0, equals));
  const std::vector<std::string_view> keys = split(label, '+');
  for (const std::string_view key : keys) {
    if (trim(key) == "seed") throw refusal("give seeds with --seeds");
    if (!varied.emplace(trim(key)).second) throw refusal("a key is varied twice");
  }
  const auto choices = split_values(variation.substr(equals + 1), ',');
  if (!choices) throw refusal("a bracket or a quote is left open");
  if (choices->size() > 1 && choices->back().empty()) {
    throw refusal("its last value is missing; a space after a comma ends the list");
  }
  if (std::set(choices->begin(), choices->end()).size() != choices->size()) {
    throw refusal("a value comes twice");
  }
  check_runs(sweep, choices->size());

  std::vector<SweepPoint> points;
  for (const SweepPoint& earlier : sweep.points) {
    for (const std::string& choice : *choices) {
      const auto values = keys.size() == 1 ? std::vector{choice} : split_values(choice, '+');
      if (!values || values->size() != keys.size() || std::ranges::count(*values, "") != 0) {
        throw refusal(fmt::format("\"{}\" is not one value for each key", printable(choice)));
      }
      SweepPoint& point = points.emplace_back(earlier);
      point.values.push_back(choice);
      for (std::size_t i = 0; i < keys.size(); ++i) {
        point.overrides.push_back(fmt::format("{}={}", trim(keys[i]), (*values)[i]));
      }
    }
  }
  sweep.keys.emplace_back(label);
  sweep.points = std::move(points);
}

}  // namespace

std::size_t Sweep::finished_runs() const {
  std::size_t count = 0;
  for (const SweepPoint& point : points) count += point.runs.size();
  return count;
}

Sweep plan_sweep(const std::vector<std::string>& scenarios,
                 const std::vector<std::string>& variations,
                 const std::optional<std::string>& seeds) {
  if (scenarios.size() < 2 && variations.empty() && !seeds) {
    throw InputError{"a sweep needs --vary, --seeds or several scenarios"};
  }
  Sweep sweep;
  if (scenarios.empty()) sweep.points.emplace_back();
  if (scenarios.size() > 1) sweep.keys.emplace_back("scenario");
  for (const std::string& file : scenarios) {
    sweep.points.push_back({std::vector(sweep.keys.size(), file), file});
  }
  if (seeds) sweep.seeds = parse_number_list("--seeds", *seeds, Sweep::kMaxRuns);
  check_runs(sweep, 1);
  std::set<std::string> varied;
  for (const std::string& variation : variations) vary(sweep, variation, varied);
  return sweep;
}

}  // namespace mrc::sim
