#pragma once

#include <cstddef>
#include <cstdint>

namespace mrc::api {

/// How verbs shows the planes: as a port for each, counted from 1, or as one port for them all.
class Ports {
 public:
  Ports(size_t planes, bool as_one) : planes_{static_cast<uint32_t>(planes)}, as_one_{as_one} {}

  [[nodiscard]] uint32_t count() const noexcept { return as_one_ ? 1 : planes_; }
  [[nodiscard]] bool has(uint32_t port) const noexcept { return port >= 1 && port <= count(); }
  [[nodiscard]] uint32_t port_of(uint32_t plane) const noexcept { return as_one_ ? 1 : plane + 1; }
  /// As a mask, with the first plane in bit 0.
  [[nodiscard]] uint32_t planes_of(uint32_t port) const noexcept {
    return as_one_ ? (1U << planes_) - 1 : 1U << (port - 1);
  }

 private:
  uint32_t planes_;
  bool as_one_;
};

}  // namespace mrc::api
