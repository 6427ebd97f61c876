#include "tests/system/testbed/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace mrc::sim::trial {
namespace {

using namespace std::chrono_literals;

/// How often the application looks at what no completion prompts.
constexpr Time kVisitCycles = 24;

}  // namespace

Session::Session(Testbed& bed, uint32_t psn_shift)
    : bed_{&bed},
      plan_{&bed.plan()},
      psn_shift_{psn_shift},
      rng_{plan_->seed, {6}},
      chains_(plan_->successions.size()),
      actions_left_{plan_->operator_actions} {
  bed.on_sent = [this](uint32_t host, const wire::Packet& packet) { return on_sent(host, packet); };
  bed.on_dma = [this](uint32_t host, const DmaBurst& burst) { on_dma(host, burst); };
  try {
    make_queues();
    for (size_t index = 0; index < chains_.size(); ++index) begin_pair(index);
  } catch (...) {
    bed.halt();
    throw;
  }
  bed.network().begin_impairments(bed.now());
  last_progress_ = bed.now();
}

Session::~Session() {
  bed_->halt();
  bed_->on_sent = nullptr;
  bed_->on_dma = nullptr;
}

// Each CQ has just the capacity that its queues can owe.
void Session::make_queues() {
  const bool exact_numbers = rng_.one_in(2);
  const uint32_t stride = 2 * rng_.between(0, 1000) + 1;
  for (uint32_t host = 0; host < plan_->hosts.size(); ++host) {
    const std::vector<Polling>& pollings = plan_->hosts[host].cqs;
    std::vector<std::pair<const EndPlan*, Seat*>> ends;
    std::vector<uint32_t> capacities(pollings.size());
    for (size_t index = 0; index < 2 * chains_.size(); ++index) {
      const EndPlan& end = plan_->successions[index / 2].front().ends.at(index % 2);
      if (end.host != host) continue;
      ends.emplace_back(&end, &chains_[index / 2].seats.at(index % 2));
      capacities.at(end.send_cq) += end.send_depth;
      capacities.at(end.receive_cq) += end.receive_depth;
    }
    const size_t first = queues_.size();
    for (size_t index = 0; index < pollings.size(); ++index) {
      auto cq =
          std::make_unique<CompletionQueue>(bed_->driver(host), std::max(capacities[index], 1U));
      if (pollings[index] == Polling::kOnInterrupt) cq->arm();
      queues_.push_back({host, pollings[index], std::move(cq)});
    }
    uint32_t entry = rng_.between(0, plan_->profile.qps);
    for (const auto& [end, seat] : ends) {
      seat->send_cq = queues_[first + end->send_cq].cq.get();
      seat->receive_cq = queues_[first + end->receive_cq].cq.get();
      if (exact_numbers) seat->entry = (entry += stride) % plan_->profile.qps;
    }
  }
}

void Session::begin_pair(size_t index) {
  Chain& chain = chains_[index];
  chain.pair =
      std::make_unique<Pair>(*bed_, plan_->successions[index][chain.turn], chain.seats,
                             fmt::format("pair {}.{}", index, chain.turn), psn_shift_, rng_);
}

void Session::end_pair(size_t index) {
  Chain& chain = chains_[index];
  const Succession& succession = plan_->successions[index];
  const bool more = ++chain.turn < succession.size();
  chain.pair->end(more && succession[chain.turn].reuses_qps);
  for (size_t side = 0; side < 2; ++side) {
    const wire::Endpoint& end = chain.pair->endpoint(side);
    ended_.emplace(end.address, end.qpn);
    if (more) take_events(end.host);  // While they can still be told from the next pair's.
  }
  chain.pair.reset();
  if (more) begin_pair(index);
  last_progress_ = bed_->now();
}

bool Session::finished() const {
  return std::ranges::none_of(chains_, [](const Chain& chain) { return chain.pair != nullptr; });
}

