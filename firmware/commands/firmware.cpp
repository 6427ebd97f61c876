#include "firmware/commands/firmware.hpp"

namespace mrc::firmware {
namespace {

using layout::CommandOpcode;
using layout::EventKind;
using layout::HardwareEventKind;

struct OneWord {
  static constexpr uint32_t kWords = 1;
  static OneWord unpack(const uint32_t* words) { return {words[0]}; }
  uint32_t value;
};

}  // namespace

bool Firmware::boot() {
  registers_.start();
  if (registers_.faulty()) return false;
  events_.start();
  protection_.start();
  cqs_.start();
  profiles_.start();
  if (kHasPool) pool_.start();
  qps_.start();
  booted_ = true;
  return true;
}

void Firmware::service() {
  // Cleared first, so that a change during this call raises the interrupt again.
  auto attention = layout::Attention::unpack(registers_.read(layout::kControlAttentionAddr));
  const bool resets = attention.reset;
  attention.reset = false;
  if (attention.pack() != 0) registers_.write(layout::kControlAttentionAddr, attention.pack());
  if (attention.link_changed) events_.check_links();
  policy_.on_attention(attention);
  if (resets) reset_function();

  // Failover is the most urgent work.
  policy_.take_endpoint_packets();
  policy_.settle();
  take_hardware_events();
  policy_.take_path_events();
  answer_commands();
  policy_.settle();
  events_.deliver();
}

// The tables of QPs and keys go on numbering from where they were, so a peer that still sends to
// the old driver reaches nothing of the new one's.
void Firmware::reset_function() {
  if (booted_) {
    events_.close();
    qps_.destroy_all();
    protection_.destroy_all();
    for (uint32_t cq = 0; cq < registers_.sizes().cqs; ++cq) {
      if (cqs_.destroy(cq) == Status::kOk) events_.forget_cq(cq);
    }
    draining_events(Status::kOk);
    policy_.reset();
    named_.reset();
    profiles_.reset();
    if (kHasPool) pool_.reset();
    log_.reset();
    events_.reset();
    if (registers_.faulty()) return;  // Nothing says that DMA has stopped.
  }
  probe_unanswered_ = false;
  command_consumer_ = 0;
  registers_.write(layout::kControlAttentionAddr, layout::Attention{.reset = true}.pack());
}

void Firmware::take_hardware_events() {
  for (;;) {
    const auto event =
        layout::HardwareEvent::unpack(registers_.read(layout::kControlHardwareEventAddr));
    if (!event.valid) return;
    if (!booted_) continue;
    switch (event.kind) {
      case HardwareEventKind::kSendFailed:
        qps_.on_error(event.index, EventKind::kSendFailed);
        break;
      case HardwareEventKind::kInvalidRequest:
        qps_.on_error(event.index, EventKind::kInvalidRequest);
        break;
      case HardwareEventKind::kAccessError:
        qps_.on_error(event.index, EventKind::kAccessError);
        break;
      case HardwareEventKind::kOperationError:
        qps_.on_error(event.index, EventKind::kOperationError);
        break;
      case HardwareEventKind::kCqOverrun:
        on_cq_error(event.index, EventKind::kCqOverrun);
        break;
      case HardwareEventKind::kCqBusError:
        on_cq_error(event.index, EventKind::kCqBusError);
        break;
    }
  }
}

void Firmware::on_cq_error(uint32_t number, EventKind kind) {
  CompletionQueues::Cq* cq = cqs_.find(number);
  if (cq == nullptr || cq->failed) return;
  cq->failed = true;
  events_.raise_for_cq(number, kind);
  qps_.on_cq_error(number);
}

uint32_t Firmware::command_address(uint32_t word) const {
  const uint32_t slot = command_consumer_ % layout::Mailbox::kCommandsCount;
  word += layout::Mailbox::kCommandsWord + slot * layout::CommandSlot::kWords;
  return layout::kMailboxAddr + word * layout::kMailboxStride;
}

// Each word is read once, so the driver cannot change it between its check and its use.
template <typename Arguments>
Arguments Firmware::read_arguments() {
  static_assert(Arguments::kWords <= layout::CommandSlot::kArgumentsCount);
  uint32_t words[Arguments::kWords];
  for (uint32_t i = 0; i < Arguments::kWords; ++i) {
    words[i] = registers_.read(command_address(layout::CommandSlot::kArgumentsWord + i));
  }
  return Arguments::unpack(words);
}

Status Firmware::returning(Status status, const uint32_t& value) {
  if (status == Status::kOk) {
    registers_.write(command_address(layout::CommandSlot::kArgumentsWord), value);
  }
  return status;
}

template <typename Report>
Status Firmware::reporting(const Report& report) {
  static_assert(Report::kWords <= layout::CommandSlot::kArgumentsCount);
  uint32_t words[Report::kWords];
  report.pack(words);
  registers_.write(command_address(layout::CommandSlot::kArgumentsWord), words);
  return Status::kOk;
}

void Firmware::answer_commands() {
  const auto producer = static_cast<uint8_t>(registers_.read(layout::kDeviceCommandProducerAddr));
  while (command_consumer_ != producer && !policy_.probing()) {
    if (probe_unanswered_) {
      probe_unanswered_ = false;
      answer(returning(Status::kOk, policy_.probe_report().pack()));
    } else if (registers_.faulty()) {
      answer(Status::kHardwareFault);
    } else {
      const uint32_t header = registers_.read(command_address(layout::CommandSlot::kHeaderWord));
      const Status status = execute(layout::CommandHeader::unpack(header));
      probe_unanswered_ = policy_.probing();
      if (!probe_unanswered_) answer(status);
    }
  }
}

void Firmware::answer(Status status) {
  events_.flush();  // So a QP that is reported as failed has its event there.
  if (registers_.faulty()) status = Status::kHardwareFault;

  // This also erases the opcode, so a wild producer index cannot run an old command again.
  registers_.write(command_address(layout::CommandSlot::kHeaderWord),
                   layout::CommandAnswer{.status = status}.pack());
  registers_.write(layout::kDeviceCommandConsumerAddr, ++command_consumer_);
}

Status Firmware::execute(layout::CommandHeader header) {
  const uint32_t subject = header.subject;
  uint32_t value = subject;
  switch (header.opcode) {
    case CommandOpcode::kConfigureNetwork:
      if (qps_.any_connected()) return Status::kStillInUse;
      return network_.configure(read_arguments<layout::NetworkArguments>());
    case CommandOpcode::kConfigurePort:
      return network_.configure_port(subject, read_arguments<layout::PortArguments>());
    case CommandOpcode::kSetPlan:
      if (qps_.any_connected()) return Status::kStillInUse;
      return network_.set_plan(read_arguments<layout::PlanArguments>());
    case CommandOpcode::kAddRoute:
      if (qps_.any_connected()) return Status::kStillInUse;
      return network_.add_route(read_arguments<layout::RouteRecord>());
    case CommandOpcode::kFindRoute: {
      layout::RouteReport report;
      const Status status = network_.report_route(read_arguments<layout::RouteQuery>(), report);
      return status == Status::kOk ? reporting(report) : status;
    }
    case CommandOpcode::kCreateDomain:
      return returning(protection_.create_domain(value), value);
    case CommandOpcode::kDestroyDomain:
      return protection_.destroy_domain(subject);
    case CommandOpcode::kCreateKey:
      return returning(protection_.create_key(read_arguments<layout::KeyArguments>(), value),
                       value);
    case CommandOpcode::kDestroyKey:
      return protection_.destroy_key(read_arguments<OneWord>().value);
    case CommandOpcode::kCreateCq:
      return returning(cqs_.create(read_arguments<layout::CqArguments>(), value), value);
    case CommandOpcode::kDestroyCq:
      return destroy_cq(subject);
    case CommandOpcode::kOpenEvents:
      return events_.open(read_arguments<layout::EventArguments>());
    case CommandOpcode::kCloseEvents:
      events_.close();
      return Status::kOk;
    case CommandOpcode::kCreateQp:
      return returning(qps_.create(read_arguments<layout::QpArguments>(), value), value);
    case CommandOpcode::kInitQp:
      return qps_.init(subject);
    case CommandOpcode::kReadyToReceive:
      return qps_.ready_to_receive(subject, read_arguments<layout::ReceiveArguments>());
    case CommandOpcode::kReadyToSend:
      return qps_.ready_to_send(subject, read_arguments<layout::SendArguments>());
    case CommandOpcode::kFailQp:
      return qps_.fail(subject);
    case CommandOpcode::kResetQp:
      return draining_events(qps_.reset(subject));
    case CommandOpcode::kDestroyQp:
      return draining_events(qps_.destroy(subject));
    case CommandOpcode::kQueryQp:
      return returning(qps_.query(subject, value), value);
    case CommandOpcode::kCreateProfile:
      return returning(profiles_.create(read_arguments<layout::ProfileArguments>(), value), value);
    case CommandOpcode::kModifyProfile:
      return profiles_.modify(subject, read_arguments<layout::ProfileArguments>());
    case CommandOpcode::kDestroyProfile:
      return profiles_.destroy(subject);
    case CommandOpcode::kSetMpr:
      return qps_.set_mpr(subject, read_arguments<OneWord>().value);
    case CommandOpcode::kSetPenalty:
      return qps_.set_penalty(subject, layout::Terms::unpack(read_arguments<OneWord>().value));
    case CommandOpcode::kSetAccess:
      return qps_.set_access(subject, layout::Terms::unpack(read_arguments<OneWord>().value));
    case CommandOpcode::kQueryEv:
    case CommandOpcode::kProbeEv:
      return query_or_probe_ev(header);
    case CommandOpcode::kDeny:
    case CommandOpcode::kAllow:
      return policy_.set_denied(layout::Denial::unpack(subject),
                                header.opcode == CommandOpcode::kDeny);
    case CommandOpcode::kUseProfiles:
      return qps_.use_profiles(subject, read_arguments<layout::ProfileChoice>());
    case CommandOpcode::kQueryDevice:
      return query_device();
    case CommandOpcode::kStoreNamed:
      return named_.store(layout::NamedSubject::unpack(subject).kind,
                          read_arguments<layout::NamedProfile>());
    case CommandOpcode::kQueryNamed:
      return query_named(layout::NamedSubject::unpack(subject));
    case CommandOpcode::kStoreField:
    case CommandOpcode::kQueryField:
    case CommandOpcode::kStoreListed:
    case CommandOpcode::kQueryListed:
    case CommandOpcode::kDenyListed:
      return kHasPool ? act_on_part(header) : Status::kOutOfPoolEvs;
    case CommandOpcode::kReadEvLog:
      return reporting(log_.read(read_arguments<OneWord>().value));
    case CommandOpcode::kSendRequest:
      return returning(policy_.send_request(read_arguments<layout::RequestArguments>(), value),
                       value);
    case CommandOpcode::kQueryResponse:
      return returning(Status::kOk, policy_.response_to(subject).pack());
    case CommandOpcode::kInspectQp: {
      layout::QpSummary summary;
      const Status status = qps_.inspect(subject, summary);
      return status == Status::kOk ? reporting(summary) : status;
    }
    case CommandOpcode::kNone:
      break;
  }
  return Status::kBadOpcode;
}

Status Firmware::query_or_probe_ev(layout::CommandHeader header) {
  uint32_t entry = 0;
  if (const Status status = qps_.find_connected(header.subject, entry); status != Status::kOk) {
    return status;
  }
  const layout::EvRequest request = read_arguments<layout::EvArguments>().request;
  if (header.opcode == CommandOpcode::kProbeEv) return policy_.start_probe(entry, request);
  layout::EvReport report;
  const Status status = policy_.query_ev(entry, request, report);
  return returning(status, report.pack());
}

Status Firmware::query_device() {
  return reporting(layout::DeviceReport{.names = {.formats = kMaxFormats,
                                                  .ev_profiles = kMaxEvProfiles,
                                                  .cc_profiles = kMaxCcProfiles,
                                                  .fields = kMaxFields},
                                        .pool = {.evs = pool_.size(), .free_evs = pool_.free_evs()},
                                        .planes = policy_.plane_report(),
                                        .endpoint = {.requests = kMaxRequests},
                                        .next_log_entry = log_.next(),
                                        .usid_block = network_.routes().built_in_block(),
                                        .plan = {.uplinks = network_.fabric().uplinks,
                                                 .replaced = network_.routes().replaced(),
                                                 .capacity = kMaxRoutes}});
}

Status Firmware::query_named(layout::NamedSubject subject) {
  const auto name = read_arguments<layout::ProfileName>();
  const Named* profile = subject.by_slot ? named_.in_slot(subject.kind, subject.index)
                                         : named_.find(subject.kind, name.id_low, name.id_high);
  return profile == nullptr ? Status::kNoSuchName : reporting(profile->record);
}

// On one field or one EV of an EV profile.
Status Firmware::act_on_part(layout::CommandHeader header) {
  const uint32_t index = layout::NamedSubject::unpack(header.subject).index;
  const auto name = read_arguments<layout::ProfileName>();
  const Named* profile = named_.find(layout::ProfileKind::kEv, name.id_low, name.id_high);
  if (profile == nullptr) return Status::kNoSuchName;

  if (header.opcode == CommandOpcode::kStoreField || header.opcode == CommandOpcode::kQueryField) {
    NamedProfiles::Field* field = named_.field_of(profile, index);
    if (field == nullptr) return Status::kNoSuchEv;
    auto record = read_arguments<layout::FieldRecord>();
    for (uint32_t i = 0; i < layout::FieldRecord::kPartsCount; ++i) {
      if (header.opcode == CommandOpcode::kStoreField) (*field)[i] = record.parts[i];
      record.parts[i] = (*field)[i];
    }
    return reporting(record);
  }

  EvList* list = named_.list_of(profile);
  if (list == nullptr || index >= list->count) return Status::kNoSuchEv;
  ListedEv& ev = list->evs[index];
  if (header.opcode == CommandOpcode::kQueryListed) {
    const auto state = static_cast<uint32_t>(policy_.review(*profile, *list, ev));
    layout::ListedRecord record{.id_low = name.id_low,
                                .id_high = name.id_high,
                                .place = {.plane = ev.plane, .state = state, .filled = ev.filled}};
    for (uint32_t i = 0; i < layout::ListedRecord::kValueCount; ++i) record.value[i] = ev.value[i];
    return reporting(record);
  }
  const auto record = read_arguments<layout::ListedRecord>();
  policy_.take_path_events();  // They speak of the EV as it has been.
  if (header.opcode == CommandOpcode::kStoreListed) return policy_.store_listed(*list, ev, record);
  const auto state = static_cast<layout::EvState>(record.place.state);
  return policy_.deny_listed(*list, ev, state == layout::EvState::kDenied);
}

Status Firmware::destroy_cq(uint32_t number) {
  const Status status = cqs_.destroy(number);
  if (status == Status::kOk) events_.forget_cq(number);
  return draining_events(status);
}

Status Firmware::draining_events(Status status) {
  take_hardware_events();
  policy_.take_path_events();
  return status;
}

}  // namespace mrc::firmware
