// The registers of an Ethernet port of a board or a card, rtl/system/mrc_port_registers.sv.
#pragma once

#include <stdint.h>

namespace mrc::firmware::port {

inline constexpr uint32_t kStride = 0x1000;

inline constexpr uint32_t kStatusAddr = 0x00;
/// Writing 1 hides the link from the NIC.
inline constexpr uint32_t kHoldAddr = 0x04;
/// Written with the index in the ring of the first word that is still in use.
inline constexpr uint32_t kHeadAddr = 0x08;
/// Writing the index of a frame's last byte sends it.
inline constexpr uint32_t kSendAddr = 0x0C;
/// A word for each Counter.
inline constexpr uint32_t kCountersAddr = 0x20;
/// Reads reach the ring of received frames, and writes the frame to send. In the ring each frame
/// follows a word whose low half is its length in bytes. A word's first byte is bits 7:0.
inline constexpr uint32_t kBufferAddr = 0x800;
inline constexpr uint32_t kBufferWords = 512;

// The bits of the status. The interrupt is high with kWaiting, kLinkChanged or kTick, and writing
// either of the last two clears it.
inline constexpr uint32_t kLinkUp = 1U << 0;
inline constexpr uint32_t kWaiting = 1U << 1;
inline constexpr uint32_t kSending = 1U << 2;
inline constexpr uint32_t kLinkChanged = 1U << 3;
inline constexpr uint32_t kTick = 1U << 4;
inline constexpr uint32_t kPhyFound = 1U << 5;
inline constexpr uint32_t kUnderrun = 1U << 6;
inline constexpr uint32_t kHeld = 1U << 7;
inline constexpr uint32_t kPhyAddressShift = 8;

enum class Counter : uint8_t {
  kRxNic,
  kRxCpu,
  kRxCpuDropped,
  kRxBadFcs,
  kRxRunt,
  kRxGiant,
  kRxError,
  kTxFrames,
};

}  // namespace mrc::firmware::port
