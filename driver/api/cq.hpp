// CQs and their channels. One class serves both as libibverbs' object and as the OCP API's.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

#include "driver/api/context.hpp"
#include "mrc/completion_queue.hpp"

struct mrc_comp_channel : ibv_comp_channel {};  // NOLINT(readability-identifier-naming)
struct mrc_cq : ibv_cq {                        // NOLINT(readability-identifier-naming)
  /// Room for the rest of an ibv_cq_ex, which begins as an ibv_cq does.
  std::array<std::byte, sizeof(ibv_cq_ex) - sizeof(ibv_cq)> extension;
};

namespace mrc::api {

class Cq;

class Channel final : public mrc_comp_channel, public Object {
 public:
  explicit Channel(Owner& owner);
  ~Channel() override { events_->close(); }

  /// The next CQ to have fired. It needs no lock.
  Cq& take();

 private:
  friend class Cq;

  void after_loss() override { events_->close(); }

  std::shared_ptr<EventQueue> events_ = std::make_shared<EventQueue>();
};

/// A queue of any kind that can be armed, and then tells its channel once.
class Cq : public mrc_cq, public Object {
 public:
  Cq(Owner& owner, int entries, void* user_context, ibv_comp_channel* to, int vector);

  /// Both take the locks that they need.
  virtual void arm(bool solicited_only) = 0;
  void acknowledge(unsigned count);

 protected:
  /// Posts an event to the channel, if the CQ is armed.
  void fire();
  void on_loss() override { fire(); }

  bool armed_ = false;

 private:
  void wait_for_acknowledgements() override;
  void* event_subject() override { return static_cast<ibv_cq*>(this); }

  Use<Channel> channel_;
};

/// A CQ of work completions.
class WorkCq : public Cq {
 public:
  WorkCq(Owner& owner, int entries, void* user_context, ibv_comp_channel* to, int vector);
  ~WorkCq() override;

  /// Fails with EINVAL for a CQ of another kind.
  static WorkCq& of(ibv_cq* cq);

  /// Takes the CQ's lock.
  int poll(int most, ibv_wc* completions);
  void arm(bool solicited_only) override;

  [[nodiscard]] CompletionQueue& queue() noexcept { return *queue_; }
  /// Also for whoever resets, connects or destroys one of its QPs.
  [[nodiscard]] std::mutex& mutex() noexcept { return mutex_; }

 private:
  void stop() override;
  void on_event(const AsyncEvent& event) override;
  void await_queues() override { const std::lock_guard own{mutex_}; }
  size_t drain(std::span<ibv_wc> completions);
  void request_event(bool solicited_only);

  std::mutex mutex_;
  std::unique_ptr<CompletionQueue> queue_;
  bool solicited_only_ = false;
  bool failed_ = false;
};

}  // namespace mrc::api
