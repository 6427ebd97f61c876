// The C library's calls that read by a path. Preloaded, these come first, and show mrc0 in /sys
// with no root and no namespace. They have C++ names, because the headers may rename the real ones.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstring>
#include <type_traits>

#include "driver/api/sysfs/redirection.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-identifier-naming)
#define MRC_WRAPPER(Result, name, parameters)                                  \
  [[gnu::visibility("default")]] Result wrap_##name parameters __asm__(#name); \
  Result wrap_##name parameters

/// The definition that this library hides. It may be wanted before any constructor has run.
#define MRC_HIDDEN(Function, name)                                \
  [] {                                                            \
    static constinit std::atomic<void*> found;                    \
    if (found.load() == nullptr) found = dlsym(RTLD_NEXT, #name); \
    return reinterpret_cast<Function>(found.load());              \
  }()

/// `path` is one of the parameters, and `to.path()` one of the arguments.
#define MRC_LOOKS(Result, name, parameters, arguments)         \
  MRC_WRAPPER(Result, name, parameters) {                      \
    const Redirection to{path};                                \
    return MRC_HIDDEN(decltype(&wrap_##name), name) arguments; \
  }

/// The same for a call that opens the path, in the way that `how` says.
#define MRC_OPENS(Result, name, parameters, arguments, how)    \
  MRC_WRAPPER(Result, name, parameters) {                      \
    const Redirection to{path};                                \
    if (!may_open(to, how)) return failure<Result>();          \
    return MRC_HIDDEN(decltype(&wrap_##name), name) arguments; \
  }

/// And for one whose `flags` may be followed by a `mode`.
#define MRC_OPENS_OR_MAKES(name, parameters, arguments)             \
  MRC_WRAPPER(int, name, parameters) {                              \
    va_list rest;                                                   \
    va_start(rest, flags);                                          \
    const mode_t mode = has_mode(flags) ? va_arg(rest, mode_t) : 0; \
    va_end(rest);                                                   \
    const Redirection to{path};                                     \
    if (!may_open(to, flags)) return failure<int>();                \
    return MRC_HIDDEN(decltype(&wrap_##name), name) arguments;      \
  }

namespace mrc::sysfs {
namespace {

bool has_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }
bool changes(int flags) { return (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY; }
bool changes(const char* mode) { return std::strpbrk(mode, "wa+") != nullptr; }

template <typename How>
bool may_open(const Redirection& to, How how) {
  if (to.active() && changes(how)) return false;
  to.keep_if_folder();
  return true;
}

template <typename Result>
Result failure() {
  errno = EACCES;
  if constexpr (std::is_pointer_v<Result>) {
    return nullptr;
  } else {
    return -1;
  }
}

}  // namespace

// clang-format off
MRC_OPENS_OR_MAKES(open, (const char* path, int flags, ...), (to.path(), flags, mode))
MRC_OPENS_OR_MAKES(open64, (const char* path, int flags, ...), (to.path(), flags, mode))
MRC_OPENS_OR_MAKES(openat, (int at, const char* path, int flags, ...), (at, to.path(), flags, mode))
MRC_OPENS_OR_MAKES(openat64, (int at, const char* path, int flags, ...), (at, to.path(), flags, mode))

MRC_OPENS(int, __open_2, (const char* path, int flags), (to.path(), flags), flags)
MRC_OPENS(int, __open64_2, (const char* path, int flags), (to.path(), flags), flags)
MRC_OPENS(int, __openat_2, (int at, const char* path, int flags), (at, to.path(), flags), flags)
MRC_OPENS(int, __openat64_2, (int at, const char* path, int flags), (at, to.path(), flags), flags)
MRC_OPENS(void*, fopen, (const char* path, const char* mode), (to.path(), mode), mode)
MRC_OPENS(void*, fopen64, (const char* path, const char* mode), (to.path(), mode), mode)

MRC_LOOKS(int, stat, (const char* path, void* out), (to.path(), out))
MRC_LOOKS(int, stat64, (const char* path, void* out), (to.path(), out))
MRC_LOOKS(int, lstat, (const char* path, void* out), (to.path(), out))
MRC_LOOKS(int, lstat64, (const char* path, void* out), (to.path(), out))
MRC_LOOKS(int, fstatat, (int at, const char* path, void* out, int flags), (at, to.path(), out, flags))
MRC_LOOKS(int, fstatat64, (int at, const char* path, void* out, int flags), (at, to.path(), out, flags))
MRC_LOOKS(int, statx, (int at, const char* path, int flags, unsigned mask, void* out), (at, to.path(), flags, mask, out))
MRC_LOOKS(int, access, (const char* path, int mode), (to.path(), mode))
MRC_LOOKS(int, faccessat, (int at, const char* path, int mode, int flags), (at, to.path(), mode, flags))
MRC_LOOKS(ssize_t, readlink, (const char* path, char* out, size_t size), (to.path(), out, size))
MRC_LOOKS(ssize_t, readlinkat, (int at, const char* path, char* out, size_t size), (at, to.path(), out, size))
MRC_LOOKS(ssize_t, getxattr, (const char* path, const char* key, void* out, size_t size), (to.path(), key, out, size))
MRC_LOOKS(ssize_t, lgetxattr, (const char* path, const char* key, void* out, size_t size), (to.path(), key, out, size))
// clang-format on

MRC_WRAPPER(void*, opendir, (const char* path)) {
  const Redirection to{path};
  void* const listing = MRC_HIDDEN(decltype(&wrap_opendir), opendir)(to.path());
  to.keep_for(listing);
  return listing;
}
MRC_WRAPPER(int, closedir, (void* listing)) {
  Redirection::release(listing);
  return MRC_HIDDEN(decltype(&wrap_closedir), closedir)(listing);
}

// The others go through this one, since dlsym may find an old realpath that cannot allocate.
MRC_WRAPPER(char*, __realpath_chk, (const char* path, char* out, size_t size)) {
  const Redirection to{path};
  char* const resolved =
      MRC_HIDDEN(decltype(&wrap___realpath_chk), __realpath_chk)(to.path(), out, size);
  to.restore(resolved);
  return resolved;
}
MRC_WRAPPER(char*, realpath, (const char* path, char* out)) {
  return wrap___realpath_chk(path, out, PATH_MAX);
}
MRC_WRAPPER(char*, canonicalize_file_name, (const char* path)) {
  return wrap___realpath_chk(path, nullptr, PATH_MAX);
}
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace mrc::sysfs
