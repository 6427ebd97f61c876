#pragma once

#include <stdint.h>

#include "firmware/capacity.hpp"
#include "firmware/peers.hpp"

namespace mrc::firmware {

/// The latest endpoint requests that a driver has asked for, and their answers.
class Requests {
 public:
  /// Returns its id. Port status updates of firmware's own take the ids without the top bit.
  uint32_t add(const Address& peer) {
    constexpr uint32_t kIdBit = 0x8000;
    const uint32_t id = (++sent_ | kIdBit) & layout::EndpointTag::kMaxId;
    Request& request = requests_[id % kMaxRequests];
    request = {.id = id};
    for (uint32_t i = 0; i < 4; ++i) request.peer[i] = peer[i];
    return id;
  }

  void on_answer(uint32_t id, const Address& source, layout::ProbeReport report) {
    Request& request = requests_[id % kMaxRequests];
    if (request.id != id || request.report != 0 || !same_address(request.peer, source)) return;
    report.order = ++answers_ & layout::ProbeReport::kMaxOrder;
    request.report = report.pack();
  }

  [[nodiscard]] layout::ProbeReport report(uint32_t id) const {
    const Request& request = requests_[id % kMaxRequests];
    return layout::ProbeReport::unpack(request.id == id ? request.report : 0);
  }

 private:
  struct Request {
    uint32_t id = 0;
    uint32_t report = 0;
    Address peer{};
  };

  Request requests_[kMaxRequests]{};
  uint32_t sent_ = 0;
  uint32_t answers_ = 0;
};

}  // namespace mrc::firmware
