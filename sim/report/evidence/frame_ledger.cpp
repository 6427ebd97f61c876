#include "sim/report/evidence/frame_ledger.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "sim/network/clos/router.hpp"

namespace mrc::sim {
namespace {

constexpr std::uint32_t kTrafficPoints = Series::kPoints / 2;

/// Reads a source route as the switches will, from a copy of the frame's headers.
std::vector<LinkEnds> cables_of(const ClosSettings& settings, std::uint32_t host,
                                std::uint32_t plane, const std::vector<std::uint8_t>& whole) {
  constexpr std::size_t kHeaderBytes = 256;
  constexpr std::size_t kLongestRoute = 6;
  std::vector<std::uint8_t> bytes{whole.data(),
                                  whole.data() + std::min(whole.size(), kHeaderBytes)};
  Node at{NodeKind::kLeaf, settings.fabric.leaf_of(host)};
  std::vector<LinkEnds> cables;
  cables.reserve(kLongestRoute);
  cables.push_back({plane, {NodeKind::kHost, host}, at});
  while (at.kind != NodeKind::kHost) {
    IpFrame frame{bytes};
    const Router::Decision decision = Router{settings, plane, at}.route(frame, 0);
    const Node* next = std::get_if<Node>(&decision);
    if (next == nullptr) break;
    frame.set_macs(node_mac(at.kind, at.index, plane), node_mac(next->kind, next->index, plane));
    cables.push_back(at.kind < next->kind ? LinkEnds{plane, at, *next}
                                          : LinkEnds{plane, *next, at});
    at = *next;
  }
  return cables;
}

}  // namespace

void FrameLedger::sent(std::uint32_t host, std::uint32_t plane, Time time, Frame& frame) {
  SentFrame entry{time, host, cables_of(settings_, host, plane, frame.bytes)};
  for (const LinkEnds& cable : entry.cables) {
    Series& frames = traffic_[cable.id()];
    frames.most_points = kTrafficPoints;
    frames.add(time, 1);
  }
  frame.serial = std::uint64_t{host} << kHostShift | ++frames_;
  open_.emplace(frame.serial, std::move(entry));
}

std::vector<SentFrame> FrameLedger::unaccounted() const {
  std::vector<SentFrame> frames;
  frames.reserve(open_.size());
  for (const auto& [serial, frame] : open_) frames.push_back(frame);
  return frames;
}

}  // namespace mrc::sim
