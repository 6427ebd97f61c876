#include "firmware/board/phy.hpp"

namespace mrc::firmware {
namespace {

using namespace layout::instrument;
namespace phy = layout::phy;

constexpr uint32_t kNone = PhyAccess::kNone;

/// One PHY's word. An access ends in bounded time once the PHY has been found.
struct Mdio {
  uint32_t wait() const {
    uint32_t word = kPhyBusy;
    while ((word & kPhyBusy) != 0) word = ports.read_register(kPhysAddr + 4 * port);
    return word;
  }

  void start(uint32_t number, uint32_t value) const {
    ports.write_register(kPhysAddr + 4 * port, kPhyBusy | number << kPhyNumberShift |
                                                   (value == kNone ? 0 : kPhyWrite | value));
  }

  /// A PHY that is lost meanwhile may have missed the access.
  uint32_t access(uint32_t number, uint32_t value = kNone) const {
    const auto steady = [](uint32_t word) { return (word & (kPhyFound | kPhyFresh)) == kPhyFound; };
    if (!steady(wait())) return kNoAnswer;
    start(number, value);
    const uint32_t word = wait();
    return !steady(word) ? kNoAnswer : value == kNone ? word & 0xFFFF : value;
  }

  /// IEEE 802.3 annex 22D.
  uint32_t access_mmd(uint32_t mmd, uint32_t number, uint32_t value = kNone) const {
    constexpr uint32_t kData = 0x4000;
    const bool selected = access(phy::kMmdControl, mmd) != kNoAnswer &&
                          access(phy::kMmdData, number) != kNoAnswer &&
                          access(phy::kMmdControl, kData | mmd) != kNoAnswer;
    return selected ? access(phy::kMmdData, value) : kNoAnswer;
  }

  Hardware& ports;
  uint32_t port;
};

}  // namespace

void Phy::service(Hardware& ports, uint32_t port) {
  const Mdio mdio{ports, port};
  const uint32_t causes = ports.read_register(kPhysAddr + 4 * port) & (kPhyTick | kPhyFresh);
  if (causes == 0) return;
  const uint32_t word = mdio.wait();
  ports.write_register(kPhysAddr + 4 * port, causes);
  // A KSZ9031 that fails to link can stay so, with its idle error count at the top.
  const bool stuck = reading_errors_ && (word & 0xFF) == 0xFF && (word & 0xFFFF) != 0xFFFF;
  reading_errors_ = false;

  if (needs_set_up_ || (causes & kPhyFresh) != 0) {
    needs_set_up_ = !set_up(ports, port);
  } else if (stuck) {
    access(ports, {.port = port, .mmd = kNone, .number = phy::kControl, .value = phy::kReset});
  } else if (is_ksz9031_ && (word & kPhyFound) != 0) {
    mdio.start(phy::kGigabitStatus, kNone);  // The next tick takes the answer, so nothing waits.
    reading_errors_ = true;
  }
}

uint32_t Phy::access(Hardware& ports, const PhyAccess& access) {
  const Mdio mdio{ports, access.port};
  reading_errors_ = false;
  if (access.mmd != kNone) return mdio.access_mmd(access.mmd, access.number, access.value);
  if (access.number == phy::kControl && access.value != kNone && (access.value & phy::kReset)) {
    needs_set_up_ = true;
  }
  return mdio.access(access.number, access.value);
}

// A KSZ9031 sends its negotiation's bursts every 8 ms, and some partners link only with 16 ms
// (DS00002117F, "Auto-Negotiation Timing").
bool Phy::set_up(Hardware& ports, uint32_t port) {
  constexpr uint32_t kBurstLow = 3, kBurstHigh = 4, kInterval = 0x0006'1A80;
  const Mdio mdio{ports, port};
  const uint32_t high = mdio.access(phy::kIdHigh);
  const uint32_t low = mdio.access(phy::kIdLow);
  if (high == kNoAnswer || low == kNoAnswer) return false;
  is_ksz9031_ = phy::is_ksz9031(high << 16 | low);
  // It may miss a read as it starts to negotiate, and so be found afresh. That must not loop.
  if (!is_ksz9031_ || mdio.access_mmd(0, kBurstLow) == (kInterval & 0xFFFF)) return true;

  const uint32_t control = mdio.access(phy::kControl);
  return control != kNoAnswer && (control & phy::kReset) == 0 &&
         mdio.access_mmd(0, kBurstHigh, kInterval >> 16) != kNoAnswer &&
         mdio.access_mmd(0, kBurstLow, kInterval & 0xFFFF) != kNoAnswer &&
         mdio.access(phy::kControl, control | phy::kNegotiate | phy::kRestart) != kNoAnswer;
}

}  // namespace mrc::firmware
