#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "sim/job/collective.hpp"
#include "sim/job/run/payload.hpp"
#include "sim/job/run/staging.hpp"

namespace mrc::sim {

/// Runs one pipe: it checks each slice that comes, adds its own input if the pipe sums, and passes
/// the slice on.
class Transfer {
 public:
  struct Identity {
    uint64_t key = 0;  ///< Of its numbers. Every place has the same, as it has the same label.
    uint32_t label = 0;
    uint32_t activity = 0;  ///< The caller's.
  };
  using Complain = std::function<void(std::string_view what)>;

  /// It has a receiver if the pipe has a `from`, and a sender if it has a `to`.
  Transfer(const Pipe& pipe, Identity identity, ChannelReceiver* receiver, ChannelSender* sender,
           Complain complain);

  /// Does all that the slices and the room at hand allow.
  void advance();
  /// One of its slices has been acknowledged, after this long.
  void on_sent(Time taken);

  [[nodiscard]] bool all_posted() const { return sender_ == nullptr || pipe_.ended(sent_); }
  [[nodiscard]] bool done() const { return all_received() && all_posted() && under_way_ == 0; }
  [[nodiscard]] const Pipe& pipe() const { return pipe_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  /// The times that its slices took, added together.
  [[nodiscard]] double backlog() const { return backlog_; }

 private:
  [[nodiscard]] bool all_received() const { return receiver_ == nullptr || pipe_.ended(received_); }
  [[nodiscard]] Payload payload(const Slice& slice, uint32_t first, uint32_t terms) const;
  bool try_to_keep();
  bool try_to_send();
  /// Checks the receiver's first slice, and adds to it in place.
  std::span<const std::byte> take();
  void check(std::span<const std::byte> bytes, const Slice& slice, std::string_view what) const;
  void release();

  Pipe pipe_;
  Identity identity_;
  ChannelReceiver* receiver_;
  ChannelSender* sender_;
  Complain complain_;
  Pipe::Cursor received_;
  Pipe::Cursor sent_;
  uint32_t under_way_ = 0;
  double backlog_ = 0;
};

}  // namespace mrc::sim
