#include "sim/serve/mediator.hpp"

#include <fmt/core.h>

#include <bit>

#include "mrc/serve_protocol.hpp"
#include "sim/check/host_checkers.hpp"
#include "sim/network/network.hpp"

namespace mrc::sim {
namespace {

using layout::CommandSlot;
using layout::CommandStatus;
using layout::InterruptCauses;

/// What a read gives that no device answers.
constexpr uint32_t kAllOnes = ~0U;
/// Beyond this many on their way to the NIC, a client waits for them.
constexpr uint32_t kMostPostedDoorbells = 1024;

/// At most. Each costs a read of the NIC.
size_t words_returned(const CommandRule& rule) {
  if (rule.kind == Kind::kNic) return CommandSlot::kArgumentsCount;
  return rule.use == Use::kCreate || rule.use == Use::kInspect ? 1 : 0;
}

}  // namespace

Mediator::Mediator(Cluster& cluster, uint32_t host, Timeline& timeline, FirstPsns& first_psns)
    : host_{&cluster.host(host)},
      timeline_{&timeline},
      first_psns_{&first_psns},
      log_{cluster.log()},
      info_{*host_->description()},
      events_{*host_},
      connections_{cluster.checker().of(host), host, info_.network},
      objects_{cluster.driver(host).limits().qps} {
  host_->stop_logging_registers();
  host_->nic().observe_dma([this](const DmaBurst& burst) { on_dma(burst); });
  // With a link down, even connecting a QP sends frames.
  if (std::popcount(cluster.network().links_up(host, 0)) < std::ssize(info_.network.ports)) {
    timeline.start();
  }
  host_->write_register(
      layout::kDeviceInterruptEnableAddr,
      InterruptCauses{.completion = true, .command = true, .async_event = true}.pack());
  for (uint32_t address = 0; address < layout::kDeviceStatusAddr; address += kWordBytes) {
    constants_.push_back(host_->read_register(address));
  }
  command_producer_ =
      static_cast<uint8_t>(host_->read_register(layout::kDeviceCommandProducerAddr));
  Command open{{layout::CommandOpcode::kOpenEvents}};
  events_.arguments().pack(open.words.data());
  run_own(open);
  // The driver that brought the NIC up is not used again, and clients may need every domain.
  run_own({{layout::CommandOpcode::kDestroyDomain, cluster.domain(host).number()}});
}

void Mediator::run_own(const Command& command) {
  running_ = Running{.command = command};
  submit(command);
  for (service(); running_; service()) {
    if (!host_->wait_for_interrupt(host_->timeout())) {
      throw SimulationError{fmt::format("{}: the firmware does not answer", host_->nic().name())};
    }
  }
}

Client& Mediator::attach(const ClientIdentity& identity, protocol::Descriptor memory_file) {
  timeline_->on_setting_up();
  return clients_.emplace_back(identity, std::move(memory_file), *host_, log_);
}

uint32_t Mediator::read(Client& client, uint64_t address) {
  const std::optional<uint32_t> own = client.registers.read(address);
  const uint32_t value = own ? *own : read_shared(client, address);
  if (client.log) client.log->on_read(address, value);
  return value;
}

uint32_t Mediator::read_shared(Client& client, uint64_t address) {
  const auto narrow = static_cast<uint32_t>(address);
  if (const auto index = element_at(address, 0, kWordBytes, layout::kDeviceStatusAddr / 4)) {
    return constants_[*index];
  }
  if (address == layout::kDeviceTicksAddr) return host_->read_register(narrow);
  if (address == layout::kDeviceStatusAddr) {
    auto status = layout::DeviceStatus::unpack(host_->read_register(narrow));
    status.resetting = client.registers.resetting();
    status.events_open = client.registers.events_open();
    return status.pack();
  }
  if (is_counter(address, constants_[layout::kDevicePortsAddr / kWordBytes])) {
    if (address % kCounterBytes != 0) return client.latched_count;
    const uint32_t low = host_->read_register(narrow);
    client.latched_count = host_->read_register(narrow + kWordBytes);
    return low;
  }
  client.complain(fmt::format("read of {}, which no driver can read", register_name(address)));
  return kAllOnes;
}

void Mediator::write(Client& client, uint64_t address, uint32_t value) {
  if (client.log) client.log->on_write(address, value);
  if (!client.registers.write(address, value)) ring_doorbell(client, address, value);
}

FirstPsns::End Mediator::end_of(uint32_t qpn) const {
  return {protocol::digest(info_.address()), qpn};
}

uint32_t Mediator::agree_first_psn(const Client& client, uint32_t qpn, FirstPsns::End peer) {
  if (objects_.owner_of(Kind::kQp, qpn) != &client) throw Error{"there is no such QP"};
  return first_psns_->join(end_of(qpn), peer);
}

void Mediator::ring_doorbell(Client& client, uint64_t address, uint32_t value) {
  const auto refuse = [&](std::string_view what, std::string_view why) {
    client.complain(fmt::format("{} {}, {}", what, register_name(address), why));
  };
  const std::optional<Doorbell> doorbell = doorbell_at(address);
  if (!doorbell) return refuse("write to", "which no driver can write");
  if (doorbell->kind == Doorbell::Kind::kCq) {
    if (objects_.owner_of(Kind::kCq, doorbell->entry) != &client) {
      return refuse("doorbell on", "a CQ that is dead or not its own");
    }
  } else {
    Objects::Object* object = objects_.qp_at(doorbell->entry);
    if (object == nullptr || object->owner != &client) {
      return refuse("doorbell on", "a QP that is dead or not its own");
    }
    const auto complain = [&](const std::string& what) { client.complain(what); };
    if (!object->qp.ring(*doorbell, value, complain)) return;
    if (doorbell->kind == Doorbell::Kind::kSend) {
      const ServedQp& qp = object->qp.listed;
      first_psns_->on_send(end_of(qp.number), {protocol::digest(qp.peer_address), qp.peer_qpn});
      timeline_->start();
      timeline_->on_progress();
    }
  }

  if (host_->nic().host_port().quiet()) posted_doorbells_ = 0;
  host_->write_register(static_cast<uint32_t>(address), value);
  if (++posted_doorbells_ == kMostPostedDoorbells) host_->flush_writes();
}

void Mediator::on_dma(const DmaBurst& burst) {
  if (burst.is_write) timeline_->on_progress();
  if (!burst.completion || burst.completion->result.receive) return;
  if (Objects::Object* object = objects_.qp_at(burst.completion->source.qp)) {
    object->qp.on_completion(*burst.completion);
  }
}

void Mediator::service() {
  SimulatedNic& nic = host_->nic();
  if (nic.idle()) connections_.on_nic_idle();
  for (;;) {
    if (nic.host_port().interrupt()) take_interrupts();
    if (!running_) {
      running_ = next_command();
      if (running_) submit(running_->command);
    }
    if (nic.started() || (!running_ && nic.idle())) return;

    // Until time starts, each NIC runs alone, and at once.
    const auto timeout = running_ ? host_->timeout() : std::chrono::microseconds{1};
    if (!host_->wait_for_interrupt(timeout) && running_) {
      throw SimulationError{fmt::format("{}: the firmware does not answer", nic.name())};
    }
  }
}

// Reclaiming comes first, so that a new process finds free what an ended one had.
std::optional<Mediator::Running> Mediator::next_command() {
  for (auto client = clients_.begin(); client != clients_.end();) {
    if (!client->gone && !client->registers.resetting()) {
      ++client;
    } else if (const std::optional<Command> command = objects_.next_to_reclaim(*client)) {
      if (objects_.share(*client, *command)) continue;
      client->note(
          fmt::format("reclaimed by {} of {}", name_of(command->header.opcode), command->words[0]));
      return Running{.client = &*client, .command = *command, .reclaims = true};
    } else if (!client->gone) {
      client->registers.finish_reset();
    } else {
      client = clients_.erase(client);
    }
  }
  for (auto client = clients_.begin(); client != clients_.end(); ++client) {
    while (client->registers.has_command()) {
      const Command command = client->registers.command();
      if (const std::optional<CommandStatus> status = client->run_event_command(command)) {
        client->registers.answer(*status);
        continue;
      }
      Objects::Verdict verdict = objects_.judge(*client, command);
      if (verdict.status != CommandStatus::kOk) {
        client->registers.answer(verdict.status);
      } else if (const std::optional<Objects::Answer> answer = objects_.share(*client, command)) {
        client->registers.answer(answer->status, {&answer->returned, 1});
      } else {
        clients_.splice(clients_.end(), clients_, client);
        return Running{&*client, command, std::move(verdict.memory)};
      }
    }
  }
  return std::nullopt;
}

void Mediator::submit(const Command& command) {
  const CommandRule rule = rule_for(command.header.opcode);
  if (rule.sends_frames) timeline_->start();
  if (rule.use == Use::kCreate || rule.use == Use::kChange) timeline_->on_setting_up();
  connections_.before(command);

  const uint8_t index = command_producer_++;
  host_->write_register(mailbox_address(command_word(index, CommandSlot::kHeaderWord)),
                        command.header.pack());
  for (uint32_t i = 0; i < command.words.size(); ++i) {
    host_->write_register(mailbox_address(command_word(index, CommandSlot::kArgumentsWord + i)),
                          command.words[i]);
  }
  host_->write_register(layout::kDeviceCommandProducerAddr, command_producer_);
}

// The answer comes first, and the next command last. So an event finds the owner of a new object,
// and one about a destroyed object is not given to the next with its number.
void Mediator::take_interrupts() {
  if (running_ &&
      InterruptCauses::unpack(host_->read_register(layout::kDeviceInterruptStatusAddr)).command) {
    host_->write_register(layout::kDeviceInterruptStatusAddr,
                          InterruptCauses{.command = true}.pack());
    if (running_->client != nullptr) take_answer(*running_);
    running_.reset();
  }
  while (const std::optional<layout::EventWord> event = events_.take_async()) route(*event);
  while (const std::optional<uint32_t> cq = events_.take_fired()) {
    if (Client* owner = objects_.owner_of(Kind::kCq, *cq)) {
      owner->registers.post_completion_event(*cq);
    }
  }
  host_->flush_writes();
}

void Mediator::take_answer(Running& running) {
  const auto read_word = [this](uint32_t word) {
    return host_->read_register(mailbox_address(command_word(command_producer_ - 1, word)));
  };
  auto& [client, command, memory, reclaims] = running;
  const CommandStatus status =
      layout::CommandAnswer::unpack(read_word(CommandSlot::kHeaderWord)).status;
  const bool succeeded = status == CommandStatus::kOk;
  connections_.after(command, succeeded);
  if (reclaims && !succeeded) {
    throw SimulationError{fmt::format("{}: firmware refused {} for a client that has gone: {}",
                                      host_->nic().name(), name_of(command.header.opcode),
                                      name_of(status))};
  }

  const size_t count = succeeded ? words_returned(rule_for(command.header.opcode)) : 0;
  decltype(command.words) returned{};
  for (uint32_t i = 0; i < count; ++i) returned[i] = read_word(CommandSlot::kArgumentsWord + i);
  if (succeeded) objects_.record(*client, command, std::move(memory), returned[0]);
  if (succeeded && command.header.opcode == layout::CommandOpcode::kDestroyQp) {
    first_psns_->on_destroyed(end_of(command.header.subject));
  }
  if (!reclaims) client->registers.answer(status, std::span{returned}.first(count));
}

void Mediator::route(layout::EventWord event) {
  switch (topic_of(event.kind)) {
    case Topic::kQp:
      if (Client* owner = objects_.owner_of(Kind::kQp, event.subject)) {
        objects_.qp(event.subject)->qp.on_error();
        owner->registers.post_event(event);
      }
      break;
    case Topic::kCq:
      if (Client* owner = objects_.owner_of(Kind::kCq, event.subject)) {
        if (event.kind == layout::EventKind::kCqOverrun) {
          owner->complain(describe_cq_overrun(event.subject));
        }
        owner->registers.post_event(event);
      }
      break;
    case Topic::kPort:
      for (Client& client : clients_) client.registers.post_event(event);
      break;
    case Topic::kEv: {
      const Objects::Object* object = objects_.qp_at(layout::EvSubject::unpack(event.subject).qp);
      for (Client& client : clients_) {
        const bool owns = object != nullptr && object->owner == &client;
        if (owns || client.watches_ev_events) client.registers.offer_event(event);
      }
      break;
    }
    case Topic::kOther:
      for (Client& client : clients_) {
        if (client.watches_ev_events || event.kind == layout::EventKind::kEvEventsDropped) {
          client.registers.offer_event(event);
        }
      }
      break;
  }
}

}  // namespace mrc::sim
