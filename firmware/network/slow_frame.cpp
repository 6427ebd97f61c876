#include "firmware/network/slow_frame.hpp"

#include "firmware/network/port_registers.hpp"

namespace mrc::firmware {
namespace {

constexpr uint32_t kHeadWords = SlowFrame::kHeadHalves / 2;

/// Turns the port's byte order into two numbers, and back.
uint32_t swap_in_halves(uint32_t word) {
  return (word & 0x00FF'00FF) << 8 | (word >> 8 & 0x00FF'00FF);
}

uint32_t fold(uint32_t sum) {
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  return sum;
}

}  // namespace

uint32_t SlowFrame::ring_word(uint32_t word) {
  return ports_.read_register(base_ + port::kBufferAddr + (first_ + word) % port::kBufferWords * 4);
}

uint32_t SlowFrame::receive(uint32_t index) {
  first_ = index;
  bytes_ = ring_word(0) % (4 * port::kBufferWords);
  ++first_;
  for (uint32_t word = 0; word < kHeadWords && 4 * word < bytes_; ++word) {
    const uint32_t halves = swap_in_halves(ring_word(word));
    head_[2 * word] = static_cast<uint16_t>(halves);
    head_[2 * word + 1] = static_cast<uint16_t>(halves >> 16);
  }
  return (first_ + (bytes_ + 3) / 4) % port::kBufferWords;
}

void SlowFrame::resize(uint32_t bytes) {
  bytes_ = bytes;
  for (uint32_t half = bytes / 2; half < kHeadHalves; ++half) {
    head_[half] &= 2 * half < bytes ? 0xFF00 : 0;
  }
  uint32_t sum = 0;
  for (uint32_t word = kHeadWords; 4 * word < bytes; ++word) {
    uint32_t value = ring_word(word);
    if (word == bytes / 4) value &= (1U << bytes % 4 * 8) - 1;
    sum += (value & 0xFFFF) + (value >> 16);
  }
  tail_sum_ = swap_in_halves(fold(sum));
}

uint16_t SlowFrame::checksum(uint32_t first, uint32_t end, uint32_t extra) const {
  for (uint32_t half = first; half < end; ++half) extra += head_[half];
  return static_cast<uint16_t>(~fold(extra));
}

void SlowFrame::send() {
  // The frame before waits for at most one of the NIC's, which is far fewer polls than this.
  constexpr uint32_t kMaxPolls = 4096;
  for (uint32_t polls = 0; ports_.read_register(base_ + port::kStatusAddr) & port::kSending;) {
    if (++polls == kMaxPolls) return;
  }
  for (uint32_t word = 0; 4 * word < bytes_; ++word) {
    ports_.write_register(
        base_ + port::kBufferAddr + 4 * word,
        word < kHeadWords ? swap_in_halves(head_[2 * word] | uint32_t{head_[2 * word + 1]} << 16)
                          : ring_word(word));
  }
  ports_.write_register(base_ + port::kSendAddr, bytes_ - 1);
}

}  // namespace mrc::firmware
