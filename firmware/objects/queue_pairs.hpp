#pragma once

#include <stdint.h>

#include "firmware/network/network.hpp"
#include "firmware/objects/completion_queues.hpp"
#include "firmware/objects/protection.hpp"
#include "firmware/paths/path_policy.hpp"
#include "firmware/platform/capacity.hpp"
#include "firmware/platform/events.hpp"
#include "firmware/platform/pool.hpp"
#include "firmware/platform/registers.hpp"
#include "firmware/platform/table.hpp"
#include "firmware/profiles/cc_profiles.hpp"
#include "firmware/profiles/named_profiles.hpp"

namespace mrc::firmware {

/// The QP state machine, and the pools that QPs share.
///
/// A QP holds the smallest send window from its creation, so that RTS never fails for lack of
/// one. Its prefetch entries are those that lie alongside its send window, in proportion.
class QueuePairs {
 public:
  constexpr QueuePairs(Registers& registers, Network& network, Protection& protection,
                       CompletionQueues& cqs, Profiles& profiles, NamedProfiles& named,
                       PathPolicy& policy, Events& events)
      : registers_{registers},
        network_{network},
        protection_{protection},
        cqs_{cqs},
        profiles_{profiles},
        named_{named},
        policy_{policy},
        events_{events} {}
  void start();

  /// `number` holds the number asked for, if any, and then the number given.
  Status create(const layout::QpArguments& arguments, uint32_t& number);
  Status init(uint32_t number);
  Status use_profiles(uint32_t number, const layout::ProfileChoice& choice);
  Status ready_to_receive(uint32_t number, layout::ReceiveArguments arguments);
  Status ready_to_send(uint32_t number, layout::SendArguments arguments);
  Status fail(uint32_t number);
  Status reset(uint32_t number);
  Status destroy(uint32_t number);
  void destroy_all();
  Status query(uint32_t number, uint32_t& report);
  /// Of the first QP at or after `entry`.
  Status inspect(uint32_t entry, layout::QpSummary& summary);
  Status set_mpr(uint32_t number, uint32_t mpr);
  Status set_penalty(uint32_t number, layout::Terms asked);
  Status set_access(uint32_t number, layout::Terms asked);
  /// Succeeds for a QP in RTR or RTS.
  Status find_connected(uint32_t number, uint32_t& entry);

  /// The NIC reported an error of the QP at `entry`.
  void on_error(uint32_t entry, layout::EventKind kind);
  /// Fails every QP that completes to `cq`.
  void on_cq_error(uint32_t cq);

  [[nodiscard]] bool any_connected();

 private:
  struct Qp {
    uint32_t number = 0;
    bool live = false;
    layout::QpState state{};
    uint8_t ring_log = 0;
    uint8_t mtu_log = 0;
    uint16_t domain = 0;
    uint16_t send_cq = 0;
    uint16_t receive_cq = 0;
    uint16_t evs = 0;
    uint8_t planes = 0;
    uint8_t reply_planes = 0;
    uint8_t send_mpr = 0;
    uint8_t receive_mpr = 0;
    Profiles::Profile* profile = nullptr;  // From RTS, under NSCC.
    Named* ev_profile = nullptr;
    Named* cc_profile = nullptr;
    uint32_t terms = 0;
    Block send_window;
    Block receive_window;
    Block stash;
  };

  enum class Mode : uint8_t { kStopped, kRunning, kFlushing };

  Status check_new_qp(const layout::QpArguments& arguments);
  Status check_cqs(uint32_t send_cq, uint32_t receive_cq);
  Status take_receive_resources(Qp& qp, uint32_t mpr, uint32_t max_wimm);
  void resize_send_window(Qp& qp, uint32_t mpr);
  void release_receive_resources(Qp& qp);
  static void release_profiles(Qp& qp);
  [[nodiscard]] static layout::QpReport report_of(const Qp& qp);
  void enter_error(Qp& qp);

  // These write the NIC's tables, and are in queue_pair_settings.cpp.
  void write(const Qp& qp, uint32_t address, uint32_t value);
  void write_terms(Qp& qp, layout::Terms terms);
  void write_queues(const Qp& qp, const layout::QpArguments& arguments);
  void write_peer(const Qp& qp, const layout::ReceiveArguments& arguments, const PathPlan& plan,
                  bool listed);
  void start_receive_half(const Qp& qp, const layout::ReceiveArguments& arguments);
  void start_send_half(const Qp& qp, const layout::SendArguments& arguments);
  void write_send_queue(const Qp& qp, bool timestamps);
  [[nodiscard]] static uint32_t send_window_word(const Qp& qp, Mode mode);
  [[nodiscard]] static uint32_t receive_window_word(const Qp& qp, Mode mode);
  void load_send_half(const Qp& qp, uint32_t psn, layout::MessageNumbers numbers);
  void load_receive_half(const Qp& qp, uint32_t psn, layout::MessageNumbers numbers,
                         uint32_t posted);
  void load_unconnected_state(const Qp& qp);
  void disable(const Qp& qp, bool still_answers);
  void stop(const Qp& qp, bool still_answers);
  void flush(const Qp& qp);

  Registers& registers_;
  Network& network_;
  Protection& protection_;
  CompletionQueues& cqs_;
  Profiles& profiles_;
  NamedProfiles& named_;
  PathPolicy& policy_;
  Events& events_;

  Table<Qp, kMaxQps> qps_;
  Pool<kMaxWindowSlots / kWindowUnit> send_windows_;
  Pool<kMaxWindowSlots / kWindowUnit> receive_windows_;
  Pool<kMaxQps> stashes_;
  uint32_t cache_unit_log_ = 0;  // Prefetch entries for each unit of send window.
  uint32_t stash_unit_log_ = 0;  // Immediates in each unit of the stash pool.
};

}  // namespace mrc::firmware
