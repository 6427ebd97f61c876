#include "sim/nic/rtl/register_master.hpp"

#include <fmt/core.h>

#include <utility>

namespace mrc::sim {

RegisterMaster::RegisterMaster(std::string name, const AxiLitePins& pins, Violations& violations,
                               const Stalls& stalls)
    : name_{std::move(name)}, pins_{pins}, violations_{&violations}, stalls_{stalls} {}

// AXI orders nothing between its read and write channels, so only writes may overlap.
bool RegisterMaster::may_start(const Access& access, Cycle now) const {
  return access.due <= now &&
         (unanswered_.empty() || (access.is_write && unanswered_.front().is_write));
}

void RegisterMaster::drive(Cycle now) {
  const unsigned stalled = stalls_.at(now);
  *pins_.bready = (stalled & Stalls::kB) == 0;
  *pins_.rready = (stalled & Stalls::kR) == 0;
  *pins_.awvalid = *pins_.wvalid = *pins_.arvalid = 0;
  if (queue_.empty() || !may_start(queue_.front(), now)) return;

  const Access& access = queue_.front();
  const auto offer = [stalled](Phase& phase, Stalls::Channel channel) {
    if (phase == Phase::kWaiting && (stalled & channel) == 0) phase = Phase::kOffered;
    return phase == Phase::kOffered;
  };
  if (access.is_write) {
    *pins_.awaddr = access.offset;
    *pins_.wdata = access.value;
    *pins_.awvalid = offer(address_, Stalls::kAw);
    *pins_.wvalid = offer(data_, Stalls::kW);
  } else {
    *pins_.araddr = access.offset;
    *pins_.arvalid = offer(address_, Stalls::kAr);
  }
}

void RegisterMaster::sample() {
  if ((*pins_.bvalid & *pins_.bready) != 0) take_response(*pins_.bresp, true);
  if ((*pins_.rvalid & *pins_.rready) != 0) {
    last_read_ = *pins_.rdata;
    last_read_refused_ = *pins_.rresp != 0;
    ++reads_answered_;
    take_response(*pins_.rresp, false);
  }
  if (queue_.empty()) return;

  if (((*pins_.awvalid & *pins_.awready) | (*pins_.arvalid & *pins_.arready)) != 0) {
    address_ = Phase::kTaken;
  }
  if ((*pins_.wvalid & *pins_.wready) != 0) data_ = Phase::kTaken;
  if (address_ == Phase::kTaken && (data_ == Phase::kTaken || !queue_.front().is_write)) {
    unanswered_.push(queue_.front());
    queue_.pop();
    address_ = data_ = Phase::kWaiting;
  }
}

void RegisterMaster::take_response(uint8_t response, bool is_write) {
  const char* kind = is_write ? "write" : "read";
  if (unanswered_.empty() || unanswered_.front().is_write != is_write) {
    violations_->record(fmt::format("{}: a response to no {}", name_, kind));
    return;
  }
  if (response != 0) {
    violations_->record(
        fmt::format("{}: the NIC refused a {} at {:#x}", name_, kind, unanswered_.front().offset));
  }
  unanswered_.pop();
}

}  // namespace mrc::sim
