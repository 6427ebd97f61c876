#include "sim/job/read/goal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>
#include <map>

#include "sim/job/limits.hpp"
#include "sim/job/read/input_file.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

/// A schedule's words and punctuation, a line at a time, without its comments.
class GoalLines {
 public:
  static constexpr size_t kMaxWordBytes = 128;

  explicit GoalLines(const std::filesystem::path& path) : file_{path, path.string()} {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (file_.peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) {
      file_.skip(kByteOrderMark.size());
    }
  }

  /// Moves on to a line with a token left, if this has none. False at the end of the file.
  bool more() {
    while (next_ == tokens_.size()) {
      if (!read_line()) return false;
    }
    return true;
  }
  /// Empty beyond the line's end.
  [[nodiscard]] std::string_view peek(size_t ahead = 0) const {
    return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : std::string_view{};
  }
  std::string_view take() { return next_ < tokens_.size() ? tokens_[next_++] : std::string_view{}; }

  [[nodiscard]] uint64_t number() const { return number_; }
  [[nodiscard]] bool in_comment() const { return in_comment_; }
  /// The line was longer than the limit, and has no tokens.
  [[nodiscard]] bool overlong() const { return overlong_; }

 private:
  static bool is_space(char letter) { return letter == ' ' || letter == '\t'; }
  static bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }
  static bool is_punctuation(char letter) {
    return letter == '{' || letter == '}' || letter == ':' || letter == '/' || letter == '#';
  }

  bool read_line() {
    std::string_view text = file_.peek(2);
    if (text.empty()) return false;
    ++number_;
    size_t end = 0;
    // It needs one byte past the line's end, which may be the second of a CRLF.
    for (size_t had = 0; had != text.size(); text = file_.peek(end + 2)) {
      had = text.size();
      end = std::find_if(text.begin() + end, text.end(), ends_line) - text.begin();
      overlong_ = end > job_limits::kRecordBytes;
      if (overlong_) return false;
    }
    file_.skip(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    split_line(text.substr(0, end));
    return true;
  }

  void split_line(std::string_view rest) {
    tokens_.clear();
    next_ = 0;
    while (!rest.empty()) {
      size_t length = 1;
      if (in_comment_) {
        const size_t close = rest.find("*/");
        in_comment_ = close == std::string_view::npos;
        length = in_comment_ ? rest.size() : close + 2;
      } else if (rest.starts_with("/*")) {
        in_comment_ = true;
        length = 2;
      } else if (rest.starts_with("//") || rest[0] == '#') {
        return;
      } else if (!is_space(rest[0])) {
        while (!is_punctuation(rest[0]) && length < rest.size() && !is_space(rest[length]) &&
               !is_punctuation(rest[length])) {
          ++length;
        }
        tokens_.push_back(rest.substr(0, length));
      }
      rest.remove_prefix(length);
    }
  }

  InputFile file_;
  std::vector<std::string_view> tokens_;
  size_t next_ = 0;
  uint64_t number_ = 0;
  bool in_comment_ = false;
  bool overlong_ = false;
};

/// Finds a program's operations by their labels. It is flat, as there may be millions.
class LabelIndex {
 public:
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  explicit LabelIndex(const Program& program)
      : program_{&program}, slots_(std::bit_ceil(2 * program.operations.size() + 1), kAbsent) {}

  /// The operation with that label, or where to put it.
  uint32_t& operator[](std::string_view label) {
    for (size_t place = std::hash<std::string_view>{}(label);; ++place) {
      uint32_t& slot = slots_[place & (slots_.size() - 1)];
      if (slot == kAbsent || program_->name_of(program_->operations[slot]) == label) return slot;
    }
  }

 private:
  const Program* program_;
  std::vector<uint32_t> slots_;
};

class GoalParser {
 public:
  explicit GoalParser(const std::filesystem::path& path) : source_{path.string()}, lines_{path} {}