void Session::run_until(Time limit) {
  while (bed_->now() < limit && !finished()) {
    if (std::exchange(completion_landed_, false) || bed_->now() >= next_visit_) serve();
    bed_->advance(std::min(limit, next_visit_));
  }
  bed_->throw_if_failed();
}

void Session::serve() {
  const bool visit = bed_->now() >= next_visit_;
  for (const Queue& queue : queues_) {
    const bool now_and_then = queue.polling == Polling::kNowAndThen && visit && rng_.one_in(12);
    if (queue.polling == Polling::kAtOnce || now_and_then) poll(queue);
  }
  for (size_t index = 0; index < chains_.size(); ++index) {
    if (!chains_[index].pair) continue;
    chains_[index].pair->step();
    if (chains_[index].pair->finished()) end_pair(index);
  }
  if (!visit) return;
  for (uint32_t host = 0; host < plan_->hosts.size(); ++host) take_events(host);
  if (actions_left_ > 0 && bed_->now() >= next_action_) operate();
  watch_progress();
  next_visit_ = bed_->now() + kVisitCycles * plan_->profile.cycle();
}

void Session::poll(const Queue& queue) {
  std::array<Completion, 8> polled;
  while (const size_t count = queue.cq->poll(polled)) {
    last_progress_ = bed_->now();
    for (const Completion& completion : std::span{polled}.first(count)) {
      bool taken = false;
      for (const Chain& chain : chains_) {
        const auto side =
            chain.pair ? chain.pair->side_of(queue.host, completion.qpn) : std::nullopt;
        if (!side) continue;
        const Seat& seat = chain.seats.at(*side);
        taken = queue.cq.get() == (completion.receive ? seat.receive_cq : seat.send_cq);
        chain.pair->on_completion(*side, completion);
      }
      if (!taken) bed_->fail(fmt::format("a completion of QP {} is in another CQ", completion.qpn));
    }
  }
}

void Session::take_events(uint32_t host) {
  Nic& nic = bed_->driver(host);
  if (!nic.wait_for_event(0ns)) return;
  while (const std::optional<AsyncEvent> event = nic.next_async_event()) on_event(host, *event);
  while (CompletionQueue* cq = nic.next_completion_event()) {
    for (const Queue& queue : queues_) {
      if (queue.cq.get() != cq) continue;
      if (queue.polling != Polling::kOnInterrupt) bed_->fail("a CQ that was not armed has fired");
      poll(queue);
      cq->arm();
    }
  }
}

void Session::on_event(uint32_t host, const AsyncEvent& event) {
  if (event.kind >= EventKind::kPortDown) return;
  for (const Chain& chain : chains_) {
    if (!chain.pair || event.kind > EventKind::kLostCq) continue;
    if (const auto side = chain.pair->side_of(host, event.subject)) {
      // A QP that has given up is no longer excused, but its CQ may not be polled at once.
      last_progress_ = bed_->now();
      return chain.pair->on_event(*side, event.kind);
    }
  }
  if (allows_event && allows_event(host, event)) return;
  bed_->fail(fmt::format("host {}: event {} of {}", host, name_of(event.kind), event.subject));
}

void Session::operate() {
  --actions_left_;
  ++bed_->tally()["operator actions"];
  const uint32_t host = rng_.between(0, plan_->hosts.size() - 1);
  Nic& nic = bed_->driver(host);
  const uint32_t plane = rng_.between(0, plan_->planes - 1);
  const Uplink uplink{plane, rng_.between(0, plan_->network.uplinks - 1)};
  const bool undo = rng_.one_in(3);
  const uint64_t choice = rng_.below(8);
  if (choice == 0) {
    undo ? nic.allow_plane(plane) : nic.deny_plane(plane);
  } else if (choice == 1) {
    undo ? nic.enable_port(plane) : nic.disable_port(plane);
  } else if (choice == 2) {
    undo ? nic.allow_uplink(uplink) : nic.deny_uplink(uplink);
  } else if (choice == 3) {
    const MemoryRegion fenced{bed_->domain(host), std::span<std::byte>{}, {.iova = 0}};
  } else if (const auto& pair = chains_[rng_.below(chains_.size())].pair) {
    pair->meddle();
  }
  next_action_ = bed_->now() + rng_.between<Time>(0, plan_->round_trip(0));
}

