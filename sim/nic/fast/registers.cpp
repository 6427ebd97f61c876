#include "sim/nic/fast/registers.hpp"

#include <endian.h>

#include <bit>
#include <utility>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

constexpr uint32_t kIdentity = 0x4D52'4331;  // "MRC1"
constexpr uint32_t kMapVersion = 2;
constexpr size_t kEndpointPacketsKept = 32;
constexpr uint32_t kResetAttention = layout::Attention{.reset = true}.pack();

/// The entry of an array of registers that holds the address, if any does.
std::optional<uint32_t> entry_in(uint32_t address, uint32_t base, uint32_t stride, uint32_t count) {
  if (address < base || address >= base + stride * count) return std::nullopt;
  return (address - base) / stride;
}

uint32_t take_oldest(RingQueue<uint32_t>& queue) {
  if (queue.empty()) return 0;
  const uint32_t word = queue.front();
  queue.pop();
  return word;
}

void set_parameter(CongestionProfile& profile, uint32_t address, uint32_t word) {
  using namespace layout;
  constexpr auto kPerTick = 1 / static_cast<double>(kTick);
  switch (address) {
    case kCcProfilesDelaysAddr:
      profile.base_rtt = CcDelays::unpack(word).base_rtt * kTick;
      profile.target_delay = CcDelays::unpack(word).target_delay * kTick;
      break;
    case kCcProfilesCeilingAddr:
      profile.max_cwnd = CcCeiling::unpack(word).max_cwnd;
      profile.qa_gate = CcCeiling::unpack(word).qa_gate;
      profile.disable_qa = CcCeiling::unpack(word).disable_qa;
      break;
    case kCcProfilesFairAddr:
      profile.fi = CcFair::unpack(word).fi;
      profile.max_md_jump = CcFair::unpack(word).max_md_jump * 0x1p-10;
      break;
    case kCcProfilesConstantIncreaseAddr:
      profile.eta = CcConstant::unpack(word).eta;
      profile.gamma = CcConstant::unpack(word).gamma * 0x1p-10;
      break;
    case kCcProfilesProportionalAddr:
      profile.alpha = CcProportional::unpack(word).alpha * 0x1p-4 * kPerTick;
      profile.packet_bytes = CcProportional::unpack(word).packet_bytes;
      break;
    case kCcProfilesFastAddr:
      profile.fi_scale = CcFast::unpack(word).fi_scale * 0x1p-12;
      profile.no_delay = CcFast::unpack(word).no_delay * kTick;
      break;
    case kCcProfilesPeriodsAddr:
      profile.adjust_period_threshold = CcPeriods::unpack(word).adjust_period_threshold * kTick;
      profile.qa_threshold = CcPeriods::unpack(word).qa_threshold * kTick;
      break;
    case kCcProfilesBatchAddr:
      profile.adjust_bytes_threshold = CcBatch::unpack(word).adjust_bytes_threshold;
      break;
    case kCcProfilesSlopeAddr:
      profile.ceiling_slope = CcSlope::unpack(word).bytes_a_tick * 0x1p-4 * kPerTick;
      break;
    default:
      break;
  }
}

}  // namespace

bool Registers::is_for_firmware(uint32_t address) {
  return (address >= layout::kControlAddr && address < layout::kQpDoorbellsAddr) ||
         address >= layout::kQpsAddr;
}

uint32_t Registers::causes() const {
  const Completions& completions = core_.completions;
  return layout::InterruptCauses{
      .completion = completions.has_unread(Completions::kCompletionEvents),
      .command = command_finished_,
      .async_event = completions.has_unread(Completions::kAsyncEvents)}
      .pack();
}

void Registers::lower(layout::InterruptCauses causes) {
  lowered_ |= causes.pack();
  seen_low_ &= ~causes.pack();
  core_.agenda.set_by(kInterrupt, core_.now);
}

void Registers::end_event() {
  if (lowered_ == 0) return;
  seen_low_ = lowered_;
  core_.agenda.set_by(kInterrupt, core_.now + core_.timing.cycle);
}

void Registers::raise(layout::HardwareEventKind kind, uint32_t index) {
  hardware_events_.push(layout::HardwareEvent{.index = index, .kind = kind, .valid = true}.pack());
}

