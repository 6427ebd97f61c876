#include "firmware/profiles/ev_pool.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

using layout::Routing;

/// The fewest good EVs for each group to keep, so that `wanted` stay in use in all.
uint32_t floor_of_groups(const EvList& list, uint32_t group_log, uint32_t wanted) {
  constexpr uint32_t kGroups = 8;
  uint32_t allowed[kGroups]{};
  for (const ListedEv& ev : list) {
    if (!ev.denied) ++allowed[ev.plane << group_log | (ev.number & ((1U << group_log) - 1))];
  }
  for (uint32_t floor = 0;; ++floor) {
    uint32_t kept = 0;
    for (const uint32_t count : allowed) kept += min(count, floor);
    if (kept >= wanted || floor == list.rows / (1U << group_log)) return floor;
  }
}

const ListedEv* choose_stand_in(const EvList& list, uint32_t plane) {
  const ListedEv* elsewhere = nullptr;
  for (const ListedEv& ev : list) {
    if (ev.denied) continue;
    if (ev.plane == plane) return &ev;
    if (elsewhere == nullptr) elsewhere = &ev;
  }
  return elsewhere;
}

}  // namespace

layout::PoolEnvelope envelope_of(const EvValue& value) {
  uint32_t segment = 0;
  uint32_t difference = 0;
  for (uint32_t i = 0; i < 4; ++i) {
    segment |= value[4 + i];
    difference |= value[4 + i] ^ value[i];
  }
  return {.srh = segment != 0, .segments_left = segment != 0 && difference != 0};
}

bool lacks_srh_for(const EvValue& value, Routing routing, const Registers& registers) {
  return registers.omitted().srh && is_srv6(routing) && envelope_of(value).srh;
}

uint32_t entropy_of(const EvValue& value, Routing routing) {
  return routing == Routing::kEcmp ? value[0] >> 16 : value[0];
}

ListedEv* EvList::find(uint32_t plane, uint32_t number) const {
  for (ListedEv& ev : *this) {
    if (ev.plane == plane && ev.number == number) return &ev;
  }
  return nullptr;
}

uint32_t EvList::planes() const {
  uint32_t planes = 0;
  for (const ListedEv& ev : *this) planes |= 1U << ev.plane;
  return planes;
}

uint32_t EvList::open_planes() const {
  uint32_t planes = 0;
  for (const ListedEv& ev : *this) planes |= ev.denied ? 0 : 1U << ev.plane;
  return planes;
}

PathPlan EvList::plan(const PathRequest& request) const {
  // Source ports are in the dynamic range, whichever half of the entropy they are.
  constexpr uint32_t kTagBase = 0xC000'C000;
  PathPlan plan{.planes = planes(),
                .paths = {.last_ev = rows - 1U, .first_uplink = first_row, .uplinks = kMaxUplinks},
                .entropy = kTagBase};
  plan.health = plan_health(request, plan);
  plan.health.min_active = floor_of_groups(*this, plan.health.group_log, request.health.min_active);
  return plan;
}

void EvPool::start() {
  size_ = min(registers_.sizes().pool_evs, kMaxPoolEvs);
  plane_bits_ = ceil_log2(registers_.sizes().ports);
  free_records_.resize(size_);
  free_rows_.resize(size_ >> plane_bits_);
}

Status EvPool::resize(EvList& list, uint32_t count) {
  if (count == list.count) return Status::kOk;
  Block block;
  if (count != 0) {
    block = free_records_.take(ceil_log2(count));
    if (!block.held) return Status::kOutOfPoolEvs;
    taken_ += 1U << block.size_log;
  }
  if (list.records.held) taken_ -= 1U << list.records.size_log;
  free_records_.give_back(list.records);
  list = {.evs = records_ + block.first, .count = static_cast<uint16_t>(count), .records = block};
  for (ListedEv& ev : list) ev = {};
  return Status::kOk;
}

