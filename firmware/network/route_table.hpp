#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"
#include "firmware/platform/registers.hpp"
#include "mrc/layout/address_plan.hpp"
#include "mrc/layout/commands.hpp"

namespace mrc::firmware {

/// The part of a prefix's mask that lies in this word of an address.
constexpr uint32_t prefix_mask(uint32_t bits, uint32_t word) {
  if (bits <= 32 * word) return 0;
  return bits >= 32 * (word + 1) ? ~0U : ~(~0U >> bits % 32);
}

/// The address plan: the built-in one, or the operator's templates.
class RouteTable {
 public:
  void use_built_in(const layout::NetworkArguments& arguments);
  /// By a plan that has no routes yet.
  void replace(const layout::PlanArguments& arguments);
  Status add(const layout::RouteRecord& record);

  /// Leaves `route` as it is if there is none.
  bool find(const uint32_t (&peer)[4], address_plan::Route& route) const;
  [[nodiscard]] uint32_t plane_bits(uint32_t port) const {
    return replaced_ ? plane_bits_[port] : address_plan::plane_bits(port);
  }
  [[nodiscard]] bool replaced() const { return replaced_; }
  /// 0 under the operator's plan, in whose uSIDs no bit has a known meaning.
  [[nodiscard]] uint32_t built_in_block() const { return replaced_ ? 0 : block_; }

 private:
  /// A `route_record`, with its registers packed.
  struct Template {
    uint32_t prefix[4];
    uint32_t container[4];
    uint32_t shape;
    uint32_t fields[2];
  };

  [[nodiscard]] const Template* longest_match(const uint32_t (&peer)[4]) const;

  uint32_t own_ipv6_[4]{};
  uint32_t own_ipv4_[4]{};
  uint32_t block_ = 0;
  bool replaced_ = false;
  uint16_t plane_bits_[kMaxPorts]{};
  uint32_t count_ = 0;
  Template templates_[kMaxRoutes]{};
};

}  // namespace mrc::firmware
