// What the summary, the JSON and the pages call the parts of a fabric.
#pragma once

#include <string>
#include <string_view>

#include "sim/report/suspicion.hpp"

namespace mrc::sim {

std::string_view name_of(NodeKind kind);
std::string_view name_of(Suspicion::Symptom symptom);

/// Such as "plane 0, leaf 1 - spine 2", where `joint` is the dash.
std::string link_name(const LinkEnds& ends, std::string_view joint);

/// Such as "loss 20%".
std::string fault_effect(const Fault& fault);
/// Such as "every plane, leaf 1, spine 2".
std::string fault_place(const Fault& fault);

}  // namespace mrc::sim
