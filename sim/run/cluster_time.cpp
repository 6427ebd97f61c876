// How a cluster moves through time: in steps so short that within one, no host or switch can
// affect another. The steps are the same for any number of threads and ranks.
#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "sim/host/access_log.hpp"
#include "sim/network/clos/fabric.hpp"
#include "sim/nic/rtl/nic_harness.hpp"
#include "sim/nic/rtl/trace.hpp"
#include "sim/report/evidence/frame_ledger.hpp"
#include "sim/report/goodput_series.hpp"
#include "sim/run/cluster_node.hpp"

namespace mrc::sim {
namespace {

/// A frame on a link that may end on another rank: at a switch, or else at a host.
struct RemoteFrame {
  uint32_t rank = 0;
  Crossing::Ticket ticket;
  Frame frame;

  auto fields() { return std::tie(ticket, frame.bytes, frame.corrupted, frame.serial); }
};

/// Settling costs the ranks an exchange, so it is not done in every step.
constexpr uint64_t kStepsBetweenSettlements = 64;
/// About how many busy ports a processor's cache holds the state and the frames of.
constexpr size_t kPortsInCache = 192;

}  // namespace

bool Cluster::run_until(const std::function<bool()>& done, Time within) {
  start();
  const Time limit = within > kNever - now_ ? kNever : now_ + within;
  // Just short of a link's latency, so that word sent to another host never meets a past edge.
  const Time latency = std::min(network_->latency(), scenario_.trigger_latency());
  const Time lookahead = options_.lockstep ? 0 : std::max<Time>(latency - 1, 0);
  // The RTL looks at a frame a few cycles before its first bit.
  const Time lead = options_.long_steps ? lookahead * 7 / 8 : 0;
  while (!done()) {
    if (!advance(limit, lookahead, lead)) return done();
  }
  return true;
}

void Cluster::run_for(Time duration) {
  run_until([] { return false; }, duration);
}

Time Cluster::next_edge() const {
  Time next = kNever;
  for (Node* node : in_order_) next = std::min(next, node->host.nic().next_event());
  return next;
}

Time Cluster::next_event() const {
  return std::ranges::min(ranks_->share(std::min(network_->next_event(), next_edge())));
}

bool Cluster::quiet() const {
  const Time next = network_->next_event();
  return std::ranges::min(ranks_->share(next != kNever ? next : next_edge())) == kNever;
}

// Nothing that a host does from `next` on reaches a switch within a link's latency. So the switches
// can run that far ahead, and then each host can catch up without regard to the others. Nor does
// anything that a switch does reach a host within that time, so the hosts may go on by `lead`.
bool Cluster::advance(Time limit, Time lookahead, Time lead) {
  if (failure_) throw SimulationError{*failure_};
  if (advancing_) throw std::logic_error{"a call that blocks was made from inside the simulation"};
  const Time from_network = std::min(network_->next_event(), kNever - lead) + lead;
  const Time next = std::ranges::min(ranks_->share(std::min(from_network, next_edge())));
  if (next == kNever && limit == kNever) return false;
  const Time end = next > limit ? limit : std::min(limit, next + lookahead + lead);

  advancing_ = true;
  try {
    const Time network_end = next > limit ? limit : std::min(limit, next + lookahead);
    // The ranks' switches must still hear from each other within a link's latency.
    if (lead != 0 && ranks_->count() > 1) run_network_through(network_end - lead);
    run_network_through(network_end);
    if (trace_ && trace_->limits().overlaps(next, end)) trace_hosts_through(end);
    run_hosts_through(end);
  } catch (const std::exception& error) {
    // Hosts were cut off in the middle of an edge, so none may run again.
    failure_ = error.what();
    for (auto& [index, node] : nodes_) node->host.halt(error.what());
    collect_from_hosts();
    throw;
  }
  advancing_ = false;
  now_ = end;
  collect_from_hosts();
  if (ledger_ && ++steps_ % kStepsBetweenSettlements == 0) settle_ledger();
  if (capture_) capture_->write_through(end);
  if (log_) log_->check();
  return next <= limit;
}

void Cluster::run_network_through(Time time) {
  std::vector<Delivery> deliveries;
  network_->run_until(time, deliveries);
  pass_on(std::move(deliveries));
}

void Cluster::pass_on(std::vector<Delivery> deliveries) {
  if (fabric_ == nullptr || ranks_->count() == 1) {
    for (const Delivery& delivery : deliveries) {
      if (const Node* node = find(delivery.host)) prefetch(&node->inbox, kCacheLineBytes);
    }
    for (Delivery& delivery : deliveries) deliver(std::move(delivery));
    return;
  }
  std::vector<RemoteFrame> remote_frames;
  for (auto& [part, ticket, frame] : fabric_->take_crossings()) {
    remote_frames.push_back({part, ticket, std::move(frame)});
  }
  for (Delivery& delivery : deliveries) {
    const Crossing::Ticket ticket{.due = delivery.arrival,
                                  .plane = delivery.plane,
                                  .kind = NodeKind::kHost,
                                  .index = delivery.host};
    remote_frames.push_back({rank_of(delivery.host), ticket, std::move(delivery.frame)});
  }
  for (auto& [rank, ticket, frame] :
       ranks_->route(std::move(remote_frames),
                     [](const RemoteFrame& remote_frame) { return remote_frame.rank; })) {
    if (ticket.kind == NodeKind::kHost) {
      deliver({ticket.index, ticket.plane, ticket.due, std::move(frame)});
    } else {
      fabric_->accept(ticket, std::move(frame));
    }
  }
}

void Cluster::deliver(Delivery delivery) {
  auto& [index, plane, arrival, frame] = delivery;
  if (ledger_ && !frame.corrupted) accounted_.push_back(frame.serial);
  Node* node = find(index);
  if (node == nullptr) return;
  if (options_.tap && !options_.tap({index, plane, false, arrival, frame.bytes})) return;
  // The NIC gets it in its turn, when it is in the cache, unless something may look sooner.
  node->inbox.push_back(std::move(delivery));
  if (options_.tap || trace_) node->hand_over();
}

void Cluster::settle_ledger() {
  std::ranges::copy(fabric_->take_drops(), std::back_inserter(accounted_));
  const auto to_sender = [this](uint64_t serial) {
    return rank_of(FrameLedger::sender_of(serial));
  };
  for (const uint64_t serial : ranks_->route(std::exchange(accounted_, {}), to_sender)) {
    ledger_->account_for(serial);
  }
}

const FrameLedger* Cluster::close_ledger() {
  if (!ledger_) return nullptr;
  std::ranges::copy(fabric_->frames_inside(), std::back_inserter(accounted_));
  settle_ledger();
  return ledger_.get();
}

// Only hosts with work are worth handing to another thread.
void Cluster::run_hosts_through(Time time) {
  std::vector<uint32_t> busy;
  for (Node* node : in_order_) {
    SimulatedNic& nic = node->host.nic();
    // A tap may wake any host in the middle of a step.
    if (options_.tap || !options_.skip_idle || !node->inbox.empty() || nic.next_event() <= time) {
      busy.push_back(node->index);
    } else {
      nic.run_until(time);
    }
  }
  const bool crowded = busy.size() * scenario_.fabric.planes > kPortsInCache;
  for_each_host(busy, [&](uint32_t index) {
    Node& own = node(index);
    if (!crowded || own.rtl != nullptr) return own.run_until(time);
    const WorkingSet::Turn turn{own.working_set};
    own.run_until(time);
    if (options_.threads == 1 && !options_.tap) collect_from(own);
  });
}

void Cluster::collect_from(Node& node) {
  for (auto& [port, last_bit, frame] : node.sendings) {
    if (ledger_) ledger_->sent(node.index, port, last_bit, frame);
    network_->send(node.index, port, std::move(frame), last_bit);
  }
  for (const auto& [time, bytes] : node.fresh_payloads) goodput_series_->add(time, bytes);
  node.sendings.clear();
  node.fresh_payloads.clear();
}

void Cluster::collect_from_hosts() {
  for (Node* node : in_order_) collect_from(*node);
  pass_on({});
  if (!options_.pcap) return;
  std::vector<OrderedCapture::Record> records;
  for (Node* node : in_order_) {
    std::ranges::move(node->captured, std::back_inserter(records));
    node->captured.clear();
  }
  records = ranks_->route(std::move(records), [](const auto&) { return 0; });
  if (capture_) capture_->add(std::move(records));
}

void Cluster::trace_hosts_through(Time time) {
  for (Time edge = next_edge(); edge <= time; edge = next_edge()) trace_edge(edge);
}

// A dump covers every NIC, so those with an edge at `time` take its two halves together.
void Cluster::trace_edge(Time time) {
  if (!trace_) return;
  run_hosts_through(time - 1);
  std::vector<NicHarness*> clocked;
  for (auto& [index, node] : nodes_) {
    if (node->rtl == nullptr) {
      node->host.nic().run_until(time);
    } else if (node->rtl->begin_edge(time)) {
      clocked.push_back(node->rtl);
    }
  }
  if (clocked.empty()) return;
  trace_->dump(time - scenario_.profile.cycle() / 2);
  try {
    for (NicHarness* harness : clocked) harness->finish_edge();
  } catch (const SimulationError&) {
    trace_->dump(time);  // The edge on which an assertion failed is the one to look at.
    throw;
  }
  trace_->dump(time);
}

}  // namespace mrc::sim
