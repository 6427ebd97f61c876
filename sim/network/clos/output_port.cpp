#include "sim/network/clos/output_port.hpp"

#include <algorithm>

#include "sim/kernel/working_set.hpp"
#include "sim/network/clos/ip_frame.hpp"

namespace mrc::sim {
namespace {

std::uint64_t size_of(const Packet& packet) { return packet.frame.bytes.size(); }

}  // namespace

void OutputPort::Queue::push(Packet packet) {
  bytes += size_of(packet);
  packets.push(std::move(packet));
}

Packet OutputPort::Queue::take_first() {
  Packet packet = std::move(packets.front());
  packets.pop();
  bytes -= size_of(packet);
  return packet;
}

Packet OutputPort::Queue::take_last() {
  Packet packet = std::move(packets.back());
  packets.pop_back();
  bytes -= size_of(packet);
  return packet;
}

OutputPort::OutputPort(const ClosSettings& settings, const LinkEnds& ends,
                       FabricStatistics& statistics, Observer* observer)
    : settings_{&settings},
      statistics_{&statistics},
      ends_{ends},
      link_{settings, ends, statistics, observer},
      random_{settings.seed, {static_cast<std::uint64_t>(Draw::kQueue), ends.id()}} {}

void OutputPort::enqueue(Packet packet, Time now) {
  const SwitchClasses& classes = settings_->classes;
  const std::uint8_t dscp = IpFrame{packet.frame.bytes}.dscp();
  if (dscp == classes.control) return enqueue_priority(priority_, std::move(packet));
  if (classes.is_trimmed(dscp)) return enqueue_priority(trimmed_queue(), std::move(packet));
  enqueue_data(std::move(packet), now);
  if (LinkObserver* observer = link_.observer()) observer->queued(now, data_.bytes);
}

void OutputPort::enqueue_data(Packet packet, Time now) {
  const auto capacity = static_cast<std::uint64_t>(
      static_cast<double>(settings_->fabric.queue_bytes) * speed_factor(*settings_, ends_, now));
  // However slow the link, its queue holds one packet.
  if (data_.packets.empty() || data_.bytes + size_of(packet) <= capacity) {
    data_.push(std::move(packet));
    return;
  }

  // If the newcomer always lost, one sender could keep arriving just after each gap was filled.
  const bool swap_fits = data_.bytes - size_of(data_.packets.back()) + size_of(packet) <= capacity;
  if (swap_fits && random_.chance(0.5)) {
    trim_or_drop(data_.take_last());
    data_.push(std::move(packet));
  } else {
    trim_or_drop(std::move(packet));
  }
}

void OutputPort::enqueue_priority(Queue& queue, Packet packet) {
  if (queue.bytes + size_of(packet) > settings_->fabric.priority_queue_bytes) {
    drop(packet);
  } else {
    queue.push(std::move(packet));
  }
}

void OutputPort::trim_or_drop(Packet packet) {
  IpFrame headers{packet.frame.bytes};
  const SwitchClasses& classes = settings_->classes;
  if (!settings_->fabric.trimming || !classes.is_trimmable(headers.dscp())) {
    drop(packet);
    return;
  }
  if (LinkObserver* observer = link_.observer()) observer->overflowed(true);
  headers.trim(settings_->fabric.trim_bytes,
               last_hop() ? classes.trimmed_last_hop : classes.trimmed);
  if (packet.whole_write) ++statistics_->packets.trimmed;
  packet.whole_write = false;
  enqueue_priority(trimmed_queue(), std::move(packet));
}

void OutputPort::drop(const Packet& packet) {
  count_loss(packet, *statistics_);
  if (LinkObserver* observer = link_.observer()) observer->overflowed(false);
  drops_.push_back(packet.frame.serial);
}

void OutputPort::prefetch_queues() const {
  for (const Queue* queue : {&priority_, &data_}) {
    prefetch(queue->packets.next_place(), 2 * sizeof(Packet));
    if (!queue->packets.empty()) prefetch(&queue->packets.front(), 2 * sizeof(Packet));
  }
}

void OutputPort::prefetch_next_frames() const {
  for (std::size_t index = 0; index < std::min<std::size_t>(data_.packets.size(), 2); ++index) {
    prefetch(data_.packets[index].frame.bytes.data(), kCacheLineBytes);
  }
}

void OutputPort::list_queued(std::vector<std::uint64_t>& serials) const {
  for (const Queue* queue : {&priority_, &trimmed_, &data_}) {
    for (std::size_t index = 0; index < queue->packets.size(); ++index) {
      serials.push_back(queue->packets[index].frame.serial);
    }
  }
}

bool OutputPort::should_mark(double factor) {
  const FabricSettings& fabric = settings_->fabric;
  if (last_hop() && !fabric.ecn_last_hop) return false;
  const auto behind = static_cast<double>(data_.bytes);
  const double min = static_cast<double>(fabric.ecn_min_bytes) * factor;
  const double max = static_cast<double>(fabric.ecn_max_bytes) * factor;
  return behind > min && (behind >= max || random_.chance((behind - min) / (max - min)));
}

OutputPort::Queue& OutputPort::take_turn() {
  if (!priority_.packets.empty()) return priority_;
  if (data_.packets.empty()) {
    trimmed_lead_ = 0;
    return trimmed_;
  }
  if (trimmed_.packets.empty() && trimmed_lead_ == 0) return data_;
  const auto time_of = [&](const Queue& queue) {
    return static_cast<double>(wire_time(size_of(queue.packets.front()), settings_->link_mbps));
  };
  const double share = settings_->fabric.trimmed_share;
  if (!trimmed_.packets.empty() && trimmed_lead_ <= 0) {
    trimmed_lead_ += (1 - share) * time_of(trimmed_);
    return trimmed_;
  }
  // A class with nothing to send saves up no credit.
  if (trimmed_.packets.empty()) {
    trimmed_lead_ = std::max(trimmed_lead_ - share * time_of(data_), 0.0);
  } else {
    trimmed_lead_ -= share * time_of(data_);
  }
  return data_;
}

std::optional<Packet> OutputPort::transmit(Time now) {
  const double factor = speed_factor(*settings_, ends_, now);
  Queue& queue = take_turn();
  const bool is_data = &queue == &data_;
  Packet packet = queue.take_first();

  IpFrame headers{packet.frame.bytes};
  if (is_data && should_mark(factor) && headers.mark_congestion() && packet.whole_write) {
    ++statistics_->packets.ecn_marked;
  }
  headers.set_macs(node_mac(ends_.from.kind, ends_.from.index, ends_.plane),
                   node_mac(ends_.to.kind, ends_.to.index, ends_.plane));

  free_at_ = now + wire_time(size_of(packet), scaled_mbps(*settings_, factor));
  if (!link_.carry(packet, free_at_)) return std::nullopt;
  return packet;
}

}  // namespace mrc::sim
