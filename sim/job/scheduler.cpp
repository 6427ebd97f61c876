#include "sim/job/scheduler.hpp"

#include <utility>

namespace mrc::sim {

Scheduler::Scheduler(const Program& program, Collectives collectives)
    : program_{&program},
      collectives_{collectives},
      waits_(program.operations.size()),
      streams_(program.streams) {}

void Scheduler::begin() {
  unfinished_ = waits_.size();
  for (uint32_t index = 0; index < waits_.size(); ++index) {
    const bool gated = collectives_ == Collectives::kWhenAllowed &&
                       program_->operations[index].kind == Operation::Kind::kCollective;
    waits_[index] = static_cast<uint32_t>(program_->prerequisites[index].size()) + (gated ? 1 : 0);
    if (waits_[index] == 0) make_ready(index);
  }
}

std::optional<uint32_t> Scheduler::next() {
  while (!listed_.empty()) {
    Stream& stream = streams_[listed_.top()];
    if (stream.held || stream.ready.empty()) {
      stream.listed = false;
      listed_.pop();
      continue;
    }
    const auto [holds, operation] = stream.ready.top();
    stream.ready.pop();
    stream.held = holds;
    waits_[operation] = kStarted;
    for (const uint32_t after : program_->dependents[Dependency::start_of(operation)]) {
      satisfy(after);
    }
    return operation;
  }
  return std::nullopt;
}

void Scheduler::finish(uint32_t operation) {
  waits_[operation] = kFinished;
  --unfinished_;
  if (holds_stream(operation)) {
    streams_[stream_of(operation)].held = false;
    list(stream_of(operation));
  }
  for (const uint32_t after : program_->dependents[Dependency::finish_of(operation)])
    satisfy(after);
}

uint16_t Scheduler::stream_of(uint32_t operation) const {
  const Operation& node = program_->operations[operation];
  const bool exempt =
      collectives_ == Collectives::kWhenReady && node.kind == Operation::Kind::kCollective;
  return exempt ? Operation::kNoStream : node.stream;
}

bool Scheduler::holds_stream(uint32_t operation) const {
  return stream_of(operation) != Operation::kNoStream &&
         (program_->sends_hold_streams ||
          program_->operations[operation].kind != Operation::Kind::kSend);
}

void Scheduler::satisfy(uint32_t operation) {
  if (--waits_[operation] == 0) make_ready(operation);
}

void Scheduler::make_ready(uint32_t operation) {
  streams_[stream_of(operation)].ready.emplace(holds_stream(operation), operation);
  list(stream_of(operation));
}

void Scheduler::list(uint16_t stream) {
  if (!std::exchange(streams_[stream].listed, true)) listed_.push(stream);
}

}  // namespace mrc::sim