void Registers::take_endpoint_packet(const wire::Packet& packet, uint32_t port) {
  if (endpoint_packets_.size() == kEndpointPacketsKept) {
    return core_.count(layout::kCountersRxEndpointDroppedAddr);
  }
  core_.count(layout::kCountersRxEndpointAddr);
  const bool response = packet.bth.opcode == wire::Opcode::kEndpointResponse;
  const layout::EndpointArrival arrival{.plane = port,
                                        .uplink = packet.udp.sport & kUplinkMask,
                                        .response = response,
                                        .op = response ? packet.eeth.op : packet.erth.op,
                                        .stamped = !response && packet.timestamp.ftype == 1,
                                        .valid = true};
  const layout::EndpointTag tag{
      .id = packet.bth.psn,
      .timestamp = response ? packet.eeth.tx_timestamp : packet.timestamp.tx_timestamp};
  endpoint_packets_.push({arrival.pack(), tag.pack(), packet.erth.port_status_mask,
                          stamp_of(core_.now), packet.ip.src});
}

uint32_t Registers::read(uint32_t address) {
  if (address < layout::kMailboxAddr) return read_device(address);
  if (const auto word = entry_in(address, layout::kMailboxAddr, 4, layout::kMailboxCount)) {
    return mailbox_[*word];
  }
  if (address < layout::kControlAddr) return read_counter(address);
  return read_control(address);
}

uint32_t Registers::read_device(uint32_t address) {
  using namespace layout;
  const Settings& nic = core_.settings;
  const std::pair<uint32_t, uint32_t> values[] = {
      {kDeviceCommandProducerAddr, commands_posted_},
      {kDeviceCommandConsumerAddr, commands_done_},
      {kDeviceInterruptStatusAddr, causes()},
      {kDeviceInterruptEnableAddr, enabled_},
      {kDeviceTicksAddr, static_cast<uint32_t>(core_.now / kTick)},
      {kDeviceStatusAddr, DeviceStatus{.ready = true,
                                       .resetting = (attention_ & kResetAttention) != 0,
                                       .events_open = core_.completions.events_open(),
                                       .link_up = core_.links}
                              .pack()},
      {kDeviceIdentityAddr, kIdentity},
      {kDeviceVersionAddr, kMapVersion},
      {kDevicePortsAddr, nic.ports},
      {kDevicePortMbpsAddr, nic.port_mbps},
      {kDeviceClockKhzAddr, nic.clock_khz},
      {kDeviceDmaAddressBitsAddr, nic.dma_address_bits},
      {kDeviceQpsAddr, nic.qps},
      {kDeviceCqsAddr, nic.cqs},
      {kDeviceKeysAddr, nic.keys},
      {kDeviceWindowSlotsAddr, nic.window_slots},
      {kDeviceCacheEntriesAddr, nic.cache_entries},
      {kDeviceStashEntriesAddr, nic.stash_entries},
      {kDevicePoolEvsAddr, nic.pool_evs},
      {kDeviceOmittedAddr, nic.omitted}};
  for (const auto& [place, value] : values) {
    if (place == address) return value;
  }
  return 0;
}

uint32_t Registers::read_counter(uint32_t address) {
  const auto index =
      entry_in(address, layout::kCountersAddr, 8, static_cast<uint32_t>(core_.counters.size()));
  if (!index) return 0;
  if (address % 8 != 0) return latched_high_word_;
  latched_high_word_ = static_cast<uint32_t>(core_.counters[*index] >> 32);
  return static_cast<uint32_t>(core_.counters[*index]);
}

uint32_t Registers::read_control(uint32_t address) {
  switch (address) {
    case layout::kControlHardwareEventAddr:
      return take_oldest(hardware_events_);
    case layout::kControlPathEventAddr:
      return take_oldest(path_events_);
    case layout::kControlAttentionAddr:
      return attention_;
    case layout::kControlOperationAddr:
      fencing_ = fencing_ && !fence_has_ended();
      return layout::Operation{.busy = fencing_}.pack();
    case layout::kControlPathResultAddr:
      return path_result_;
    case layout::kControlEventsReadAddr:
    case layout::kEventDoorbellsAsyncEventAddr:
      return core_.completions.events_read(Completions::kAsyncEvents);
    case layout::kEventDoorbellsCompletionAddr:
      return core_.completions.events_read(Completions::kCompletionEvents);
    default:
      return endpoint_packets_.empty() ? 0 : read_endpoint_packet(address);
  }
}

