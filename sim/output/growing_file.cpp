#include "sim/output/growing_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <exception>
#include <utility>

#include "sim/kernel/input_error.hpp"

namespace mrc::sim {

namespace fs = std::filesystem;

GrowingFile::GrowingFile(fs::path output)
    : output_{std::move(output)}, target_{regular_target(output_)} {
  try {
    if (target_) {
      replace_target();
    } else {
      file_ = open_stream(output_);
    }
    if (!file_) throw write_failure(output_, errno);
  } catch (const std::system_error& error) {
    restore();
    const int code = error.code().value();
    if (code == ENOSPC || code == EDQUOT) throw;
    throw InputError{output_.string() + ": cannot create it: " + std::strerror(code)};
  }
}

void GrowingFile::replace_target() {
  const bool exists = access(target_->c_str(), F_OK) == 0;
  if (exists && access(target_->c_str(), W_OK) != 0) throw write_failure(output_, errno);
  const PrivateFolder& folder = folder_.emplace(target_->parent_path(), output_);
  set_aside_ =
      exists && folder.exists() && std::rename(target_->c_str(), (folder / "old").c_str()) == 0;
  // A file that cannot be moved can only be overwritten.
  if (exists && !set_aside_) folder_.reset();
  file_.reset(std::fopen(target_->c_str(), "we"));
  if (file_ && set_aside_) inherit_identity(*target_, *folder_ / "old");
}

GrowingFile::~GrowingFile() {
  if (!flushed_ && std::uncaught_exceptions() != 0) {
    restore();
    return;
  }
  try {
    close();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The old file is back.
  }
}

void GrowingFile::write(std::string_view bytes) {
  if (!file_ || error_ != 0) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) error_ = errno;
}

void GrowingFile::check() {
  if (error_ == 0) return;
  restore();
  throw write_failure(output_, std::exchange(error_, 0));
}

void GrowingFile::flush() {
  if (file_ && error_ == 0 && std::fflush(file_.get()) != 0) error_ = errno;
  check();
  flushed_ = true;
}

void GrowingFile::close() {
  flush();
  if (file_ && std::fclose(file_.release()) != 0) error_ = errno;
  check();
  folder_.reset();
}

void GrowingFile::restore() {
  file_.reset();
  if (!folder_) return;
  if (!set_aside_) {
    unlink(target_->c_str());
  } else if (std::rename((*folder_ / "old").c_str(), target_->c_str()) != 0) {
    folder_->release();  // It holds the only copy.
  }
  folder_.reset();
}

}  // namespace mrc::sim
