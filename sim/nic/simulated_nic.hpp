// A NIC as its connectors show it: registers, DMA and interrupts on one side, frames on the other.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sim/kernel/clock.hpp"
#include "sim/kernel/violations.hpp"
#include "sim/nic/cables.hpp"
#include "sim/nic/dma_burst.hpp"
#include "sim/nic/host_memory.hpp"

namespace mrc::sim {

/// What a NIC is plugged into. Each must outlive it.
struct NicConnectors {
  HostMemory& memory;
  Cables& cables;
  Violations& violations;  ///< For the rules of a bus or a port that the NIC breaks.
};

/// A processor's way to the NIC's registers, with PCIe's ordering: writes are posted, and a read
/// waits for every write before it. No call blocks; the access is made as the NIC runs.
class RegisterPort {
 public:
  struct Answer {
    uint32_t value = 0;
    bool refused = false;
  };

  virtual ~RegisterPort() = default;

  virtual void write(uint32_t address, uint32_t value) = 0;
  virtual void read(uint32_t address) = 0;
  /// Every access has been answered.
  [[nodiscard]] virtual bool quiet() const = 0;
  /// One event answers at most one read.
  [[nodiscard]] virtual uint64_t reads_answered() const = 0;
  [[nodiscard]] virtual Answer last_read() const = 0;
  /// The level of the NIC's interrupt to this processor.
  [[nodiscard]] virtual bool interrupt() const = 0;
  /// The host's interrupt by its causes, as layout::InterruptCauses. Each rise of a bit, from one
  /// event to the next, is a message.
  [[nodiscard]] virtual uint32_t vectors() const { return 0; }
};

/// It moves from event to event, and only when told to. For the RTL, an event is a clock edge.
///
/// Only between start() and stop() does it keep the scenario's time. Before and after it runs
/// alone, for bring-up and for reading results: the host's registers have no latency, and neither
/// call_at() nor on_completion() runs its action.
class SimulatedNic {
 public:
  virtual ~SimulatedNic() = default;

  virtual RegisterPort& host_port() = 0;
  virtual RegisterPort& firmware_port() = 0;
  /// `observer` sees every burst from now on, as do those added before it.
  virtual void observe_dma(const DmaObserver& observer) = 0;
  /// `action` runs in each event in which a completion reaches memory.
  virtual void on_completion(std::function<void()> action) = 0;

  /// Queues a frame. It comes later than its `last_bit` if the wire is still busy with another.
  virtual void receive(uint32_t port, Arrival arrival) = 0;
  /// Bit n is set when port n has a signal.
  virtual void set_links(uint32_t up) = 0;

  virtual void start(Time now) = 0;
  virtual void stop() = 0;
  [[nodiscard]] virtual bool started() const = 0;
  /// The time of the event in progress, or else the earliest that the next could have.
  [[nodiscard]] virtual Time now() const = 0;
  /// Or kNever.
  [[nodiscard]] virtual Time next_event() const = 0;
  /// Whether the NIC and its buses are at rest, even if a timer is running.
  [[nodiscard]] virtual bool idle() const = 0;
  /// Runs the next event if it is due by `limit`. If not, lets `limit` pass and returns false.
  /// Throws SimulationError if the NIC fails, after which it must not run again.
  virtual bool step(Time limit) = 0;
  void run_until(Time limit) {
    while (step(limit)) {
    }
  }
  /// Runs `action` at the start of an event, as soon as the scenario's `time` has come.
  virtual void call_at(Time time, std::function<void()> action) = 0;
  /// `action` runs at the end of each event. The firmware's processor takes its turn there.
  virtual void after_event(std::function<void()> action) = 0;

  /// For messages and logs.
  [[nodiscard]] virtual const std::string& name() const = 0;
  /// Cycles of its clock since reset. Unlike time, the count does not restart.
  [[nodiscard]] virtual Cycle cycle() const = 0;
  /// The measure of what it has cost to simulate.
  [[nodiscard]] virtual uint64_t events_run() const = 0;
};

}  // namespace mrc::sim
