#include "sim/serve/objects.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mrc/layout/rings.hpp"

namespace mrc::sim {
namespace {

using Opcode = layout::CommandOpcode;
using Status = layout::CommandStatus;

constexpr bool kSendsFrames = true;

// A client may use only its own objects, but a controller may inspect any.
constexpr CommandRule kRules[] = {
    {Opcode::kCreateDomain, Kind::kDomain, Use::kCreate},
    {Opcode::kDestroyDomain, Kind::kDomain, Use::kDestroy},
    {Opcode::kCreateKey, Kind::kKey, Use::kCreate},
    {Opcode::kDestroyKey, Kind::kKey, Use::kDestroy},
    {Opcode::kCreateCq, Kind::kCq, Use::kCreate},
    {Opcode::kDestroyCq, Kind::kCq, Use::kDestroy},
    {Opcode::kCreateProfile, Kind::kProfile, Use::kCreate},
    {Opcode::kModifyProfile, Kind::kProfile, Use::kChange},
    {Opcode::kDestroyProfile, Kind::kProfile, Use::kDestroy},
    {Opcode::kCreateQp, Kind::kQp, Use::kCreate},
    {Opcode::kInitQp, Kind::kQp, Use::kChange},
    {Opcode::kUseProfiles, Kind::kQp, Use::kChange},
    {Opcode::kReadyToReceive, Kind::kQp, Use::kChange},
    {Opcode::kReadyToSend, Kind::kQp, Use::kChange},
    {Opcode::kFailQp, Kind::kQp, Use::kChange},
    {Opcode::kResetQp, Kind::kQp, Use::kChange},
    {Opcode::kSetMpr, Kind::kQp, Use::kChange},
    {Opcode::kSetPenalty, Kind::kQp, Use::kChange},
    {Opcode::kSetAccess, Kind::kQp, Use::kChange},
    {Opcode::kQueryQp, Kind::kQp, Use::kInspect},
    {Opcode::kQueryEv, Kind::kQp, Use::kInspect},
    {Opcode::kProbeEv, Kind::kQp, Use::kInspect, kSendsFrames},
    {Opcode::kDestroyQp, Kind::kQp, Use::kDestroy},
    {Opcode::kOpenEvents, Kind::kNic, Use::kInspect},  // Client::run_event_command takes these two.
    {Opcode::kCloseEvents, Kind::kNic, Use::kInspect},
    {Opcode::kQueryDevice, Kind::kNic, Use::kInspect},
    {Opcode::kFindRoute, Kind::kNic, Use::kInspect},
    {Opcode::kSetPlan, Kind::kNic, Use::kControl},
    {Opcode::kAddRoute, Kind::kNic, Use::kControl},
    {Opcode::kStoreNamed, Kind::kNic, Use::kControl},
    {Opcode::kQueryNamed, Kind::kNic, Use::kControl},
    {Opcode::kStoreField, Kind::kNic, Use::kControl},
    {Opcode::kQueryField, Kind::kNic, Use::kControl},
    {Opcode::kStoreListed, Kind::kNic, Use::kControl},
    {Opcode::kQueryListed, Kind::kNic, Use::kControl},
    {Opcode::kDenyListed, Kind::kNic, Use::kControl},
    {Opcode::kReadEvLog, Kind::kNic, Use::kControl},
    {Opcode::kQueryResponse, Kind::kNic, Use::kControl},
    {Opcode::kInspectQp, Kind::kNic, Use::kControl},
};

/// By Kind. Another client's object is refused as if it did not exist.
constexpr Status kNoSuch[] = {Status::kNoSuchQp, Status::kNoSuchKey, Status::kNoSuchCq,
                              Status::kNoSuchProfile, Status::kNoSuchDomain};

constexpr uint32_t kMostCqSizeLog = 22;

constexpr uint64_t join(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

template <typename Record>
constexpr uint64_t ring_bytes(uint32_t size_log) {
  return sizeof(uint32_t) * Record::kSlotWords << size_log;
}

uint32_t number_named(const Command& command, Kind kind) {
  return kind == Kind::kKey ? command.words[0] : command.header.subject;
}

/// Empty unless the command asks for a shared CC profile.
std::vector<uint32_t> shared_parameters(const Command& command) {
  if (command.header.opcode != Opcode::kCreateProfile ||
      command.header.subject != CongestionProfile::kShared) {
    return {};
  }
  return {command.words.begin(), command.words.begin() + layout::ProfileArguments::kWords};
}

Objects::Verdict judge_memory(Client& client, const Command& command, uint64_t address,
                              uint64_t bytes) {
  if (bytes == 0) return {};
  if (MappingHold hold = client.memory.hold(address, bytes)) return {.memory = std::move(hold)};
  client.complain(fmt::format("{} asks for DMA of {} bytes at {:#x}, outside any mapping",
                              name_of(command.header.opcode), bytes, address));
  return {Status::kBadAddressRange};
}

}  // namespace

CommandRule rule_for(Opcode opcode) {
  const auto* rule = std::ranges::find(kRules, opcode, &CommandRule::opcode);
  if (rule != std::end(kRules)) return *rule;
  return {opcode, Kind::kNic, Use::kControl, kSendsFrames};
}

size_t Objects::Object::holds_of(const Client& client) const {
  return (owner == &client ? 1 : 0) + std::ranges::count(sharers, &client);
}

Client* Objects::owner_of(Kind kind, uint32_t number) const {
  const auto found = objects_.find({kind, number});
  return found == objects_.end() ? nullptr : found->second.owner;
}

Status Objects::require(const Client& client, Kind kind, uint32_t number) const {
  const auto found = objects_.find({kind, number});
  const bool held = found != objects_.end() && found->second.holds_of(client) != 0;
  return held ? Status::kOk : kNoSuch[static_cast<size_t>(kind)];
}

Objects::Verdict Objects::judge(Client& client, const Command& command) const {
  const bool controller = client.identity.controller;
  const CommandRule rule = rule_for(command.header.opcode);
  if (rule.use == Use::kControl && !controller) return {Status::kNotPermitted};
  if (rule.kind == Kind::kNic) return {};
  if (rule.use != Use::kCreate && !(rule.use == Use::kInspect && controller)) {
    const Status status = require(client, rule.kind, number_named(command, rule.kind));
    if (status != Status::kOk) return {status};
  }
  return judge_arguments(client, command);
}

// The commands whose arguments name further objects, or memory.
Objects::Verdict Objects::judge_arguments(Client& client, const Command& command) const {
  switch (command.header.opcode) {
    case Opcode::kCreateKey: {
      const auto key = command.as<layout::KeyArguments>();
      const Status status = require(client, Kind::kDomain, key.request.domain);
      if (status != Status::kOk) return {status};
      return judge_memory(client, command, join(key.dma_high, key.dma_low),
                          join(key.length_high, key.length_low));
    }
    case Opcode::kCreateCq: {
      const auto cq = command.as<layout::CqArguments>();
      if (cq.size_log > kMostCqSizeLog) return {Status::kBadRingSize};
      return judge_memory(client, command, join(cq.ring_high, cq.ring_low),
                          ring_bytes<layout::Completion>(cq.size_log));
    }
    case Opcode::kCreateQp: {
      const auto qp = command.as<layout::QpArguments>();
      for (const Status status :
           {require(client, Kind::kDomain, qp.request.domain),
            require(client, Kind::kCq, qp.cqs.send), require(client, Kind::kCq, qp.cqs.receive)}) {
        if (status != Status::kOk) return {status};
      }
      return judge_memory(client, command, join(qp.ring_high, qp.ring_low),
                          ring_bytes<layout::SendRequest>(qp.request.ring_log));
    }
    case Opcode::kModifyProfile: {
      const Object& profile = objects_.at({Kind::kProfile, command.header.subject});
      return {profile.parameters.empty() ? Status::kOk : Status::kNotPermitted};
    }
    case Opcode::kReadyToSend: {
      const auto congestion =
          layout::CongestionSettings::unpack(command.as<layout::SendArguments>().congestion);
      // A profile with no owner is a controller's, for all to use.
      if (!congestion.nscc || owner_of(Kind::kProfile, congestion.profile) == nullptr) return {};
      return {require(client, Kind::kProfile, congestion.profile)};
    }
    default:
      return {};
  }
}

std::optional<Objects::Answer> Objects::share(Client& client, const Command& command) {
  if (command.header.opcode == Opcode::kDestroyProfile) {
    return leave_profile(client, command.header.subject);
  }
  return join_profile(client, command);
}

std::optional<Objects::Answer> Objects::join_profile(Client& client, const Command& command) {
  const std::vector<uint32_t> wanted = shared_parameters(command);
  if (wanted.empty()) return std::nullopt;
  for (auto& [name, object] : objects_) {
    if (object.parameters != wanted) continue;
    object.sharers.push_back(&client);
    return Answer{.returned = name.second};
  }
  return std::nullopt;
}

std::optional<Objects::Answer> Objects::leave_profile(Client& client, uint32_t number) {
  Object& profile = objects_.at({Kind::kProfile, number});
  if (profile.sharers.empty()) return std::nullopt;
  // Otherwise the last client to hold the profile could not destroy it.
  const auto uses_it = [&](const Object* object) {
    return object != nullptr && object->owner == &client && object->qp.profile == number;
  };
  if (profile.holds_of(client) == 1 && std::ranges::any_of(qp_entries_, uses_it)) {
    return Answer{Status::kStillInUse};
  }
  if (profile.owner == &client) std::swap(profile.owner, profile.sharers.back());
  profile.sharers.erase(std::ranges::find(profile.sharers, &client));
  return Answer{};
}

void Objects::record(Client& client, const Command& command, MappingHold memory,
                     uint32_t returned) {
  const CommandRule rule = rule_for(command.header.opcode);
  if (rule.kind == Kind::kNic || rule.use == Use::kInspect) return;
  if (rule.use == Use::kDestroy) return forget(command);

  const bool created = rule.use == Use::kCreate;
  Object& object = objects_[{rule.kind, created ? returned : number_named(command, rule.kind)}];
  if (created) {
    object = {.owner = &client,
              .memory = std::move(memory),
              .qp = {{returned, client.identity.process}},
              .parameters = shared_parameters(command)};
  }
  if (rule.kind != Kind::kQp) return;
  qp_entries_[object.qp.listed.number % qp_entries_.size()] = &object;
  object.qp.follow(command);
}

void Objects::forget(const Command& command) {
  const Kind kind = rule_for(command.header.opcode).kind;
  const uint32_t number = number_named(command, kind);
  VirtualRegisters& registers = owner_of(kind, number)->registers;
  if (kind == Kind::kCq) registers.forget(Topic::kCq, number);
  if (kind == Kind::kQp) {
    registers.forget(Topic::kQp, number);
    qp_entries_[number % qp_entries_.size()] = nullptr;
  }
  objects_.erase({kind, number});
}

std::optional<Command> Objects::next_to_reclaim(const Client& client) const {
  for (const auto& [name, object] : objects_) {
    if (object.holds_of(client) == 0) continue;
    for (const CommandRule& rule : kRules) {
      if (rule.kind != name.first || rule.use != Use::kDestroy) continue;
      return Command{{rule.opcode, rule.kind == Kind::kKey ? 0 : name.second}, {name.second}};
    }
  }
  return std::nullopt;
}

std::vector<ServedQp> Objects::queue_pairs() const {
  std::vector<ServedQp> all;
  for (const Object* object : qp_entries_) {
    if (object != nullptr) all.push_back(object->qp.listed);
  }
  return all;
}

}  // namespace mrc::sim
