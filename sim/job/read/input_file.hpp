#pragma once

#include <zlib.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace mrc::sim {

/// Reads a file a piece at a time, inflating it if it is gzipped. Every call throws InputError if
/// the file is unreadable, damaged or beyond the limits.
class InputFile {
 public:
  /// `label` begins each message.
  InputFile(const std::filesystem::path& path, std::string label);

  /// The unread bytes that are at hand: at least `wanted`, unless the file ends first. They last
  /// until the next call.
  std::string_view peek(size_t wanted) {
    while (buffer_.size() - next_ < wanted && !ended_) fill();
    return std::string_view{buffer_}.substr(next_);
  }
  void skip(size_t bytes) { next_ += bytes; }

 private:
  void fill();
  [[noreturn]] void refuse(std::string_view cause) const;

  std::string label_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  size_t next_ = 0;
  uint64_t total_ = 0;
  bool ended_ = false;
};

}  // namespace mrc::sim
