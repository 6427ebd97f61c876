#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "mrc/unix_socket.hpp"
#include "sim/pci/config_space.hpp"

namespace mrc::sim {

/// The eventfds that stand for a function's vectors. Masking them is the client's job.
class Interrupts {
 public:
  /// How many vectors there are of a kind, which is one of VFIO's indices.
  static uint32_t vectors(uint32_t kind);

  /// Gives vectors from `first` these eventfds, or with none takes theirs away. Throws Refusal.
  void attach(uint32_t kind, uint32_t first, uint32_t count,
              std::span<protocol::Descriptor> eventfds);
  void detach_all(uint32_t kind);
  /// For a client that tests its own wiring.
  void trigger(uint32_t kind, uint32_t first, uint32_t count) const;

  /// Where MSI has too few vectors, causes share them. Otherwise one with no eventfd yet waits.
  void raise(uint32_t cause);
  [[nodiscard]] uint32_t pending() const { return pending_; }
  void forget_pending() { pending_ = 0; }

 private:
  static void check_range(uint32_t kind, uint32_t first, uint32_t count);

  uint32_t kind_ = 0;
  std::array<protocol::Descriptor, ConfigSpace::kMsiVectors> eventfds_;
  uint32_t pending_ = 0;
};

}  // namespace mrc::sim
