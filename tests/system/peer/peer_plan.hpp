// One run of a NIC against the model of a peer: what the peer chooses where OCP MRC 1.0 leaves a
// choice, what each end sends, and what the network does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/check/connection.hpp"
#include "tests/system/testbed/plan.hpp"

namespace mrc::sim::trial {

/// Section 7.5.2 demands a SACK only for a probe, and once all before an `ar` has arrived. Section
/// 6.3.1 adds one for a duplicate.
enum class SackPolicy : uint8_t { kMandatory, kRecommended, kEveryPacket };
enum class BitmapBase : uint8_t { kCack, kCause, kHighest, kAnywhere };
/// Each includes the ACKs that are owed, for `ar` and for a duplicate.
enum class AckPolicy : uint8_t { kMandatory, kEveryMessage, kEveryAdvance };
enum class AckMsn : uint8_t { kCount, kOfTheMeth, kZero };
enum class TrimAnswer : uint8_t { kNack, kNackWithoutLastHop, kSack, kNothing };
enum class AfterFailure : uint8_t { kNak, kUnexpectedEvent, kSilence };

/// How the responder arrives at `rcvd_bytes`.
struct ByteCounting {
  uint32_t first = 0;
  uint32_t header_bytes = 40;  ///< Added to the UDP length.
  bool payload_only = false;
  bool duplicates = false;
  bool rounds_each_packet = false;
  uint32_t bits = 32;  ///< Table 7-5 allows fewer.
};

struct ResponderLiberties {
  SackPolicy sacks = SackPolicy::kRecommended;
  uint32_t sack_bytes = 4096;
  BitmapBase base = BitmapBase::kCack;
  AckPolicy acks = AckPolicy::kEveryMessage;
  AckMsn msn = AckMsn::kCount;
  uint32_t msn_offset = 0;
  Time sack_delay = 0;
  Time ack_delay = 0;
  bool merges = false;  ///< An answer that waits stands for later ones of its kind.
  bool service_time = true;
  bool swaps_pdcids = false;
  ByteCounting bytes;
  TrimAnswer trims = TrimAnswer::kNack;

  /// Under dynamic MPR: offers from 1 to this, each for about `offer_sacks` SACKs.
  uint32_t largest_offer = 1;
  uint32_t offer_sacks = 16;
  /// Until the network is calm, a packet beyond the present offer is not taken.
  bool enforces_offer = false;
  bool nacks_beyond_window = false;

  // Chances, which end when the network is calm.
  double shortage = 0;  ///< That a packet is NACKed for want of a resource.
  double penalty = 0;   ///< That a SACK has a window penalty.
  double verdict = 0;   ///< That a SACK calls its path bad.

  bool naks_at_once = false;  ///< Even while earlier packets are missing.
  AfterFailure after_failure = AfterFailure::kNak;
};

/// Each includes the packet before the requester stops, where section 7.5.2 demands it.
enum class ArPolicy : uint8_t { kMandatory, kEveryMessage, kAtRandom, kEveryPacket };
enum class Stamps : uint8_t { kNone, kTicks, kPrivateUnit };

struct RequesterLiberties {
  // The NIC is told neither.
  uint16_t first_msn = 1;
  uint16_t first_rqmsn = 1;
  bool noise_in_rqmsn = false;  ///< Of a write with no immediate, where it is undefined.
  ArPolicy ar = ArPolicy::kEveryMessage;
  Stamps stamps = Stamps::kTicks;
  uint32_t window = 32;              ///< In packets.
  bool window_follows_acks = false;  ///< Only a transport ACK moves it.
  bool resends_sacked = false;       ///< At a timeout.
  bool resend_code_point = true;
  double probes = 0;  ///< The chance that a reliability probe follows a packet.
};

/// Of all that the peer sends.
struct FrameLiberties {
  wire::Routing routing = wire::Routing::kSrv6;
  std::optional<uint16_t> source_port;  ///< Fixed, and then there is no flow label.
  std::optional<uint32_t> port;         ///< Fixed. Otherwise each frame draws one.
  std::optional<uint16_t> vlan;
  bool limited_member = false;  ///< Of the partition.
};

struct PeerMessage {
  uint32_t length = 0;
  bool immediate = false;
  bool waits = false;  ///< It is posted once all before it have completed.
};

/// What one end of a connection sends. Its messages fill their target one after another.
struct PeerFlow {
  std::vector<PeerMessage> messages;
  std::optional<size_t> bad_key;  ///< The message that has one.

  /// Where a message starts, or with the count of messages, where the last ends.
  [[nodiscard]] size_t offset(size_t message) const;
};

/// One QP of the NIC, and the model that it is connected to.
struct PeerConnection {
  Connection terms;  ///< All but the peer's address and number.
  bool ipv4 = false;
  uint32_t send_depth = 128;
  PeerFlow from_nic;
  PeerFlow to_nic;
  ResponderLiberties responder;
  RequesterLiberties requester;
  FrameLiberties frames;
};

struct PeerPlan {
  /// The seed, the profile and the network. Host 0 is the NIC, and host 1 the model's place.
  Plan testbed;
  /// From then on nothing is lost, delayed or refused. 0 for a run with no such trouble.
  Time calm_from = 0;
  std::vector<PeerConnection> connections;

  /// Of a full packet and the peer's slowest answer.
  [[nodiscard]] Time round_trip(const PeerConnection& connection) const;
  /// What the wires, the NIC's packet rate, and the round trips that the windows force add up to.
  [[nodiscard]] Time ideal() const;
};

/// The seed also chooses the profile, unless one is given.
PeerPlan draw_peer_plan(uint64_t seed, std::string_view profile = {});

std::string describe(const PeerPlan& plan);

}  // namespace mrc::sim::trial