  JobGraph parse() {
    if (!more() || lines_.peek() != "num_ranks") {
      refuse(fmt::format("this is not a GOAL schedule: expected num_ranks, not {}", shown()));
    }
    lines_.take();
    JobGraph graph{
        .ranks = static_cast<uint32_t>(take_number("a number of ranks", 1, job_limits::kRanks))};
    graph.programs.resize(graph.ranks);
    while (more()) {
      expect("rank");
      const auto rank = static_cast<uint32_t>(take_number("a rank", 0, graph.ranks - 1));
      if (!graph.programs[rank].source.empty()) refuse(fmt::format("rank {} comes twice", rank));
      graph.programs[rank] = parse_block(rank);
    }
    if (lines_.in_comment()) refuse("the file ends inside a comment");
    for (uint32_t rank = 0; rank < graph.ranks; ++rank) {
      if (!graph.programs[rank].source.empty()) continue;
      refuse(
          fmt::format("rank {0} is missing, so the file may be cut short; a rank with nothing "
                      "to do is written `rank {0} {{}}`",
                      rank));
    }
    return graph;
  }

 private:
  /// Labels may be used before they are given, so these wait for the end of the block.
  struct Requirement {
    uint64_t line = 0;
    uint8_t after_bytes = 0;  ///< Of the two labels, which follow each other in `required_`.
    uint8_t before_bytes = 0;
    bool on_start = false;
  };

  [[noreturn]] void refuse_at(uint64_t line, std::string_view cause) const {
    const std::string rank = rank_ ? fmt::format("rank {}: ", *rank_) : "";
    throw InputError{fmt::format("{}:{}: {}{}", source_, std::max<uint64_t>(line, 1), rank, cause)};
  }
  [[noreturn]] void refuse(std::string_view cause) const { refuse_at(lines_.number(), cause); }

  bool more() {
    if (lines_.more()) return true;
    if (lines_.overlong()) {
      refuse(fmt::format("this is not a GOAL schedule: a line passes the limit of {}",
                         format_size(job_limits::kRecordBytes)));
    }
    return false;
  }

  [[nodiscard]] std::string shown() const {
    if (lines_.peek().empty()) return "the end of the line";
    return fmt::format("\"{}\"", printable(lines_.peek()));
  }

  void expect(std::string_view word) {
    if (lines_.peek() != word) refuse(fmt::format("expected \"{}\", not {}", word, shown()));
    lines_.take();
  }

  /// Takes `word` if it comes next, and is not the label of a further statement.
  bool accept(std::string_view word) {
    if (lines_.peek() != word || lines_.peek(1) == ":" || is_requirement()) return false;
    lines_.take();
    return true;
  }

  [[nodiscard]] bool is_requirement() const {
    return lines_.peek(1) == "requires" || lines_.peek(1) == "irequires";
  }

  /// One of the letters of `unit` may follow it.
  uint64_t take_number(std::string_view what, uint64_t min, uint64_t max,
                       std::string_view unit = "") {
    std::string_view digits = lines_.peek();
    if (!digits.empty() && unit.find(digits.back()) != std::string_view::npos) {
      digits.remove_suffix(1);
    }
    uint64_t number = 0;
    const auto [rest, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc{} || rest != digits.end() || number < min || number > max) {
      refuse(fmt::format("expected {} from {} to {}, not {}", what, min, max, shown()));
    }
    lines_.take();
    return number;
  }

  uint32_t take_match(std::string_view what, const Operation& operation) {
    if (operation.kind == Operation::Kind::kReceive && accept("-1")) return Operation::kAny;
    return static_cast<uint32_t>(take_number(what, 0, Operation::kAny - 1));
  }

  std::string_view take_label() {
    const std::string_view label = lines_.peek();
    const auto is_plain = [](unsigned char letter) { return letter > ' ' && letter != 0x7F; };
    if (label.empty() || label.size() > GoalLines::kMaxWordBytes ||
        !std::ranges::all_of(label, is_plain)) {
      refuse(fmt::format("expected a label of up to {} bytes, not {}", GoalLines::kMaxWordBytes,
                         shown()));
    }
    return lines_.take();
  }

  Program parse_block(uint32_t rank) {
    rank_ = rank;
    streams_.clear();
    requirements_.clear();
    required_.clear();
    Program program{
        .format = Program::Format::kGoal, .source = source_, .sends_hold_streams = false};
    const auto go_on = [this] {
      if (!more()) refuse("the file is cut short: the rank's block has no \"}\"");
    };
    go_on();
    expect("{");
    for (go_on(); lines_.peek() != "}"; go_on()) {
      if (is_requirement()) {
        budget_.add_dependency(program, rank);
        parse_requirement();
        continue;
      }
      budget_.add_node(program, rank);
      Operation operation{.origin = lines_.number()};
      if (lines_.peek(1) == ":") {
        operation.name = program.add_name(take_label());
        lines_.take();
        go_on();
      }
      parse_operation(operation);
      program.operations.push_back(operation);
    }
    lines_.take();
    program.streams = static_cast<uint32_t>(streams_.size() + 1);
    program.link(resolve_requirements(program), rank);
    rank_.reset();
    return program;
  }

