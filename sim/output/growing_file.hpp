#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "driver/console/destination.hpp"

namespace mrc::sim {

/// An output that others may read while it is written. A file that had its name is set aside, and
/// comes back if this one cannot be written to its end.
class GrowingFile {
 public:
  /// Throws InputError for a name that cannot be used, and std::system_error on a full disk.
  explicit GrowingFile(std::filesystem::path output);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  /// Closes it, but cannot report. If an exception came before any flush, the old file comes back.
  ~GrowingFile();

  /// Never throws: a failure waits for one of the calls below.
  void write(std::string_view bytes);

  // The first of these after a failure throws std::system_error. From then on all do nothing.
  void check();
  void flush();
  void close();

  [[nodiscard]] bool is_open() const { return file_ != nullptr; }

 private:
  void replace_target();
  void restore();

  std::filesystem::path output_;
  std::optional<std::filesystem::path> target_;
  std::optional<PrivateFolder> folder_;  ///< Present while the change can be undone.
  bool set_aside_ = false;
  bool flushed_ = false;
  int error_ = 0;
  File file_;
};

}  // namespace mrc::sim
