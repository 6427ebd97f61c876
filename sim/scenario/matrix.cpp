#include "sim/scenario/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "sim/scenario/limits.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kArrow = "->";
constexpr std::array<std::string_view, 6> kFieldSeparators{" ",  "\t",     "\v",
                                                           "\f", "\u00a0", "\u202f"};
/// As in htsim, flows without an id are numbered from just above this.
constexpr std::uint64_t kUnnamedIds = 1'000'000'000;

/// The words of one line, without its comment. An arrow is a word, even with no space around it.
class Words {
 public:
  explicit Words(std::string_view line) : rest_{line.substr(0, line.find('#'))} {}

  /// Empty at the end of the line.
  std::string_view next() {
    while (const std::size_t bytes = space_at(0)) rest_.remove_prefix(bytes);
    std::size_t length = 0;
    while (length < rest_.size() && space_at(length) == 0 && !arrow_at(length)) ++length;
    if (arrow_at(0)) length = kArrow.size();
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  [[nodiscard]] std::string_view peek() const { return Words{*this}.next(); }

 private:
  [[nodiscard]] bool arrow_at(std::size_t place) const {
    return rest_.substr(place).starts_with(kArrow);
  }
  [[nodiscard]] std::size_t space_at(std::size_t place) const {
    for (const std::string_view space : kFieldSeparators) {
      if (rest_.substr(place).starts_with(space)) return space.size();
    }
    return 0;
  }

  std::string_view rest_;
};

template <typename Number>
std::optional<Number> parse_whole_word(std::string_view word) {
  Number number{};
  const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc{} || rest != word.data() + word.size()) return std::nullopt;
  return number;
}

std::string shown(std::string_view word) {
  return word.empty() ? "nothing" : fmt::format("\"{}\"", printable(word));
}

class MatrixReader {
 public:
  MatrixReader(std::string_view name, const Flow& model, Scenario& scenario,
               std::span<const std::uint32_t> hosts)
      : name_{name},
        model_{model},
        scenario_{&scenario},
        hosts_{hosts},
        first_flow_{scenario.flows.size()} {}

  void read_line(std::string_view line) {
    ++line_;
    if (line.find('\0') != std::string_view::npos) refuse("this is not ASCII or UTF-8 text");
    Words words{line};
    const std::string_view first = words.next();
    if (first.empty()) return;
    const std::string keyword = lower_case(first);
    if (words.peek() == kArrow) return read_flow(first, words);
    if (keyword == "trigger") return read_trigger(words);
    if (keyword == "failure") {
      refuse("failure lines are for htsim's own three-tier trees; use a [[fault]] in the scenario");
    }
    if (in_body_) refuse(fmt::format("expected SRC->DST or a trigger line, not {}", shown(first)));
    read_header(keyword, words);
  }

  void finish() {
    if (header_.at("nodes").line == 0) refuse_at(1, "the header has no Nodes line");
    check_count("connections", "Connections", scenario_->flows.size() - first_flow_);
    for (const auto& [id, use] : triggers_) {
      if (!use.defined) refuse_at(use.line, fmt::format("trigger {} is not defined", id));
    }
    check_count("triggers", "Triggers", triggers_.size());
    check_count("failures", "Failures", 0);
    for (const auto& [id, use] : triggers_) check_trigger(id, use);

    std::uint64_t unnamed = kUnnamedIds;
    for (std::size_t index = first_flow_; index < scenario_->flows.size(); ++index) {
      if (scenario_->flows[index].matrix_id) continue;
      ++unnamed;
      while (ids_.contains(unnamed)) ++unnamed;
      scenario_->flows[index].matrix_id = unnamed;
    }
  }

 private:
  struct Count {
    std::uint64_t value = 0;
    std::size_t line = 0;  ///< 0 if absent.
  };
  struct TriggerUse {
    std::uint32_t index = 0;
    std::size_t line = 0;  ///< Of its definition, or else its first use.
    bool defined = false;
    std::uint64_t activators = 0;
  };
  struct IdUse {
    std::size_t line = 0;
    std::size_t flow = 0;
    bool message = false;
  };

  [[noreturn]] void refuse_at(std::size_t line, std::string_view cause) const {
    throw InputError{fmt::format("{}:{}: {}", name_, line, cause)};
  }
  [[noreturn]] void refuse(std::string_view cause) const { refuse_at(line_, cause); }

