#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/fast/queue_pair.hpp"

namespace mrc::sim::fast {

struct Core;
struct Job;

/// The sending half of every queue pair.
class Requester {
 public:
  explicit Requester(Core& core) : core_{core} {}

  // sending.cpp: from a doorbell to packets, and from there to completions.
  void load(QueuePair& qp, uint32_t psn, layout::FirstNumbers numbers);
  void on_window_written(QueuePair& qp);
  void ring(QueuePair& qp, uint16_t doorbell);
  void flush(QueuePair& qp);
  /// The next new packet of the queue pair whose turn it is, if any may send.
  std::optional<Job> issue();
  /// Until then the segmenter is busy with a turn, so another queue pair may still join the round.
  [[nodiscard]] Time busy_until() const;
  [[nodiscard]] Time next_issue() const { return next_issue_; }
  /// A message cannot be sent. Those before it may still succeed.
  void fault(QueuePair& qp, uint64_t message, layout::CompletionStatus status);
  [[nodiscard]] bool has_outstanding() const { return open_messages_ != 0; }

  // fetching.cpp
  /// Timer kFetch.
  void end_fetches();

  // feedback.cpp: what the peer's replies say.
  void on_sack(QueuePair& qp, const wire::Packet& packet, uint32_t lane);
  void on_ack(QueuePair& qp, const wire::Packet& packet);

  // resending.cpp
  void on_nack(QueuePair& qp, const wire::Packet& packet);
  /// Timer kResender.
  void resend_next();

  // signals.cpp: the way to congestion control.
  /// Timer kCongestion.
  void weigh_next();

  // recovery.cpp: what silence says.
  void on_sent(const Job& job, Path path, uint32_t entropy);
  /// Timer kReview.
  void review_next();
  /// Whether it has packets outstanding, and has not waited so long that it spares the fabric.
  [[nodiscard]] bool is_trying(const QueuePair& qp) const;
  [[nodiscard]] bool may_probe_paths(const QueuePair& qp) const;

 private:
  static constexpr Position kTurnPackets = 4;

  struct Fetch {
    Time ends = 0;
    QueuePair* qp = nullptr;
  };
  struct Nack {
    QueuePair* qp = nullptr;
    uint32_t epoch = 0;
    wire::Neth neth;
    bool rtx = false;
  };
  struct Signal {
    QueuePair* qp = nullptr;
    uint32_t epoch = 0;
    std::optional<LossSignal> loss;  ///< Otherwise it stands for the QP's `unweighed`.
  };
  /// How far the scan at the front of `scans_` has come.
  struct Scan {
    Position next = 0;
    int64_t bytes = 0;  ///< Of the missing packets before that.
  };
  /// Finds the next moment at which a review could decide something.
  struct Deadlines {
    bool reached(Time time) {
      if (time > now) next = std::min(next, time);
      return time <= now;
    }

    Time now = 0;
    Time next = kNever;
  };

  void fetch(QueuePair& qp, bool has_turn = false);
  [[nodiscard]] Time next_fetch() const;
  void read_requests(QueuePair& qp, uint32_t count);
  void plan_fetches();
  void queue_copy(QueuePair& qp, Position position, Time start, bool duplicate);

  void wake(QueuePair& qp, Time delay);
  std::optional<uint32_t> next_packet_bytes(QueuePair& qp) const;
  static bool fits_mpr(const QueuePair& qp, Position position);
  static bool window_has_room(const QueuePair& qp, int64_t taken);
  static bool window_allows(const QueuePair& qp, Position position, uint32_t bytes);
  bool begin_message(QueuePair& qp);
  [[nodiscard]] layout::CompletionStatus check(const QueuePair& qp, const Message& message) const;
  Job cut_packet(QueuePair& qp, uint32_t bytes);

  // turns.cpp
  void pass_turn(QueuePair& qp, Position packets_sent);
  bool leads(const QueuePair& qp);

