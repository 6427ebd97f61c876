#include "sim/job/rehearsal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

#include "sim/job/mailbox.hpp"
#include "sim/job/scheduler.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kFaultsShown = 6;

std::string describe_receive(const Mailbox::Envelope& envelope) {
  const auto [iteration, source, tag] = envelope;
  return fmt::format("from {} with {}",
                     source == Operation::kAny ? "any rank" : fmt::format("rank {}", source),
                     tag == Operation::kAny ? "any tag" : fmt::format("tag {}", tag));
}

/// Refuses a message that is longer than every receive that could take it.
void check_message_sizes(const JobGraph& graph) {
  std::vector<std::map<Mailbox::Envelope, uint64_t>> largest(graph.ranks);
  for (uint32_t rank = 0; rank < graph.ranks; ++rank) {
    for (const Operation& receive : graph.program(rank).operations) {
      if (receive.kind != Operation::Kind::kReceive) continue;
      uint64_t& bytes = largest[rank][{0, graph.peer(receive, rank), receive.tag}];
      bytes = std::max(bytes, receive.amount);
    }
  }
  for (uint32_t rank = 0; rank < graph.ranks; ++rank) {
    for (const Operation& send : graph.program(rank).operations) {
      if (send.kind != Operation::Kind::kSend) continue;
      const uint32_t peer = graph.peer(send, rank);
      std::optional<uint64_t> room;
      for (const Mailbox::Envelope& pattern : Mailbox::patterns_of({0, rank, send.tag})) {
        const auto found = largest[peer].find(pattern);
        if (found != largest[peer].end()) room = std::max(room.value_or(0), found->second);
      }
      if (!room || send.amount <= *room) continue;
      graph.program(rank).refuse(
          send, rank,
          fmt::format("an unmatched send: it has {} bytes, and rank {} receives at most {} {}",
                      send.amount, peer, *room, describe_receive({0, rank, send.tag})));
    }
  }
}

// A collective runs here only once all its ranks are ready for it. So the order in which each rank
// meets its sends and collectives is one in which the whole job gets through.
class Rehearsal {
 public:
  explicit Rehearsal(Job& job) : job_{&job}, graph_{&job.graph} {
    for (uint32_t rank = 0; rank < graph_->ranks; ++rank) {
      const Program& program = graph_->program(rank);
      ranks_.push_back({Scheduler{program, Scheduler::Collectives::kWhenReady}, Mailbox{program}});
    }
  }

  void run() {
    for (uint32_t rank = 0; rank < ranks_.size(); ++rank) {
      ranks_[rank].scheduler.begin();
      start_ready(rank);
    }
    while (!finishes_.empty()) {
      const auto [time, rank, index] = finishes_.top();
      finishes_.pop();
      now_ = time;
      if (operation(rank, index).kind == Operation::Kind::kSend) deliver(rank, index);
      ranks_[rank].scheduler.finish(index);
      start_ready(rank);
    }
  }

  /// A line for each of the first few things that were left undone.
  [[nodiscard]] std::vector<std::string> faults() const {
    std::vector<std::string> lines;
    std::vector<std::string> consequences;
    for (uint32_t rank = 0; rank < ranks_.size() && lines.size() < kFaultsShown; ++rank) {
      const auto message = ranks_[rank].mailbox.unclaimed();
      if (message && !has_unstarted_receive(rank, message->envelope)) {
        lines.push_back(describe_unclaimed(*message, rank));
      }
      const std::optional<uint32_t> index = first_waiting(rank);
      if (!index) continue;
      const bool enough = consequences.size() >= kFaultsShown;
      if (enough && operation(rank, *index).kind != Operation::Kind::kReceive) continue;
      const auto awaited = find_awaited(rank, *index);
      if (enough && awaited) continue;
      (awaited ? consequences : lines).push_back(describe_wait(rank, *index, awaited));
    }
    return lines.empty() ? consequences : lines;
  }

 private:
  struct RankState {
    Scheduler scheduler;
    Mailbox mailbox;
    Time collectives_end = 0;
  };
  /// A rank, and one of its operations.
  using Place = std::pair<uint32_t, uint32_t>;

  [[nodiscard]] const Operation& operation(uint32_t rank, uint32_t index) const {
    return graph_->program(rank).operations[index];
  }
  [[nodiscard]] Time duration(uint32_t rank, uint32_t index) const {
    return static_cast<Time>(job_->least_time(operation(rank, index), rank));
  }
  [[nodiscard]] Mailbox::Envelope wanted_by(uint32_t rank, const Operation& receive) const {
    return {0, graph_->peer(receive, rank), receive.tag};
  }
  static bool fits(const Mailbox::Envelope& message, const Mailbox::Envelope& receive) {
    return std::ranges::count(Mailbox::patterns_of(message), receive) != 0;
  }

  void start_ready(uint32_t rank) {
    while (const std::optional<uint32_t> index = ranks_[rank].scheduler.next()) {
      const Operation& started = operation(rank, *index);
      if (started.kind == Operation::Kind::kCollective) {
        join(rank, *index);
      } else if (started.kind != Operation::Kind::kReceive ||
                 ranks_[rank].mailbox.post({wanted_by(rank, started), *index})) {
        finishes_.emplace(now_ + duration(rank, *index), rank, *index);
      }
      if (started.kind == Operation::Kind::kSend && !graph_->program(rank).groups.empty()) {
        job_->ranks[rank].turns.push_back(*index);
      }
    }
  }

