// The names that messages and mrcctl print are those in docs/reference/registers.md.
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include "mrc/layout/commands.hpp"
#include "mrc/layout/registers.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc::layout {
namespace {

using Names = std::map<int, std::string>;

/// Every table of values, by its heading.
std::map<std::string, Names> documented_names() {
  std::map<std::string, Names> tables;
  std::ifstream page{MRC_REGISTERS_PAGE};
  std::string heading;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("### ")) heading = line.substr(4);
    if (line.starts_with("| Value | Name |")) tables[heading] = {};
    char bar = 0;
    int value = 0;
    std::string quoted;
    if (tables.contains(heading) && std::istringstream{line} >> bar >> value >> bar >> quoted) {
      tables[heading][value] = quoted.substr(1, quoted.size() - 2);
    }
  }
  return tables;
}

template <typename Enum>
Names names_of() {
  Names names;
  for (int value = 0; value <= UINT8_MAX; ++value) {
    const std::string name = name_of(static_cast<Enum>(value));
    if (name != "unknown") names[value] = name;
  }
  return names;
}

std::map<std::string, Names> driver_names() {
  return {{"command_opcode", names_of<CommandOpcode>()},
          {"command_status", names_of<CommandStatus>()},
          {"completion_status", names_of<CompletionStatus>()},
          {"denial_scope", names_of<DenialScope>()},
          {"ev_mode", names_of<EvMode>()},
          {"ev_state", names_of<EvState>()},
          {"event_kind", names_of<EventKind>()},
          {"hardware_event_kind", names_of<HardwareEventKind>()},
          {"path_action", names_of<PathAction>()},
          {"profile_kind", names_of<ProfileKind>()},
          {"profile_state", names_of<ProfileState>()},
          {"qp_state", names_of<QpState>()},
          {"request_opcode", names_of<RequestOpcode>()},
          {"routing", names_of<Routing>()}};
}

TEST(LayoutNames, AreTheDocumentedOnesAndEveryOtherValueIsUnknown) {
  EXPECT_THAT(driver_names(), testing::ContainerEq(documented_names()));
}

TEST(LayoutNames, TellTheValuesOfATypeApart) {
  for (const auto& [type, names] : driver_names()) {
    std::set<std::string> seen;
    for (const auto& [value, name] : names) {
      EXPECT_TRUE(seen.insert(name).second) << type << " has two values named " << name;
    }
  }
}

}  // namespace
}  // namespace mrc::layout
