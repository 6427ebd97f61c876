// Matches the frames that leave the NICs with those that reach one intact or trimmed, and with
// those that a switch reports having dropped. What is left over has gone missing.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/network/clos/link.hpp"
#include "sim/report/series.hpp"

namespace mrc::sim {

struct SentFrame {
  Time time = 0;
  std::uint32_t host = 0;
  std::vector<LinkEnds> cables;  ///< Of its source route, each named from its lower end.

  auto fields() { return std::tie(time, host, cables); }
};

/// How many frames were sent to cross each cable, either way, by LinkEnds::id.
using CableTraffic = std::map<std::uint64_t, Series>;

class FrameLedger {
 public:
  /// Its frames must be source-routed.
  explicit FrameLedger(ClosSettings settings) : settings_{std::move(settings)} {}

  /// Gives the frame its serial number.
  void sent(std::uint32_t host, std::uint32_t plane, Time time, Frame& frame);
  void account_for(std::uint64_t serial) { open_.erase(serial); }
  static std::uint32_t sender_of(std::uint64_t serial) {
    return static_cast<std::uint32_t>(serial >> kHostShift);
  }

  /// In no fixed order.
  [[nodiscard]] std::vector<SentFrame> unaccounted() const;
  [[nodiscard]] const CableTraffic& traffic() const { return traffic_; }

 private:
  static constexpr int kHostShift = 44;

  ClosSettings settings_;
  std::uint64_t frames_ = 0;
  std::unordered_map<std::uint64_t, SentFrame> open_;
  CableTraffic traffic_;
};

}  // namespace mrc::sim