  // Digits only: htsim reads "2e6" as 2, so either meaning would surprise somebody.
  [[nodiscard]] std::uint64_t number(std::string_view what, std::string_view word,
                                     std::uint64_t min = 0, std::uint64_t max = UINT64_MAX) const {
    const auto value = parse_whole_word<std::uint64_t>(word);
    if (!value)
      refuse(fmt::format("{}: expected a number in plain digits, not {}", what, shown(word)));
    if (*value < min) refuse(fmt::format("{} must be at least {}", what, min));
    if (*value > max) refuse(fmt::format("{} {} is out of range: at most {}", what, *value, max));
    return *value;
  }

  [[nodiscard]] Time start_time(std::string_view word) const {
    constexpr Time kLatest = limits::kTime / kMicrosecond;
    const auto value = parse_whole_word<double>(word);
    if (!value || std::isnan(*value) || *value < 0 || *value > kLatest) {
      refuse(
          fmt::format("start: expected microseconds from 0 to {}, not {}", kLatest, shown(word)));
    }
    return std::llround(*value * kMicrosecond);
  }

  void read_header(const std::string& keyword, Words words) {
    const auto found = header_.find(keyword);
    if (found == header_.end()) {
      // htsim ignores these. One warning is enough for a file that is no matrix at all.
      if (std::exchange(warned_, true)) return;
      scenario_->warnings.push_back(
          fmt::format("{}:{}: header lines with an unknown keyword, such as {}, are ignored", name_,
                      line_, shown(keyword)));
      return;
    }
    Count& count = found->second;
    if (count.line != 0) refuse(fmt::format("line {} has given {} already", count.line, keyword));
    count = {number(keyword, words.next()), line_};
    if (const auto extra = words.next(); !extra.empty()) refuse("unexpected " + shown(extra));
    const std::uint32_t hosts = scenario_->fabric.hosts();
    if (keyword == "nodes" && (count.value == 0 || count.value > hosts)) {
      refuse(fmt::format(
          "Nodes is {}, and the fabric has {} hosts; set fabric.leaves and fabric.hosts_per_leaf",
          count.value, hosts));
    }
    if (keyword == "nodes" && !hosts_.empty() && count.value > hosts_.size()) {
      refuse(fmt::format("Nodes is {}, and traffic.hosts has {}", count.value, hosts_.size()));
    }
  }

  void enter_body() {
    if (header_.at("nodes").line == 0) refuse("a Nodes line must come before this one");
    if (std::max(scenario_->flows.size(), triggers_.size()) >= limits::kFlows) {
      refuse(fmt::format("the limit is {} flows, and as many triggers", limits::kFlows));
    }
    in_body_ = true;
  }

  /// The next attribute's name, or nothing at the end of the line.
  std::optional<std::string> attribute(Words& words, std::set<std::string>& seen) const {
    std::string key = lower_case(words.next());
    if (key.empty()) return std::nullopt;
    if (!seen.insert(key).second) refuse(fmt::format("{} is given twice", key));
    return key;
  }

  TriggerUse& trigger_named(std::string_view what, std::string_view word) {
    const auto index = static_cast<std::uint32_t>(scenario_->triggers.size());
    const auto [entry, is_new] =
        triggers_.try_emplace(number(what, word, 1), TriggerUse{index, line_});
    if (is_new) scenario_->triggers.emplace_back();
    return entry->second;
  }

  std::uint32_t activated_trigger(std::string_view what, std::string_view word) {
    TriggerUse& use = trigger_named(what, word);
    ++use.activators;
    return use.index;
  }

  void read_flow_attribute(const std::string& key, Words& words, Flow& flow) {
    if (key == "size") {
      flow.size = number(key, words.next(), 0, limits::kFastTotalBytes);
    } else if (key == "start") {
      flow.start += start_time(words.next());
    } else if (key == "id") {
      flow.matrix_id = number(key, words.next(), 1);
    } else if (key == "trigger") {
      flow.started_by = trigger_named(key, words.next()).index;
    } else if (key == "send_done_trigger") {
      flow.on_sent = activated_trigger(key, words.next());
    } else if (key == "recv_done_trigger") {
      flow.on_received = activated_trigger(key, words.next());
      flow.immediate = true;  // A plain write tells its receiver nothing.
    } else if (key == "prio") {
      static_cast<void>(number(key, words.next()));
    } else if (key == "msg") {
      if (parse_whole_word<std::uint64_t>(words.peek())) words.next();
    } else {
      refuse(
          fmt::format("unknown attribute {}; a flow has size, start, trigger, id, "
                      "send_done_trigger, recv_done_trigger, prio and msg",
                      shown(key)));
    }
  }

