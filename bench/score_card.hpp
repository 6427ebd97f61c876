#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string_view>

namespace mrc::sim {

/// Prints a benchmark's figures as they come, beside their targets.
class ScoreCard {
 public:
  static void heading(std::string_view title) { print_row(title, "measured", "", "target"); }
  static void note(std::string_view name, double value, std::string_view unit, int decimals = 2) {
    print_row(name, fmt::format("{:.{}f}", value, decimals), unit);
  }
  void at_least(std::string_view name, double value, std::string_view unit, double target) {
    judge(name, value, unit, fmt::format(">= {:g}", target), value >= target);
  }
  void at_most(std::string_view name, double value, std::string_view unit, double target) {
    judge(name, value, unit, fmt::format("<= {:g}", target), value <= target);
  }

  [[nodiscard]] bool all_met() const { return all_met_; }

 private:
  void judge(std::string_view name, double value, std::string_view unit, std::string_view target,
             bool met) {
    all_met_ = all_met_ && met;
    print_row(name, fmt::format("{:.{}f}", value, value < 20 ? 2 : 1), unit, target,
              met ? "met" : "MISSED");
  }
  static void print_row(std::string_view name, std::string_view value, std::string_view unit,
                        std::string_view target = "", std::string_view verdict = "") {
    fmt::print("{:<58}{:>10}  {:<9}{:<8}{}\n", name, value, unit, target, verdict);
    std::fflush(stdout);
  }

  bool all_met_ = true;
};

}  // namespace mrc::sim
