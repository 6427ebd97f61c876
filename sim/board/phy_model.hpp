// A gigabit PHY as its pins show it. It shares no code with the RTL.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace mrc::sim {

/// A KSZ9031's management interface (IEEE 802.3 clause 22), on a line with a pull-up.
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
      registers_ = {};
    } else if (mdc && !mdc_) {
      if (mdio_enabled && line != line_) ++violations;
      take_bit(line);
    }
    mdc_ = mdc;
    line_ = line;
    return mdio_enabled ? mdio : !driving_ || level_;
  }

  /// Whether it returns what the MAC sends, with the MAC's clock, and leaves the cable alone.
  [[nodiscard]] bool loopback() const { return (registers_.control & 0x5140) == 0x4140; }
  /// The interval between bursts of the latest negotiation, in cycles of 25 MHz.
  [[nodiscard]] uint32_t burst_interval() const { return registers_.negotiated_with; }
  /// Keeps the link down until the next reset, with the idle error count at its top.
  void jam() { registers_.jammed = true; }

  uint32_t address;
  uint32_t identity = 0x0022'1622;
  /// Some real ones miss the frame that follows the start of a negotiation.
  bool misses_a_frame = false;
  uint32_t negotiations = 0;  ///< That the MAC asked for.
  bool offers_gigabit = true;
  bool partner_offers_gigabit = true;
  /// Cycles in which both ends drove the line or it changed with the clock, and malformed frames.
  uint32_t violations = 0;

 private:
  /// What a reset restores.
  struct Registers {
    uint32_t control = 0x1140, role = 0, mmd_control = 0, mmd_address = 0;
    uint32_t negotiated_with = 200'000;
    std::map<uint32_t, uint32_t> mmd;  // By MMD and register.
    bool jammed = false;
  };

  void take_bit(bool bit) {
    if (bits_ == 0) {
      const bool starts = !bit && ones_ >= 32;
      ones_ = bit ? ones_ + 1 : 0;
      if (!starts) return;
      request_ = 0;
    }
    ++bits_;
    request_ |= (bit ? 1U : 0U) << (32 - bits_);
    const bool reads = request_ >> 28 == 0b0110, writes = request_ >> 28 == 0b0101;
    const uint32_t number = request_ >> 18 & 31;
    if (bits_ == 14) {
      if (!reads && !writes) ++violations;
      ours_ = !std::exchange(deaf_, false) && (request_ >> 23 & 31) == address;
    }
    if (bits_ == 15 && ours_ && reads) {
      value_ = read(number);
      driving_ = true;
    }
    if (bits_ == 32) {
      if (writes && (request_ >> 16 & 3) != 0b10) ++violations;
      if (writes && ours_) write(number, request_ & 0xFFFF);
      bits_ = 0;
      driving_ = false;
    }
    if (driving_) level_ = (value_ >> (31 - bits_) & 1) != 0;
  }

  uint32_t& mmd_register(uint32_t mmd, uint32_t number) {
    const uint32_t initial = mmd != 0 ? 0 : number == 3 ? 0x0D40 : number == 4 ? 0x0003 : 0;
    return registers_.mmd.try_emplace(mmd << 16 | number, initial).first->second;
  }

  uint32_t& mmd_window() {
    if (registers_.mmd_control >> 14 == 0) return registers_.mmd_address;
    return mmd_register(registers_.mmd_control & 31, registers_.mmd_address);
  }

  uint32_t read(uint32_t number) {
    const bool negotiated = link_ && !registers_.jammed && (registers_.control & 0x1000) != 0;
    const bool up = negotiated || loopback();
    switch (number) {
      case 0:
        return registers_.control;
      case 1:  // The link's bit stays low until it has been read.
        return 0x7949 | (negotiated ? 0x20 : 0) | (std::exchange(link_latch_, up) && up ? 4 : 0);
      case 2:
        return identity >> 16;
      case 3:
        return identity & 0xFFFF;
      case 9:
        return registers_.role | (offers_gigabit ? 0x0300 : 0x0100);
      case 10:
        if (registers_.jammed) return 0x00FF;
        return !negotiated ? 0 : partner_offers_gigabit ? 0x3C00 : 0x3400;
      case 13:
        return registers_.mmd_control;
      case 14:
        return mmd_window();
      default:
        return 0;
    }
  }

  void write(uint32_t number, uint32_t value) {
    if (number == 9) registers_.role = value & 0x1800;
    if (number == 13) registers_.mmd_control = value;
    if (number == 14) mmd_window() = value;
    if (number != 0) return;
    link_latch_ = false;
    registers_.control = value & ~0x0200U;
    if ((value & 0x8000) != 0) {
      registers_ = {};
    } else if ((value & 0x1200) == 0x1200) {
      registers_.negotiated_with = mmd_register(0, 4) << 16 | mmd_register(0, 3);
      deaf_ = misses_a_frame;
      ++negotiations;
    }
  }

  Registers registers_;
  bool ours_ = false, deaf_ = false;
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
