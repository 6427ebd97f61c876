#include "sim/network/clos/statistics.hpp"

#include <algorithm>

namespace mrc::sim {

void FabricStatistics::add(const FabricStatistics& other) {
  for (const auto count :
       {&PacketTotals::data, &PacketTotals::resent, &PacketTotals::trimmed, &PacketTotals::lost,
        &PacketTotals::corrupted, &PacketTotals::ecn_marked}) {
    packets.*count += other.packets.*count;
  }
  control_lost += other.control_lost;
  unroutable += other.unroutable;
  if (other.first_unroutable < first_unroutable) {
    first_unroutable = other.first_unroutable;
    unroutable_cause = other.unroutable_cause;
  }
  for (std::size_t plane = 0; plane < planes.size(); ++plane) {
    planes[plane].frames += other.planes[plane].frames;
    planes[plane].bytes += other.planes[plane].bytes;
    planes[plane].write_packets += other.planes[plane].write_packets;
  }
  for (std::size_t index = 0; index < faults.size(); ++index) {
    FaultRecord& own = faults[index];
    own.last_data_lost = std::max(own.last_data_lost, other.faults[index].last_data_lost);
    if (const auto reuse = other.faults[index].first_reuse) {
      own.first_reuse = std::min(own.first_reuse.value_or(kNever), *reuse);
    }
  }
}

}  // namespace mrc::sim
