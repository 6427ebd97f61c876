#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "mrc/socket_device.hpp"
#include "sim/serve/client.hpp"
#include "sim/serve/watch/command.hpp"
#include "sim/serve/watch/qp_record.hpp"

namespace mrc::sim {

/// A client's objects, in the order in which they can be destroyed, and then what no client owns.
enum class Kind : uint8_t { kQp, kKey, kCq, kProfile, kDomain, kNic };

/// What a command does to the object that it names. Only a controller may `kControl`.
enum class Use : uint8_t { kCreate, kChange, kInspect, kDestroy, kControl };

/// How a command is shared.
struct CommandRule {
  layout::CommandOpcode opcode;
  Kind kind;
  Use use;
  bool sends_frames = false;
};

/// A command that has no rule of its own is for controllers, and may send frames.
CommandRule rule_for(layout::CommandOpcode opcode);

/// Who owns what on one NIC, and so who may run which command.
class Objects {
 public:
  struct Object {
    Client* owner = nullptr;
    MappingHold memory;  ///< Its ring or region.
    QpRecord qp;
    /// Of a shared CC profile: what it holds, and who else has asked for that, once for each time.
    std::vector<uint32_t> parameters;
    std::vector<Client*> sharers;

    [[nodiscard]] size_t holds_of(const Client& client) const;
  };
  struct Verdict {
    layout::CommandStatus status = layout::CommandStatus::kOk;
    MappingHold memory;
  };
  struct Answer {
    layout::CommandStatus status = layout::CommandStatus::kOk;
    uint32_t returned = 0;
  };

  explicit Objects(uint32_t qps) : qp_entries_(qps) {}

  Verdict judge(Client& client, const Command& command) const;
  /// Carries out a permitted command that only joins or leaves a shared CC profile, and so needs no
  /// firmware. Gives nothing for any other.
  std::optional<Answer> share(Client& client, const Command& command);
  /// Takes a command that firmware has carried out, and its first returned word.
  void record(Client& client, const Command& command, MappingHold memory, uint32_t returned);
  /// Takes a command that destroys an object.
  void forget(const Command& command);

  /// The command that destroys the next of a client's objects, if it has any.
  [[nodiscard]] std::optional<Command> next_to_reclaim(const Client& client) const;

  [[nodiscard]] Client* owner_of(Kind kind, uint32_t number) const;
  /// The QP at an entry of the NIC's table, or null.
  [[nodiscard]] Object* qp_at(uint64_t entry) const {
    return entry < qp_entries_.size() ? qp_entries_[entry] : nullptr;
  }
  [[nodiscard]] Object* qp(uint32_t number) const { return qp_at(number % qp_entries_.size()); }
  [[nodiscard]] std::vector<ServedQp> queue_pairs() const;

 private:
  [[nodiscard]] layout::CommandStatus require(const Client& client, Kind kind,
                                              uint32_t number) const;
  Verdict judge_arguments(Client& client, const Command& command) const;
  std::optional<Answer> join_profile(Client& client, const Command& command);
  std::optional<Answer> leave_profile(Client& client, uint32_t number);

  std::map<std::pair<Kind, uint32_t>, Object> objects_;
  std::vector<Object*> qp_entries_;
};

}  // namespace mrc::sim
