// The parts of the model, each of which reaches the others through this. Times are the NIC's own,
// which run from its reset.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/kernel/working_set.hpp"
#include "sim/nic/fast/completions.hpp"
#include "sim/nic/fast/parts/agenda.hpp"
#include "sim/nic/fast/parts/dma.hpp"
#include "sim/nic/fast/parts/route.hpp"
#include "sim/nic/fast/path_health.hpp"
#include "sim/nic/fast/receiver.hpp"
#include "sim/nic/fast/registers.hpp"
#include "sim/nic/fast/requester.hpp"
#include "sim/nic/fast/responder.hpp"
#include "sim/nic/fast/transmitter.hpp"
#include "sim/nic/simulated_nic.hpp"

namespace mrc::sim::fast {

struct Core {
  Core(Settings given, const NicConnectors& connectors)
      : settings{std::move(given)},
        cables{connectors.cables},
        dma{settings, timing, connectors.memory} {}

  /// By the low bits of its number. It is made when it is first asked for.
  QueuePair& qp(uint32_t number) {
    std::unique_ptr<QueuePair>& entry = qps.at(number);
    if (!entry) {
      entry = std::make_unique<QueuePair>();
      entry->entry = number & (settings.qps - 1);
    }
    return *entry;
  }

  /// By the counter's address, or for a port's by that of the first port's.
  void count(uint32_t address, uint32_t port = 0) {
    keep_warm(
        ++counters[(address + port * layout::kPortCountersStride - layout::kCountersAddr) / 8]);
  }
  [[nodiscard]] bool has_link(uint32_t port) const { return (links >> port & 1) != 0; }
  /// Timers are looked at only so often.
  [[nodiscard]] Time next_sweep(Time time) const {
    const Time period = std::max(tables.control.transport().sweep_ticks, 1U) * kTick;
    return (std::max(time, now + 1) + period - 1) / period * period;
  }

  const Settings settings;
  const Timing timing{settings};
  Cables& cables;
  Time now = settings.first_time;
  Time origin = 0;  ///< The scenario's time 0.
  uint32_t links = settings.links_up;
  Agenda agenda;
  Dma dma;
  Tables tables{settings};
  Table<std::unique_ptr<QueuePair>> qps{settings.qps};
  std::array<uint64_t, (layout::kPortCountersAddr - layout::kCountersAddr +
                        kMostPorts * layout::kPortCountersStride) /
                           8>
      counters{};

  Registers registers{*this};
  Completions completions{*this};
  Requester requester{*this};
  Responder responder{*this};
  PathHealth health{*this};
  Transmitter transmitter{*this};
  Receiver receiver{*this};
};

/// A few entries at each end, which is about what one turn takes and adds.
template <typename T>
void warm_ends(const RingQueue<T>& queue) {
  constexpr size_t kEntries = 3;
  warm_next_turn(queue.next_place(), kEntries * sizeof(T));
  if (!queue.empty()) warm_next_turn(&queue.front(), kEntries * sizeof(T));
}

/// The low bits of a time in ticks, as a timestamp has them.
inline uint16_t stamp_of(Time time) { return static_cast<uint16_t>(time / kTick); }

}  // namespace mrc::sim::fast
