#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "sim/nic/rtl/nic_model.hpp"
#include "tests/system/testbed/plan.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {

/// Stands between a NIC and its bus models, and takes the liberties that the buses allow. Each
/// channel pauses by itself, so one master's responses pass another's. Lines that carry nothing
/// carry noise. The time base starts anywhere.
class StressedNic final : public NicModel {
 public:
  /// `nic` must outlive this.
  StressedNic(NicModel& nic, const HostPlan& plan, uint64_t seed);

  NicPins pins() override;
  void settle() override;
  bool rise(Time now) override;

 private:
  /// Runs and pauses, in turn.
  struct Rhythm {
    bool enabled = false;
    bool pausing = false;
    uint32_t left = 0;
  };
  /// A channel out of the NIC, whose `ready` is hidden.
  struct Request {
    uint8_t* ready;
    uint8_t* link_up;  // Null on a bus.
    Rhythm rhythm;
  };
  /// A channel into the NIC. Its `valid` is hidden from the NIC, and its `ready` from the bus.
  struct Response {
    uint8_t* valid;
    uint8_t* ready;
    Rhythm rhythm;
    uint8_t ready_shown = 0;
    bool offered = false;
  };
  struct Beat {
    std::array<uint8_t, kMaxBusBytes> data{};
    ByteMask keep;
    uint8_t last = 0;
    uint8_t valid = 0;
    uint8_t bad_fcs = 0;
  };
  struct Inlet {
    Rhythm rhythm;
    Beat from_mac;
    std::deque<Beat> waiting;
    bool was_valid = true;
  };

  void add_bus(const AxiPins& bus, AxiPins& shown);
  Rhythm draw_rhythm(bool allowed);
  bool pauses(Rhythm& rhythm);
  void hide(uint8_t* pin);
  void add_noise(const AxiPins& bus);
  void feed(Inlet& inlet, const EthernetPins& port);

  NicModel* nic_;
  NicPins real_;
  NicPins shown_;
  BusStress bus_stress_;
  uint32_t first_tick_;
  Rng rng_;

  std::vector<Request> requests_;
  std::deque<Response> responses_;  // These two keep their addresses as they grow.
  std::deque<Inlet> inlets_;
  std::vector<uint8_t*> hidden_;  // For this cycle.
  uint32_t time_ = 0;
  uint32_t deadline_ = 0;
  uint8_t idle_ = 0;
};

}  // namespace mrc::sim::trial
