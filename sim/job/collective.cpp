#include "sim/job/collective.hpp"

#include <algorithm>
#include <map>

#include "sim/job/limits.hpp"

namespace mrc::sim {
namespace {

/// The largest MTU, so that only a chunk's last packet is short.
constexpr uint64_t kSliceUnit = 4096;
/// A small chunk is still cut in this many, so that its start is passed on before its end comes.
constexpr uint32_t kSlicesToOverlap = 4;
constexpr uint32_t kFewestSharedSlots = 8;

uint64_t divide_up(uint64_t amount, uint64_t unit) { return (amount + unit - 1) / unit; }

/// Where one of `parts` nearly equal parts begins. The first ones are the longest.
uint64_t part_start(uint64_t total, uint64_t parts, uint64_t part) {
  return total / parts * part + std::min(part, total % parts);
}

uint64_t part_size(uint64_t total, uint64_t parts, uint64_t part) {
  return part_start(total, parts, part + 1) - part_start(total, parts, part);
}

void cut_into_slices(Pipe& pipe, uint32_t parts, const Pipelining& pipelining) {
  const uint64_t chunk =
      std::max<uint64_t>(divide_up(pipe.bytes, pipe.closed ? pipe.places : 1), 1);
  pipe.slice_bytes = static_cast<uint32_t>(std::min<uint64_t>(
      divide_up(chunk, parts * kSliceUnit) * kSliceUnit, pipelining.slice_bytes));
  pipe.slices = divide_up(chunk, pipe.slice_bytes);
}

/// The members on each node, in the order in which they first come.
std::vector<std::vector<uint32_t>> by_node(std::span<const uint32_t> members,
                                           const Pipelining& pipelining) {
  std::vector<std::vector<uint32_t>> nodes;
  std::map<uint32_t, size_t> places;
  for (const uint32_t rank : members) {
    const auto [place, is_new] = places.try_emplace(rank / pipelining.ranks_per_node, nodes.size());
    if (is_new) nodes.emplace_back();
    nodes[place->second].push_back(rank);
  }
  return nodes;
}

// Each ring leaves a node by another of its NICs. It crosses every second node backwards, and so
// enters the next one on the rail by which it left.
std::vector<uint32_t> ring_through(const std::vector<std::vector<uint32_t>>& nodes, uint32_t ring,
                                   uint32_t root) {
  std::vector<uint32_t> order;
  for (size_t index = 0; index < nodes.size(); ++index) {
    std::vector<uint32_t> node = nodes[index];
    std::rotate(node.begin(), node.begin() + ring, node.end());
    if (index % 2 == 1) std::ranges::reverse(node);
    order.insert(order.end(), node.begin(), node.end());
  }
  std::rotate(order.begin(), std::ranges::find(order, root), order.end());
  return order;
}

std::vector<Pipe> ring_pipes(Collective kind, uint64_t size, std::span<const uint32_t> members,
                             uint32_t rank, const Pipelining& pipelining) {
  using enum Collective;
  const auto nodes = by_node(members, pipelining);
  auto rings = static_cast<uint32_t>(nodes.size() == 1 ? 1 : members.size());
  for (const auto& node : nodes) rings = std::min(rings, static_cast<uint32_t>(node.size()));
  // With several rings there are as many ranks between two NICs, each with slices under way.
  const uint32_t slots_in_node = std::max(job_limits::kMinSlots, pipelining.slots / rings);

  std::vector<Pipe> pipes;
  for (uint32_t ring = 0; ring < rings; ++ring) {
    std::vector<uint32_t> order = ring_through(nodes, ring, members.front());
    if (kind == kReduce) std::rotate(order.begin(), order.begin() + 1, order.end());
    Pipe pipe{.id = ring,
              .ring = ring,
              .place = static_cast<uint32_t>(std::ranges::find(order, rank) - order.begin()),
              .places = static_cast<uint32_t>(order.size()),
              .closed = kind != kBroadcast && kind != kReduce,
              .sums = kind != kBroadcast && kind != kAllGather,
              .bytes = part_size(size, rings, ring)};
    const uint32_t last = pipe.places - 1;
    const uint32_t next = order[(pipe.place + 1) % pipe.places];
    if (pipe.closed || pipe.place != 0) pipe.from = order[(pipe.place + last) % pipe.places];
    if (pipe.closed || pipe.place != last) pipe.to = next;
    pipe.slots = pipelining.same_node(rank, next) ? slots_in_node : pipelining.slots;
    cut_into_slices(pipe, std::max(kSlicesToOverlap, pipelining.qps), pipelining);
    if (pipe.closed) {
      pipe.steps = kind == kAllReduce || kind == kBarrier ? 2 * last : last;
      pipe.rounds = divide_up(pipe.slices, slots_in_node / 2);
    }
    pipes.push_back(pipe);
  }
  return pipes;
}

// Each rank starts with its next neighbour, so that no two start with the same receiver.
std::vector<Pipe> direct_pipes(Collective kind, uint64_t size, std::span<const uint32_t> members,
                               uint32_t rank, const Pipelining& pipelining) {
  const auto count = static_cast<uint32_t>(members.size());
  std::vector<Pipe> pipes;
  const auto add = [&](uint32_t from, uint32_t to) {
    if ((kind == Collective::kGather && to != 0) || (kind == Collective::kScatter && from != 0)) {
      return;
    }
    const uint64_t bytes = part_size(size, count, kind == Collective::kGather ? from : to);
    pipes.push_back(direct_pipe(members[from], members[to], rank, bytes, pipelining));
    pipes.back().slots = pipelining.shared_slots(count - 1);
  };
  const auto own = static_cast<uint32_t>(std::ranges::find(members, rank) - members.begin());
  for (uint32_t distance = 1; distance < count; ++distance) {
    add(own, (own + distance) % count);
    add((own + count - distance) % count, own);
  }
  return pipes;
}

}  // namespace

double bus_factor(Collective kind, uint32_t ranks) {
  if (kind == Collective::kBroadcast || kind == Collective::kReduce) return 1;
  return (kind == Collective::kAllReduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

// Half of the slots can be under way at once, and each QP needs one of those.
uint32_t Pipelining::shared_slots(uint32_t peers, uint32_t buffers) const {
  return std::min(slots, std::max({slots * buffers / peers, kFewestSharedSlots, 2 * qps}));
}

void Pipe::advance(Cursor& cursor) const {
  if (++cursor.slice != part_start(slices, rounds, cursor.round + 1)) return;
  if (++cursor.step == steps) {
    cursor.step = 0;
    ++cursor.round;
  }
  cursor.slice = part_start(slices, rounds, cursor.round);
}

uint32_t Pipe::chunk_sent(uint32_t sender, uint32_t step) const {
  return closed ? (sender + 2 * places - step) % places : 0;
}

uint64_t Pipe::chunk_bytes(uint32_t chunk) const {
  return closed ? part_size(bytes, places, chunk) : bytes;
}

Slice Pipe::sent_by(uint32_t sender, const Cursor& cursor) const {
  Slice slice{.chunk = chunk_sent(sender, cursor.step), .offset = cursor.slice * slice_bytes};
  if (sums) slice.terms = std::min((closed ? cursor.step : sender) + 1, places);
  // A chunk may be a byte shorter than the first, which leaves its last slice empty.
  slice.bytes = static_cast<uint32_t>(
      std::min<uint64_t>(chunk_bytes(slice.chunk) - slice.offset, slice_bytes));
  return slice;
}

uint64_t Pipe::bytes_sent() const {
  uint64_t total = 0;
  for (uint32_t step = 0; to && step < steps; ++step) total += chunk_bytes(chunk_sent(place, step));
  return total;
}

Pipe direct_pipe(uint32_t from, uint32_t to, uint32_t rank, uint64_t bytes,
                 const Pipelining& pipelining) {
  Pipe pipe{.id = from * job_limits::kRanks + to, .bytes = bytes};
  if (rank == from) {
    pipe.to = to;
  } else {
    pipe.from = from;
    pipe.place = 1;
  }
  cut_into_slices(pipe, pipelining.qps, pipelining);
  return pipe;
}

std::vector<Pipe> pipes_of(Collective kind, uint64_t size, std::span<const uint32_t> members,
                           uint32_t rank, const Pipelining& pipelining) {
  using enum Collective;
  if (members.size() == 1) return {};
  const bool direct = kind == kAllToAll || kind == kGather || kind == kScatter;
  return (direct ? direct_pipes : ring_pipes)(kind, size, members, rank, pipelining);
}

}  // namespace mrc::sim
