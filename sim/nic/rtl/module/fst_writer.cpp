// Verilator's FST writer, compiled with its file calls checked. By itself it ignores a failed
// write, and then dies of SIGBUS when it maps the file that came out short.
#include "sim/nic/rtl/module/fst_writer.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <verilated_fst_c.h>

#include <cerrno>
#include <cstdio>
#include <utility>

namespace mrc::sim {
namespace {

thread_local FstFailure first_failure;

void note_failure(int descriptor, int error) {
  if (first_failure.error != 0) return;
  struct stat status {};
  first_failure = {error, fstat(descriptor, &status) == 0 && status.st_nlink == 0};
}

/// Passes on the result of a call that may have written to `file`.
template <typename Value>
Value checked(Value result, std::FILE* file) {
  if (ferror_unlocked(file) != 0) note_failure(fileno(file), errno == 0 ? EIO : errno);
  return result;
}

int checked_close(std::FILE* file) {
  checked(std::fflush(file), file);
  const int result = std::fclose(file);
  if (result != 0) note_failure(-1, errno);
  return result;
}

/// Zeros stand in for a short file, since the trace is lost by then.
void* checked_map(size_t size, int protection, int flags, int descriptor, off_t offset) {
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && static_cast<size_t>(status.st_size) < offset + size) {
    note_failure(descriptor, EIO);
    return mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  return mmap(nullptr, size, protection, flags, descriptor, offset);
}

}  // namespace

FstFailure take_fst_failure() { return std::exchange(first_failure, {}); }

}  // namespace mrc::sim

#define fwrite(bytes, size, count, file) mrc::sim::checked(fwrite(bytes, size, count, file), file)
#define fputc(byte, file) mrc::sim::checked(fputc(byte, file), file)
#define fflush(file) mrc::sim::checked(fflush(file), file)
#define fseeko(file, offset, whence) mrc::sim::checked(fseeko(file, offset, whence), file)
#define fclose(file) mrc::sim::checked_close(file)
#define mmap(hint, ...) mrc::sim::checked_map(__VA_ARGS__)
#include <verilated_fst_c.cpp>