void Session::watch_progress() {
  Time allowed = 0;
  for (const Chain& chain : chains_) {
    if (chain.pair) allowed = std::max(allowed, chain.pair->wait_to_give_up());
  }
  if (bed_->now() < last_progress_ + plan_->longest_wait() + allowed) return;
  std::string text = fmt::format("no progress since {} ns", last_progress_ / kNanosecond);
  for (const Chain& chain : chains_) {
    if (chain.pair) text += chain.pair->describe();
  }
  bed_->fail(text);
}

// Frames that were already in a lane may leave after their QP has ended.
Testbed::Verdict Session::on_sent(uint32_t host, const wire::Packet& packet) {
  const bool carry = !tap || tap(host, packet);
  const bool has_ended = ended_.contains({packet.ip.dst, packet.bth.dqp});
  for (const Chain& chain : chains_) {
    const auto side = chain.pair ? chain.pair->side_of(packet) : std::nullopt;
    if (!side || (has_ended && chain.pair->is_foreign(*side, packet))) continue;
    return {.carry = chain.pair->on_packet(*side, packet) && carry};
  }
  return {.judge = !has_ended, .carry = carry};
}

void Session::on_dma(uint32_t host, const DmaBurst& burst) {
  if (burst.completion) {
    completion_landed_ = true;
    return;
  }
  const bool known = std::ranges::any_of(
      chains_, [&](const Chain& chain) { return chain.pair && chain.pair->on_dma(host, burst); });
  if (!burst.is_write) return;
  if (known) {
    last_progress_ = bed_->now();
  } else if (!allows_write || !allows_write(host, burst)) {
    bed_->fail(fmt::format("host {}: {} wrote {} bytes at {:#x}, in no region under way", host,
                           burst.bus, burst.bytes, burst.address));
  }
}

void Session::count(uint32_t host) {
  for (const char* name : {"tx_data", "resend_nack", "resend_fast", "resend_timeout", "tx_probe",
                           "rx_duplicate", "rx_no_buffer", "evs_failed"}) {
    bed_->tally()[name] += bed_->driver(host).counter(name);
  }
  if (bed_->driver(host).counter("completions_dropped") != 0)
    bed_->fail("a completion was dropped");
}

void Session::finish() {
  run_until(kNever);
  queues_.clear();
  for (uint32_t host = 0; host < plan_->hosts.size(); ++host) count(host);
  for (const Time limit = bed_->now() + plan_->longest_wait(); !bed_->idle();) {
    if (!bed_->advance(limit)) bed_->fail("a NIC is still busy long after its last QP has gone");
  }
  bed_->throw_if_failed();
}

Outcome run_plan(const Plan& plan, const std::optional<std::filesystem::path>& waveform) {
  constexpr uint32_t kPsnShiftAfterReset = 0x28'0000;
  Testbed bed{plan, waveform};
  Outcome outcome;
  try {
    bed.boot();
    if (plan.reset_at) {
      Session cut_short{bed};
      cut_short.run_until(bed.now() + *plan.reset_at);
      bed.tally()["resets under traffic"] += cut_short.finished() ? 0 : 1;
    }
    if (plan.reset_at) bed.boot();
    Session{bed, plan.reset_at ? kPsnShiftAfterReset : 0}.finish();
  } catch (const std::runtime_error& error) {
    outcome.failure = error.what();
  }
  outcome.tally = bed.tally();
  outcome.cycles = bed.cycles();
  return outcome;
}

std::string repeat_command(const Plan& plan) {
  return fmt::format("scripts/soak {0} --profile {1} --models {2} --waveform seed-{0}.fst",
                     plan.seed, plan.profile.name, name_of(plan.models));
}

}  // namespace mrc::sim::trial
