#include "sim/job/run/rank_runner.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim {
namespace {

/// After this many operations the host gets a turn, so that the run can be interrupted.
constexpr uint32_t kMostAhead = 1 << 16;

}  // namespace

RankRunner::RankRunner(const Job& job, uint32_t rank, uint64_t seed, RankHost& host)
    : job_{&job},
      program_{&job.graph.program(rank)},
      rank_{rank},
      host_{&host},
      scheduler_{*program_, Scheduler::Collectives::kWhenAllowed},
      mailbox_{*program_},
      communicator_{job, rank, seed, host, *this},
      clock_{job.settings.start} {}

void RankRunner::start() {
  begin_iteration();
  wake_at(clock_);
}

void RankRunner::wake_at(Time time) {
  if (time >= wake_) return;
  wake_ = time;
  host_->call_at(time, [this, time] {
    if (wake_ == time) wake_ = kNever;
    run();
  });
}

void RankRunner::run() {
  const Time now = host_->now();
  for (uint32_t ahead = 0; !stopped_;) {
    start_ready();
    const bool ended = record_.iteration_ends.size() == job_->settings.iterations;
    if (clock_ > now && (ended || !unbegun_.empty())) return wake_at(clock_);
    if (ended) {
      record_.finish = clock_;
      record_.cause = cause_;
      stopped_ = true;
      return host_->on_finished();
    }
    if (scheduler_.done()) {
      record_.iteration_ends.push_back(clock_);
      if (record_.iteration_ends.size() != job_->settings.iterations) begin_iteration();
      continue;
    }
    for (const uint32_t activity : std::exchange(unbegun_, {})) begin(activity);

    if (finishes_.empty()) return;
    const Finish next = finishes_.top();
    if (next.time > now && (communicating_ != 0 || ++ahead > kMostAhead)) return wake_at(next.time);
    finishes_.pop();
    finish(next);
  }
}

void RankRunner::begin_iteration() {
  scheduler_.begin();
  turn_ = 0;
  turn_given_ = false;
  pass_turns();
}

void RankRunner::pass_turns() {
  const std::vector<uint32_t>& turns = job_->ranks[rank_].turns;
  for (; turn_ < turns.size() && scheduler_.finished(turns[turn_]); ++turn_) turn_given_ = false;
  if (turn_ == turns.size() || std::exchange(turn_given_, true)) return;
  if (program_->operations[turns[turn_]].kind == Operation::Kind::kCollective) {
    scheduler_.allow(turns[turn_]);
  }
}

void RankRunner::start_ready() {
  while (const std::optional<uint32_t> index = scheduler_.next()) {
    const Operation& operation = program_->operations[*index];
    if (operation.kind == Operation::Kind::kCompute) {
      ++computing_;
      finishes_.push({clock_ + static_cast<Time>(operation.amount), sequence_++, *index, cause_});
      continue;
    }
    ++communicating_;
    unbegun_.push_back(static_cast<uint32_t>(record_.activities.size()));
    record_.activities.push_back({.operation = *index,
                                  .iteration = static_cast<uint32_t>(record_.iteration_ends.size()),
                                  .start = clock_,
                                  .cause = cause_});
  }
}

void RankRunner::begin(uint32_t activity) {
  Activity& begun = record_.activities[activity];
  const Operation& operation = program_->operations[begun.operation];
  if (operation.kind == Operation::Kind::kCollective) {
    const bool alone = job_->groups[job_->group_of(operation, rank_)].ranks.size() == 1;
    if (alone) return finish_at(clock_, activity);
    return communicator_.begin_collective(operation, begun.iteration, activity);
  }
  const uint32_t peer = job_->graph.peer(operation, rank_);
  if (operation.kind == Operation::Kind::kReceive) {
    if (mailbox_.post({{begun.iteration, peer, operation.tag}, activity}))
      finish_at(clock_, activity);
  } else if (peer != rank_) {
    begun.peer = peer;
    communicator_.begin_send(begun.operation, activity);
  } else {
    finish_at(clock_, activity);
    if (const auto receive = mailbox_.deliver({{begun.iteration, rank_, operation.tag}})) {
      // It waited for its own rank, and not for the network.
      record_.activities[receive->id].start = clock_;
      record_.activities[receive->id].cause = activity;
      finish_at(clock_, receive->id);
    }
  }
}

void RankRunner::finish_at(Time time, uint32_t activity) {
  finishes_.push({time, sequence_++, record_.activities[activity].operation, activity});
}

void RankRunner::on_transferred(uint32_t activity, const Transfer* slowest) {
  if (slowest != nullptr) {
    record_.activities[activity].peer = slowest->pipe().to.value();
    record_.activities[activity].backlog = slowest->backlog();
  }
  finish_at(host_->now(), activity);
  wake_at(host_->now());
}

void RankRunner::on_message(const Mailbox::Entry& message) {
  const std::optional<Mailbox::Entry> receive = mailbox_.deliver(message);
  if (!receive) return;
  record_.activities[receive->id].peer = message.envelope.source;
  record_.activities[receive->id].message = message.id;
  finish_at(host_->now(), receive->id);
  wake_at(host_->now());
}

void RankRunner::finish(const Finish& event) {
  std::vector<RankRecord::Interval>& intervals = record_.computing;
  if (computing_ != 0 && event.time > clock_) {
    if (intervals.empty() || intervals.back().finish != clock_) intervals.push_back({clock_});
    intervals.back().finish = event.time;
  }
  clock_ = event.time;
  cause_ = event.activity;
  scheduler_.finish(event.operation);
  if (program_->operations[event.operation].kind == Operation::Kind::kCompute) {
    --computing_;
    return;
  }
  --communicating_;
  record_.activities[event.activity].finish = clock_;
  pass_turns();
}

RankRecord RankRunner::record(Time now) const {
  RankRecord record = record_;
  std::erase_if(record.iteration_ends, [now](Time end) { return end > now; });
  std::erase_if(record.computing, [now](const auto& interval) { return interval.start >= now; });
  if (!record.computing.empty()) {
    record.computing.back().finish = std::min(record.computing.back().finish, now);
  }
  record.activities.resize(record.activities.size() - unbegun_.size());
  record.fabric_bytes = communicator_.bytes_sent(false);
  record.bytes = record.fabric_bytes + communicator_.bytes_sent(true);
  return record;
}

}  // namespace mrc::sim
