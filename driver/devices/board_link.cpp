#include "mrc/board_link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "driver/core/words.hpp"
#include "mrc/error.hpp"

namespace mrc {
namespace {

constexpr uint8_t kFlag = 0x7E;
constexpr uint8_t kEscape = 0x7D;
constexpr uint8_t kEscapedBit = 0x20;
constexpr size_t kCrcBytes = 4;
constexpr size_t kEchoedBytes = 2;  // A reply begins with the sequence number and the opcode.
constexpr size_t kLongestFrame = kEchoedBytes + BoardLink::kMaxRead + 1 + kCrcBytes;

enum class Status : uint8_t { kOk, kBusError, kBadRequest, kNotGreeted };

uint32_t crc_of(std::span<const uint8_t> bytes) {
  uint32_t crc = ~0U;
  for (const uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xEDB8'8320 : 0);
  }
  return ~crc;
}

void append(std::vector<uint8_t>& bytes, uint32_t value, size_t count) {
  for (size_t i = 0; i < count; ++i) bytes.push_back(static_cast<uint8_t>(value >> 8 * i));
}

}  // namespace

std::vector<uint8_t> encode_board_frame(std::span<const uint8_t> contents) {
  std::vector<uint8_t> plain{contents.begin(), contents.end()};
  append(plain, crc_of(contents), kCrcBytes);
  std::vector<uint8_t> frame{kFlag};
  for (const uint8_t byte : plain) {
    const bool special = byte == kFlag || byte == kEscape;
    if (special) frame.push_back(kEscape);
    frame.push_back(special ? byte ^ kEscapedBit : byte);
  }
  frame.push_back(kFlag);
  return frame;
}

std::optional<std::vector<uint8_t>> BoardFrameDecoder::take(uint8_t byte) {
  constexpr uint32_t kResidue = 0x2144'DF1C;
  const bool escaped = std::exchange(escaped_, byte == kEscape);
  if (byte == kEscape) return std::nullopt;
  if (byte != kFlag) {
    if (bytes_.size() <= kLongestFrame) bytes_.push_back(escaped ? byte ^ kEscapedBit : byte);
    return std::nullopt;
  }
  std::vector<uint8_t> frame = std::exchange(bytes_, {});
  if (frame.size() < kCrcBytes || frame.size() > kLongestFrame || crc_of(frame) != kResidue) {
    return std::nullopt;
  }
  frame.resize(frame.size() - kCrcBytes);
  return frame;
}

BoardLink::BoardLink(ByteStream& stream, const BoardLinkOptions& options)
    : stream_{stream}, options_{options} {
  in_range("the number of tries", options.tries, 1, UINT32_MAX);
}

void BoardLink::request(Opcode opcode, uint32_t address, std::span<const uint8_t> written,
                        std::span<uint8_t> read) {
  if (why_lost_) throw DeviceLost{*why_lost_};
  const uint32_t count = opcode == Opcode::kReset ? 4
                         : written.empty()
                             ? in_range("a read's size", read.size(), 1, kMaxRead)
                             : in_range("a write's size", written.size(), 1, kMaxWrite);
  in_range("an address on the board", address, 0, 0xFF'FFFF);
  std::vector<uint8_t> contents{++sequence_, static_cast<uint8_t>(opcode)};
  append(contents, count - 1, 1);
  append(contents, address, 3);
  contents.insert(contents.end(), written.begin(), written.end());

  try {
    const std::vector<uint8_t> reply = exchange(contents);
    const auto status = static_cast<Status>(reply.back());
    if (status == Status::kBusError || status == Status::kBadRequest) {
      throw Error{fmt::format("the board refused to {} {} bytes at {:#x}",
                              written.empty() ? "read" : "write", count, address)};
    }
    if (status == Status::kNotGreeted) {
      throw DeviceLost{"the board has restarted, and has forgotten its state"};
    }
    if (status != Status::kOk || reply.size() != kEchoedBytes + read.size() + 1) {
      throw DeviceLost{"the reply is not a board's: is the line looped back?"};
    }
    std::copy_n(reply.begin() + kEchoedBytes, read.size(), read.begin());
  } catch (const DeviceLost& error) {
    why_lost_ = error.what();  // Nobody knows whether the request took effect.
    throw;
  }
}

std::vector<uint8_t> BoardLink::exchange(std::span<const uint8_t> request) {
  const std::vector<uint8_t> frame = encode_board_frame(request);
  bytes_heard_ = 0;
  for (uint32_t attempt = 0; attempt < options_.tries; ++attempt) {
    retries_ += attempt != 0 ? 1 : 0;
    stream_.write(frame);
    if (auto reply = await_reply(request)) return std::move(*reply);
  }
  if (bytes_heard_ == 0) {
    throw DeviceLost{fmt::format(
        "the board was silent for {} tries: check the cable, the baud rate and the bitstream",
        options_.tries)};
  }
  throw DeviceLost{fmt::format(
      "the board's replies were damaged for {} tries: check the cable and the baud rate",
      options_.tries)};
}

// A damaged reply is waited out too, since the board does not listen until it has finished.
std::optional<std::vector<uint8_t>> BoardLink::await_reply(std::span<const uint8_t> request) {
  const std::chrono::nanoseconds deadline = stream_.now() + options_.timeout;
  std::array<uint8_t, 512> bytes{};
  std::optional<std::vector<uint8_t>> reply;
  do {
    const size_t count = stream_.read(bytes, deadline - stream_.now());
    bytes_heard_ += count;
    for (const uint8_t byte : std::span{bytes}.first(count)) {
      auto frame = decoder_.take(byte);
      if (frame && frame->size() > kEchoedBytes &&
          std::ranges::equal(request.first(kEchoedBytes), std::span{*frame}.first(kEchoedBytes))) {
        reply = std::move(frame);
      }
    }
  } while (!reply && stream_.now() < deadline);
  return reply;
}

}  // namespace mrc
