#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "driver/lib/qp_attributes.hpp"

namespace mrc::api {

/// Chooses a QP's first PSNs for a program that gives none, so that the frames of one connection do
/// not pass for those of the next. All that both ends know is how often they have met before.
class PsnHistory {
 public:
  /// For both directions. A first connection starts at 0, which is what any other peer expects.
  [[nodiscard]] uint32_t first_psn(const QpAttributes& attributes) const {
    // A program that gives 0 for one direction counts on its peer's default being the same. It may
    // not say so until RTS, which is too late, so its last connection speaks for it.
    if (gave_lone_zero_ || attributes.gives_lone_zero_psn()) return 0;
    const auto found = connections_.find(peer_of(attributes));
    return found == connections_.end() ? 0 : found->second * kStride;
  }

  /// Takes the attributes of a QP that has been in RTR, as it is reset.
  void record(const QpAttributes& attributes) {
    ++connections_[peer_of(attributes)];
    gave_lone_zero_ = attributes.gives_lone_zero_psn();
  }

 private:
  using Peer = std::pair<IpAddress, uint32_t>;

  /// Far more than a window. Its first 2,000 multiples are all a window apart, modulo 2^24.
  static constexpr uint32_t kStride = 1'000'003;

  static Peer peer_of(const QpAttributes& attributes) {
    return {std::to_array(attributes.verbs().ah_attr.grh.dgid.raw), attributes.verbs().dest_qp_num};
  }

  std::map<Peer, uint32_t> connections_;
  bool gave_lone_zero_ = false;
};

}  // namespace mrc::api
