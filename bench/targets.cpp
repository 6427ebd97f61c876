#include "bench/targets.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <set>

#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

[[noreturn]] void refuse(const toml::source_region& where, std::string_view problem) {
  throw InputError{
      fmt::format("{}:{}: {}", where.path ? *where.path : "", where.begin.line, problem)};
}

template <typename Type>
const auto& as(const toml::node& node, std::string_view kind) {
  const auto* value = node.as<Type>();
  if (value == nullptr) refuse(node.source(), fmt::format("expected {}", kind));
  return *value;
}

/// Notes which keys are read, so that a misspelt one is not passed over.
class Table {
 public:
  explicit Table(const toml::node& node) : table_{&as<toml::table>(node, "a table")} {}

  [[nodiscard]] bool has(std::string_view key) const { return table_->contains(key); }
  Table table(std::string_view key) { return Table{at(key)}; }
  const toml::array& list(std::string_view key) { return as<toml::array>(at(key), "a list"); }
  std::string text(std::string_view key) { return *as<std::string>(at(key), "a string"); }

  Target target(std::string_view key) {
    const toml::table& bounds = as<toml::table>(at(key), "a table");
    const bool at_least = bounds.contains("at_least");
    const std::optional bound = bounds[at_least ? "at_least" : "at_most"].value<double>();
    if (!bound || bounds.size() != 1) {
      refuse(bounds.source(), "a target has one number, `at_least` or `at_most`");
    }
    return {.bound = *bound, .at_least = at_least};
  }

  std::vector<std::string> texts(std::string_view key) {
    std::vector<std::string> all;
    for (const toml::node& each : list(key)) all.push_back(*as<std::string>(each, "a string"));
    return all;
  }

  Variant variant() {
    Variant variant;
    if (has("scenario")) variant.scenario = text("scenario");
    if (has("set")) variant.overrides = texts("set");
    return variant;
  }

  /// Every key, as the name of a measure.
  std::vector<Goal> goals() {
    std::vector<Goal> all;
    for (const auto& [key, node] : *table_) all.push_back({std::string{key.str()}, target(key)});
    return all;
  }

  void finish() const {
    for (const auto& [key, node] : *table_) {
      if (!read_.contains(&node)) refuse(key.source(), fmt::format("`{}` is unknown", key.str()));
    }
  }

 private:
  const toml::node& at(std::string_view key) {
    const toml::node* node = table_->get(key);
    if (node == nullptr) refuse(table_->source(), fmt::format("`{}` is missing", key));
    read_.insert(node);
    return *node;
  }

  const toml::table* table_;
  std::set<const toml::node*> read_;
};

Experiment read_experiment(Table table, bool is_rate) {
  Experiment experiment{.subject = table.variant()};
  if (is_rate || table.has("name")) experiment.name = table.text("name");
  experiment.goals.push_back({table.text("measure"), table.target("target")});
  if (table.has("also")) {
    for (Goal& goal : table.table("also").goals()) experiment.goals.push_back(std::move(goal));
  }
  if (is_rate) {
    experiment.shortened = table.texts("short");
  } else if (table.has("baseline")) {
    Table baseline = table.table("baseline");
    experiment.baseline = baseline.variant();
    baseline.finish();
  }
  table.finish();
  return experiment;
}

Targets read_targets(Table root) {
  Targets targets;
  Table nic = root.table("nic");
  targets.nic = {.own_cycles = nic.target("own_cycles")};
  nic.finish();
  Table serve = root.table("serve");
  targets.serve = {.wall_speed_percent = serve.target("wall_speed_percent"),
                   .processor_speed_percent = serve.target("processor_speed_percent")};
  serve.finish();
  Table speed = root.table("speed");
  targets.speed = {.two_threads = speed.target("two_threads"),
                   .two_ranks = speed.target("two_ranks"),
                   .idle_hosts_percent = speed.target("idle_hosts_percent"),
                   .in_models_percent = speed.target("in_models_percent"),
                   .ten_times_the_hosts = speed.target("ten_times_the_hosts"),
                   .ten_times_the_bytes = speed.target("ten_times_the_bytes")};
  speed.finish();
  Table memory = root.table("memory");
  targets.memory = {.full_fabric_mib = memory.target("full_fabric_mib"),
                    .longer_stream_percent = memory.target("longer_stream_percent"),
                    .many_nics_mib = memory.target("many_nics_mib")};
  memory.finish();
  Table fast = root.table("fast");
  targets.fast = {.error_percent = fast.target("error_percent"),
                  .over_rtl = fast.target("over_rtl"),
                  .over_rtl_in_serve = fast.target("over_rtl_in_serve"),
                  .many_hosts_mib = fast.target("many_hosts_mib")};
  fast.finish();
  for (const toml::node& each : root.list("rate")) {
    targets.rates.push_back(read_experiment(Table{each}, true));
  }
  for (const toml::node& each : root.list("experiment")) {
    targets.experiments.push_back(read_experiment(Table{each}, false));
  }
  root.finish();
  return targets;
}

}  // namespace

std::string Target::text() const { return fmt::format("{} {:g}", at_least ? ">=" : "<=", bound); }

std::string Variant::title() const {
  const char* const space = scenario.empty() || overrides.empty() ? "" : " ";
  return fmt::format("{}{}{}", scenario, space, fmt::join(overrides, " "));
}

std::string Experiment::title() const {
  return name.empty() ? subject.title() : fmt::format("{}: {}", name, subject.title());
}

Targets load_targets(const std::filesystem::path& file) {
  try {
    const toml::table root = toml::parse_file(file.string());
    return read_targets(Table{root});
  } catch (const toml::parse_error& error) {
    refuse(error.source(), error.description());
  }
}

}  // namespace mrc::sim
