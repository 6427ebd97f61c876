// All that the model keeps for one queue pair.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "mrc/layout/rings.hpp"
#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/fast/parts/read_ahead.hpp"
#include "sim/nic/fast/parts/tables.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::fast {

/// A packet's place in its connection. It starts at 0 and, unlike a PSN, never wraps.
using Position = int64_t;

inline constexpr uint32_t kMostMessageBytes = 1U << 31;
inline constexpr uint32_t kEndpointQpn = 2;
/// A requester expects a SACK for this many without asking.
inline constexpr int64_t kBytesThatDrawSack = 32 << 10;
inline constexpr int64_t kCreditUnit = 256;

/// The fabric is calm after so many SACKs in a row that show no congestion.
inline constexpr uint32_t kSacksToCalm = 15;

/// What a SACK's `m` says of a path.
enum Verdict : uint8_t { kNoVerdict, kSkipOnce, kAlwaysSkip };

inline uint64_t address_of(const layout::GatherEntry& entry) {
  return uint64_t{entry.address_high} << 32 | entry.address_low;
}

struct Numbering {
  uint32_t first_psn = 0;
  uint32_t first_msn = 0;

  [[nodiscard]] uint32_t psn(Position position) const {
    return static_cast<uint32_t>(first_psn + position) & wire::kPsnMask;
  }
  [[nodiscard]] Position position(uint32_t of_psn, Position near) const {
    return near - wire::psn_distance(of_psn, psn(near));  // Half way round counts as ahead.
  }
  /// What an ACK says once so many messages are finished.
  [[nodiscard]] uint32_t last_msn(uint64_t messages) const {
    return static_cast<uint32_t>(first_msn - 1 + messages) & wire::kPsnMask;
  }
};

/// A send request, from its fetch to its completion.
struct Message {
  static constexpr uint32_t kDataWords =
      layout::SendRequest::kSlotWords - layout::SendRequest::kGatherWord;

  layout::RequestHeader header;
  std::array<uint32_t, kDataWords> data{};  ///< The gather list, or inline data.
  Time fetched = 0;
  bool unreadable = false;
  // Set as its first packet is issued.
  Position first = 0;
  Position end = 0;
  uint16_t rqmsn = 0;
  ReadAhead ahead;

  [[nodiscard]] bool has_immediate() const {
    return header.control.opcode == layout::RequestOpcode::kWriteWithImmediate;
  }
  /// The bytes in one of its packets, which count from 0.
  [[nodiscard]] uint32_t payload_of(Position packet, uint32_t mtu) const {
    return static_cast<uint32_t>(std::min<int64_t>(header.length - packet * mtu, mtu));
  }
  [[nodiscard]] layout::GatherEntry gather(uint32_t entry) const {
    return layout::GatherEntry::unpack(&data[size_t{entry} * layout::GatherEntry::kWords]);
  }
  /// Calls `visit` with the key, address and size of each piece of some bytes that are not inline,
  /// and returns how many there are.
  uint32_t for_each_piece(uint64_t offset, uint64_t bytes, const auto& visit) const {
    uint32_t pieces = 0;
    for (uint32_t index = 0; bytes != 0 && !header.control.is_inline; ++index) {
      const layout::GatherEntry entry = gather(index);
      const uint64_t skipped = std::min<uint64_t>(offset, entry.length);
      const uint64_t size = std::min(entry.length - skipped, bytes);
      offset -= skipped;
      bytes -= size;
      if (size == 0) continue;
      visit(entry.key, address_of(entry) + skipped, size);
      ++pieces;
    }
    return pieces;
  }
};

/// A packet that the cumulative PSN has not passed.
struct Slot {
  enum State : uint8_t { kInNic, kSent, kToResend, kArrived };
  enum Cause : uint8_t { kNack, kOvertaken, kTimeout };

