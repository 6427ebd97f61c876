// Judges NICs against the OCP MRC 1.0 specification by their frames alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "sim/check/connection.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

/// Each NIC is judged only by what it has itself sent and received, so calls must be in time order
/// for one host but need not be across hosts. Memory follows the windows, not the length of a run.
class WireChecker {
 public:
  static constexpr std::size_t kViolationsKept = 32;

  struct Sending {
    Packet packet;
    std::optional<NackReason> nack;  ///< If it is a resend that a NACK asked for.
  };

  explicit WireChecker(const Network& network = {});
  ~WireChecker();
  WireChecker(WireChecker&&) noexcept;
  WireChecker& operator=(WireChecker&&) noexcept;

  /// Call before the connection's first frame. It replaces any that used the same QPs.
  void add_connection(const Connection& connection);

  /// For an end `a` that was added before the terms of its sending were known: takes those from
  /// `connection`, and keeps what it has seen of the other direction.
  void start_sending(const Connection& connection);
  void remove_endpoint(std::uint32_t host, std::uint32_t qpn);

  /// A frame as it leaves a NIC, without FCS. Like on_receive(), it returns what it decoded,
  /// with the payload left in the frame, and takes the iCRC as right if the codec has `summed` it.
  Sending on_send(std::uint32_t host, unsigned port, std::uint64_t time_ps, ByteView frame,
                  bool summed = false);

  /// A frame as it reaches a NIC, whatever was done to it on the way; call no later than the NIC
  /// is given its first byte. Leave out a frame that the MAC flags for a bad FCS.
  Packet on_receive(std::uint32_t host, unsigned port, std::uint64_t time_ps, ByteView frame,
                    bool summed = false);

  /// Whether any link of a host is down from now on. A port without a signal swallows frames
  /// before the checker sees them, so the first copy that it sees may be a resend.
  void on_links(std::uint32_t host, bool any_down);

  /// The first `kViolationsKept`, each one line that says where, when and what.
  [[nodiscard]] const std::vector<std::string>& violations() const { return violations_; }
  [[nodiscard]] std::uint64_t violation_count() const { return violation_count_; }

  /// Write packets that have left a NIC after an earlier copy did, whatever their `rtx` bit says.
  [[nodiscard]] std::uint64_t packets_resent() const { return packets_resent_; }
  /// Those of them that a NACK had asked for, by its reason.
  [[nodiscard]] std::uint64_t resent_for_trim() const { return resent_for_trim_; }
  [[nodiscard]] std::uint64_t resent_for_no_room() const { return resent_for_no_room_; }
  /// Distinct write packets that have reached their NIC intact. Resends alone do not raise it.
  [[nodiscard]] std::uint64_t packets_delivered() const { return packets_delivered_; }
  /// ACKs, SACKs and NACKs that have reached a connected QP intact.
  [[nodiscard]] std::uint64_t answers_received() const { return answers_received_; }

  /// One line on what a QP has sent, heard and received.
  [[nodiscard]] std::string describe(std::uint32_t host, std::uint32_t qpn) const;

 private:
  struct QueuePair;
  using Senders = std::multimap<std::uint64_t, QueuePair*>;

  Senders::iterator find_sender(std::uint32_t host, const IpAddress& peer, std::uint32_t peer_qpn);
  void forget_sender(std::uint32_t host, const Endpoint& peer);
  void take_in(std::uint32_t host, std::uint64_t time_ps, const Packet& packet);

  Network network_;
  /// By host and QP number.
  std::map<std::uint64_t, std::unique_ptr<QueuePair>> queue_pairs_;
  /// By host and the peer's QP number, which is all that a frame says of the QP that sent it.
  Senders senders_;
  std::unordered_set<std::uint32_t> hosts_with_a_link_down_;
  std::vector<std::string> violations_;
  std::uint64_t packets_resent_ = 0;
  std::uint64_t resent_for_trim_ = 0;
  std::uint64_t resent_for_no_room_ = 0;
  std::uint64_t violation_count_ = 0;
  std::uint64_t packets_delivered_ = 0;
  std::uint64_t answers_received_ = 0;
};

}  // namespace mrc::sim::wire
