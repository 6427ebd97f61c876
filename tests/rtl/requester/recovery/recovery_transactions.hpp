// What a test tells the bench of mrc_recovery, and what it gets back.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mrc/layout/rings.hpp"
#include "tests/support/engine_bench.hpp"

namespace mrc::test::recovery {

using Status = layout::CompletionStatus;

inline constexpr std::uint32_t kNever = ~0U;
inline constexpr std::uint32_t kNoFastLoss = layout::RetrySettings::kMaxFastLossTicks;
inline constexpr std::uint32_t kPacketBytes = 4096;

struct Settings {
  std::uint32_t first_psn = kFirstPsn;
  std::uint32_t mpr = 1;
  std::uint32_t planes = 0xFF;
  std::uint32_t cwnd = 1U << 26U;
  bool nscc = false;
  std::uint32_t timeout = 20;  // 8 << timeout ticks.
  std::uint32_t linear = 7;
  std::uint32_t exponential = 25;
  std::uint32_t fast_loss = 100;
  std::uint32_t reorder = 0;
  std::uint32_t calm = 0;
  std::uint32_t give_up = 0;  // In units of 8 ticks.
  std::uint32_t mtu_log = 4;
};

struct Sending {
  std::uint32_t units = kPacketBytes / 256;
  bool dead_link = false;
  bool partial = false;  // More of the message is to follow.
  bool is_end = false;   // If it is short, it follows full packets of its message.
};

/// What the ACK tracker knows.
struct Peer {
  std::uint32_t unacked, highest, undone, rcvd_units, probed_at, answers, mpr;
  bool probe_quick, calm, halted;
  std::optional<std::uint32_t> fault_msn;  // Of a local protection error.
};

struct Refusal {
  std::uint32_t psn = 0;
  Status status = Status::kSuccess;
  bool nak = false;
  std::uint32_t finished = 0;  // How many messages a NAK counts.
  bool trimmed = false;
  bool last_hop = false;
  bool overrun = false;
  bool rtx = false;
  std::uint32_t entropy_check = 0;
};

struct Resend {
  std::uint32_t qp, psn, planes, last_plane, ev_hint, resends, timeouts;
  bool wants_ack, epoch;
};

struct Fault {
  std::optional<std::uint32_t> msn;
  Status status;
  std::optional<std::uint32_t> acknowledged;  // The PSN before which a NAK acknowledges all.
};

struct Loss {
  std::uint32_t in_flight, size;
  bool trim;
};

/// All that recovery did about some NACKs and scans.
struct Actions {
  Values resent;  // PSNs.
  std::vector<Resend> resends;
  std::vector<Fault> faults;
  std::vector<Loss> losses;
  Values trimmed, suspect;  // Paths, as path_of gives them.
  bool among_queues = false;
  Values probes;  // Planes.
  Values tended;  // Masks of groups.
  Values kept;    // QPs that are to be scanned again.
  std::uint32_t by_nack = 0, by_fast_loss = 0, by_timeout = 0, stale = 0, cycles = 0;
};

/// The plane and EV that each copy of a packet takes.
constexpr std::uint32_t plane_of(std::uint32_t psn, std::uint32_t copy) { return (psn + copy) % 8; }
constexpr std::uint32_t ev_of(std::uint32_t psn, std::uint32_t copy) {
  return (300 + 5 * psn + copy) % 512;
}
constexpr std::uint32_t path_of(std::uint32_t psn, std::uint32_t copy = 0) {
  return 1000 * plane_of(psn, copy) + ev_of(psn, copy);
}

}  // namespace mrc::test::recovery
