#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "mrc/dma.hpp"
#include "mrc/layout/rings.hpp"
#include "mrc/nic.hpp"

namespace mrc {

/// The values are those of ibv_wc_status; name_of(status) gives the name.
using CompletionStatus = layout::CompletionStatus;

struct Completion {
  uint64_t id = 0;  ///< The request's.
  uint32_t qpn = 0;
  CompletionStatus status{};
  bool receive = false;
  // The rest describe a received message.
  bool solicited = false;
  uint32_t immediate = 0;
  uint32_t length = 0;
};

/// It must outlive the QPs that complete to it.
class CompletionQueue {
 public:
  static constexpr uint32_t kMaxCapacity = 1U << 21;

  /// It cannot overrun while at most `capacity` completions are owed or unpolled.
  CompletionQueue(Nic& nic, uint32_t capacity);
  CompletionQueue(const CompletionQueue&) = delete;
  CompletionQueue& operator=(const CompletionQueue&) = delete;
  ~CompletionQueue();

  [[nodiscard]] uint32_t number() const noexcept { return number_; }
  /// For whoever reads the ring in the driver's place, as a board's firmware does for a stream.
  [[nodiscard]] const DmaRing<layout::Completion>& ring() const noexcept { return ring_; }

  /// Fills the start of `completions`, oldest first, and returns how many. Reads no register.
  size_t poll(std::span<Completion> completions);

  /// Asks for one completion event, as soon as there is a completion that poll() has not returned.
  void arm(bool solicited_only = false);

 private:
  friend class QueuePair;

  [[nodiscard]] bool has_arrived(uint32_t index) noexcept;
  void report_consumer();
  size_t flush_abandoned(std::span<Completion> completions);
  /// Removes the completions of a QP that has stopped, so that none outlives it.
  void discard(uint32_t qpn);

  Nic& nic_;
  DmaRing<layout::Completion> ring_;
  uint32_t report_batch_;
  uint32_t number_ = 0;
  uint32_t consumer_ = 0;
  uint32_t reported_ = 0;  // The consumer index as the NIC knows it.
};

}  // namespace mrc
