#pragma once

#include <optional>
#include <string>
#include <vector>

namespace mrc::sim {

/// The options of `serve --tap`, as they were typed.
struct LiveRequest {
  std::vector<std::string> taps;
  std::vector<std::string> addresses;
  std::vector<std::string> next_hops;
  std::vector<std::string> macs;
  std::optional<std::string> plan;
};

}  // namespace mrc::sim
