#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "mrc/socket_device.hpp"
#include "sim/cli/commands.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "lib_mrc.so";
/// Beside it. It holds libibverbs.so.1, which no program but these may find.
constexpr const char* kVerbsFolder = "mrc-verbs";
constexpr const char* kSysfsLibrary = "libmrc_sysfs.so";
// As a shell's.
constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

enum class End : uint8_t { kFront, kBack };

void add_to_variable(const char* name, std::string item, End end) {
  if (const char* earlier = std::getenv(name); earlier != nullptr && *earlier != '\0') {
    item = end == End::kFront ? item + ':' + earlier : earlier + (':' + item);
  }
  setenv(name, item.c_str(), 1);
}

/// Its folder must be on the library path, because LD_PRELOAD has no way to hold a space.
void preload(const fs::path& library) {
  const bool spaced = library.native().find(' ') != std::string::npos;
  add_to_variable("LD_PRELOAD", spaced ? library.filename() : library, End::kBack);
}

void provide_verbs(const fs::path& folder) {
  if (!fs::exists(folder / kSysfsLibrary)) {
    fmt::print(stderr, "warning: {} is missing, so only programs that link verbs will see mrc0\n",
               (folder / kSysfsLibrary).native());
    return;
  }
  add_to_variable("LD_LIBRARY_PATH", folder, End::kFront);
  preload(folder / kSysfsLibrary);
}

void provide_libraries() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  for (const char* relative : {"../lib", MRC_INSTALLED_LIBRARIES}) {
    const fs::path library = (programs / relative / kLibrary).lexically_normal();
    if (!fs::exists(library)) continue;
    provide_verbs(library.parent_path() / kVerbsFolder);
    add_to_variable("LD_LIBRARY_PATH", library.parent_path(), End::kBack);
    preload(library);
    return;
  }
  fmt::print(stderr, "warning: {} is not built or installed, so verbs programs will not see mrc0\n",
             kLibrary);
}

}  // namespace

int exec_command(const Arguments& arguments) {
  if (arguments.program.empty()) throw InputError{"exec needs a program: -- PROGRAM [ARG...]"};
  // The program may change its folder.
  const fs::path socket = arguments.server.empty() ? fs::path{} : fs::absolute(arguments.server);
  try {
    const SocketDevice trial{socket, arguments.host};
  } catch (const Error& error) {
    throw InputError{error.what()};
  }
  unsetenv("MRC_DEVICE");  // It would come first.
  setenv("MRC_SOCKET", socket.c_str(), 1);
  setenv("MRC_HOST", std::to_string(arguments.host).c_str(), 1);
  if (arguments.unprivileged) setenv("MRC_CONTROLLER", "0", 1);
  if (arguments.one_port) setenv("MRC_ONE_PORT", "1", 1);
  provide_libraries();

  std::vector<std::string> words = arguments.program;
  std::vector<char*> argv(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) argv[index] = words[index].data();
  execvp(words.front().c_str(), argv.data());
  const int error = errno;
  fmt::print(stderr, "{}: cannot run it: {}\n", words.front(), std::strerror(error));
  return error == ENOENT ? kExitNotFound : kExitCannotRun;
}

}  // namespace mrc::sim
