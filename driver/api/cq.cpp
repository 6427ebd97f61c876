#include "driver/api/cq.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "driver/api/guard.hpp"

namespace mrc::api {
namespace {

ibv_wc to_verbs(const Completion& completion) {
  ibv_wc wc{};
  wc.wr_id = completion.id;
  wc.status = static_cast<ibv_wc_status>(completion.status);
  wc.opcode = completion.receive ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RDMA_WRITE;
  wc.qp_num = completion.qpn;
  if (completion.receive && wc.status == IBV_WC_SUCCESS) {
    wc.byte_len = completion.length;
    wc.imm_data = htonl(completion.immediate);
    wc.wc_flags = IBV_WC_WITH_IMM;
  }
  return wc;
}

}  // namespace

Channel::Channel(Owner& owner) : mrc_comp_channel{}, Object{owner} {
  context = &owner.verbs();
  fd = events_->fd();
}

Cq& Channel::take() {
  const std::shared_ptr<EventQueue> events = events_;  // This may be destroyed during the wait.
  return static_cast<Cq&>(*static_cast<ibv_cq*>(events->take().subject));
}

Cq::Cq(Owner& owner, int entries, void* user_context, ibv_comp_channel* to, int vector)
    : mrc_cq{}, Object{owner} {
  require(entries > 0, "a CQ needs at least one entry");
  require(vector >= 0 && vector < owner.verbs().num_comp_vectors, "there is no such vector");
  if (to != nullptr) {
    require(&as<Channel>(to).owner() == &owner, "the channel belongs to another context");
    channel_ = Use{&as<Channel>(to)};
  }
  context = &owner.verbs();
  channel = to;
  cq_context = user_context;
  cqe = entries;
}

void Cq::acknowledge(unsigned count) {
  if (channel != nullptr) channel_->events_->acknowledge(static_cast<ibv_cq*>(this), count);
}

void Cq::fire() {
  if (std::exchange(armed_, false) && channel != nullptr) {
    channel_->events_->post({.subject = static_cast<ibv_cq*>(this)});
  }
}

void Cq::wait_for_acknowledgements() {
  if (channel != nullptr) channel_->events_->forget(static_cast<ibv_cq*>(this));
}

WorkCq::WorkCq(Owner& owner, int entries, void* user_context, ibv_comp_channel* to, int vector)
    : Cq{owner, entries, user_context, to, vector},
      queue_{std::make_unique<CompletionQueue>(adapter().nic(), entries)} {
  handle = queue_->number();
  adapter().when_fired(*queue_, [this] {
    const std::lock_guard own{mutex_};
    fire();
  });
}

WorkCq::~WorkCq() {
  if (queue_) adapter().when_fired(*queue_, nullptr);
}

WorkCq& WorkCq::of(ibv_cq* cq) {
  auto* const found = dynamic_cast<WorkCq*>(&as<Cq>(cq));
  require(found != nullptr, "the CQ is not one of work completions");
  return *found;
}

void WorkCq::stop() {
  if (!queue_) return;
  adapter().when_fired(*queue_, nullptr);
  {
    const std::lock_guard own{mutex_};
    armed_ = false;
    queue_.reset();
  }
  adapter().deliver_events();
}

int WorkCq::poll(int most, ibv_wc* completions) {
  require(most == 0 || (most > 0 && completions != nullptr), "there is no room for completions");
  const size_t count = drain({completions, static_cast<size_t>(most)});
  if (count == 0) adapter().yield();
  return static_cast<int>(count);
}

size_t WorkCq::drain(std::span<ibv_wc> completions) {
  const auto lock = adapter().lock_queue(mutex_);
  if (!queue_) return 0;  // An event handler may poll while another thread waits to destroy it.
  std::array<Completion, 16> batch;
  size_t count = 0;
  while (count < completions.size()) {
    const std::span room =
        std::span{batch}.first(std::min(batch.size(), completions.size() - count));
    const std::span polled = room.first(queue_->poll(room));
    if (RateMeter* meter = adapter().meter()) meter->after_poll(polled);
    for (const Completion& completion : polled) completions[count++] = to_verbs(completion);
    if (polled.size() < room.size()) break;
  }
  if (count == 0 && failed_) throw Failure{EOVERFLOW, "the CQ has failed"};
  return count;
}

void WorkCq::arm(bool solicited_only) {
  if (const auto lock = adapter().lock_queue(mutex_); !armed_) return request_event(solicited_only);
  // A second request may widen the first but not narrow it, unless the first has already fired.
  const auto lock = adapter().lock();
  adapter().deliver_events();
  const std::lock_guard own{mutex_};
  if (!armed_ || (solicited_only_ && !solicited_only)) request_event(solicited_only);
}

void WorkCq::request_event(bool solicited_only) {
  if (!queue_) return;
  armed_ = true;
  solicited_only_ = solicited_only;
  try {
    queue_->arm(solicited_only);
  } catch (const DeviceLost&) {  // NOLINT(bugprone-empty-catch)
    // Success lets the caller go on to poll its flushed requests. Its next wait fails.
  }
}

void WorkCq::on_event(const AsyncEvent& event) {
  const bool of_cq = event.kind == EventKind::kCqOverrun || event.kind == EventKind::kCqBusError;
  if (!of_cq || !queue_ || event.subject != queue_->number()) return;
  const std::lock_guard own{mutex_};
  failed_ = true;
  owner().post_error(*this, IBV_EVENT_CQ_ERR);
  fire();
}

}  // namespace mrc::api
