// What the summary, the JSON and the pages call the parts of a fabric and of a result.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/report/result.hpp"

namespace mrc::sim {

std::string_view name_of(NodeKind kind);
std::string_view name_of(Suspicion::Symptom symptom);

/// Such as "plane 0, leaf 1 - spine 2", where `joint` is the dash.
std::string link_name(const LinkEnds& ends, std::string_view joint);

/// Such as "3 after a trim, 1 by timeout", or "none".
std::string list_parts(const std::vector<Part>& parts);
/// Such as "flow 3, 0->5, took 44 us: wire 82%, latency 18%". The result must have a slowest flow.
std::string slowest_flow_budget(const Result& result);

/// Such as "loss 20%".
std::string fault_effect(const Fault& fault);
/// Such as "every plane, leaf 1, spine 2".
std::string fault_place(const Fault& fault);

}  // namespace mrc::sim
