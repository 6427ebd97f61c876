#include "firmware/network/network.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

/// The top `bits` bits of a word.
uint32_t prefix_mask(uint32_t bits) { return bits >= 32 ? ~0U : ~(~0U >> bits); }

}  // namespace

Status Network::configure(const layout::NetworkArguments& arguments) {
  const layout::FabricShape& shape = arguments.fabric;
  const auto options = layout::NetworkOptions::unpack(arguments.options);
  if (shape.planes == 0 || shape.planes >> registers_.sizes().ports != 0) return Status::kBadPlanes;
  if (shape.uplinks == 0 || shape.uplinks > kMaxUplinks) return Status::kBadUplinks;
  // The uplink must leave alone a bit of the source port, whichever half of the EV that is.
  const uint32_t least_shift = options.swap_entropy ? 17 : 16;
  if (shape.prefix_bits > 64 || options.uplink_shift < least_shift || options.udp_port == 0 ||
      options.hop_limit == 0) {
    return Status::kBadNetworkOptions;
  }
  const PathRequest answers{.routing = static_cast<layout::Routing>(shape.stranger_routing)};
  if (shape.answer_strangers && needs_omitted_part(answers, registers_.omitted())) {
    return Status::kNotBuilt;
  }

  const uint32_t mask[] = {prefix_mask(shape.prefix_bits),
                           prefix_mask(max(shape.prefix_bits, 32) - 32)};
  const uint32_t prefix[] = {arguments.outer_prefix[0] & mask[0],
                             arguments.outer_prefix[1] & mask[1]};
  registers_.write(layout::kControlOptionsAddr, arguments.options);
  registers_.write(layout::kControlDataDscpAddr, arguments.data_dscp);
  registers_.write(layout::kControlPriorityDscpAddr, arguments.priority_dscp);
  registers_.write(layout::kControlTransportAddr, arguments.transport);
  registers_.write(layout::kControlIpv4AddressAddr, arguments.ipv4_address);
  registers_.write(layout::kControlAddressAddr, arguments.address);
  registers_.write(layout::kControlOuterSourceAddr, arguments.outer_source);
  registers_.write(layout::kControlOuterPrefixAddr, prefix);
  registers_.write(layout::kControlOuterPrefixMaskAddr, mask);

  fabric_ = {.ipv6_host = arguments.address[3],
             .ipv4_host = arguments.ipv4_address,
             .usid_block = arguments.usid_block,
             .planes = shape.planes,
             .uplinks = shape.uplinks,
             .uplink_shift = options.uplink_shift,
             .swap_entropy = options.swap_entropy,
             .ports_from_one = shape.ports_from_one,
             .answer_strangers = shape.answer_strangers,
             .mirror_replies = shape.mirror_replies,
             .stranger_routing = static_cast<layout::Routing>(shape.stranger_routing)};

  // NICs that are given one seed must still choose different paths.
  random_ = Random{arguments.path_seed};
  for (const uint32_t word : arguments.address) random_.stir(word);
  random_.stir(arguments.ipv4_address);
  if (listener_ != nullptr) listener_->on_network(arguments);
  return Status::kOk;
}

Status Network::configure_port(uint32_t port, const layout::PortArguments& arguments) {
  if (port >= registers_.sizes().ports) return Status::kNoSuchPort;
  for (const uint32_t word : arguments.next_hop_address) {
    if (word != 0 && listener_ == nullptr) return Status::kNotBuilt;
  }
  if (listener_ != nullptr) listener_->on_port(port, arguments);
  const uint32_t offset = port * layout::kControlPortStride;
  registers_.write(layout::kControlPortMacHighAddr + offset, arguments.mac_high);
  registers_.write(layout::kControlPortMacLowAddr + offset, arguments.mac_low);
  registers_.write(layout::kControlPortNextHopHighAddr + offset, arguments.next_hop_high);
  registers_.write(layout::kControlPortNextHopLowAddr + offset, arguments.next_hop_low);
  registers_.write(layout::kControlPortUsidBitsAddr + offset, address_plan::plane_bits(port));
  return Status::kOk;
}

}  // namespace mrc::firmware
