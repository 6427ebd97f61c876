#pragma once

#include <stdint.h>

#include "firmware/network/network.hpp"
#include "firmware/platform/capacity.hpp"
#include "firmware/platform/pool.hpp"
#include "firmware/platform/registers.hpp"

namespace mrc::firmware {

using EvValue = uint32_t[8];

/// An EV of an explicit or generated profile.
struct ListedEv {
  EvValue value{};
  uint8_t plane = 0;
  uint8_t number = 0;  // Within the plane, while the list is loaded.
  bool filled = false;
  bool denied = false;
  bool bad = false;  // For some QP, when last looked at.
};

/// A profile's EVs. While it is loaded, its QPs have `rows` EVs in each plane: a plane with fewer
/// is padded with denied ones.
struct EvList {
  ListedEv* evs = nullptr;
  uint16_t count = 0;
  uint16_t rows = 0;
  uint16_t first_row = 0;
  layout::Routing routing{};
  const ListedEv* stand_ins[kMaxPorts]{};
  Block records;
  Block row_block;

  [[nodiscard]] ListedEv* begin() const { return evs; }
  [[nodiscard]] ListedEv* end() const { return evs + count; }
  [[nodiscard]] ListedEv* find(uint32_t plane, uint32_t number) const;
  [[nodiscard]] uint32_t planes() const;
  /// Those that have an EV that is not denied.
  [[nodiscard]] uint32_t open_planes() const;
  [[nodiscard]] PathPlan plan(const PathRequest& request) const;
};

/// The envelope that an SRv6 EV asks for: an SRH if it has a segment.
layout::PoolEnvelope envelope_of(const EvValue& value);
/// Whether the EV needs an SRH, and the NIC was built without.
bool lacks_srh_for(const EvValue& value, layout::Routing routing, const Registers& registers);
/// The flow label and source port of a UDP or structured EV.
uint32_t entropy_of(const EvValue& value, layout::Routing routing);

/// Keeps the lists, and copies those of ONLINE profiles into the NIC's pool.
///
/// The place of a denied or absent EV holds an allowed one. So when the NIC must send and has no
/// choice, it still takes a path that the controller has approved.
class EvPool {
 public:
  constexpr EvPool(Registers& registers, const Network& network)
      : registers_{registers}, network_{network} {}
  void start();
  /// Takes back what every list holds.
  void reset() {
    taken_ = 0;
    free_records_ = {};
    free_rows_ = {};
    start();
  }

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] uint32_t free_evs() const { return size_ - taken_; }

  /// Gives a list that is not loaded so many unfilled EVs, unless it has that many already.
  Status resize(EvList& list, uint32_t count);
  Status load(EvList& list, layout::Routing routing);
  void unload(EvList& list);
  /// Follows a change to the value or the denial of one EV of a loaded list.
  void update(EvList& list, const ListedEv& ev);
  void write_index(const EvList& list);

 private:
  void write_plane(EvList& list, uint32_t plane, const ListedEv* changed);
  void write_ev(const EvList& list, uint32_t plane, uint32_t number, const ListedEv& ev);
  [[nodiscard]] uint32_t address_of(const EvList& list, uint32_t offset) const;

  Registers& registers_;
  const Network& network_;
  uint32_t size_ = 0;
  uint32_t taken_ = 0;
  uint32_t plane_bits_ = 0;
  Pool<kPoolRecords> free_records_;
  Pool<kPoolRecords> free_rows_;
  ListedEv records_[kPoolRecords]{};
};

}  // namespace mrc::firmware