  void complete(QueuePair& qp, layout::CompletionStatus status);
  void close_messages(uint64_t count);
  void fail(QueuePair& qp, uint64_t message, layout::CompletionStatus status);

  static void mark_arrived(SendHalf& send, Position position);
  void note_calm(QueuePair& qp, bool calm);
  void advance(QueuePair& qp, Position cack);
  void mark_sacked(QueuePair& qp, const wire::Packet& packet, Position cack);
  static int64_t credit_bytes(SendHalf& send, const wire::Seth& seth, Position cack);
  void follow_offer(QueuePair& qp, const wire::Seth& seth, Position cack);
  std::optional<Time> note_probe_answer(QueuePair& qp, uint16_t id);
  void note_overload(QueuePair& qp, const Slot& slot, Position position, wire::NackReason reason);
  void cut_overload(QueuePair& qp) const;
  static void ease_overload(QueuePair& qp);
  void on_nak(QueuePair& qp, const wire::Packet& packet);
  /// Returns whether it resent the packet.
  bool take_nack(const Nack& nack);

  void signal_sack(QueuePair& qp, const SackSignal& sack);
  void signal_loss(QueuePair& qp, uint32_t bytes, bool trimmed);
  void queue_signal(const Signal& signal);
  void weigh(const Signal& signal);

  void plan_resender();
  void begin_scan(QueuePair& qp);
  bool scan(QueuePair& qp, uint32_t most_packets);
  bool may_resend(QueuePair& qp, const Slot& slot, Deadlines& deadlines);
  void resend(QueuePair& qp, Position position, Time start);

  void review_by(QueuePair& qp, Time time);
  void plan_reviews();
  void review(QueuePair& qp);
  void declare_if_lost(QueuePair& qp, Position position, Deadlines& deadlines);
  bool is_overtaken_for_good(QueuePair& qp, Position position, Deadlines& deadlines);
  static bool is_lost_by_probe(const QueuePair& qp, const Slot& slot, Deadlines& deadlines);
  static Time probe_age(const QueuePair& qp, bool first_copy);
  void probe_if_due(QueuePair& qp, Time sent, bool first_copy, Deadlines& deadlines);
  void draw_ack_if_due(QueuePair& qp, Deadlines& deadlines);
  void declare_lost(QueuePair& qp, Position position, Slot::Cause cause);
  bool order_resend(QueuePair& qp, Position position, Slot::Cause cause);
  static Time timeout_of(const QueuePair& qp, const Slot& slot);
  static bool is_overloaded(const SendHalf& send);
  static bool is_calm(const QueuePair& qp);
  [[nodiscard]] bool is_eager(const QueuePair& qp) const;
  [[nodiscard]] Time stall_of(const QueuePair& qp) const;

  Core& core_;
  RingQueue<Fetch> fetches_;
  RingQueue<QueuePair*> waiting_to_fetch_;
  RingQueue<QueuePair*> round_;
  const QueuePair* last_in_turn_ = nullptr;  // If the latest packet ended its turn.
  Time next_issue_ = 0;
  uint64_t open_messages_ = 0;

  RingQueue<Nack> nacks_;
  RingQueue<QueuePair*> scans_;
  Scan scan_;
  uint32_t nacks_in_row_ = 0;
  bool sack_waits_ = false;  // SACKs that are stuck behind a gap take one turn between two NACKs.
  Time resender_free_ = 0;

  RingQueue<Signal> signals_;
  Time congestion_free_ = 0;

  // See "Sharing the sender's link" in docs/concepts/congestion.md.
  uint64_t packets_issued_ = 0;
  uint64_t long_turns_until_ = 0;
  const QueuePair* leader_ = nullptr;

  using Review = std::pair<Time, uint32_t>;  // It has lapsed unless that QP's `review_at` agrees.
  std::priority_queue<Review, std::vector<Review>, std::greater<>> reviews_;
};

}  // namespace mrc::sim::fast
