// The two sides of a 100G MAC, at its 512-bit streams.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "sim/card/clocks.hpp"
#include "sim/kernel/violations.hpp"

namespace mrc::sim {

inline constexpr size_t kCardBeatBytes = 64;
inline constexpr double kMacMegahertz = 322.265625;

using CardBeat = std::array<uint8_t, kCardBeatBytes>;
using MacFrame = std::vector<uint8_t>;

struct MacStreamPins {
  uint32_t* data;
  uint64_t* keep;
  uint8_t *last, *user, *valid;
};

/// Takes frames as fast as the wire can carry them. A gap within a frame is a violation.
class MacTransmitter final : public Clocked {
 public:
  MacTransmitter(const MacStreamPins& pins, uint8_t* ready, uint8_t* reset, Violations& violations)
      : pins_{pins}, ready_{ready}, reset_{reset}, violations_{&violations} {}

  void sample(Time now) override;
  void drive(Time now) override;

  [[nodiscard]] bool within_frame() const { return !frame_.empty(); }
  [[nodiscard]] size_t frame_bytes_so_far() const { return frame_.size(); }

  std::function<void(MacFrame)> on_frame;
  bool in_reset = true;
  bool stalled = false;
  uint32_t aborted = 0;  ///< Frames that ended with tuser.

 private:
  struct Offer {
    CardBeat data;
    uint64_t keep;
    bool last, user;
    bool operator==(const Offer&) const = default;
  };

  void take(const Offer& offer, Time now);

  MacStreamPins pins_;
  uint8_t *ready_, *reset_;
  Violations* violations_;
  std::optional<Offer> refused_;
  MacFrame frame_;
  Time wire_free_ = 0;
};

/// Gives each beat as soon as the wire has brought it, which leaves gaps within frames.
class MacReceiver final : public Clocked {
 public:
  MacReceiver(const MacStreamPins& pins, uint8_t* reset) : pins_{pins}, reset_{reset} {}

  void sample(Time /*now*/) override {}
  void drive(Time now) override;

  /// It follows those before it at the wire's rate.
  void receive(MacFrame frame, bool bad = false) { waiting_.push_back({std::move(frame), bad}); }
  /// Loses them all. One that has begun never ends.
  void lose_frames();

  [[nodiscard]] bool idle() const { return waiting_.empty(); }
  [[nodiscard]] size_t bytes_given() const { return given_; }

  bool in_reset = true;

 private:
  struct Arrival {
    MacFrame frame;
    bool bad;
  };

  MacStreamPins pins_;
  uint8_t* reset_;
  std::deque<Arrival> waiting_;
  size_t given_ = 0;  // Of the first.
  Time wire_free_ = 0;
};

}  // namespace mrc::sim