  void read_flow(std::string_view source, Words words) {
    enter_body();
    const std::uint64_t last_host = header_.at("nodes").value - 1;
    Flow flow = model_;
    flow.src = static_cast<std::uint32_t>(number("host", source, 0, last_host));
    words.next();
    flow.dst = static_cast<std::uint32_t>(number("host", words.next(), 0, last_host));
    if (flow.src == flow.dst) {
      refuse(fmt::format("host {} sends to itself, and the NIC has no loopback", flow.src));
    }
    if (!hosts_.empty()) {
      flow.src = hosts_[flow.src];
      flow.dst = hosts_[flow.dst];
    }
    std::set<std::string> seen;
    while (const auto key = attribute(words, seen)) read_flow_attribute(*key, words, flow);
    if (!seen.contains("size")) refuse("the flow has no size");
    if (seen.contains("start") == seen.contains("trigger")) {
      refuse("a flow needs either start or trigger, and not both");
    }

    const auto index = static_cast<std::uint32_t>(scenario_->flows.size());
    scenario_->flows.push_back(flow);
    if (flow.started_by) scenario_->triggers[*flow.started_by].targets.push_back(index);
    if (flow.matrix_id) claim_id(*flow.matrix_id, {line_, index, seen.contains("msg")});
  }

  void claim_id(std::uint64_t id, const IdUse& use) {
    const auto [entry, is_new] = ids_.try_emplace(id, use);
    if (is_new) return;
    const IdUse& first = entry->second;
    const Flow& one = scenario_->flows[first.flow];
    const Flow& other = scenario_->flows[use.flow];
    if (use.message && one.src == other.src && one.dst == other.dst) return;
    refuse(fmt::format("line {} has id {} too; only msg lines between the same hosts may share one",
                       first.line, id));
  }

  void read_trigger(Words words) {
    enter_body();
    TriggerUse* use = nullptr;
    std::uint64_t count = 1;
    std::set<std::string> seen;
    while (const auto key = attribute(words, seen)) {
      if (key == "id") {
        use = &trigger_named(*key, words.next());
      } else if (key == "count") {
        count = number(*key, words.next(), 1, UINT32_MAX);
      } else if (key != "oneshot" && key != "multishot" && key != "barrier") {
        refuse(fmt::format(
            "unknown attribute {}; a trigger has id, oneshot, multishot, barrier and count",
            shown(*key)));
      }
    }
    if (use == nullptr) refuse("the trigger has no id");
    if (use->defined) refuse(fmt::format("line {} has defined this trigger already", use->line));
    if (seen.count("oneshot") + seen.count("multishot") + seen.count("barrier") != 1) {
      refuse("a trigger is one of oneshot, multishot and barrier");
    }
    if (seen.contains("barrier") != seen.contains("count")) {
      refuse("a barrier needs a count, and no other trigger has one");
    }
    use->defined = true;
    use->line = line_;
    scenario_->triggers[use->index].multishot = seen.contains("multishot");
    scenario_->triggers[use->index].count = static_cast<std::uint32_t>(count);
  }

  void check_count(const std::string& keyword, std::string_view spelled, std::size_t found) const {
    const Count& count = header_.at(keyword);
    if (count.value == found) return;
    if (count.line == 0) refuse_at(1, fmt::format("the header needs \"{} {}\"", spelled, found));
    refuse_at(count.line,
              fmt::format("{} is {}, but the file has {}", spelled, count.value, found));
  }

  // htsim finds these two only when it gets there.
  void check_trigger(std::uint64_t id, const TriggerUse& use) const {
    const Trigger& trigger = scenario_->triggers[use.index];
    if (trigger.multishot) return;
    if (use.activators > trigger.count) {
      refuse_at(use.line, fmt::format("trigger {} is activated {} times, and takes only {}", id,
                                      use.activators, trigger.count));
    }
    if (use.activators == trigger.count && trigger.targets.empty()) {
      refuse_at(use.line, fmt::format("trigger {} fires, but no flow waits for it", id));
    }
  }

  std::string_view name_;
  Flow model_;
  Scenario* scenario_;
  std::span<const std::uint32_t> hosts_;
  std::size_t first_flow_;
  std::size_t line_ = 0;
  bool in_body_ = false;
  bool warned_ = false;
  std::map<std::string, Count> header_{
      {"nodes", {}}, {"connections", {}}, {"triggers", {}}, {"failures", {}}};
  std::map<std::uint64_t, TriggerUse> triggers_;
  std::map<std::uint64_t, IdUse> ids_;
};

}  // namespace

void add_matrix(std::string_view text, std::string_view name, const Flow& model, Scenario& scenario,
                std::span<const std::uint32_t> hosts) {
  if (text.size() > limits::kMatrixBytes) {
    throw InputError{
        fmt::format("{}: a matrix is at most {} long", name, format_size(limits::kMatrixBytes))};
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  MatrixReader reader{name, model, scenario, hosts};
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    reader.read_line(line);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  reader.finish();
}

}  // namespace mrc::sim
