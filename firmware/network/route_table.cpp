#include "firmware/network/route_table.hpp"

#include "firmware/network/ev_template.hpp"
#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

constexpr uint32_t kAddressBits = 128;
constexpr uint32_t kUsidBits = 8 * address_plan::kUsidBytes;

bool is_possible(layout::AddressField field) {
  return field.width <= kUsidBits && field.lowest + field.width <= kAddressBits;
}

void copy_field(layout::AddressField field, const uint32_t (&peer)[4], uint32_t (&container)[4]) {
  const uint32_t first = field.group % 2 == 0 ? kUsidBits : 0;
  for (uint32_t bit = 0; bit < field.width; ++bit) {
    const uint32_t from = field.lowest + bit;
    if (has_bit(peer[3 - from / 32], from % 32)) container[field.group / 2] |= 1U << (first + bit);
  }
}

}  // namespace

void RouteTable::use_built_in(const layout::NetworkArguments& arguments) {
  for (uint32_t i = 0; i < 4; ++i) own_ipv6_[i] = arguments.address[i];
  own_ipv4_[2] = 0xFFFF;
  own_ipv4_[3] = arguments.ipv4_address;
  block_ = arguments.usid_block;
  replaced_ = false;
}

void RouteTable::replace(const layout::PlanArguments& arguments) {
  for (uint32_t port = 0; port < kMaxPorts; ++port) {
    plane_bits_[port] = static_cast<uint16_t>(arguments.plane_bits[port]);
  }
  replaced_ = true;
  count_ = 0;
}

Status RouteTable::add(const layout::RouteRecord& record) {
  if (!replaced_ || record.shape.prefix_bits > kAddressBits || !is_possible(record.first_field) ||
      !is_possible(record.second_field)) {
    return Status::kBadPlan;
  }
  if (count_ == kMaxRoutes) return Status::kOutOfRoutes;
  Template& entry = templates_[count_++];
  for (uint32_t i = 0; i < 4; ++i) {
    entry.prefix[i] = record.prefix[i];
    entry.container[i] = record.container[i];
  }
  entry.shape = record.shape.pack();
  entry.fields[0] = record.first_field.pack();
  entry.fields[1] = record.second_field.pack();
  return Status::kOk;
}

const RouteTable::Template* RouteTable::longest_match(const uint32_t (&peer)[4]) const {
  const Template* best = nullptr;
  uint32_t least_bits = 0;
  for (uint32_t index = 0; index < count_; ++index) {
    const Template& entry = templates_[index];
    const uint32_t bits = layout::RouteShape::unpack(entry.shape).prefix_bits;
    uint32_t difference = 0;
    for (uint32_t i = 0; i < 4; ++i) {
      difference |= (entry.prefix[i] ^ peer[i]) & prefix_mask(bits, i);
    }
    if (difference != 0 || bits < least_bits) continue;
    best = &entry;
    least_bits = bits + 1;
  }
  return best;
}

bool RouteTable::find(const uint32_t (&peer)[4], address_plan::Route& route) const {
  if (!replaced_) {
    const auto& own = is_ipv4(peer) ? own_ipv4_ : own_ipv6_;
    if (!address_plan::share_prefix(own, peer)) return false;
    route = address_plan::route_between(block_, own[3], peer[3]);
    return true;
  }
  const Template* entry = longest_match(peer);
  if (entry == nullptr) return false;
  const auto shape = layout::RouteShape::unpack(entry->shape);
  for (uint32_t i = 0; i < 4; ++i) route.container[i] = entry->container[i];
  for (const uint32_t field : entry->fields) {
    copy_field(layout::AddressField::unpack(field), peer, route.container);
  }
  route.plane_groups = shape.plane_groups;
  route.uplink_groups = shape.uplink_groups;
  return true;
}

}  // namespace mrc::firmware
