// A board's test instrument, rtl/board/instrument/mrc_instrument.sv, and what the PC asks of the
// firmware that runs it.
#pragma once

#include <stdint.h>

namespace mrc::layout::instrument {

// ---- The pattern region, in the NIC's DMA addresses ----

inline constexpr uint32_t kPatternAddress = 0x8000'0000;
inline constexpr uint32_t kPatternBytes = 1U << 30;

/// The little-endian word at offset 4 `n`.
constexpr uint32_t pattern_word(uint32_t n) { return n ^ n << 9 ^ n << 18 ^ n << 27 ^ 0x9E37'79B9; }
constexpr uint8_t pattern_byte(uint32_t offset) {
  return static_cast<uint8_t>(pattern_word(offset / 4) >> offset % 4 * 8);
}

// ---- Registers, among those of the Ethernet ports ----

inline constexpr uint32_t kMailboxAddr = 0x8'0000;
inline constexpr uint32_t kMailboxWords = 32;
/// The PC writes a Request, and firmware writes 0 once the mailbox holds the answer.
inline constexpr uint32_t kRequestAddr = 0x8'0080;
/// Bytes written to the pattern region. A write clears this and the next three.
inline constexpr uint32_t kBytesAddr = 0x8'0084;
inline constexpr uint32_t kWrongBytesAddr = 0x8'0088;
/// The first word with a wrong byte: its index, and its XOR with the pattern.
inline constexpr uint32_t kFirstIndexAddr = 0x8'008C;
inline constexpr uint32_t kFirstDifferenceAddr = 0x8'0090;
/// A clock's frequency, where the core's own would read kCoreClockCount.
inline constexpr uint32_t kTxClockAddr = 0x8'0094;
inline constexpr uint32_t kRxClocksAddr = 0x8'00B0;  // A word for each port.
inline constexpr uint32_t kCoreClockCount = 512;
/// The shared memory, which can only be read here.
inline constexpr uint32_t kMemoryAddr = 0xC'0000;

/// A word for each port, with a value in bits 15:0.
inline constexpr uint32_t kPhysAddr = 0x8'00A0;
inline constexpr uint32_t kPhyNumberShift = 16;
inline constexpr uint32_t kPhyFound = 1U << 27;
inline constexpr uint32_t kPhyFresh = 1U << 28;  // Just found. Writing this or kPhyTick clears it.
inline constexpr uint32_t kPhyTick = 1U << 29;
inline constexpr uint32_t kPhyWrite = 1U << 30;
inline constexpr uint32_t kPhyBusy = 1U << 31;  // Writing it starts an access.

// ---- Requests. Their arguments and answers stand at the start of the mailbox. ----

enum class Request : uint8_t {
  kNone,
  kAccessPhy,    ///< Takes a PhyAccess, and answers with the register's value or kNoAnswer.
  kSendFrames,   ///< Takes TestFrames.
  kStartStream,  ///< Takes StreamQueues.
  kStopStream,
  kReport,  ///< Answers with a StreamReport.
};

inline constexpr uint32_t kNoAnswer = 0xFFFF'FFFF;

struct PhyAccess {
  static constexpr uint32_t kNone = 0xFFFF'FFFF;

  uint32_t port;
  uint32_t mmd;  ///< Or kNone, for a register of clause 22.
  uint32_t number;
  uint32_t value;  ///< Or kNone, to read.
};

struct TestFrames {
  uint32_t port;
  uint32_t count;
};

/// A send or receive queue that firmware keeps full. The PC posts the first lap.
struct Refill {
  uint32_t doorbell;      ///< The register's address.
  uint32_t oldest;        ///< The number of the first request.
  uint32_t depth;         ///< Requests to keep outstanding.
  uint32_t cq_doorbell;   ///< The address of its CQ's `consumer`.
  uint32_t cq_address;    ///< In the shared memory.
  uint32_t cq_size;       ///< In entries.
  uint32_t cq_consumer;   ///< Entries read so far.
  uint32_t message_size;  ///< In bytes. A receive queue has none.
  uint64_t requests;      ///< In all.
};

struct StreamQueues {
  Refill send;
  Refill receive;
};

/// Bytes that have moved one way. The clock starts when the first of them have.
struct Progress {
  uint64_t bytes;
  uint64_t timed_bytes;
  uint64_t ticks;  ///< Until the latest had moved.
};

struct StreamReport {
  uint64_t ticks;  ///< Since the start.
  Progress sent;   ///< And acknowledged.
  Progress received;
  uint64_t wrong_bytes;
  uint32_t running;
  uint32_t status;  ///< The CompletionStatus that ended the connection, or 0.
};

static_assert(sizeof(StreamQueues) <= 4 * kMailboxWords);
static_assert(sizeof(StreamReport) <= 4 * kMailboxWords);

}  // namespace mrc::layout::instrument

/// The PHY's registers of IEEE 802.3 clause 22.
namespace mrc::layout::phy {

inline constexpr uint32_t kControl = 0, kStatus = 1, kIdHigh = 2, kIdLow = 3;
inline constexpr uint32_t kGigabitControl = 9, kGigabitStatus = 10, kMmdControl = 13, kMmdData = 14;

// Of kControl.
inline constexpr uint32_t kReset = 0x8000, kLoopback = 0x4000, kNegotiate = 0x1000;
inline constexpr uint32_t kRestart = 0x0200, kFullDuplex = 0x0100, kGigabit = 0x0040;
// Of kStatus.
inline constexpr uint32_t kLinkUp = 0x0004;
// Of kGigabitControl.
inline constexpr uint32_t kManualRole = 0x1000, kMaster = 0x0800;

/// The last four bits of an identity are its revision.
constexpr bool is_ksz9031(uint32_t identity) { return identity >> 4 == 0x0022'162; }

}  // namespace mrc::layout::phy
