#include "sim/pci/hosted_nic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "mrc/serve_protocol.hpp"
#include "sim/check/host_checkers.hpp"
#include "sim/network/network.hpp"
#include "sim/serve/objects.hpp"

namespace mrc::sim {
namespace {

/// How long a read waits for firmware. QEMU gives up on a device after 5 s.
constexpr std::chrono::milliseconds kLongestRead{500};
/// An emulated guest may take this long to start the peer of a program that is ready.
constexpr std::chrono::seconds kGuestSetUpPause{15};
/// Beyond this many on their way to the NIC, the driver waits for them.
constexpr uint32_t kMostPostedWrites = 1024;

/// Whether its effect outlasts the NIC's own reset.
bool configures(layout::CommandOpcode opcode) {
  using enum layout::CommandOpcode;
  return opcode == kConfigureNetwork || opcode == kConfigurePort || opcode == kSetPlan ||
         opcode == kAddRoute;
}

}  // namespace

HostedNic::HostedNic(Cluster& cluster, uint32_t host, Timeline& timeline)
    : host_{&cluster.host(host)},
      timeline_{&timeline},
      access_log_{cluster.log()},
      reports_{host_->nic(), access_log_, "guest", "the guest"},
      connections_{cluster.checker().of(host), host, host_->description()->network},
      rules_{cluster.driver(host).limits().ports, cluster.driver(host).limits().qps,
             [this](const std::string& what) { complain(what); },
             [this](const std::string& what) { note(what); }},
      function_{*this, protocol::encode(*host_->description())} {
  cluster.driver(host).abandon();
  Nic::reset_function(*host_, host_->timeout());
  host_->stop_logging_registers();
  start_log();
  host_->memory().map_everything(*this);

  host_->nic().after_event([this] { send_interrupts(); });
  host_->nic().observe_dma([this](const DmaBurst& burst) {
    if (burst.is_write && burst.okay) timeline_->on_progress();
    rules_.on_burst(burst);
  });
  // With a link down, even connecting a QP sends frames.
  const auto planes = std::ssize(host_->description()->network.ports);
  if (std::popcount(cluster.network().links_up(host, 0)) < planes) timeline.start();
}

std::chrono::nanoseconds HostedNic::time() const {
  return std::chrono::nanoseconds{timeline_->now() / kNanosecond};
}

// A driver that has timed a command by the wall clock, and looks once more, so finds it done.
uint32_t HostedNic::read_register(uint32_t address) {
  const auto deadline = Timeline::Clock::now() + kLongestRead;
  while (awaits_firmware() && Timeline::Clock::now() < deadline) look_at_firmware();
  const uint32_t value = rules_.allows_read(address) ? host_->read_register(address) : UINT32_MAX;
  if (log_) log_->on_read(address, value);
  return value;
}

void HostedNic::write_register(uint32_t address, uint32_t value) {
  if (awaits_firmware()) look_at_firmware();
  if (log_) log_->on_write(address, value);
  const size_t earlier_commands = rules_.commands().size();
  if (!rules_.allows_write(address, value)) return;

  if (!std::exchange(used_, true)) timeline_->on_setting_up(kGuestSetUpPause);
  on_posted(earlier_commands);
  if (const auto doorbell = doorbell_at(address);
      doorbell && doorbell->kind == Doorbell::Kind::kSend) {
    timeline_->start();
    timeline_->on_progress();
  }
  if (host_->nic().host_port().quiet()) posted_writes_ = 0;
  host_->write_register(address, value);
  if (++posted_writes_ == kMostPostedWrites) host_->flush_writes();
}

void HostedNic::on_posted(size_t first) {
  for (size_t index = first; index < rules_.commands().size(); ++index) {
    const Command& command = rules_.commands()[index];
    const CommandRule rule = rule_for(command.header.opcode);
    if (rule.sends_frames) timeline_->start();
    if (rule.use == Use::kCreate || rule.use == Use::kChange) {
      timeline_->on_setting_up(kGuestSetUpPause);
    }
    reconfigured_ = reconfigured_ || configures(command.header.opcode);
    if (index == 0) connections_.before(command);
  }
}

void HostedNic::reset() {
  note("function-level reset");
  reports_.start_again();
  if (!std::exchange(used_, false)) return;
  cut_off_ = true;
  constexpr uint32_t kStart = layout::FunctionReset{.start = true}.pack();
  if (rules_.allows_write(layout::kDeviceResetAddr, kStart)) {
    host_->write_register(layout::kDeviceResetAddr, kStart);
  }
}

// Nothing that the driver does can depend on an answer before its next access, so that is soon
// enough to look.
void HostedNic::look_at_firmware() {
  if (!rules_.resetting()) return take_answers();
  const auto status = layout::DeviceStatus::unpack(host_->read_register(layout::kDeviceStatusAddr));
  if (!status.resetting) finish_reset();
}

void HostedNic::take_answers() {
  const auto read_word = [this](uint32_t word) {
    return host_->read_register(mailbox_address(command_word(rules_.consumer(), word)));
  };
  const uint32_t consumer = host_->read_register(layout::kDeviceCommandConsumerAddr);
  while (!rules_.commands().empty() && rules_.consumer() != consumer) {
    const uint32_t header = read_word(layout::CommandSlot::kHeaderWord);
    connections_.after(rules_.commands().front(),
                       layout::CommandAnswer::unpack(header).status == layout::CommandStatus::kOk);
    rules_.on_answer(header, read_word(layout::CommandSlot::kArgumentsWord));
    if (!rules_.commands().empty()) connections_.before(rules_.commands().front());
  }
}

void HostedNic::finish_reset() {
  // The next driver finds the settings that the description gives, as if they were in a flash.
  if (cut_off_ && std::exchange(reconfigured_, false)) {
    Nic{*host_, host_->timeout()}.configure_network(host_->description()->network);
    Nic::reset_function(*host_, host_->timeout());
  }
  cut_off_ = false;
  connections_.remove_all();
  rules_.on_reset_done();
  start_log();
}

void HostedNic::start_log() {
  if (access_log_ != nullptr) log_.emplace(*access_log_, host_->nic(), "guest");
}

void HostedNic::service() {
  SimulatedNic& nic = host_->nic();
  // Until time starts, each NIC runs alone, and at once.
  const Time limit = nic.now() + host_->timeout().count() * kNanosecond;
  while (!nic.started() && !nic.idle() && nic.step(limit)) {
  }
  if (!nic.idle()) return;
  connections_.on_nic_idle();
  if (rules_.resetting()) look_at_firmware();
}

bool HostedNic::read(uint64_t address, std::span<uint8_t> bytes) {
  if (!cut_off_ && function_.dma_read(address, bytes)) return true;
  std::ranges::fill(bytes, HostMemory::kFiller);
  return false;
}

bool HostedNic::write(uint64_t address, std::span<const uint8_t> bytes) {
  if (cut_off_) return false;
  rules_.on_memory_write(address, bytes);
  return function_.dma_write(address, bytes);
}

void HostedNic::send_interrupts() {
  const uint32_t levels = host_->nic().host_port().vectors();
  uint32_t risen = levels & ~std::exchange(vectors_, levels);
  for (; risen != 0 && !cut_off_; risen &= risen - 1) {
    if (log_) note(fmt::format("interrupt on vector {}", std::countr_zero(risen)));
    function_.interrupt(std::countr_zero(risen));
  }
}

}  // namespace mrc::sim
