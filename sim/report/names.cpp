#include "sim/report/names.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "sim/kernel/text.hpp"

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

std::string list_parts(const std::vector<Part>& parts) {
  std::string text;
  for (const Part& part : parts) {
    if (part.count == 0) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", part.count, part.words);
  }
  return text.empty() ? "none" : text;
}

std::string slowest_flow_budget(const Result& result) {
  const SlowestFlow& slowest = result.slowest_flow.value();
  const FlowResult& flow = result.flows.at(slowest.flow);
  const Time time = flow.finish.value() - flow.start;
  std::string text =
      fmt::format("flow {}, {}->{}, took {}", flow.id, flow.src, flow.dst, format_time(time));
  const char* joint = ":";
  for (const auto& [limit, part] : time_by_limit(slowest)) {
    const double percent = 100 * static_cast<double>(part) / static_cast<double>(time);
    if (percent >= 1)
      text += fmt::format("{} {} {:.0f}%", std::exchange(joint, ","), limit, percent);
  }
  return text;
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
