// Where an output's name leads, and the system calls that all kinds of output share.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <system_error>

namespace mrc {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Its text is "PATH: cannot write it: CAUSE".
std::system_error write_failure(const std::filesystem::path& path, int error);

/// The regular file that `path` names through any symbolic links, whether or not it exists yet.
/// Nothing for a stream: a pipe, a device, or a descriptor that the process already has.
std::optional<std::filesystem::path> regular_target(const std::filesystem::path& path);

/// Opens a stream without truncating it. Null, with errno set, if that fails.
File open_stream(const std::filesystem::path& path);

/// Gives `file` the owner and permissions of `original`, if that exists. False if the one could
/// not then stand in for the other, as when the original has further hard links.
bool inherit_identity(const std::filesystem::path& file, const std::filesystem::path& original);

/// A new hidden folder, which is removed with all that it holds.
class PrivateFolder {
 public:
  /// Makes none if `parent` may not be changed. Other failures are thrown as those of `output`.
  PrivateFolder(const std::filesystem::path& parent, const std::filesystem::path& output);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  [[nodiscard]] bool exists() const { return !path_.empty(); }
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const {
    return path_ / name;
  }
  /// Leaves it on the disk.
  void release() { path_.clear(); }

 private:
  std::filesystem::path path_;
};

}  // namespace mrc
