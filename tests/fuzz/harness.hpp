// What each fuzzer defines. libfuzzer.cpp or replay.cpp drives it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

namespace mrc::fuzz {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// Aborts or throws on a fault. Otherwise says whether the input was accepted.
bool run(ByteView input);

/// Inputs that are all accepted.
std::vector<Bytes> seeds();

inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "Broken rule: %s\n", rule);
  std::abort();
}

inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes bytes_of(std::string_view text) { return {text.begin(), text.end()}; }

/// Takes an input apart from the front. Past its end there are zeros.
class Reader {
 public:
  explicit Reader(ByteView input) : rest_{input} {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  ByteView take(std::size_t most = SIZE_MAX) {
    const ByteView taken = rest_.first(std::min(most, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  /// Little-endian.
  std::uint32_t number(std::size_t bytes) {
    std::uint32_t value = 0;
    const ByteView taken = take(bytes);
    for (std::size_t i = 0; i < taken.size(); ++i) value |= std::uint32_t{taken[i]} << 8 * i;
    return value;
  }

 private:
  ByteView rest_;
};

/// Adds what Reader::number reads.
inline void append(Bytes& bytes, std::uint32_t value, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i)
    bytes.push_back(static_cast<std::uint8_t>(value >> 8 * i));
}

}  // namespace mrc::fuzz
