#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <vector>

#include "mrc/event_rings.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/run/cluster.hpp"
#include "sim/serve/client.hpp"
#include "sim/serve/first_psns.hpp"
#include "sim/serve/objects.hpp"
#include "sim/serve/timeline.hpp"
#include "sim/serve/watch/connection_watch.hpp"

namespace mrc::sim {

/// Shares one NIC among clients, as the parent of SR-IOV functions would. It alone uses the real
/// mailbox, event rings and interrupt. A register read runs the simulation for as long as the read
/// takes.
class Mediator {
 public:
  /// Brings the host up, if it is not.
  Mediator(Cluster& cluster, uint32_t host, Timeline& timeline, FirstPsns& first_psns);
  Mediator(const Mediator&) = delete;
  Mediator& operator=(const Mediator&) = delete;

  /// The client is valid until its leave().
  Client& attach(const ClientIdentity& identity, protocol::Descriptor memory_file);
  uint32_t read(Client& client, uint64_t address);
  void write(Client& client, uint64_t address, uint32_t value);
  /// Throws Error unless the QP is the client's.
  uint32_t agree_first_psn(const Client& client, uint32_t qpn, FirstPsns::End peer);

  /// Hands out the NIC's answers and events, and gives it the next command.
  void service();
  [[nodiscard]] bool needs_service() const { return host_->nic().host_port().interrupt(); }
  /// Firmware is at work on a command.
  [[nodiscard]] bool busy() const { return running_ && !host_->nic().idle(); }
  [[nodiscard]] bool has_clients() const { return !clients_.empty(); }

  [[nodiscard]] Time now() const { return timeline_->now(); }
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] std::vector<ServedQp> queue_pairs() const { return objects_.queue_pairs(); }

 private:
  struct Running {
    Client* client;  ///< Null for the mediator's own.
    Command command;
    MappingHold memory;
    bool reclaims = false;
  };

  uint32_t read_shared(Client& client, uint64_t address);
  void ring_doorbell(Client& client, uint64_t address, uint32_t value);
  void on_dma(const DmaBurst& burst);
  [[nodiscard]] FirstPsns::End end_of(uint32_t qpn) const;

  void run_own(const Command& command);
  std::optional<Running> next_command();
  void submit(const Command& command);
  void take_interrupts();
  void take_answer(Running& running);
  void route(layout::EventWord event);

  Host* host_;
  Timeline* timeline_;
  FirstPsns* first_psns_;
  AccessLog* log_;
  DeviceInfo info_;
  std::vector<uint32_t> constants_;  // The registers before `status`.
  uint8_t command_producer_ = 0;
  EventRings events_;
  uint32_t posted_doorbells_ = 0;
  ConnectionWatch connections_;

  std::list<Client> clients_;  // The first has the next turn.
  Objects objects_;
  std::optional<Running> running_;
};

}  // namespace mrc::sim
