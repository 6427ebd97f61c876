#include "sim/job/read/input_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "sim/job/limits.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

constexpr unsigned kBlockBytes = 64 << 10;
/// A file that inflates to less than this does no harm, however small it was.
constexpr uint64_t kHarmlessBytes = 32 << 20;

std::string too_long() {
  return fmt::format("the limit is {} for a file", format_size(job_limits::kFileBytes));
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, std::string label)
    : label_{std::move(label)}, file_{gzopen(path.c_str(), "rbe"), gzclose} {
  if (!file_) refuse(fmt::format("cannot read it: {}", std::strerror(errno)));
  std::error_code has_no_size;
  const uintmax_t size = std::filesystem::file_size(path, has_no_size);
  if (!has_no_size && size > job_limits::kFileBytes) refuse(too_long());
}

void InputFile::fill() {
  buffer_.erase(0, next_);
  next_ = 0;
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kBlockBytes);
  const int count = gzread(file_.get(), &buffer_[kept], kBlockBytes);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) refuse(fmt::format("cannot read it: {}", std::strerror(errno)));
  if (error == Z_BUF_ERROR) refuse("the gzip file is cut short");
  if (count < 0) refuse("the gzip file is damaged");
  buffer_.resize(kept + count);
  ended_ = count == 0;

  total_ += count;
  if (total_ > job_limits::kFileBytes) refuse(too_long() + ", once it is inflated");
  if (total_ < kHarmlessBytes) return;
  const z_off_t packed = gzoffset(file_.get());
  if (packed > 0 && total_ / packed >= job_limits::kInflation) {
    refuse(
        fmt::format("it inflates past the limit of {} times its size, as a gzip bomb does; if "
                    "it is none, gunzip it first",
                    job_limits::kInflation));
  }
}

void InputFile::refuse(std::string_view cause) const {
  throw InputError{fmt::format("{}: {}", label_, cause)};
}

}  // namespace mrc::sim
