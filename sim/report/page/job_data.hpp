#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sim/report/result.hpp"

namespace mrc::sim {

/// What jobs.js draws, for a page whose time ends at `end`.
nlohmann::ordered_json job_page_data(const Scenario& scenario, const Result& result, Time end);

}  // namespace mrc::sim