uint32_t Registers::read_endpoint_packet(uint32_t address) const {
  const EndpointPacket& packet = endpoint_packets_.front();
  if (address == layout::kControlEndpointArrivalAddr) return packet.arrival;
  if (address == layout::kControlEndpointArrivalTagAddr) return packet.tag;
  if (address == layout::kControlEndpointArrivalMaskAddr) return packet.mask;
  if (address == layout::kControlEndpointArrivalTicksAddr) return packet.ticks;
  const auto word = entry_in(address, layout::kControlEndpointArrivalSourceAddr, 4, 4);
  const auto source = std::bit_cast<std::array<uint32_t, 4>>(packet.source);
  return word ? be32toh(source[*word]) : 0;
}

void Registers::write(uint32_t address, uint32_t value, bool by_firmware) {
  if (address < layout::kMailboxAddr) {
    write_device(address, value, by_firmware);
  } else if (const auto word = entry_in(address, layout::kMailboxAddr, 4, layout::kMailboxCount)) {
    mailbox_[*word] = value;
  } else if (address >= layout::kQpsAddr) {
    write_table(address, value);
  } else if (address >= layout::kQpDoorbellsAddr) {
    write_doorbell(address, value);
  } else if (entry_in(address, layout::kControlAddr, sizeof(ControlWords::words), 1)) {
    write_control(address, value);
  }
}

void Registers::write_device(uint32_t address, uint32_t value, bool by_firmware) {
  if (address == layout::kDeviceCommandProducerAddr) {
    commands_posted_ = static_cast<uint8_t>(value);
  } else if (address == layout::kDeviceCommandConsumerAddr && by_firmware) {
    commands_done_ = static_cast<uint8_t>(value);
    command_finished_ = true;
  } else if (address == layout::kDeviceInterruptEnableAddr) {
    enabled_ = layout::InterruptCauses::unpack(value).pack();
  } else if (address == layout::kDeviceInterruptStatusAddr) {
    if (layout::InterruptCauses::unpack(value).command) command_finished_ = false;
    lower({.command = true});
  } else if (address == layout::kDeviceResetAddr && layout::FunctionReset::unpack(value).start) {
    attend({.reset = true});
  }
}

void Registers::write_doorbell(uint32_t address, uint32_t value) {
  using namespace layout;
  Completions& completions = core_.completions;
  if (const auto qp = entry_in(address, kQpDoorbellsAddr, kQpDoorbellsStride, core_.settings.qps)) {
    const uint32_t word = address - *qp * kQpDoorbellsStride;
    const auto index = static_cast<uint16_t>(value);
    if (word == kQpDoorbellsSendAddr) core_.requester.ring(core_.qp(*qp), index);
    if (word == kQpDoorbellsReceiveAddr) core_.responder.ring(core_.qp(*qp), index);
  } else if (const auto cq =
                 entry_in(address, kCqDoorbellsAddr, kCqDoorbellsStride, core_.settings.cqs)) {
    const uint32_t word = address - *cq * kCqDoorbellsStride;
    if (word == kCqDoorbellsConsumerAddr) completions.set_consumer(*cq, value);
    if (word == kCqDoorbellsArmAddr) completions.arm(*cq, CqArm::unpack(value));
  } else if (address == kEventDoorbellsCompletionAddr) {
    completions.set_events_read(Completions::kCompletionEvents, value);
    lower({.completion = true});
  } else if (address == kEventDoorbellsAsyncEventAddr) {
    completions.set_events_read(Completions::kAsyncEvents, value);
    lower({.async_event = true});
    attend({.events_read = true});
  }
}

