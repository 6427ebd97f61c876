// Random scenarios for the simulator's own fabric, written as a user would write them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "sim/scenario/scenario.hpp"
#include "tests/system/testbed/models.hpp"

namespace mrc::sim::trial {

struct FabricCase {
  uint64_t seed = 1;
  std::string toml;
  std::string matrix;  ///< The connection matrix that `toml` names, if any.
  /// Cut off for good. Its flows may end in RETRY_EXC_ERR, and all others have a path.
  std::optional<uint32_t> dead_host;

  /// Without an extension.
  [[nodiscard]] std::string file_name() const { return "fabric-" + std::to_string(seed); }
  /// Writes its files, and returns the one for `mrcsim run`.
  [[nodiscard]] std::filesystem::path save(const std::filesystem::path& folder) const;
  [[nodiscard]] Scenario load() const;
  /// The text of its files, each under its name.
  [[nodiscard]] std::string describe() const;
};

/// The seed also chooses the profile, unless one is given.
FabricCase draw_fabric_case(uint64_t seed, std::string_view profile = {},
                            Models models = Models::kRtl);

}  // namespace mrc::sim::trial
