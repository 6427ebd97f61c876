#include "driver/console/destination.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

namespace mrc {
namespace {

namespace fs = std::filesystem;

/// Standard output or standard error, if `path` is the same file.
std::optional<int> standard_descriptor(const fs::path& path) {
  struct stat named {};
  if (stat(path.c_str(), &named) != 0) return std::nullopt;
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat own {};
    if (fstat(descriptor, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino) {
      return descriptor;
    }
  }
  return std::nullopt;
}

bool is_in_procfs(const fs::path& path) {
  struct statfs system {};
  return statfs(path.parent_path().c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

}  // namespace

std::system_error write_failure(const fs::path& path, int error) {
  return {error, std::generic_category(), path.string() + ": cannot write it"};
}

std::optional<fs::path> regular_target(const fs::path& path) {
  std::error_code error;
  // A loop of links has neither of these types, so the walk below ends.
  const fs::file_type type = fs::status(path, error).type();
  if (type != fs::file_type::regular && type != fs::file_type::not_found) return std::nullopt;
  if (path.empty() || standard_descriptor(path)) return std::nullopt;
  fs::path target = fs::absolute(path);
  while (fs::is_symlink(target, error)) {
    if (is_in_procfs(target)) return std::nullopt;
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

File open_stream(const fs::path& path) {
  // A copy of the descriptor shares its offset, so neither writer overwrites the other.
  const std::optional<int> own = standard_descriptor(path);
  const int descriptor = own ? fcntl(*own, F_DUPFD_CLOEXEC, 0)
                             : open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
  return File{descriptor < 0 ? nullptr : fdopen(descriptor, "w")};
}

bool inherit_identity(const fs::path& file, const fs::path& original) {
  struct stat old {};
  if (stat(original.c_str(), &old) != 0) return true;
  const bool owned = chown(file.c_str(), old.st_uid, old.st_gid) == 0;
  return chmod(file.c_str(), old.st_mode & ACCESSPERMS) == 0 && owned && old.st_nlink == 1;
}

PrivateFolder::PrivateFolder(const fs::path& parent, const fs::path& output) {
  std::string name = parent / ".mrcsim-XXXXXX";
  if (mkdtemp(name.data()) != nullptr) {
    path_ = name;
  } else if (errno != EACCES && errno != EPERM && errno != EROFS) {
    throw write_failure(output, errno);
  }
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  if (exists()) fs::remove_all(path_, ignored);
}

}  // namespace mrc
