#include "driver/console/draft.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>
#include <vector>

namespace mrc {
namespace {

namespace fs = std::filesystem;

void put(const File& file, std::string_view bytes, const fs::path& output) {
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
    throw write_failure(output, errno);
  }
}

void finish(File file, const fs::path& output) {
  if (!file || std::fclose(file.release()) != 0) throw write_failure(output, errno);
}

}  // namespace

Draft::Draft(fs::path output) : output_{std::move(output)}, target_{regular_target(output_)} {
  if (target_) {
    // A rename would get past the file's own permissions.
    if (access(target_->c_str(), W_OK) != 0 && errno != ENOENT) throw write_failure(output_, errno);
    if (folder_.emplace(target_->parent_path(), output_).exists()) return;
  }
  if (!folder_.emplace(fs::temp_directory_path(), output_).exists()) {
    throw write_failure(output_, errno);
  }
}

void Draft::publish() {
  if (!target_) return copy_to(open_stream(output_));
  if (inherit_identity(file(), *target_) && std::rename(file().c_str(), target_->c_str()) == 0) {
    return;
  }
  overwrite_target();
}

// For a file that cannot be replaced. The room is claimed before any old byte changes.
void Draft::overwrite_target() const {
  File target{std::fopen(target_->c_str(), "r+e")};
  if (!target) throw write_failure(output_, errno);
  const std::uintmax_t old_size = fs::file_size(*target_);
  const std::uintmax_t size = fs::file_size(file());
  const int error =
      size == 0 ? 0 : posix_fallocate(fileno(target.get()), 0, static_cast<off_t>(size));
  if (error != 0) {
    fs::resize_file(*target_, old_size);
    throw write_failure(output_, error);
  }
  copy_to(std::move(target));
  fs::resize_file(*target_, size);
}

void Draft::copy_to(File destination) const {
  if (!destination) throw write_failure(output_, errno);
  const File source{std::fopen(file().c_str(), "re")};
  if (!source) throw write_failure(output_, errno);
  std::vector<char> block(1 << 16);
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), source.get())) {
    put(destination, {block.data(), size}, output_);
  }
  if (std::ferror(source.get()) != 0) throw write_failure(output_, errno);
  finish(std::move(destination), output_);
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::optional<Draft> draft;
  if (regular_target(path)) draft.emplace(path);
  File file = draft ? File{std::fopen(draft->file().c_str(), "we")} : open_stream(path);
  put(file, bytes, path);
  finish(std::move(file), path);
  if (draft) draft->publish();
}

}  // namespace mrc
