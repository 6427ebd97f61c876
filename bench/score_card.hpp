#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <span>
#include <string_view>

#include "bench/targets.hpp"

namespace mrc::sim {

/// Prints a benchmark's figures as they come, beside their targets.
class ScoreCard {
 public:
  static void heading(std::string_view title) { print_row(title, "measured", "", "target"); }
  static void note(std::string_view name, double value, std::string_view unit, int decimals = 2) {
    print_row(name, fmt::format("{:.{}f}", value, decimals), unit);
  }
  void judge(std::string_view name, double value, std::string_view unit, const Target& target) {
    print_row(name, fmt::format("{:.{}f}", value, value < 20 ? 2 : 1), unit, target.text(),
              verdict_on(value, target));
  }
  /// `value` stands for the seeds' figures, which are `sorted`.
  void judge_seeds(std::string_view name, double value, std::span<const double> sorted,
                   const Target& target) {
    const std::string range =
        sorted.size() > 1 ? fmt::format("  ({:.3f} to {:.3f})", sorted.front(), sorted.back()) : "";
    fmt::print("  {:<24}{:7.3f}{}  target {}  {}\n", name, value, range, target.text(),
               verdict_on(value, target));
    std::fflush(stdout);
  }

  /// For a benchmark that prints its own verdict.
  void fail() { all_met_ = false; }

  [[nodiscard]] bool all_met() const { return all_met_; }

 private:
  std::string_view verdict_on(double value, const Target& target) {
    const bool met = target.is_met_by(value);
    all_met_ = all_met_ && met;
    return met ? "met" : "MISSED";
  }
  static void print_row(std::string_view name, std::string_view value, std::string_view unit,
                        std::string_view target = "", std::string_view verdict = "") {
    fmt::print("{:<58}{:>10}  {:<9}{:<10}{}\n", name, value, unit, target, verdict);
    std::fflush(stdout);
  }

  bool all_met_ = true;
};

}  // namespace mrc::sim
