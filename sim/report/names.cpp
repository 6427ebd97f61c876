#include "sim/report/names.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace mrc::sim {

std::string_view name_of(NodeKind kind) {
  constexpr std::array kNames{"host", "leaf", "spine", "core"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Suspicion::Symptom symptom) {
  constexpr std::array kNames{"down", "dead", "lossy"};
  return kNames.at(static_cast<std::size_t>(symptom));
}

std::string link_name(const LinkEnds& ends, std::string_view joint) {
  return fmt::format("plane {}, {} {} {} {} {}", ends.plane, name_of(ends.from.kind),
                     ends.from.index, joint, name_of(ends.to.kind), ends.to.index);
}

std::string fault_effect(const Fault& fault) {
  const std::string_view kind = name_of(fault.kind);
  if (fault.kind == FaultKind::kSlow) return fmt::format("{} ×{:g}", kind, fault.factor);
  return fault.rate != 0 ? fmt::format("{} {:g}%", kind, 100 * fault.rate) : std::string{kind};
}

std::string fault_place(const Fault& fault) {
  std::string place = fault.plane ? fmt::format("plane {}", *fault.plane) : "every plane";
  for (const auto& [word, index] : {std::pair{"host", fault.host},
                                    {"leaf", fault.leaf},
                                    {"spine", fault.spine},
                                    {"core", fault.core}}) {
    if (index) place += fmt::format(", {} {}", word, *index);
  }
  return place;
}

}  // namespace mrc::sim