  Time sent = 0;  ///< Of its latest copy, as are the next three.
  uint32_t entropy = 0;
  uint8_t plane = 0;
  uint8_t ev = 0;
  uint16_t bytes = 0;  ///< Nominal.
  uint16_t resends = 0;
  State state = kInNic;
  Cause cause = kNack;  ///< Of its latest resend.
};

/// The window in packets of docs/concepts/congestion.md.
struct OverloadWindow {
  uint32_t packets = 0;  ///< From the cumulative PSN on. 0 while it is open.
  uint32_t clean_rounds = 0;
  Position round_end = 0;
  // Of the latest NACK.
  Position backlog_end = 0;  ///< The next packet to be sent.
  bool trimmed = false;

  [[nodiscard]] bool excludes(Position offset) const { return packets != 0 && offset >= packets; }
};

struct SendHalf {
  struct Failure {
    uint64_t message = 0;
    layout::CompletionStatus status{};
    Time deadline = 0;  ///< Earlier messages may succeed until then.
  };
  static constexpr uint32_t kProbesKept = 256;

  Numbering numbers;
  bool stopped = false;
  std::optional<Failure> failure;

  // Messages count from the connection's first.
  uint16_t doorbell = 0;
  uint64_t completed = 0;
  uint64_t begun = 0;           ///< Those with a packet.
  RingQueue<Message> messages;  ///< From `completed` on.
  bool wants_fetch = false;
  uint16_t next_rqmsn = 0;
  uint32_t immediates = 0;  ///< Begun, and not completed.

  Position cack = 0;  ///< The first that is not known to have arrived.
  Position next = 0;
  Position message_end = 0;  ///< Of the latest begun.
  Position last_short = -1;
  RingQueue<Slot> slots;  ///< From `cack` to `next`.
  bool has_turn = false;  ///< It is in the round.
  Time woken = 0;
  Time asked = kLongAgo;  ///< For a SACK, with the packet `asked_with`.
  Position asked_with = -1;
  uint32_t sparse_sacks = 0;  ///< Those still to come before the peer is trusted to send enough.

  std::unique_ptr<CongestionControl> congestion;  ///< Null for a fixed window.
  OverloadWindow overload;
  uint32_t offered_mpr = 0;  ///< 0 if there has been no offer.
  Position offer_cack = 0;
  uint32_t under_way = 0;  ///< Packets that have neither arrived nor been given up.
  int64_t charged = 0;     ///< Bytes, with each packet counted once.
  int64_t settled = 0;     ///< The same, when all had last arrived.
  Position settled_cack = 0;
  int64_t credited = 0;  ///< By the peer's count, whose latest value is `received_units`.
  uint32_t received_units = 0;
  int64_t bytes_to_resend = 0;

  uint32_t nacks_waiting = 0;
  uint8_t scans_due = 0;     ///< One that waits for the engine or has it, and at most one more.
  bool has_backlog = false;  ///< Its last scan ended at the edge of a window.
  std::optional<SackSignal> unweighed;  ///< It waits for congestion control.
  Position highest_arrived = -1;
  Time last_sent = kLongAgo;
  Time latest_arrived = kLongAgo;  ///< When the latest packet or probe that has arrived was sent.
  Time latest_probe_answered = kLongAgo;  ///< Likewise.
  Time latest_quick_probe = kLongAgo;     ///< The same, of those that met no queue.
  uint32_t calm_sacks = 0;                ///< Since a mark, a trim or a long round trip.
  Position eager_until = 0;
  uint32_t losses_since_sack = 0;

  Time review_at = kNever;
  Time moved = 0;  ///< When a timer or a NACK first finds the cumulative PSN where it is.
  Time answered = 0;
  bool probes_count_as_answers = true;
  Time probed = kLongAgo;
  uint16_t probe_id = 0;
  RingQueue<Time> probe_times;  ///< Of the latest, up to `probe_id`.
  std::optional<Time> awaits_ack_since;
  Time ack_asked = 0;
  Time ack_timer_began = 0;
  uint32_t ack_timeouts = 0;