void Registers::write_control(uint32_t address, uint32_t value) {
  core_.tables.control[address] = value;
  switch (address) {
    case layout::kControlAttentionAddr:
      if ((attention_ & value & kResetAttention) != 0) {
        commands_posted_ = commands_done_ = 0;
        command_finished_ = false;
        enabled_ = 0;
      }
      attention_ &= ~value;
      break;
    case layout::kControlOperationAddr:
      return operate(layout::Operation::unpack(value));
    case layout::kControlAlarmAddr: {
      const Time ticks = core_.now / kTick;
      const auto ahead = static_cast<int32_t>(value - static_cast<uint32_t>(ticks));
      return core_.agenda.set(kAlarm, std::max((ticks + ahead) * kTick, core_.now));
    }
    case layout::kControlPathOperationAddr:
      path_result_ = core_.health.operate(layout::PathOperation::unpack(value)).pack();
      break;
    case layout::kControlEventRingsLowAddr:
      return core_.completions.on_event_rings_changed();
    case layout::kControlPostEventAddr:
      return core_.completions.post_event(Completions::kAsyncEvents,
                                          layout::PostedEvent::unpack(value).event_word);
    case layout::kControlEndpointSendAddr:
      return core_.transmitter.send_endpoint_packet(layout::EndpointSend::unpack(value));
    case layout::kControlEndpointTakenAddr:
      if (!endpoint_packets_.empty()) endpoint_packets_.pop();
      break;
    default:
      break;
  }
}

void Registers::write_table(uint32_t address, uint32_t value) {
  using namespace layout;
  const Settings& nic = core_.settings;
  if (const auto entry = entry_in(address, kQpsAddr, kQpsStride, nic.qps)) {
    QueuePair& qp = core_.qp(*entry);
    qp.settings[address] = value;
    if (address - *entry * kQpsStride == kQpsSendWindowAddr) core_.requester.on_window_written(qp);
  } else if (const auto qp = entry_in(address, kQpOptionsAddr, kQpOptionsStride, nic.qps)) {
    core_.qp(*qp).settings.options[address] = value;
  } else if (const auto key = entry_in(address, kKeysAddr, kKeysStride, nic.keys)) {
    core_.tables.keys.at(*key)[address] = value;
  } else if (const auto cq = entry_in(address, kCqsAddr, kCqsStride, nic.cqs)) {
    core_.completions.configure(*cq, address, value);
  } else if (const auto ev = entry_in(address, kPoolAddr, kPoolStride, nic.pool_evs)) {
    core_.tables.pool.at(*ev)[address] = value;
  } else if (const auto profile =
                 entry_in(address, kCcProfilesAddr, kCcProfilesStride, kCcProfilesCount)) {
    set_parameter(core_.tables.cc_profiles[*profile], address - *profile * kCcProfilesStride,
                  value);
  }
}

void Registers::operate(layout::Operation operation) {
  using namespace layout;
  const ControlWords& control = core_.tables.control;
  if (operation.init_send) {
    core_.requester.load(core_.qp(operation.index), control[kControlInitSendPsnAddr],
                         FirstNumbers::unpack(control[kControlInitSendNumbersAddr]));
  }
  if (operation.init_receive) {
    QueuePair& qp = core_.qp(operation.index);
    Responder::load(qp, control[kControlInitReceivePsnAddr],
                    FirstNumbers::unpack(control[kControlInitReceiveNumbersAddr]));
    core_.health.join(qp, HealthChoice::unpack(control[kControlInitReceiveHealthAddr]));
  }
  if (operation.init_cq) core_.completions.restart(operation.index);
  if (operation.kick) {
    core_.requester.flush(core_.qp(operation.index));
    core_.responder.flush(core_.qp(operation.index));
  }
  if (!operation.fence) return;
  // Reads need no wait: a packet's keys are checked, and its payload read, as it leaves.
  fence_.ring_writes = core_.completions.writes_begun();
  for (uint32_t lane = 0; lane < core_.settings.ports; ++lane) {
    fence_.landings[lane] = core_.receiver.landings_begun(lane);
    fence_.replies[lane] = core_.transmitter.replies_queued(lane);
  }
  fencing_ = !fence_has_ended();
}

bool Registers::fence_has_ended() const {
  for (uint32_t lane = 0; lane < core_.settings.ports; ++lane) {
    if (core_.receiver.landings_ended(lane) < fence_.landings[lane] ||
        core_.transmitter.replies_sent(lane) < fence_.replies[lane]) {
      return false;
    }
  }
  return core_.completions.writes_ended() >= fence_.ring_writes;
}

}  // namespace mrc::sim::fast
