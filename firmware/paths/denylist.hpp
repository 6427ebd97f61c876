#pragma once

#include <stdint.h>

#include "firmware/paths/peers.hpp"
#include "firmware/platform/registers.hpp"

namespace mrc::firmware {

/// The uplinks that no QP may use.
class Denylist {
 public:
  static constexpr uint32_t kCapacity = 32;

  constexpr explicit Denylist(Registers& registers) : registers_{registers} {}

  /// False if there is no room.
  bool set(uint32_t plane, uint32_t uplink, bool denied);
  /// Tells no QP.
  void clear() { count_ = 0; }
  [[nodiscard]] bool has(uint32_t plane, uint32_t uplink) const;
  /// Those in which something is denied, a bit each.
  [[nodiscard]] uint32_t planes() const;

  /// Brings the QP's EV on this uplink, if it has one, into line with the list.
  void apply(Route& route, uint32_t plane, uint32_t uplink);
  void apply_all(Route& route);

 private:
  [[nodiscard]] uint32_t position(uint32_t plane, uint32_t uplink) const;
  [[nodiscard]] bool denies(const Route& route, uint32_t plane, uint32_t ev) const;

  Registers& registers_;
  uint16_t links_[kCapacity]{};
  uint32_t count_ = 0;
};

}  // namespace mrc::firmware
