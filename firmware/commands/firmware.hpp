#pragma once

#include <stdint.h>

#include "firmware/network/network.hpp"
#include "firmware/objects/completion_queues.hpp"
#include "firmware/objects/protection.hpp"
#include "firmware/objects/queue_pairs.hpp"
#include "firmware/paths/ev_log.hpp"
#include "firmware/paths/path_policy.hpp"
#include "firmware/platform/events.hpp"
#include "firmware/platform/hardware.hpp"
#include "firmware/platform/registers.hpp"
#include "firmware/profiles/cc_profiles.hpp"
#include "firmware/profiles/ev_pool.hpp"
#include "firmware/profiles/named_profiles.hpp"

namespace mrc::firmware {

/// The NIC's control plane. It holds all its state, and uses no heap.
///
///   Firmware firmware{hardware};
///   firmware.boot();
///   for (;;) { sleep_until_interrupt(); firmware.service(); }
class Firmware {
 public:
  constexpr explicit Firmware(Hardware& hardware, AddressListener* listener = nullptr)
      : registers_{hardware}, network_{registers_, listener} {}
  Firmware(const Firmware&) = delete;
  Firmware& operator=(const Firmware&) = delete;

  /// Call it once after reset. False if the NIC never became ready or is larger than this build's
  /// capacity; service() then answers every command with `hardware_fault`.
  bool boot();

  /// Does the work that is waiting, and returns. The interrupt stays high if more has come.
  void service();

 private:
  void reset_function();
  void take_hardware_events();
  void on_cq_error(uint32_t number, layout::EventKind kind);
  void answer_commands();
  void answer(Status status);
  Status execute(layout::CommandHeader header);
  Status query_or_probe_ev(layout::CommandHeader header);
  Status query_device();
  Status query_named(layout::NamedSubject subject);
  Status act_on_part(layout::CommandHeader header);
  Status destroy_cq(uint32_t number);
  /// Follows the end of a QP or CQ. The NIC's events may still name it, and must be taken before
  /// a command can use its entry again.
  Status draining_events(Status status);

  [[nodiscard]] uint32_t command_address(uint32_t word) const;
  template <typename Arguments>
  Arguments read_arguments();
  /// Hands `value` to the driver if the command succeeded.
  Status returning(Status status, const uint32_t& value);
  template <typename Report>
  Status reporting(const Report& report);

  Registers registers_;
  Events events_{registers_};
  Network network_;
  Protection protection_{registers_};
  CompletionQueues cqs_{registers_};
  Profiles profiles_{registers_};
  EvPool pool_{registers_, network_};
  NamedProfiles named_{profiles_, pool_};
  EvLog log_{events_};
  PathPolicy policy_{registers_, network_, events_, pool_, log_};
  QueuePairs qps_{registers_, network_, protection_, cqs_, profiles_, named_, policy_, events_};
  bool booted_ = false;
  bool probe_unanswered_ = false;  // The oldest command is a probe that has begun.
  uint8_t command_consumer_ = 0;
};

}  // namespace mrc::firmware
