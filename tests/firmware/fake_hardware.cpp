#include "tests/firmware/fake_hardware.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "mrc/layout/rings.hpp"

namespace mrc::test {

using namespace layout;

namespace {

constexpr uint32_t kAddressSpace = 1U << 20;

bool within(uint32_t address, uint32_t first, uint32_t bytes) { return address - first < bytes; }

}  // namespace

void FakeHardware::Claims::claim(const char* pool, uint32_t entry, uint32_t first, uint32_t size,
                                 uint32_t limit) {
  EXPECT_EQ(first % size, 0U) << pool;
  EXPECT_LE(first + size, limit) << pool;
  if (auto next = ranges_.lower_bound(first + size); next != ranges_.begin()) {
    const Range& before = std::prev(next)->second;
    EXPECT_TRUE(before.end <= first || before.entry == entry)
        << "QPs " << before.entry << " and " << entry << " overlap in the " << pool << " pool";
  }
  ranges_[first] = {first + size, entry};
}

void FakeHardware::Claims::release(uint32_t entry) {
  std::erase_if(ranges_, [&](const auto& range) { return range.second.entry == entry; });
}

FakeHardware::FakeHardware(const firmware::Sizes& sizes)
    : sizes_{sizes}, words_(kAddressSpace / 4) {
  FakeHardware& self = *this;
  self[kDeviceIdentityAddr] = 0x4D524331;
  self[kDeviceVersionAddr] = 2;
  self[kDevicePortsAddr] = sizes.ports;
  self[kDevicePortMbpsAddr] = sizes.ports == 2 ? 1000 : 100'000;
  self[kDeviceDmaAddressBitsAddr] = sizes.dma_address_bits;
  self[kDeviceQpsAddr] = sizes.qps;
  self[kDeviceCqsAddr] = sizes.cqs;
  self[kDeviceKeysAddr] = sizes.keys;
  self[kDeviceWindowSlotsAddr] = sizes.window_slots;
  self[kDeviceCacheEntriesAddr] = sizes.cache_entries;
  self[kDeviceStashEntriesAddr] = sizes.stash_entries;
  self[kDevicePoolEvsAddr] = sizes.pool_evs;
  self[kDeviceStatusAddr] = DeviceStatus{.ready = true, .link_up = (1U << sizes.ports) - 1}.pack();
}

uint32_t FakeHardware::qp_word(uint32_t qpn, uint32_t address) {
  return (*this)[address + qpn % sizes_.qps * kQpsStride];
}

uint32_t FakeHardware::key_word(uint32_t key, uint32_t address) {
  return (*this)[address + key % sizes_.keys * kKeysStride];
}

uint32_t FakeHardware::doorbell(uint32_t qpn, uint32_t address) {
  return (*this)[address + qpn % sizes_.qps * kQpDoorbellsStride];
}

void FakeHardware::set_links(uint32_t links) {
  (*this)[kDeviceStatusAddr] = DeviceStatus{.ready = true, .link_up = links}.pack();
  (*this)[kControlAttentionAddr] |= Attention{.link_changed = true}.pack();
}

uint32_t FakeHardware::advance(uint32_t ticks) {
  uint32_t& now = (*this)[kDeviceTicksAddr];
  const uint32_t step = alarm ? std::min(ticks, *alarm - now) : ticks;
  now += step;
  if (alarm == now) {
    alarm.reset();
    (*this)[kControlAttentionAddr] |= Attention{.alarm = true}.pack();
  }
  return ticks - step;
}

bool FakeHardware::interrupt() {
  FakeHardware& self = *this;
  return !events.empty() || !path_events.empty() || !arrivals.empty() ||
         self[kControlAttentionAddr] != 0 ||
         self[kDeviceCommandProducerAddr] % 256 != self[kDeviceCommandConsumerAddr];
}

uint32_t FakeHardware::read_register(uint32_t address) {
  if (address >= kQpDoorbellsAddr) ADD_FAILURE() << "read of write-only " << std::hex << address;
  if (address == kDeviceStatusAddr && reads_until_ready > 0) {
    --reads_until_ready;
    return 0;
  }
  if (address == kDeviceStatusAddr) {
    auto status = DeviceStatus::unpack((*this)[address]);
    status.resetting = Attention::unpack((*this)[kControlAttentionAddr]).reset;
    status.events_open = events_open();
    return status.pack();
  }
  if (address == kControlOperationAddr) {
    if (!operations_hang && busy_reads_ > 0) --busy_reads_;
    return Operation{.busy = busy_reads_ > 0}.pack();
  }
  if (address == kControlHardwareEventAddr) {
    if (events.empty()) return 0;
    HardwareEvent event = events.front();
    events.pop_front();
    event.valid = true;
    return event.pack();
  }
  if (address == kControlPathEventAddr) {
    if (path_events.empty()) return 0;
    PathEvent event = path_events.front();
    path_events.pop_front();
    event.valid = true;
    return event.pack();
  }
  if (address == kControlPathResultAddr && path_busy_reads_ > 0) {
    if (--path_busy_reads_ > 0) return PathResult{.busy = true}.pack();
  }
  if (address == kControlEndpointSendAddr && send_busy_reads_ > 0) {
    if (--send_busy_reads_ > 0) return EndpointSend{.busy = true}.pack();
  }
  if (address >= kControlEndpointArrivalAddr && address < kControlEndpointTakenAddr) {
    return read_arrival(address);
  }
  return (*this)[address];
}

uint32_t FakeHardware::read_arrival(uint32_t address) {
  if (arrivals.empty()) return 0;
  Arrival& arrival = arrivals.front();
  arrival.how.valid = true;
  if (address == kControlEndpointArrivalAddr) return arrival.how.pack();
  if (address == kControlEndpointArrivalTagAddr) return arrival.tag.pack();
  if (address == kControlEndpointArrivalMaskAddr) return arrival.mask;
  if (address == kControlEndpointArrivalTicksAddr) return (*this)[kDeviceTicksAddr] & 0xFFFF;
  return arrival.source.at((address - kControlEndpointArrivalSourceAddr) / 4);
}

void FakeHardware::post_event(EventWord event) {
  EXPECT_TRUE(events_open());
  EXPECT_LT((posted_events.size() - (*this)[kControlEventsReadAddr]) % 256,
            EventRings::kAsyncEventsCount);
  posted_events.push_back(event);
  if (on_posted_event) on_posted_event();
}

void FakeHardware::operate_on_path(PathOperation operation) {
  EXPECT_EQ(path_busy_reads_, 0U);
  path_busy_reads_ = 2;
  EXPECT_TRUE(enabled(operation.qp, kQpsReceiveWindowAddr));
  EXPECT_LE(operation.ev, PathSettings::unpack(qp_word(operation.qp, kQpsPathsAddr)).last_ev);
  const Ev ev{health_entry(operation.qp), operation.plane, operation.ev};
  const EvState health = assumed_bad.contains(ev) ? EvState::kAssumedBad : EvState::kGood;
  const PathResult result{.state = denied.contains(ev) ? EvState::kDenied : health,
                          .spare = on_spare.contains(ev)};
  (*this)[kControlPathResultAddr] = result.pack();
  if (operation.action == PathAction::kDeny) denied.insert(ev);
  if (operation.action == PathAction::kAllow) denied.erase(ev);
}

void FakeHardware::send_endpoint_packet(EndpointSend packet) {
  FakeHardware& self = *this;
  send_busy_reads_ = 2;
  EXPECT_LT(packet.uplink, PathSettings::unpack(qp_word(packet.qp, kQpsPathsAddr)).uplinks);
  sent.push_back({packet, EndpointTag::unpack(self[kControlEndpointSendTagAddr]),
                  self[kControlEndpointSendMaskAddr]});
}

void FakeHardware::write_register(uint32_t address, uint32_t value) {
  FakeHardware& self = *this;
  ASSERT_TRUE(address % 4 == 0 && address < kAddressSpace);
  writes.push_back({address, value});

  if (address == kControlAttentionAddr && Attention::unpack(value).reset) {
    self[kDeviceCommandProducerAddr] = self[kDeviceCommandConsumerAddr] = 0;
    self[kDeviceInterruptStatusAddr] = self[kDeviceInterruptEnableAddr] = 0;
  }
  if (address == kControlAttentionAddr || address == kDeviceInterruptStatusAddr) {
    self[address] &= ~value;
    return;
  }
  if (address == kControlOperationAddr) {
    start_operation(Operation::unpack(value));
  } else if (address == kControlAlarmAddr) {
    alarm = value;
  } else if (address == kControlPathOperationAddr) {
    operate_on_path(PathOperation::unpack(value));
  } else if (address >= kControlEndpointSendTagAddr && address <= kControlEndpointSendAddr) {
    EXPECT_EQ(send_busy_reads_, 0U);
    if (address == kControlEndpointSendAddr) send_endpoint_packet(EndpointSend::unpack(value));
  } else if (address == kControlEndpointTakenAddr) {
    ASSERT_FALSE(arrivals.empty());
    arrivals.pop_front();
  } else if (address == kDeviceCommandConsumerAddr) {
    self[kDeviceInterruptStatusAddr] |= InterruptCauses{.command = true}.pack();
  } else if (address == kDeviceResetAddr) {
    self[kControlAttentionAddr] |= Attention{.reset = true}.pack();
  } else if (address == kControlEventRingsLowAddr || address == kControlEventRingsHighAddr) {
    EXPECT_TRUE(!events_open() || (address == kControlEventRingsLowAddr && value == 0));
    self[kControlEventsReadAddr] = 0;
    posted_events.clear();
  } else if (address == kControlPostEventAddr) {
    post_event(EventWord::unpack(value));
  } else if (address == kEventDoorbellsAsyncEventAddr) {
    self[kControlEventsReadAddr] = value;
    self[kControlAttentionAddr] |= Attention{.events_read = true}.pack();
  } else if (within(address, kQpsAddr, sizes_.qps * kQpsStride)) {
    const uint32_t entry = (address - kQpsAddr) / kQpsStride;
    check_qp_write(entry, address - entry * kQpsStride, value);
  } else if (within(address, kQpOptionsAddr, sizes_.qps * kQpOptionsStride)) {
    EXPECT_FALSE(enabled((address - kQpOptionsAddr) / kQpOptionsStride, kQpsSendWindowAddr));
  } else if (within(address, kKeysAddr, sizes_.keys * kKeysStride)) {
    const uint32_t rights = address - address % kKeysStride;
    EXPECT_TRUE(address == rights || !KeyRights::unpack(self[rights]).enable);
  } else if (within(address, kCqsAddr, sizes_.cqs * kCqsStride)) {
    const uint32_t ring = address - address % kCqsStride;
    EXPECT_TRUE(address == ring || !CqRing::unpack(self[ring]).enable);
  } else {
    EXPECT_TRUE(address < kQpsAddr || within(address, kPoolAddr, sizes_.pool_evs * kPoolStride) ||
                within(address, kCcProfilesAddr, kCcProfilesCount * kCcProfilesStride))
        << "beyond the end of a table";
  }
  self[address] = value;
}

bool FakeHardware::enabled(uint32_t entry, uint32_t window_address) {
  return WindowSettings::unpack(qp_word(entry, window_address)).enable;
}

void FakeHardware::start_operation(Operation operation) {
  EXPECT_EQ(busy_reads_, 0U) << "an operation began while another ran";
  busy_reads_ = 2;
  EXPECT_FALSE(operation.init_send && enabled(operation.index, kQpsSendWindowAddr));
  if (operation.init_receive) {
    EXPECT_FALSE(enabled(operation.index, kQpsReceiveWindowAddr));
    join_health_entry(operation.index,
                      HealthChoice::unpack((*this)[kControlInitReceiveHealthAddr]));
    const auto window = WindowSettings::unpack((*this)[kControlInitReceiveWindowAddr]);
    if (window.enable) claim_window(receive_windows_, operation.index, window);
  }
  if (operation.fence) {
    for (const uint32_t entry : stopping_) {
      for (Claims* claims : {&send_windows_, &receive_windows_, &caches_, &stashes_}) {
        claims->release(entry);
      }
    }
    stopping_.clear();
    events.insert(events.end(), events_during_next_fence.begin(), events_during_next_fence.end());
    events_during_next_fence.clear();
  }
}

void FakeHardware::join_health_entry(uint32_t qp, HealthChoice choice) {
  health_entries_.erase(qp);
  if (!choice.joins) return;
  EXPECT_LT(choice.entry, sizes_.qps);
  bool used = false;
  for (const auto& [other, entry] : health_entries_) {
    if (entry != choice.entry) continue;
    used = true;
    for (const uint32_t address : {kQpsPathsAddr, kQpsHealthAddr, kQpsPeerAddressAddr + 12}) {
      EXPECT_EQ(qp_word(qp, address), qp_word(other, address)) << "unlike QPs share their health";
    }
    break;
  }
  EXPECT_NE(choice.fresh, used) << "a health entry is fresh for its first user, and only for that";
  health_entries_[qp] = choice.entry;
  if (!choice.fresh) return;
  for (std::set<Ev>* evs : {&denied, &assumed_bad, &on_spare}) {
    std::erase_if(*evs, [&](const Ev& ev) { return std::get<0>(ev) == choice.entry; });
  }
}

void FakeHardware::claim_window(Claims& claims, uint32_t entry, WindowSettings window) {
  EXPECT_GE(window.mpr, 1U);
  EXPECT_LE(window.mpr, 1U << window.size_log);
  claims.claim("window", entry, 128 * window.base, 128U << window.size_log, sizes_.window_slots);
}

// `address` is that of the word in QP 0.
void FakeHardware::check_qp_write(uint32_t entry, uint32_t address, uint32_t value) {
  const bool sending = enabled(entry, kQpsSendWindowAddr);
  const bool receiving = enabled(entry, kQpsReceiveWindowAddr);
  const auto window = WindowSettings::unpack(value);

  if (address == kQpsSendWindowAddr) {
    if (!window.enable) return;
    EXPECT_NE(window.planes, 0U);
    claim_window(send_windows_, entry, window);
    const auto queue = SendQueue::unpack(qp_word(entry, kQpsSendQueueAddr));
    caches_.claim("cache", entry, queue.cache_base, 1U << queue.cache_log, sizes_.cache_entries);
  } else if (address == kQpsReceiveWindowAddr) {
    if (receiving && !window.enable) stopping_.push_back(entry);
    if (!window.enable) return;
    claim_window(receive_windows_, entry, window);
    const auto stash = StashSettings::unpack(qp_word(entry, kQpsStashAddr));
    EXPECT_LE(stash.max_wimm, 1U << stash.size_log);
    if (stash.max_wimm != 0) {
      stashes_.claim("stash", entry, stash.base, 1U << stash.size_log, sizes_.stash_entries);
    }
  } else if (address == kQpsTermsAddr) {
    return;
  } else if (address >= kQpsPeerQpAddr && address != kQpsLossAddr) {
    EXPECT_FALSE(sending || receiving) << "a path changed under a running QP";
  } else if (address < kQpsReceiveWindowAddr || address == kQpsLossAddr) {
    EXPECT_FALSE(sending) << "a setting changed under a running send half";
  } else if (address != kQpsLocalQpAddr) {
    EXPECT_FALSE(receiving) << "a setting changed under a running receive half";
  }
}

}  // namespace mrc::test
