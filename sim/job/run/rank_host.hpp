#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// A slice on its way out.
struct OutgoingSlice {
  uint32_t channel = 0;
  uint64_t number = 0;  ///< Among its channel's.
  uint32_t send_slot = 0;
  uint32_t label = 0;  ///< For the receiver: below 2^30.
  std::span<const std::byte> bytes;
};

/// What a rank needs of the machine that it runs on. No call may call back before it returns.
class RankHost {
 public:
  virtual ~RankHost() = default;

  [[nodiscard]] virtual Time now() const = 0;
  /// The action may run a little late, but never early.
  virtual void call_at(Time time, std::function<void()> action) = 0;
  /// Its bytes last until Communicator::on_sent().
  virtual void send(const OutgoingSlice& slice) = 0;
  virtual void return_credits(uint32_t channel, uint32_t slots) = 0;
  /// Something that arrived was wrong.
  virtual void violate(std::string what) = 0;
  virtual void on_finished() = 0;
};

}  // namespace mrc::sim