Status EvPool::load(EvList& list, Routing routing) {
  uint32_t counts[kMaxPorts]{};
  uint32_t rows = 0;
  for (ListedEv& ev : list) {
    if (!ev.filled) return Status::kUnfilledEv;
    if (lacks_srh_for(ev.value, routing, registers_)) return Status::kNotBuilt;
    ev.number = static_cast<uint8_t>(counts[ev.plane]++);
    ev.bad = false;
    rows = max(rows, counts[ev.plane]);
  }
  if ((list.planes() & ~network_.fabric().planes) != 0) return Status::kNoSuchPort;
  if (list.open_planes() == 0) return Status::kLastAllowedEv;
  if (rows > most_evs_per_plane(list.planes())) return Status::kCrowdedPlane;
  rows = fill_groups(rows);
  list.row_block = free_rows_.take(ceil_log2(rows));
  if (!list.row_block.held) return Status::kOutOfPoolEvs;

  // A peer like this NIC answers on the uplink that a source port names, if it has that many. Rows
  // mean nothing to it, so they count from as high as they can, and its answers rotate instead.
  const uint32_t lowest_row = kMaxUplinks - (size_ >> plane_bits_);
  list.first_row = static_cast<uint16_t>(lowest_row + list.row_block.first);
  list.rows = static_cast<uint16_t>(rows);
  list.routing = routing;
  for (uint32_t plane = 0; plane < registers_.sizes().ports; ++plane) {
    write_plane(list, plane, nullptr);
  }
  write_index(list);
  return Status::kOk;
}

void EvPool::unload(EvList& list) {
  free_rows_.give_back(list.row_block);
  list.rows = 0;
}

void EvPool::update(EvList& list, const ListedEv& ev) {
  for (uint32_t plane = 0; plane < registers_.sizes().ports; ++plane) write_plane(list, plane, &ev);
}

// With `changed`, only the places that it affects.
void EvPool::write_plane(EvList& list, uint32_t plane, const ListedEv* changed) {
  const ListedEv* stand_in = choose_stand_in(list, plane);
  const bool new_stand_in =
      changed == nullptr || stand_in == changed || stand_in != list.stand_ins[plane];
  list.stand_ins[plane] = stand_in;

  uint32_t number = 0;
  for (const ListedEv& ev : list) {
    if (ev.plane != plane) continue;
    if (changed == nullptr || &ev == changed || (ev.denied && new_stand_in)) {
      write_ev(list, plane, number, ev.denied ? *stand_in : ev);
    }
    ++number;
  }
  if (!new_stand_in || !has_bit(network_.fabric().planes, plane)) return;
  for (; number < list.rows; ++number) write_ev(list, plane, number, *stand_in);
}

void EvPool::write_ev(const EvList& list, uint32_t plane, uint32_t number, const ListedEv& ev) {
  const uint32_t entry = address_of(list, number << plane_bits_ | plane);
  const bool srv6 = is_srv6(list.routing);
  if (srv6) {
    registers_.write(entry + layout::kPoolContainerAddr, ev.value);
  } else {
    registers_.write(entry + layout::kPoolContainerAddr, entropy_of(ev.value, list.routing));
  }
  registers_.write(entry + layout::kPoolEnvelopeAddr, srv6 ? envelope_of(ev.value).pack() : 0);
}

// Each EV goes straight to its rank, which needs no memory to sort in.
void EvPool::write_index(const EvList& list) {
  if (is_srv6(list.routing)) return;
  for (const ListedEv& ev : list) {
    const uint32_t key = entropy_of(ev.value, list.routing);
    uint32_t rank = 0;
    bool shared = false;
    for (const ListedEv& other : list) {
      const uint32_t other_key = entropy_of(other.value, list.routing);
      const bool tie_first = other.plane != ev.plane ? other.plane < ev.plane : &other < &ev;
      if (other_key != key ? other_key < key : tie_first) ++rank;
      shared = shared || (other_key == key && other.plane != ev.plane);
    }
    const layout::PoolOwner owner{
        .ev = ev.number, .plane = ev.plane, .shared = shared, .valid = true};
    registers_.write(address_of(list, rank) + layout::kPoolKeyAddr, key);
    registers_.write(address_of(list, rank) + layout::kPoolOwnerAddr, owner.pack());
  }
  const uint32_t length = min(uint32_t{list.rows} << plane_bits_, kMaxEvs);
  for (uint32_t rank = list.count; rank < length; ++rank) {
    registers_.write(address_of(list, rank) + layout::kPoolOwnerAddr, 0);
  }
}

// From the start of the pool.
uint32_t EvPool::address_of(const EvList& list, uint32_t offset) const {
  const uint32_t entry = (uint32_t{list.first_row} << plane_bits_) + offset;
  return (entry & (registers_.sizes().pool_evs - 1)) * layout::kPoolStride;
}

}  // namespace mrc::firmware
