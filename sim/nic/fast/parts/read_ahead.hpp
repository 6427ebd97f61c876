#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

namespace mrc::sim::fast {

/// The bytes of one message that were read before their packets left, because one long read of
/// another process's memory costs far less than many short ones. It changes no simulated time.
class ReadAhead {
 public:
  /// A multiple of every MTU, so that no packet lies in two chunks.
  static constexpr uint64_t kChunkBytes = 65'536;

  /// Gives the payload at `offset` of a message of `length` bytes, which is asked for only once.
  /// `read(offset, bytes)` fills a chunk. If it fails, so does this for all of that chunk.
  bool take(uint64_t offset, std::span<uint8_t> payload, uint64_t length, const auto& read) {
    const uint64_t start = offset - offset % kChunkBytes;
    auto chunk = std::ranges::find(chunks_, start, &Chunk::start);
    if (chunk == chunks_.end()) {
      const uint64_t size = std::min(length - start, kChunkBytes);
      chunk = chunks_.insert(chunk, {start, size, std::make_unique_for_overwrite<Bytes>()});
      if (!read(start, std::span{*chunk->bytes}.first(size))) chunk->bytes.reset();
    }
    const bool taken = chunk->bytes != nullptr;
    if (taken) std::memcpy(payload.data(), &(*chunk->bytes)[offset - start], payload.size());
    chunk->left -= payload.size();
    if (chunk->left == 0) chunks_.erase(chunk);
    return taken;
  }

 private:
  using Bytes = std::array<uint8_t, kChunkBytes>;
  struct Chunk {
    uint64_t start = 0;
    uint64_t left = 0;
    std::unique_ptr<Bytes> bytes;
  };

  std::vector<Chunk> chunks_;  // The lanes send a little out of order.
};

}  // namespace mrc::sim::fast
