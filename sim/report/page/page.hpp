// Self-contained HTML pages. Each holds its data as JSON, and a script that draws it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/report/page/records.hpp"
#include "sim/report/result.hpp"

namespace mrc::sim {

/// What the user asked for, in their own words.
struct PageHeading {
  std::string title;
  std::vector<std::string> overrides;
};

/// The text of `run --report`. It is the same on every run of a scenario.
std::string run_page(const PageHeading& heading, const Scenario& scenario, const Result& result,
                     const Records& records);

/// `script` finds the value of `json` in the constant `data`.
std::string make_page(std::string_view json, std::string_view script);

/// The files of sim/report/page, and Chart.js, as they were at build time.
namespace assets {
extern const std::string_view kChartJs, kStyle, kCharts, kRun, kSweep;
}

}  // namespace mrc::sim
