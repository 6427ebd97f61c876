// Outputs that appear whole or not at all.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "driver/console/destination.hpp"

namespace mrc {

/// The next content of an output, made in a folder of its own. Until `publish` succeeds the output
/// stays as it was. Failures are thrown as std::system_error.
class Draft {
 public:
  explicit Draft(std::filesystem::path output);

  /// For the caller to create. It may put scratch files beside it.
  [[nodiscard]] std::filesystem::path file() const { return *folder_ / "draft"; }
  void publish();

 private:
  void copy_to(File destination) const;
  void overwrite_target() const;

  std::filesystem::path output_;
  std::optional<std::filesystem::path> target_;
  std::optional<PrivateFolder> folder_;
};

/// Throws std::system_error, and leaves a regular file as it was, unless all the bytes are written.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace mrc
