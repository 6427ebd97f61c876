// A gigabit PHY as its pins show it. It shares no code with the RTL.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

namespace mrc::sim {

/// The management interface of IEEE 802.3 clause 22, on a line with a pull-up.
class MdioPhy {
 public:
  explicit MdioPhy(uint32_t at_address) : address{at_address} {}

  void set_link(bool up) {
    link_ = up;
    link_latch_ = link_latch_ && up;
  }

  /// Call it after each edge of the MAC's clock, with the MAC's pins. Returns the line's level.
  bool step(bool rst_n, bool mdc, bool mdio, bool mdio_enabled) {
    if (mdio_enabled && driving_) ++violations;
    const bool line = mdio_enabled ? mdio : !driving_ || level_;
    if (!rst_n) {
      ones_ = bits_ = 0;
      driving_ = false;
    } else if (mdc && !mdc_) {
      if (mdio_enabled && line != line_) ++violations;
      take_bit(line);
    }
    mdc_ = mdc;
    line_ = line;
    return mdio_enabled ? mdio : !driving_ || level_;
  }

  uint32_t address;
  bool offers_gigabit = true;
  bool partner_offers_gigabit = true;
  /// Cycles in which both ends drove the line or it changed with the clock, and frames that were
  /// not reads.
  uint32_t violations = 0;

 private:
  void take_bit(bool bit) {
    if (bits_ == 0) {
      const bool starts = !bit && ones_ >= 32;
      ones_ = bit ? ones_ + 1 : 0;
      if (!starts) return;
      request_ = 0;
    }
    ++bits_;
    if (bits_ <= 14) request_ = request_ << 1 | (bit ? 1 : 0);
    if (bits_ == 14 && request_ >> 10 != 0b0110) ++violations;
    if (bits_ == 15 && (request_ >> 5 & 31) == address) {
      value_ = read(request_ & 31);
      driving_ = true;
    }
    if (bits_ == 32) {
      bits_ = 0;
      driving_ = false;
    }
    if (driving_) level_ = (value_ >> (31 - bits_) & 1) != 0;
  }

  uint32_t read(uint32_t number) {
    switch (number) {
      case 1:  // The link's bit stays low until it has been read.
        return 0x7949 | (link_ ? 0x20 : 0) | (std::exchange(link_latch_, link_) && link_ ? 4 : 0);
      case 9:
        return offers_gigabit ? 0x0300 : 0x0100;
      case 10:
        return !link_ ? 0 : partner_offers_gigabit ? 0x3C00 : 0x3400;
      default:
        return 0;
    }
  }

  uint32_t ones_ = 0, bits_ = 0, request_ = 0, value_ = 0;
  bool link_ = true, link_latch_ = true;
  bool mdc_ = true, line_ = true, driving_ = false, level_ = true;
};

/// One direction's pins during half a cycle.
struct RgmiiPins {
  uint8_t data = 0;
  bool control = false;
};

inline uint32_t frame_check_sequence(std::span<const uint8_t> frame) {
  uint32_t crc = ~0U;
  for (const uint8_t byte : frame) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xEDB8'8320 : 0);
  }
  return ~crc;
}

/// The frame after its preamble, and followed by its FCS.
inline std::vector<uint8_t> on_the_wire(std::span<const uint8_t> frame, size_t preamble = 7) {
  std::vector<uint8_t> bytes(preamble, 0x55);
  bytes.push_back(0xD5);
  for (const uint8_t byte : frame) bytes.push_back(byte);
  const uint32_t fcs = frame_check_sequence(frame);
  for (int i = 0; i < 4; ++i) bytes.push_back(static_cast<uint8_t>(fcs >> 8 * i));
  return bytes;
}

/// Drives a MAC's receive pins.
class RgmiiSource {
 public:
  /// Queues a burst and the gap after it. The byte at `error_at` comes with the error signal.
  void send(std::span<const uint8_t> burst, size_t gap = 12, size_t error_at = SIZE_MAX) {
    for (size_t i = 0; i < burst.size(); ++i) queue(burst[i], true, i == error_at);
    for (size_t i = 0; i < gap; ++i) queue(kInBandStatus, false, false);
  }
  void queue(uint8_t byte, bool valid, bool error) {
    cycles_.push_back({{{static_cast<uint8_t>(byte & 15), valid},
                        {static_cast<uint8_t>(byte >> 4), valid != error}}});
  }
  void clear() { cycles_.clear(); }
  [[nodiscard]] size_t bytes_left() const { return cycles_.size(); }

  /// The pins for the clock's next edge.
  RgmiiPins before_edge(bool rising) {
    if (rising) {
      if (cycles_.empty()) queue(kInBandStatus, false, false);
      now_ = cycles_.front();
      cycles_.pop_front();
    }
    return now_[rising ? 0 : 1];
  }

 private:
  static constexpr uint8_t kInBandStatus = 0xDD;  // Between frames: up, gigabit, full duplex.

  std::deque<std::array<RgmiiPins, 2>> cycles_;
  std::array<RgmiiPins, 2> now_{};
};

/// Records a MAC's transmit pins.
class RgmiiSink {
 public:
  struct Burst {
    std::vector<uint8_t> bytes;
    uint64_t gap_before = 0;
    bool error = false;
  };

  void after_edge(bool rising, RgmiiPins pins) {
    if (rising) {
      first_ = pins;
    } else if (first_.control) {
      open_.bytes.push_back(static_cast<uint8_t>(pins.data << 4 | first_.data));
      open_.error = open_.error || !pins.control;
    } else {
      if (!open_.bytes.empty()) bursts.push_back(std::exchange(open_, {}));
      ++open_.gap_before;
    }
  }

  std::vector<Burst> bursts;

 private:
  RgmiiPins first_;
  Burst open_;
};

}  // namespace mrc::sim
