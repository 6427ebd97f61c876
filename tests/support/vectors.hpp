// Loads the frames of $MRC_REFERENCE_DIR/spec/vectors.json, which other implementations made.
// The JSON header is slow to compile, so include this from one file of a test program.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace mrc::test {

struct Vector {
  std::string name;
  std::vector<std::uint8_t> bytes;
  nlohmann::json fields;  ///< Keyed by "header.field", and "kind" for the expected outcome.
};

inline std::vector<std::uint8_t> from_hex(const std::string& hex) {
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoul(hex.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

/// Returns nothing when MRC_REFERENCE_DIR is unset, and the test should then GTEST_SKIP.
inline std::optional<std::vector<Vector>> load_vectors() {
  const char* folder = std::getenv("MRC_REFERENCE_DIR");
  if (folder == nullptr) return std::nullopt;

  std::ifstream file;
  file.exceptions(std::ios::failbit);
  file.open(std::filesystem::path{folder} / "spec" / "vectors.json");
  std::vector<Vector> vectors;
  for (const auto& entry : nlohmann::json::parse(file)) {
    vectors.push_back({entry.at("name"), from_hex(entry.at("hex")), entry.at("fields")});
  }
  return vectors;
}

}  // namespace mrc::test