  Slot& slot(Position position) { return slots[static_cast<size_t>(position - cack)]; }
  Slot* find(Position position) {
    return position >= cack && position < next ? &slot(position) : nullptr;
  }
  Message& message(uint64_t number) { return messages[number - completed]; }
  /// The number of the message that has this packet, which has been cut.
  uint64_t message_with(Position position) {
    uint64_t number = completed;
    for (uint64_t step = std::bit_floor(begun - completed); step != 0; step /= 2) {
      if (number + step < begun && message(number + step).first <= position) number += step;
    }
    return number;
  }
  [[nodiscard]] uint16_t msn(uint64_t number) const {
    return static_cast<uint16_t>(numbers.first_msn + number);
  }
  [[nodiscard]] uint64_t fetched() const { return completed + messages.size(); }
  [[nodiscard]] bool has_unsent() const { return next != message_end || doorbell != msn(begun); }
  /// A peer rounds its count up, so this can be just below 0.
  [[nodiscard]] int64_t in_flight() const {
    const int64_t units = (std::max(credited, settled) + kCreditUnit - 1) / kCreditUnit;
    return charged - units * kCreditUnit - bytes_to_resend;
  }
};

/// What a reply says of the packet that drew it.
struct Request {
  Position position = 0;  ///< For a probe, its id.
  Time arrived = 0;
  uint32_t entropy = 0;
  wire::Timestamp timestamp;
  uint16_t source_port = 0;
  uint16_t udp_length = 0;
  uint8_t lane = 0;
  bool probe = false;
  bool marked = false;
  bool rtx = false;
};

struct ReceiveHalf {
  struct Arrival {
    enum State : uint8_t { kMissing, kAccepted, kCommitted };

    State state = kMissing;
    bool asks = false;
    bool ends = false;
    bool has_immediate = false;
    bool solicited = false;
    uint32_t immediate = 0;
    uint32_t length = 0;
  };
  struct Fault {
    Position position = 0;
    wire::Syndrome syndrome = wire::Syndrome::kOperationError;
  };

  Numbering numbers;
  std::optional<Fault> fault;  ///< The earliest. The half fails when `expected` reaches it.
  bool failed = false;

  uint16_t doorbell = 0;
  uint16_t next_rqmsn = 0;
  uint32_t immediates = 0;  ///< Accepted, and not completed.
  uint64_t messages = 0;

  Position expected = 0;        ///< The first that is not in memory.
  RingQueue<Arrival> arrivals;  ///< From there on.
  Position highest = -1;
  Position lowest_unsacked = -1;
  uint32_t out_of_order = 0;
  uint64_t bytes = 0;
  uint32_t bytes_since_sack = 0;

  Time next_immediate = 0;
  std::optional<Request> paused;  ///< The packet whose pass waits for that time.
  uint32_t unanswered = 0;        ///< Packets in that pass that call for a reply.

  std::optional<Request> owes_sack;
  std::optional<Request> owes_ack;
  std::optional<Request> held_ack;
  Time sack_due = 0;
  Time ack_due = 0;
  Time sacked = kLongAgo;
  Time acked = kLongAgo;
  uint32_t writes_to_test = 0;  ///< Counts up to a test of the way back.
};

struct SharedPaths;

struct QueuePair {
  uint32_t entry = 0;
  QpSettings settings;
  // Each counts the loads of a half, so that work of an earlier connection can be told.
  uint32_t send_epoch = 0;
  uint32_t receive_epoch = 0;
  SendHalf send;
  ReceiveHalf receive;
  std::shared_ptr<SharedPaths> paths;  ///< Null unless it is connected.
  uint32_t next_plane = 0;
  uint32_t next_probe_plane = 0;

  [[nodiscard]] bool sends() const { return settings.send_window().enable && !send.stopped; }
  [[nodiscard]] bool receives() const {
    return settings.receive_window().enable && !receive.failed;
  }
};

}  // namespace mrc::sim::fast
