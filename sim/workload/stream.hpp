// The application at each end of one connection. The sender posts a plan's messages, and the
// receiver checks every byte. Message n uses slot n mod the slots, at both ends.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mrc/driver.hpp"
#include "sim/workload/application.hpp"
#include "sim/workload/memory/pattern_memory.hpp"
#include "sim/workload/stream_plan.hpp"

namespace mrc::sim {

/// How far one end has come, in messages.
struct StreamProgress {
  uint64_t posted = 0;
  uint64_t completed = 0;
  std::optional<CompletionStatus> failure;  ///< Of the sender.
  Time last_completion = 0;
  bool done = false;
};

class StreamEnd {
 public:
  StreamEnd(const StreamEnd&) = delete;
  StreamEnd& operator=(const StreamEnd&) = delete;
  virtual ~StreamEnd() = default;

  /// `ready` is the word that the other end sent when it was made.
  virtual void connect(const Word& ready) = 0;
  virtual void hear(const Word& word) = 0;
  virtual void on_completion(const Completion& completion, Time now) = 0;
  /// When the run has ended.
  virtual void check_again();

  [[nodiscard]] const StreamProgress& progress() const { return progress_; }
  QueuePair& qp() { return qp_; }

 protected:
  StreamEnd(Application& application, const StreamPlan& plan, uint32_t stream, bool sends,
            CompletionQueue& cq);

  [[nodiscard]] uint64_t key_of(uint64_t message) const;
  void tell(Word::Kind kind, uint64_t first = 0, uint64_t second = 0) const;
  void set_done(bool done);
  void violate(uint64_t message, std::string_view what);
  void check_guards(uint64_t message, std::string_view when);

  Application* application_;
  const StreamPlan* plan_;
  uint32_t stream_;
  uint32_t peer_;
  uint64_t seed_;
  PatternMemory buffer_;
  MemoryRegion region_;
  QueuePair qp_;
  uint32_t sender_qpn_;
  StreamProgress progress_{.done = true};
};

class StreamSender final : public StreamEnd {
 public:
  StreamSender(Application& application, const StreamPlan& plan, uint32_t stream,
               CompletionQueue& cq)
      : StreamEnd{application, plan, stream, true, cq} {}

  void connect(const Word& ready) override;
  void hear(const Word& word) override;
  void on_completion(const Completion& completion, Time now) override;

 private:
  [[nodiscard]] uint64_t next_signalled(uint64_t message) const;
  void begin();
  SendRequest prepare(uint64_t message);
  void post_sends();
  void wait_for_receiver();

  uint32_t remote_key_ = 0;
  uint64_t remote_address_ = 0;
  uint64_t received_ = 0;
  std::deque<Word> early_news_;  // Of further receives.
  bool waking_ = false;
  std::vector<SendRequest> batch_;
  std::vector<std::byte> inline_data_;  // For each slot.
};

class StreamReceiver final : public StreamEnd {
 public:
  StreamReceiver(Application& application, const StreamPlan& plan, uint32_t stream,
                 CompletionQueue& cq)
      : StreamEnd{application, plan, stream, false, cq} {}

  void connect(const Word& ready) override;
  void hear(const Word& word) override;
  void on_completion(const Completion& completion, Time now) override;
  /// Checks the messages that are still in their slots, in case of a late write.
  void check_again() override;

 private:
  void post_receives();
  void check_bytes(uint64_t message, std::string_view when);

  // What the sender has said.
  uint64_t posted_ = 0;
  uint64_t sent_ = 0;
  bool failed_ = false;
};

std::string describe_stream(const StreamPlan& plan, const StreamProgress& sender,
                            const StreamProgress& receiver);

}  // namespace mrc::sim
