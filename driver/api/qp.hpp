// QPs and their hints. One class serves both as libibverbs' RC QP and as the OCP API's.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

#include "driver/api/cq.hpp"
#include "driver/api/memory.hpp"
#include "driver/api/qp_attributes.hpp"
#include "mrc/queue_pair.hpp"

struct mrc_qp : ibv_qp {  // NOLINT(readability-identifier-naming)
  /// Room for the rest of an ibv_qp_ex, which begins with an ibv_qp.
  std::array<std::byte, sizeof(ibv_qp_ex) - sizeof(ibv_qp)> extension;
};
struct mrc_qp_hint {};  // NOLINT(readability-identifier-naming)

namespace mrc::api {

inline constexpr uint32_t kMaxGather = std::tuple_size_v<decltype(SendRequest::gather)>;

using InlineBytes = std::array<std::byte, kMaxInlineBytes>;

class Hint final : public mrc_qp_hint, public Object {
 public:
  Hint(Owner& owner, const mrc_qp_hint_attr& attributes);

  /// Both take the lock.
  void modify(const mrc_qp_hint_attr& from, int mask);
  void query(mrc_qp_hint_attr& to, int mask) const;

  /// How many QPs share the narrower end of the way: this host's links, or the peer's.
  [[nodiscard]] uint32_t sharers() const;

 private:
  mrc_qp_hint_attr attributes_{};
};

/// Its public calls take the locks that they need.
class Qp : public mrc_qp, public Object {
 public:
  /// Writes the sizes that it got back to `initial`.
  Qp(Owner& owner, mrc_qp_init_attr& initial);
  ~Qp() override;

  void modify(const QpChange& change);
  /// Any of the three may be null.
  void query(ibv_qp_attr* verbs, mrc_qp_attr* mrc, mrc_qp_init_attr* initial);

  /// On failure the requests before `*refused` have been posted.
  void post_send(ibv_send_wr* list, ibv_send_wr** refused);
  void post_receive(ibv_recv_wr* list, ibv_recv_wr** refused);
  /// On failure none has been posted.
  void post_send_whole(ibv_send_wr* list);

 private:
  struct AgreedPsn {
    std::pair<IpAddress, uint32_t> peer;
    uint32_t psn = 0;
  };

  /// Of its two queues and its CQs, the same CQ's only once.
  using AllLocks = std::array<std::unique_lock<std::mutex>, 4>;

  [[nodiscard]] AllLocks lock_queues();
  void await_queues() override { const AllLocks held = lock_queues(); }
  void stop() override;
  void* event_subject() override { return static_cast<ibv_qp*>(this); }
  void on_event(const AsyncEvent& event) override;
  void on_loss() override;

  [[nodiscard]] QueuePair& queue() const;
  [[nodiscard]] QpAttributes default_attributes() const;
  [[nodiscard]] Connection connection(const QpAttributes& attributes) const;
  void advance(ibv_qp_state next, const QpChange& change);
  void agree_psns(QpAttributes& attributes);
  void reset();
  /// These two need the send queue's lock. The first checks that a request can follow `ahead`
  /// unposted ones.
  SendRequest admit(const ibv_send_wr& wr, InlineBytes& bytes, size_t ahead) const;
  void send(ibv_send_wr* list, ibv_send_wr** refused);
  void leave_meter();

  std::mutex send_mutex_;
  std::mutex receive_mutex_;
  mrc_qp_init_attr initial_;
  Use<Domain> domain_;
  Use<WorkCq> send_cq_;
  Use<WorkCq> receive_cq_;
  Use<Hint> hint_;
  std::optional<AgreedPsn> agreed_;  // Until the next reset.
  std::unique_ptr<QueuePair> queue_;
  QpAttributes attributes_;
  // The `state` that the program can read changes only in its own calls. This follows the NIC.
  ibv_qp_state state_ = IBV_QPS_RESET;
  bool has_been_reset_ = false;  // The driver's QP starts in INIT.
  bool gave_psn_ = false;        // The program gave a PSN for its last connection.
};

}  // namespace mrc::api
