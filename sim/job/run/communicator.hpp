#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "sim/job/job.hpp"
#include "sim/job/mailbox.hpp"
#include "sim/job/run/transfer.hpp"

namespace mrc::sim {

/// One rank's collective library: its staging memory, and the transfers that pass through it.
///
/// A collective's slices wait in staging until the rank has begun it. A message is taken in as it
/// comes, so a send never waits for its receive.
class Communicator {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// A collective gives the peer to which its slices took longest, if it sent any.
    virtual void on_transferred(uint32_t activity, const Transfer* slowest) = 0;
    /// The message's id counts those from its sender.
    virtual void on_message(const Mailbox::Entry& message) = 0;
  };

  Communicator(const Job& job, uint32_t rank, uint64_t seed, RankHost& host, Listener& listener);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  /// One at a time, and among two ranks or more.
  void begin_collective(const Operation& operation, uint32_t iteration, uint32_t activity);
  /// To another rank.
  void begin_send(uint32_t operation, uint32_t activity);

  // For whatever carries the slices.
  void on_sent(uint32_t channel, uint32_t send_slot);
  void on_credits(uint32_t channel, uint32_t slots);
  void on_arrived(uint32_t channel, uint64_t number, ChannelReceiver::Arrival arrival);
  [[nodiscard]] std::span<std::byte> slot(uint32_t channel, uint64_t number) const {
    return receivers_.at(channel).end.slot(number);
  }
  [[nodiscard]] std::span<std::byte> send_memory() const { return send_memory_.bytes(); }
  [[nodiscard]] std::span<std::byte> receive_memory() const { return receive_memory_.bytes(); }

  [[nodiscard]] uint64_t bytes_sent(bool in_node) const;

 private:
  struct Sending {
    ChannelSender end;
    Transfer* collective = nullptr;
    std::list<Transfer> messages;  // With slices still to post.
    std::list<Transfer> posted_messages;
    uint64_t messages_begun = 0;
  };
  struct Receiving {
    ChannelReceiver end;
    Transfer* collective = nullptr;
    std::optional<Transfer> message;
    uint64_t messages_begun = 0;
  };

  Sending& sending_to(uint32_t peer, uint32_t lane);
  Receiving& receiving_from(uint32_t peer, uint32_t lane);
  Transfer::Complain complaint_about(const Operation& operation, uint32_t rank);
  void advance_collective(Transfer* transfer);
  void advance_sends(Sending& sending);
  void advance_receives(Receiving& receiving, const Channel& channel);
  bool begin_receive(Receiving& receiving, const Channel& channel);

  const Job* job_;
  uint32_t rank_;
  uint64_t seed_;
  RankHost* host_;
  Listener* listener_;
  LazyMemory send_memory_;
  LazyMemory receive_memory_;
  std::map<uint32_t, Sending> senders_;  // By channel.
  std::map<uint32_t, Receiving> receivers_;
  std::vector<Transfer> collective_;
  size_t open_transfers_ = 0;  // Of the collective.
};

}  // namespace mrc::sim
