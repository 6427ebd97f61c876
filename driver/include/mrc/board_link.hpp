// The protocol of a board's UART bridge, which docs/reference/board-design.md describes.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mrc/byte_stream.hpp"

namespace mrc {

/// Adds the CRC, the escapes and both flags.
std::vector<uint8_t> encode_board_frame(std::span<const uint8_t> contents);

class BoardFrameDecoder {
 public:
  /// Returns a frame's contents at its last byte, if it is intact.
  std::optional<std::vector<uint8_t>> take(uint8_t byte);

 private:
  std::vector<uint8_t> bytes_;
  bool escaped_ = false;
};

struct BoardLinkOptions {
  /// For each reply. It must cover the longest one, about 530 bytes, and the adapter's latency.
  std::chrono::nanoseconds timeout = std::chrono::milliseconds{200};
  uint32_t tries = 8;
};

/// Sends one request at a time, again and again until it is answered. Each takes effect once.
class BoardLink {
 public:
  static constexpr size_t kMaxWrite = 112;
  static constexpr size_t kMaxRead = 256;

  enum class Opcode : uint8_t {
    kHello,
    kReset,
    kReadMemory,
    kWriteMemory,
    kReadRegister,
    kWriteRegister
  };

  BoardLink(ByteStream& stream, const BoardLinkOptions& options);

  /// Sends `written`, or else fills `read`. Throws Error if the board refuses. If the line fails or
  /// the board has restarted it throws DeviceLost, and so does every later call.
  void request(Opcode opcode, uint32_t address, std::span<const uint8_t> written,
               std::span<uint8_t> read);

  /// Requests that were sent again.
  [[nodiscard]] uint64_t retries() const noexcept { return retries_; }

 private:
  std::vector<uint8_t> exchange(std::span<const uint8_t> request);
  std::optional<std::vector<uint8_t>> await_reply(std::span<const uint8_t> request);

  ByteStream& stream_;
  BoardLinkOptions options_;
  BoardFrameDecoder decoder_;
  uint8_t sequence_ = 0;
  uint64_t retries_ = 0;
  uint64_t bytes_heard_ = 0;
  std::optional<std::string> why_lost_;
};

}  // namespace mrc
