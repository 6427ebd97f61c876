#pragma once

#include <stdint.h>

#include "firmware/paths/peers.hpp"
#include "firmware/platform/capacity.hpp"
#include "firmware/platform/clock.hpp"

namespace mrc::firmware {

/// The latest endpoint requests that a driver has asked for, and how they ended.
class Requests {
 public:
  /// Returns its id. Port status updates of firmware's own take the ids without the top bit.
  uint32_t add(const Address& peer, uint32_t ends_at) {
    constexpr uint32_t kIdBit = 0x8000;
    const uint32_t id = (++sent_ | kIdBit) & layout::EndpointTag::kMaxId;
    Request& request = requests_[id % kMaxRequests];
    request = {.id = id, .ends_at = ends_at};
    for (uint32_t i = 0; i < 4; ++i) request.peer[i] = peer[i];
    return id;
  }

  void on_answer(uint32_t id, const Address& source, layout::ProbeReport report) {
    Request& request = requests_[id % kMaxRequests];
    if (request.id != id || !request.waits() || !same_address(request.peer, source)) return;
    report.order = ++answers_ & layout::ProbeReport::kMaxOrder;
    report.ended = true;
    request.report = report.pack();
  }

  /// Call it in each round of the clock.
  void poll(Clock& clock) {
    for (Request& request : requests_) {
      if (request.waits() && clock.due(request.ends_at)) request.report = kUnanswered;
    }
  }

  [[nodiscard]] layout::ProbeReport report(uint32_t id) const {
    const Request& request = requests_[id % kMaxRequests];
    return layout::ProbeReport::unpack(request.id == id && id != 0 ? request.report : kUnanswered);
  }

 private:
  static constexpr uint32_t kUnanswered = layout::ProbeReport{.ended = true}.pack();

  struct Request {
    uint32_t id = 0;
    uint32_t ends_at = 0;
    uint32_t report = 0;
    Address peer{};

    [[nodiscard]] bool waits() const { return id != 0 && report == 0; }
  };

  Request requests_[kMaxRequests]{};
  uint32_t sent_ = 0;
  uint32_t answers_ = 0;
};

}  // namespace mrc::firmware
