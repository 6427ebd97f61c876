// The CQ of EV events, and its calls of mrc_ctl.h.
#include <sched.h>

#include <cstddef>
#include <cstring>
#include <deque>

#include "driver/api/cq.hpp"
#include "driver/api/ctl/control.hpp"

namespace mrc::api {
namespace {

/// It never overruns: an event that finds it full is counted in the next that does not.
class EvEventCq final : public Cq {
 public:
  EvEventCq(Owner& owner, uint32_t version, int entries, void* user_context, ibv_comp_channel* to,
            int vector)
      : Cq{owner, entries, user_context, to, vector},
        event_bytes_{version < MRC_CTL_API_VER(1, 0, 1) ? offsetof(mrc_ctl_ev_event, state)
                                                        : sizeof(mrc_ctl_ev_event)},
        controller_{controlled_nic(adapter())} {
    if (Sharing* sharing = adapter().device().sharing()) sharing->watch_ev_events(true);
    fetch();
  }

  void arm(bool /*solicited_only*/) override {
    const auto lock = adapter().lock();
    adapter().nic();
    armed_ = true;
    if (!events_.empty()) fire();
  }

  int poll(int most, mrc_ctl_ev_event* events) {
    auto* to = reinterpret_cast<std::byte*>(array_of(events, most).data());
    auto lock = adapter().lock();
    if (events_.empty()) adapter().nic();
    int count = 0;
    for (; count < most && !events_.empty(); ++count, to += event_bytes_, events_.pop_front()) {
      std::memcpy(to, &events_.front(), event_bytes_);
    }
    lock.unlock();
    if (count == 0) sched_yield();
    return count;
  }

 private:
  // The notice may itself be among the events dropped.
  void on_event(const AsyncEvent& event) override {
    if (event.kind == EventKind::kEvLogGrew || event.kind == EventKind::kEvEventsDropped) fetch();
  }

  void fetch() {
    while (const std::optional<EvEvent> event = controller_.next_ev_event()) {
      dropped_ += event->dropped;
      if (std::ssize(events_) == cqe) {
        ++dropped_;
        continue;
      }
      events_.push_back({.profile_id = event->profile_id,
                         .ev = to_api(event->ev),
                         .drop_count = std::exchange(dropped_, 0),
                         .state = event->good ? MRC_CTL_EV_GOOD : MRC_CTL_EV_ASSUMED_BAD});
      fire();
    }
  }

  size_t event_bytes_;  // As the program's headers have it.
  Controller controller_;
  std::deque<mrc_ctl_ev_event> events_;
  uint32_t dropped_ = 0;
};

}  // namespace
}  // namespace mrc::api

using namespace mrc::api;

mrc_cq* mrc_ctl_create_ev_event_cq(mrc_context* context, int cqe, void* cq_context,
                                   mrc_comp_channel* channel, int comp_vector) {
  return result_of([&]() -> mrc_cq* {
    auto& found = as<Context>(context);
    return found.owner().make<EvEventCq>(found.version(), cqe, cq_context, channel, comp_vector);
  });
}

int mrc_ctl_poll_ev_event(mrc_cq* cq, int num_entries, mrc_ctl_ev_event* events) {
  int count = 0;
  const int error = errno_of([&] {
    auto* const queue = dynamic_cast<EvEventCq*>(&as<Cq>(cq));
    require(queue != nullptr, "the CQ is not one of EV events");
    count = queue->poll(num_entries, events);
  });
  return error != 0 ? -error : count;
}
