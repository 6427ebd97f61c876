#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace mrc::sim {

/// Broken rules. A fault tends to repeat on every cycle, so only the first few keep their words.
class Violations {
 public:
  void record(std::string what) {
    if (++count_ <= kKept) first_.push_back(std::move(what));
  }

  /// Takes in the count() and first() of another.
  void add(uint64_t count, const std::vector<std::string>& first) {
    for (const std::string& what : first) record(what);
    count_ += count - first.size();
  }

  [[nodiscard]] uint64_t count() const { return count_; }
  [[nodiscard]] const std::vector<std::string>& first() const { return first_; }

  /// Adds a line for each that was kept and one for the rest, all starting with `source`.
  void append_to(std::vector<std::string>& lines, const std::string& source) const {
    const std::string prefix = source + ": ";
    for (const std::string& what : first_) lines.push_back(prefix + what);
    if (count_ > kKept) lines.push_back(prefix + std::to_string(count_ - kKept) + " more");
  }

 private:
  static constexpr uint64_t kKept = 10;

  uint64_t count_ = 0;
  std::vector<std::string> first_;
};

}  // namespace mrc::sim
