#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/nic/dma_burst.hpp"
#include "sim/report/bottleneck/diagnosis.hpp"
#include "sim/report/series.hpp"

namespace mrc::sim {

/// How busy one NIC's ports and DMA channels have been, with the frames of all its flows.
class NicLoad {
 public:
  /// Running totals, up to a port's latest frame.
  struct Port {
    Time busy = 0;
    Time steady_idle = 0;  ///< Between frames that came as fast as a NIC can be expected to go.
    Time paused = 0;       ///< Between the others.
    Time free_since = 0;
  };
  /// A bus's reads, or its writes. PCIe's limit on reads counts as a bus too.
  struct Channel {
    std::string bus;
    bool writes = false;
    Time busy = 0;
    Series busy_series;  ///< Only of writes.
  };

  /// `scenario` must outlive it.
  explicit NicLoad(const Scenario& scenario);

  void sent(std::uint32_t port, Time last_bit, Time on_wire);
  void received(std::uint32_t port, Time last_bit, Time on_wire);
  void burst(Time now, const DmaBurst& burst);

  [[nodiscard]] const std::vector<Port>& ports() const { return ports_; }
  [[nodiscard]] const std::vector<Channel>& channels() const { return channels_; }
  /// When a read last ended a time in which the NIC had none outstanding.
  [[nodiscard]] Time reads_resumed() const { return reads_resumed_; }
  /// A receiver is not told when a flow runs, so this is only as fine as a Series.
  [[nodiscard]] ReceiverEvidence as_receiver(const SenderEvidence& flow) const;

 private:
  void add_busy(Time now, std::string_view bus, bool writes, Time busy);

  const Scenario* scenario_;
  std::vector<Port> ports_;
  std::vector<Channel> channels_;
  std::vector<Series> arriving_;  // Each port's busy time.
  Series frames_arriving_;
  Time last_read_ends_ = 0;
  Time reads_resumed_ = 0;
};

}  // namespace mrc::sim
