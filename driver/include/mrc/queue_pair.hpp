#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mrc/completion_queue.hpp"
#include "mrc/connection.hpp"
#include "mrc/dma.hpp"
#include "mrc/layout/rings.hpp"
#include "mrc/memory.hpp"

namespace mrc {

inline constexpr size_t kMaxInlineBytes = 96;

/// An RDMA write. Its data is either `gather` or `inline_data`; with neither it is empty.
struct SendRequest {
  uint64_t id = 0;
  std::array<GatherEntry, 4> gather{};     ///< Entries of no length are left out.
  std::span<const std::byte> inline_data;  ///< Copied while posting, so it needs no region.
  uint64_t remote_address = 0;
  uint32_t remote_key = 0;
  std::optional<uint32_t> immediate;  ///< With one, the write completes a receive at the peer.
  /// An unsignalled request completes only if it fails, and holds its place in the ring until a
  /// later completion is polled.
  bool signalled = true;
  bool solicited = false;
};

struct QueuePairOptions {
  /// Requests that may be outstanding, each at most QueuePair::kMaxDepth.
  uint32_t send_depth = 128;
  uint32_t receive_depth = 128;
  /// Exactly this 24-bit number. Default: firmware chooses.
  std::optional<uint32_t> number;
};

using QpState = layout::QpState;
using QpReport = layout::QpReport;

/// One end of a connection. It starts in INIT.
class QueuePair {
 public:
  static constexpr uint32_t kMaxDepth = 1U << 14;

  QueuePair(ProtectionDomain& domain, CompletionQueue& send_cq, CompletionQueue& receive_cq,
            const QueuePairOptions& options = {});
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;
  /// Waits for DMA in flight, and drops the completions and events not yet taken.
  ~QueuePair();

  [[nodiscard]] uint32_t number() const noexcept { return number_; }

  /// In RESET or INIT: holds these profiles until reset(), as a Connection that names them does.
  void use_profiles(std::optional<uint64_t> ev_id, std::optional<uint64_t> cc_id);
  /// INIT to RTS. If it throws for a bad attribute or a full pool, the QP is still in INIT.
  void connect(const Connection& connection);
  /// The two steps of connect().
  void ready_to_receive(const Connection& connection);
  void ready_to_send(const Connection& connection);
  /// Any state to ERROR: every request, also one posted later, completes as flushed. The peer's
  /// writes fail.
  void fail();
  /// Any state to RESET, dropping all requests and completions; then init() leads to INIT.
  void reset();
  void init();
  /// Asks firmware for the state, and for the windows and paths that it granted.
  QpReport query();

  // These five need RTR or RTS.
  /// Changes `Connection::remote_write`. Once it returns, no write lands against it.
  void allow_remote_writes(bool allowed);
  EvStatus query_ev(Ev ev);
  /// Sends one EV probe and waits up to `timeout`, at most 8.3 ms, for its round trip.
  std::optional<std::chrono::nanoseconds> probe_ev(Ev ev, std::chrono::nanoseconds timeout);
  /// Under dynamic MPR: the window offered to the peer, from 1 to `receive.mpr`.
  void advertise_mpr(uint32_t mpr);
  /// Asks the peer to shrink its congestion window, until this is set to 0 again: 64 halves it each
  /// round trip, and 127 is the most. With `restore` it then goes back to the window it had.
  void set_penalty(uint32_t penalty, bool restore);

  /// Posts as many as the ring has room for, with one doorbell, and returns how many. If one of
  /// those is malformed it throws and posts none. Reads no register.
  [[nodiscard]] size_t post_send(std::span<const SendRequest> requests);
  [[nodiscard]] bool post_send(const SendRequest& request) { return post_send({&request, 1}) == 1; }

  /// Likewise. A receive has no buffer, only an id: it takes the immediate of one write.
  [[nodiscard]] size_t post_receive(std::span<const uint64_t> ids);
  [[nodiscard]] bool post_receive(uint64_t id) { return post_receive({&id, 1}) == 1; }

  [[nodiscard]] uint32_t send_room() const noexcept { return sends_.room(); }
  [[nodiscard]] uint32_t sends_outstanding() const noexcept { return sends_.outstanding(); }
  [[nodiscard]] uint32_t receive_room() const noexcept { return receives_.room(); }

 private:
  friend class CompletionQueue;

  /// The ids of one queue's outstanding requests. The NIC numbers requests from `first`.
  /// One thread may push while another retires.
  class Shadow {
   public:
    explicit Shadow(uint32_t depth);
    [[nodiscard]] uint32_t outstanding() const noexcept { return uint16_t(posted_ - retired_); }
    [[nodiscard]] uint32_t room() const noexcept { return depth_ - outstanding(); }
    [[nodiscard]] uint16_t next_number() const noexcept { return uint16_t(first_ + posted_); }
    [[nodiscard]] uint16_t oldest_number() const noexcept { return uint16_t(first_ + retired_); }
    void renumber(uint16_t first) noexcept { first_ = first; }
    void clear() noexcept;
    void push(uint64_t id) noexcept {
      const uint16_t position = posted_;
      ids_[position & (ids_.size() - 1)] = id;
      posted_.store(position + 1, std::memory_order_release);
    }
    /// Frees every request up to `number` and returns its id, unless it is not outstanding.
    std::optional<uint64_t> retire(uint16_t number) noexcept;

   private:
    uint32_t depth_;
    std::vector<uint64_t> ids_;
    uint16_t first_ = 1;
    std::atomic<uint16_t> posted_ = 0;
    std::atomic<uint16_t> retired_ = 0;
  };

  struct Sending {
    layout::SendArguments arguments;
    std::shared_ptr<const CongestionProfile> shared_profile;
  };

  [[nodiscard]] Connection settings_for(Connection connection) const;
  Sending prepare_to_send(const Connection& settings);
  void use_profiles_of(const Connection& connection);
  void enter_ready_to_receive(const Connection& settings);
  void enter_ready_to_send(const Sending& sending);
  void check(const SendRequest& request) const;
  void write_request(const SendRequest& request);
  void ring_doorbell(uint32_t address, uint16_t number);
  void discard_completions();

  Nic& nic_;
  CompletionQueue& send_cq_;
  CompletionQueue& receive_cq_;
  Shadow sends_;
  Shadow receives_;
  DmaRing<layout::SendRequest> ring_;
  uint32_t number_ = 0;
  QpState state_ = QpState::kInit;  // As last learnt: the NIC may since have moved it to ERROR.
  uint32_t peer_max_wimm_ = 0;
  std::optional<uint64_t> cc_profile_id_;
  std::shared_ptr<const CongestionProfile> shared_profile_;
};

}  // namespace mrc
