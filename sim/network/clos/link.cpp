#include "sim/network/clos/link.hpp"

#include <algorithm>
#include <cmath>

#include "sim/network/clos/ip_frame.hpp"

namespace mrc::sim {

void count_loss(const Packet& packet, FabricStatistics& statistics) {
  // A corrupted frame was counted when that happened.
  if (packet.frame.corrupted) return;
  ++(packet.whole_write ? statistics.packets.lost : statistics.control_lost);
}

bool is_random(const Fault& fault) {
  return fault.kind == FaultKind::kLoss || fault.kind == FaultKind::kCorrupt;
}

bool affects(const Fault& fault, const LinkEnds& ends) {
  if (fault.plane.value_or(ends.plane) != ends.plane) return false;
  const auto touches = [&](const Node& node) { return ends.from == node || ends.to == node; };
  if (fault.host) return touches({NodeKind::kHost, *fault.host});
  if (fault.leaf && fault.spine) {
    return touches({NodeKind::kLeaf, *fault.leaf}) && touches({NodeKind::kSpine, *fault.spine});
  }
  if (fault.spine && fault.core) {
    return touches({NodeKind::kSpine, *fault.spine}) && touches({NodeKind::kCore, *fault.core});
  }

  // A rate is per packet, so it applies on only one of the links by which a packet passes.
  const bool has_rate = is_random(fault);
  const auto passes = [&](const Node& node) {
    return has_rate ? ends.from == node : touches(node);
  };
  if (fault.leaf) return passes({NodeKind::kLeaf, *fault.leaf});
  if (fault.spine) return passes({NodeKind::kSpine, *fault.spine});
  if (fault.core) return passes({NodeKind::kCore, *fault.core});
  return !has_rate || ends.to.kind == NodeKind::kHost;
}

bool is_active(const Fault& fault, Time time) {
  if (time < fault.at) return false;
  if (fault.every == 0) return time < fault.until;
  return (time - fault.at) % fault.every < fault.until - fault.at;
}

Time next_edge(const Fault& fault, Time time) {
  if (time < fault.at) return fault.at;
  if (fault.every == 0) return time < fault.until ? fault.until : kNever;
  const Time period_start = time - (time - fault.at) % fault.every;
  return period_start + (is_active(fault, time) ? fault.until - fault.at : fault.every);
}

bool has_signal(const ClosSettings& settings, const LinkEnds& ends, Time time) {
  return std::ranges::none_of(settings.faults, [&](const Fault& fault) {
    return fault.kind == FaultKind::kDown && is_active(fault, time) && affects(fault, ends);
  });
}

bool has_lost_signal(const ClosSettings& settings, const LinkEnds& ends, Time time) {
  return std::ranges::any_of(settings.faults, [&](const Fault& fault) {
    return fault.kind == FaultKind::kDown && fault.at <= time && affects(fault, ends);
  });
}

bool is_withdrawn(const ClosSettings& settings, const LinkEnds& ends, Time time) {
  return std::ranges::any_of(settings.faults, [&](const Fault& fault) {
    const bool dead = fault.kind == FaultKind::kDown || fault.kind == FaultKind::kBlackhole;
    if (!dead || !is_active(fault, time) || !affects(fault, ends)) return false;
    const Time age = fault.every == 0 ? time - fault.at : (time - fault.at) % fault.every;
    return age >= settings.fabric.convergence;
  });
}

double speed_factor(const ClosSettings& settings, const LinkEnds& ends, Time time) {
  double factor = 1;
  for (const Fault& fault : settings.faults) {
    if (fault.kind == FaultKind::kSlow && is_active(fault, time) && affects(fault, ends)) {
      factor *= fault.factor;
    }
  }
  return factor;
}

std::uint32_t scaled_mbps(const ClosSettings& settings, double factor) {
  if (factor == 1) return settings.link_mbps;
  return static_cast<std::uint32_t>(std::max(1L, std::lround(settings.link_mbps * factor)));
}

Link::Link(const ClosSettings& settings, const LinkEnds& ends, FabricStatistics& statistics,
           Observer* observer)
    : settings_{&settings},
      statistics_{&statistics},
      observer_{observer == nullptr ? nullptr : &observer->link(ends)},
      hop_{static_cast<std::uint32_t>(ends.from.kind) << 8 |
           static_cast<std::uint32_t>(ends.to.kind)} {
  for (std::size_t index = 0; index < settings.faults.size(); ++index) {
    if (affects(settings.faults[index], ends)) faults_.push_back(index);
  }
}

Link::Fate Link::strike(const Fault& fault, Frame& frame, RandomStream random) const {
  switch (fault.kind) {
    case FaultKind::kBlackhole:
    case FaultKind::kDown:
      return Fate::kSwallowed;
    case FaultKind::kLoss:
      return random.chance(fault.rate) ? Fate::kSwallowed : Fate::kSpared;
    case FaultKind::kCorrupt: {
      // A second flip could undo the first.
      if (frame.corrupted || !random.chance(fault.rate)) return Fate::kSpared;
      // Nothing but the FCS protects a frame without an iCRC, so there the FCS catches it.
      IpFrame headers{frame.bytes};
      const bool whole = headers.valid() && !settings_->classes.is_trimmed(headers.dscp());
      return whole && headers.flip_protected_bit(random) ? Fate::kCorrupted : Fate::kSwallowed;
    }
    case FaultKind::kSlow:
      break;
  }
  return Fate::kSpared;
}

bool Link::carry(Packet& packet, Time sent) {
  const bool arrives = survives(packet, sent);
  if (observer_ != nullptr) observer_->carried(sent, packet.frame.bytes.size(), arrives);
  return arrives;
}

bool Link::survives(Packet& packet, Time sent) {
  for (const std::size_t index : faults_) {
    const Fault& fault = settings_->faults[index];
    if (!is_active(fault, sent)) continue;
    const Fate fate = strike(fault, packet.frame, RandomStream{packet.seed, {index, hop_}});
    if (fate == Fate::kSpared) continue;

    count_loss(packet, *statistics_);
    if (packet.whole_write) {
      std::optional<Time>& last = statistics_->faults[index].last_data_lost;
      last = std::max(last.value_or(sent), sent);
      if (fate == Fate::kCorrupted) ++statistics_->packets.corrupted;
    }
    if (fate == Fate::kSwallowed) return false;
    packet.whole_write = false;
    packet.frame.corrupted = true;
  }

  for (const std::size_t index : faults_) {
    const Fault& fault = settings_->faults[index];
    if (packet.whole_write && sent >= fault.until && !is_active(fault, sent)) {
      std::optional<Time>& first = statistics_->faults[index].first_reuse;
      first = std::min(first.value_or(sent), sent);
    }
  }
  return true;
}

}  // namespace mrc::sim
