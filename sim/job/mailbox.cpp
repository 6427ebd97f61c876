#include "sim/job/mailbox.hpp"

#include <span>

namespace mrc::sim {

Mailbox::Mailbox(const Program& program) {
  for (const Operation& operation : program.operations) {
    if (operation.kind != Operation::Kind::kReceive) continue;
    if (operation.peer == Operation::kAny || operation.tag == Operation::kAny) patterns_ = 4;
  }
}

std::array<Mailbox::Envelope, 4> Mailbox::patterns_of(const Envelope& message) {
  const auto [iteration, source, tag] = message;
  return {{message,
           {iteration, source, Operation::kAny},
           {iteration, Operation::kAny, tag},
           {iteration, Operation::kAny, Operation::kAny}}};
}

Mailbox::Queues::iterator Mailbox::oldest(Queues& queues, const Envelope& envelope) {
  const auto found = queues.lower_bound({envelope, 0});
  return found != queues.end() && found->first.first == envelope ? found : queues.end();
}

std::optional<Mailbox::Entry> Mailbox::deliver(const Entry& message) {
  const std::array<Envelope, 4> all = patterns_of(message.envelope);
  const auto patterns = std::span{all}.first(patterns_);
  auto best = receives_.end();
  for (const Envelope& pattern : patterns) {
    const auto found = oldest(receives_, pattern);
    if (found == receives_.end()) continue;
    if (best == receives_.end() || found->first.second < best->first.second) best = found;
  }
  if (best != receives_.end()) return receives_.extract(best).mapped();
  ++sequence_;
  for (const Envelope& pattern : patterns) messages_.try_emplace({pattern, sequence_}, message);
  return std::nullopt;
}

std::optional<Mailbox::Entry> Mailbox::post(const Entry& receive) {
  const auto found = oldest(messages_, receive.envelope);
  if (found == messages_.end()) {
    receives_.try_emplace({receive.envelope, ++sequence_}, receive);
    return std::nullopt;
  }
  const uint64_t sequence = found->first.second;
  const Entry message = found->second;
  for (const Envelope& pattern : patterns_of(message.envelope))
    messages_.erase({pattern, sequence});
  return message;
}

std::optional<Mailbox::Entry> Mailbox::unclaimed() const {
  if (messages_.empty()) return std::nullopt;
  return messages_.begin()->second;
}

}  // namespace mrc::sim
