// What the calls of mrc_ctl.h share.
#pragma once

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <span>
#include <utility>

#include "driver/api/context.hpp"
#include "driver/api/guard.hpp"
#include "mrc/controller.hpp"
#include "mrc_ctl.h"

namespace mrc::api {

inline constexpr const char* kNsccName = "uet-1.0-nscc";

/// The NIC, for a caller with the controller's right.
inline Nic& controlled_nic(Adapter& adapter) {
  const Sharing* const sharing = adapter.device().sharing();
  if (sharing != nullptr && !sharing->is_controller()) {
    throw Failure{EPERM, "it needs the controller's right"};
  }
  return adapter.nic();
}

/// The adapter's controller, with the adapter's lock held for the length of one call.
class Control : std::unique_lock<std::mutex> {
 public:
  explicit Control(Adapter& locked) : unique_lock{locked.lock()}, adapter{locked} {
    controlled_nic(adapter);
  }
  explicit Control(mrc_context* context) : Control{as<Context>(context).adapter()} {}

  Controller* operator->() const { return &adapter.controller(); }

  Adapter& adapter;
};

/// A caller's array, which may be null if it is empty.
template <typename Element>
std::span<Element> array_of(Element* first, int count) {
  require(count >= 0 && (first != nullptr || count == 0),
          "an array is null, or its count negative");
  return {first, static_cast<size_t>(count)};
}

/// The same, for an answer of `needed` elements. Their number goes to `count` even if it fails.
template <typename Element>
std::span<Element> room_for(size_t needed, Element* first, int& count) {
  const int offered = std::exchange(count, static_cast<int>(needed));
  require(offered >= 0, "an array's count is negative");
  if (offered < count) throw Failure{E2BIG, "the array is too short"};
  return array_of(first, count);
}

/// Port 0 becomes a plane that no NIC has.
inline ListedEv to_driver(const mrc_ctl_ev& ev) { return {std::to_array(ev.val), ev.port - 1U}; }

inline mrc_ctl_ev to_api(const ListedEv& ev) {
  mrc_ctl_ev result{.port = static_cast<uint8_t>(ev.plane + 1)};
  std::ranges::copy(ev.value, result.val);
  return result;
}

inline EvFormat to_driver(const mrc_ctl_ev_fmt_mode& mode) {
  if (number_in(mode) == MRC_CTL_EV_FMT_MODE_UDP) return EvFormat::kUdp;
  if (number_in(mode) == MRC_CTL_EV_FMT_MODE_STEV) return EvFormat::kStructured;
  require(number_in(mode) == MRC_CTL_EV_FMT_MODE_SRV6, "there is no such EV format");
  return EvFormat::kSrv6;
}

}  // namespace mrc::api
