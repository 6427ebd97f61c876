// htsim's connection matrices. docs/reference/scenarios.md describes the format.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Adds the matrix's triggers, and a copy of `model` for each flow line, whose time counts from
/// `model.start`. Node n is `hosts[n]`, or without them host n. Throws InputError, with `name` and
/// the line.
void add_matrix(std::string_view text, std::string_view name, const Flow& model, Scenario& scenario,
                std::span<const std::uint32_t> hosts = {});

}  // namespace mrc::sim
