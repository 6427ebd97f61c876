#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mrc/layout/commands.hpp"

namespace mrc {

/// How one NIC reaches each prefix over SRv6. docs/reference/address-plan.md gives the file's form.
struct AddressPlan {
  /// Both throw Error, which names the line that is wrong.
  static AddressPlan read(const std::string& path);
  static AddressPlan parse(std::string_view text, std::string_view name = "plan");

  layout::PlanArguments settings{};
  std::vector<layout::RouteRecord> routes;
};

}  // namespace mrc
