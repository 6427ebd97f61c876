#include "driver/api/sysfs/redirection.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <system_error>

#include "driver/api/sysfs/entries.hpp"

namespace mrc::sysfs {
namespace {

namespace fs = std::filesystem;

bool is_ours(const char* path) {
  return path != nullptr && std::ranges::any_of(kFolders, [&](std::string_view folder) {
           return std::strncmp(path, folder.data(), folder.size()) == 0 &&
                  (path[folder.size()] == '\0' || path[folder.size()] == '/');
         });
}

/// Whether this thread has the copy, whose removal itself closes folders.
thread_local bool has_copy = false;
/// Until then, closedir need not look.
constinit std::atomic<bool> any_listing = false;

/// The entries as real files. One thread at a time has it.
struct Copy {
  // A thread that was cancelled meanwhile would keep the lock.
  void lock() {
    int before = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    mutex.lock();
    cancel_state = before;
    has_copy = true;
  }

  /// Removes the files unless they are still needed.
  void unlock() noexcept {
    if (!kept && listings.empty()) remove();
    const int before = cancel_state;
    has_copy = false;
    mutex.unlock();
    pthread_setcancelstate(before, nullptr);
  }

  void write(const std::vector<Entry>& all) {
    if (root.empty()) {
      std::string name = fs::canonical(fs::temp_directory_path()) / "mrc-sysfs-XXXXXX";
      if (mkdtemp(name.data()) == nullptr) throw std::system_error{errno, std::generic_category()};
      root = name;
    }
    for (const Entry& entry : all) {
      const fs::path file = root + entry.path;
      fs::create_directories(file.parent_path());
      fs::remove(file);  // Whoever has it open keeps the old text.
      if (entry.is_link) {
        fs::create_symlink(entry.text, file);
      } else if (!(std::ofstream{file} << entry.text << '\n' << std::flush)) {
        throw std::system_error{errno, std::generic_category()};
      }
    }
  }

  void remove() noexcept {
    std::error_code ignored;
    if (!root.empty()) fs::remove_all(root, ignored);
    root.clear();
  }

  std::mutex mutex;
  std::string root;  // Empty while there is no copy.
  std::string path;  // Of the call under way.
  std::vector<const void*> listings;
  bool kept = false;
  int cancel_state = 0;
};

/// It is never destroyed, because other threads may still come while the process exits.
Copy& the_copy() {
  static Copy* copy = [] {
    // The child of a fork leaves its parent's files and lock alone.
    pthread_atfork(nullptr, nullptr,
                   [] { copy = new Copy; });  // NOLINT(bugprone-unhandled-exception-at-new)
    std::atexit([] {
      const std::lock_guard lock{*copy};
      copy->remove();
    });
    return new Copy;
  }();
  return *copy;
}

class ErrnoKept {
 public:
  ~ErrnoKept() { errno = before_; }

 private:
  int before_ = errno;
};

}  // namespace

Redirection::Redirection(const char* path) noexcept : path_{path} {
  if (!is_ours(path)) return;
  const ErrnoKept errno_kept;
  Copy& copy = the_copy();
  copy.lock();
  try {
    if (const std::vector<Entry> all = entries(); !all.empty()) {
      copy.write(all);
      copy.path = copy.root + path;
      path_ = copy.path.c_str();
      active_ = true;
      return;
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mrc0: its sysfs entries need a temporary folder: %s\n", error.what());
  }
  copy.unlock();
}

Redirection::~Redirection() {
  if (!active_) return;
  const ErrnoKept errno_kept;
  the_copy().unlock();
}

void Redirection::keep_if_folder() const noexcept {
  if (!active_) return;
  const ErrnoKept errno_kept;
  std::error_code ignored;
  if (fs::is_directory(path_, ignored)) the_copy().kept = true;
}

void Redirection::keep_for(const void* listing) const noexcept {
  if (!active_ || listing == nullptr) return;
  the_copy().listings.push_back(listing);
  any_listing = true;
}

void Redirection::release(const void* listing) noexcept {
  if (!any_listing || has_copy) return;
  const ErrnoKept errno_kept;
  const std::lock_guard lock{the_copy()};
  std::erase(the_copy().listings, listing);
}

void Redirection::restore(char* resolved) const noexcept {
  if (!active_ || resolved == nullptr) return;
  const std::string& root = the_copy().root;
  if (!std::string_view{resolved}.starts_with(root + '/')) return;
  std::memmove(resolved, resolved + root.size(), std::strlen(resolved) - root.size() + 1);
}

}  // namespace mrc::sysfs
