#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

namespace mrc::sim {

/// Agrees first PSNs between QPs whose programs exchange none, as a connection manager would, so
/// that the frames of one connection do not pass for those of the next. Neither end could choose
/// alone: it does not know whether its peer has sent anything, or is also starting again.
class FirstPsns {
 public:
  /// A QP: the digest of its NIC's address, and its number.
  using End = std::pair<uint64_t, uint32_t>;

  /// For both directions of the connection that `own` is about to make. It is 0 until both ends
  /// have asked, as any other peer expects.
  uint32_t join(End own, End peer);
  void on_send(End own, End peer);
  void on_destroyed(End own);

 private:
  /// The arrays have the lesser end first.
  struct Pair {
    uint32_t psn = 0;
    std::array<bool, 2> has_asked{};
    std::array<bool, 2> joined{};  ///< It has been given `psn`.
    bool used = false;             ///< One of those has sent.
  };

  std::map<std::pair<End, End>, Pair> pairs_;
};

}  // namespace mrc::sim
