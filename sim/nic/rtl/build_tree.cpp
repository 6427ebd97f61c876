#include "sim/nic/rtl/build_tree.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "driver/console/process.hpp"

namespace mrc::sim {
namespace {

/// The build inherits it, so it holds even if this process is killed first.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder)
      : descriptor_{open(folder.c_str(), O_RDONLY | O_DIRECTORY)} {
    if (descriptor_ < 0 || TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) != 0) {
      const int error = errno;
      close(descriptor_);
      throw std::system_error{error, std::generic_category(), "cannot lock " + folder.string()};
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    flock(descriptor_, LOCK_UN);
    close(descriptor_);
  }

 private:
  int descriptor_;
};

/// Standard output is kept for results. The child takes the signals that this program holds back.
void run_on_standard_error(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error{error, std::generic_category(), "cannot run " + words[0]};
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
}

}  // namespace

void BuildTree::build_if_missing(const std::filesystem::path& file,
                                 const std::string& target) const {
  if (exists(file)) return;
  complain(fmt::format("{} is not built yet. Building it, which may take minutes", file.string()));
  const FolderLock lock{folder};
  if (exists(file)) return;
  const std::vector<std::string> command{cmake, "--build", folder, "--target", target};
  run_on_standard_error(command);
  if (exists(file)) return;
  throw std::runtime_error{fmt::format("{} is missing, and `{}` did not build it", file.string(),
                                       fmt::join(command, " "))};
}

}  // namespace mrc::sim