  void deliver(uint32_t rank, uint32_t index) {
    const Operation& send = operation(rank, index);
    const uint32_t peer = graph_->peer(send, rank);
    if (const auto receive = ranks_[peer].mailbox.deliver({{0, rank, send.tag}, index})) {
      finishes_.emplace(now_, peer, receive->id);
    }
  }

  void join(uint32_t rank, uint32_t index) {
    const uint32_t group = job_->group_of(operation(rank, index), rank);
    const auto gathering = gatherings_.try_emplace({group, operation(rank, index).tag}).first;
    std::vector<Place>& members = gathering->second;
    members.emplace_back(rank, index);
    if (members.size() < job_->groups[group].ranks.size()) return;

    Time start = now_;
    Time longest = 0;
    for (const auto& [member, node] : members) {
      start = std::max(start, ranks_[member].collectives_end);
      longest = std::max(longest, duration(member, node));
    }
    for (const auto& [member, node] : members) {
      ranks_[member].collectives_end = start + longest;
      job_->ranks[member].turns.push_back(node);
      finishes_.emplace(start + longest, member, node);
    }
    gatherings_.erase(gathering);
  }

  /// The first of a rank's operations that never started and for which `wanted` holds.
  [[nodiscard]] std::optional<Place> find_unstarted(uint32_t rank, Operation::Kind kind,
                                                    const auto& wanted) const {
    if (ranks_[rank].scheduler.done()) return std::nullopt;
    for (const uint32_t index : graph_->program(rank).order) {
      const Operation& each = operation(rank, index);
      if (each.kind == kind && !ranks_[rank].scheduler.started(index) && wanted(each)) {
        return Place{rank, index};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_unstarted_receive(uint32_t rank, const Mailbox::Envelope& message) const {
    const auto takes = [&](const Operation& each) { return fits(message, wanted_by(rank, each)); };
    return find_unstarted(rank, Operation::Kind::kReceive, takes).has_value();
  }

  [[nodiscard]] std::optional<uint32_t> first_waiting(uint32_t rank) const {
    const Scheduler& scheduler = ranks_[rank].scheduler;
    for (const uint32_t index : graph_->program(rank).order) {
      if (scheduler.started(index) && !scheduler.finished(index)) return index;
    }
    return std::nullopt;
  }

  /// The send, or the other rank's collective, that would have ended a wait.
  [[nodiscard]] std::optional<Place> find_awaited(uint32_t rank, uint32_t index) const {
    const Operation& waiting = operation(rank, index);
    const bool receives = waiting.kind == Operation::Kind::kReceive;
    for (uint32_t other = 0; other < ranks_.size(); ++other) {
      const uint32_t source = receives ? graph_->peer(waiting, rank) : Operation::kAny;
      if (source != Operation::kAny && source != other) continue;
      const auto matches = [&](const Operation& each) {
        return receives ? graph_->peer(each, other) == rank &&
                              fits({0, other, each.tag}, wanted_by(rank, waiting))
                        : each.tag == waiting.tag &&
                              job_->group_of(each, other) == job_->group_of(waiting, rank);
      };
      const Operation::Kind kind = receives ? Operation::Kind::kSend : waiting.kind;
      if (const auto found = find_unstarted(other, kind, matches)) return found;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string describe_wait(uint32_t rank, uint32_t index,
                                          const std::optional<Place>& awaited) const {
    const Operation& waiting = operation(rank, index);
    const std::string place = graph_->program(rank).locate(waiting, rank);
    if (!awaited) {
      return fmt::format("{}: an unmatched receive: no message is left for it {}", place,
                         describe_receive(wanted_by(rank, waiting)));
    }
    const auto [other, node] = *awaited;
    return fmt::format(
        "{}: a deadlock, in a cycle of ranks: it waits for rank {}, {}, which can "
        "never start",
        place, other, graph_->program(other).label(operation(other, node)));
  }

  [[nodiscard]] std::string describe_unclaimed(const Mailbox::Entry& message, uint32_t rank) const {
    const uint32_t sender = message.envelope.source;
    return fmt::format("{}: an unmatched send: rank {} has no receive left {}",
                       graph_->program(sender).locate(operation(sender, message.id), sender), rank,
                       describe_receive(message.envelope));
  }

  using Finish = std::tuple<Time, uint32_t, uint32_t>;  // With the rank and its operation.

  Job* job_;
  const JobGraph* graph_;
  std::vector<RankState> ranks_;
  std::priority_queue<Finish, std::vector<Finish>, std::greater<>> finishes_;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Place>> gatherings_;  // By group and number.
  Time now_ = 0;
};

}  // namespace

void rehearse(Job& job) {
  const auto communicates = [](const Program& program) {
    using enum Operation::Kind;
    return program.has(kCollective) || program.has(kSend) || program.has(kReceive);
  };
  if (std::ranges::none_of(job.graph.programs, communicates)) return;
  check_message_sizes(job.graph);
  Rehearsal rehearsal{job};
  rehearsal.run();
  const std::vector<std::string> faults = rehearsal.faults();
  if (!faults.empty()) throw InputError{fmt::to_string(fmt::join(faults, "\n"))};
}

}  // namespace mrc::sim
