#include "sim/serve/first_psns.hpp"

#include <algorithm>

#include "sim/wire/packet.hpp"

namespace mrc::sim {
namespace {

/// Its first 2,000 multiples are all more than a window apart, modulo 2^24.
constexpr uint32_t kPsnStride = 1'000'003;

}  // namespace

uint32_t FirstPsns::join(End own, End peer) {
  Pair& pair = pairs_[std::minmax(own, peer)];
  if (pair.used && pair.joined[own > peer] && pair.has_asked[peer > own]) {
    pair = {.psn = (pair.psn + kPsnStride) & wire::kPsnMask, .has_asked = pair.has_asked};
  }
  pair.has_asked[own > peer] = pair.joined[own > peer] = true;
  return pair.psn;
}

void FirstPsns::on_send(End own, End peer) {
  const auto found = pairs_.find(std::minmax(own, peer));
  if (found != pairs_.end() && found->second.joined[own > peer]) found->second.used = true;
}

void FirstPsns::on_destroyed(End own) {
  std::erase_if(pairs_, [&](const auto& entry) {
    return entry.first.first == own || entry.first.second == own;
  });
}

}  // namespace mrc::sim