  void parse_requirement() {
    const std::string_view after = take_label();
    const bool on_start = lines_.take() == "irequires";
    const std::string_view before = take_label();
    required_.append(after).append(before);
    requirements_.push_back({lines_.number(), static_cast<uint8_t>(after.size()),
                             static_cast<uint8_t>(before.size()), on_start});
  }

  void parse_operation(Operation& operation) {
    using enum Operation::Kind;
    if (accept("calc")) {
      operation.amount =
          kNanosecond * take_number("nanoseconds", 0, job_limits::kDuration / kNanosecond);
    } else if (lines_.peek() == "send" || lines_.peek() == "recv") {
      operation.kind = lines_.take() == "send" ? kSend : kReceive;
      operation.amount = take_number("a size in bytes, like 1024b,", 0, job_limits::kBytes, "bB");
      accept("b");
      expect(operation.kind == kSend ? "to" : "from");
      operation.peer = take_match("a rank", operation);
    } else {
      refuse(fmt::format("expected calc, send, recv, a dependency or \"}}\", not {}", shown()));
    }

    uint64_t cpu = 0;
    for (constexpr uint64_t kMost = std::numeric_limits<uint32_t>::max();;) {
      if (operation.kind != kCompute && accept("tag")) {
        operation.tag = take_match("a tag", operation);
      } else if (accept("cpu")) {
        cpu = take_number("a cpu", 0, kMost);
      } else if (accept("nic")) {
        take_number("a nic", 0, kMost);  // A rank has one, which uses every plane.
      } else {
        break;
      }
    }
    if (operation.kind != kReceive) operation.stream = stream_for(cpu);
  }

  uint16_t stream_for(uint64_t cpu) {
    constexpr size_t kMostCpus = std::numeric_limits<uint16_t>::max();
    const size_t stream = streams_.try_emplace(cpu, streams_.size() + 1).first->second;
    if (stream > kMostCpus) refuse(fmt::format("the limit is {} cpus for a rank", kMostCpus));
    return static_cast<uint16_t>(stream);
  }

  [[nodiscard]] std::vector<Dependency> resolve_requirements(const Program& program) const {
    LabelIndex labels{program};
    for (uint32_t index = 0; index < program.operations.size(); ++index) {
      const Operation& operation = program.operations[index];
      if (operation.name == 0) continue;
      uint32_t& known = labels[program.name_of(operation)];
      if (known != LabelIndex::kAbsent) {
        program.refuse(operation, *rank_,
                       fmt::format("line {} has the same label", program.operations[known].origin));
      }
      known = index;
    }

    std::vector<Dependency> dependencies;
    dependencies.reserve(requirements_.size());
    std::string_view rest = required_;
    for (const Requirement& requirement : requirements_) {
      const auto find = [&](size_t bytes) {
        const std::string_view label = rest.substr(0, bytes);
        rest.remove_prefix(bytes);
        const uint32_t found = labels[label];
        if (found == LabelIndex::kAbsent) {
          refuse_at(requirement.line, fmt::format("no node has the label {}", label));
        }
        return found;
      };
      const uint32_t after = find(requirement.after_bytes);
      const uint32_t before = find(requirement.before_bytes);
      dependencies.push_back(
          {requirement.on_start ? Dependency::start_of(before) : Dependency::finish_of(before),
           after});
    }
    return dependencies;
  }

  std::string source_;
  GoalLines lines_;
  GraphBudget budget_;
  // Of the block that is being read.
  std::optional<uint32_t> rank_;
  std::map<uint64_t, size_t> streams_;  // By cpu.
  std::vector<Requirement> requirements_;
  std::string required_;
};

}  // namespace

JobGraph read_goal(const std::filesystem::path& path) {
  JobGraph graph = GoalParser{path}.parse();
  graph.files.push_back(path);
  return graph;
}

}  // namespace mrc::sim
