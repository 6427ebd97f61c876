#include "sim/output/output_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "driver/console/draft.hpp"
#include "driver/console/process.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

namespace fs = std::filesystem;

fs::path resolve(const fs::path& path) { return regular_target(path).value_or(path); }

bool same_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  if (fs::exists(one, error)) {
    return fs::is_regular_file(one, error) && fs::equivalent(one, other, error);
  }
  const fs::path first = resolve(one);
  const fs::path second = resolve(other);
  return first.filename() == second.filename() &&
         fs::equivalent(first.parent_path(), second.parent_path(), error);
}

/// The errno that writing would meet, or 0.
int write_error(const fs::path& path) {
  if (path.empty()) return ENOENT;
  std::error_code error;
  if (fs::is_directory(path, error)) return EISDIR;
  if (access(path.c_str(), W_OK) == 0) return 0;
  if (errno != ENOENT) return errno;
  return access(resolve(path).parent_path().c_str(), W_OK | X_OK) == 0 ? 0 : errno;
}

}  // namespace

void check_outputs(const std::vector<fs::path>& outputs, const std::vector<fs::path>& inputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const auto refuse = [&](std::string_view cause) {
      throw InputError{fmt::format("{}: cannot write: {}", output->string(), cause)};
    };
    if (*output == "-") refuse("for standard output, name /dev/stdout");
    if (const int error = write_error(*output); error != 0) refuse(std::strerror(error));
    for (const fs::path& input : inputs) {
      if (same_file(*output, input)) refuse("it is also an input");
    }
    // As in `run --report my.toml`, where the option has taken the scenario for its own file.
    if (std::error_code ignored; output->extension() == ".toml" && fs::exists(*output, ignored)) {
      refuse("it looks like a scenario; the option before it needs a file name of its own");
    }
    for (auto earlier = outputs.begin(); earlier != output; ++earlier) {
      if (same_file(*output, *earlier)) refuse("two outputs name it");
    }
  }
}

void Outputs::print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  failed_ |= !flush_standard_output();
}

void Outputs::write(const fs::path& path, std::string_view bytes) {
  try {
    write_file(path, bytes);
  } catch (const std::system_error& error) {
    complain(error.what());
    failed_ = true;
  }
}

}  // namespace mrc::sim
