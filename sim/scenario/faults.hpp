// The [[fault]] entries.
#pragma once

#include "sim/scenario/reader.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

Fault read_fault(TableReader& table);

/// Throws InputError if the fault does not fit the fabric or itself; may add warnings.
void check_fault(const Fault& fault, TableReader& table, Scenario& scenario);

}  // namespace mrc::sim
