#include "sim/kernel/text.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

std::string read_text(const std::filesystem::path& path, std::size_t limit) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  std::array<char, 1 << 16> block{};
  while (file && text.size() <= limit) {
    file.read(block.data(), block.size());
    text.append(block.data(), file.gcount());
  }
  if (!file.is_open() || file.bad()) {
    throw InputError{fmt::format("{}: cannot read it: {}", path.string(), std::strerror(errno))};
  }
  return text;
}

std::string printable(std::string_view text) {
  constexpr std::size_t kMaxBytes = 80;
  std::string shown;
  for (const char byte : text) {
    if (shown.size() >= kMaxBytes && !continues_character(byte)) return shown + "...";
    const auto code = static_cast<unsigned char>(byte);
    if (code < 0x20 || code == 0x7F) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += byte;
    }
  }
  return shown;
}

std::string format_size(std::uint64_t bytes) {
  const auto real = static_cast<double>(bytes);
  if (bytes >= 1ULL << 40) return fmt::format("{:.4g} TiB", real / 0x1p40);
  if (bytes >= 1U << 30) return fmt::format("{:.4g} GiB", real / 0x1p30);
  if (bytes >= 1U << 20) return fmt::format("{:.4g} MiB", real / 0x1p20);
  if (bytes >= 1U << 10) return fmt::format("{:.4g} KiB", real / 0x1p10);
  return fmt::format("{} B", bytes);
}

std::string format_time(Time time) {
  const auto real = static_cast<double>(time);
  if (time >= kSecond) return fmt::format("{:.5g} s", real / kSecond);
  if (time >= kMillisecond) return fmt::format("{:.5g} ms", real / kMillisecond);
  if (time >= kMicrosecond) return fmt::format("{:.5g} us", real / kMicrosecond);
  return fmt::format("{:.5g} ns", real / kNanosecond);
}

}  // namespace mrc::sim
