// The command queue, which lies in the NIC's mailbox RAM, and firmware's events.
#include <fmt/core.h>

#include <algorithm>

#include "mrc/event_rings.hpp"
#include "mrc/nic.hpp"
#include "mrc/queue_pair.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;
using layout::CommandSlot;
using layout::Mailbox;

uint32_t mailbox_address(uint32_t word) {
  return layout::kMailboxAddr + word * layout::kMailboxStride;
}

uint32_t command_address(uint8_t index, uint32_t word) {
  const uint32_t slot = index % Mailbox::kCommandsCount;
  return mailbox_address(Mailbox::kCommandsWord + slot * CommandSlot::kWords + word);
}

const char* explain(CommandStatus status) {
  switch (status) {
    using enum layout::CommandStatus;
    // clang-format off
    case kOk: return "no error";
    case kBadOpcode: return "the firmware does not know this command";
    case kHardwareFault: return "the NIC has stopped answering, or is too large for its firmware";
    case kNotPermitted: return "it needs the controller's right";
    case kNoSuchPort: return "there is no such port";
    case kNoSuchDomain: return "there is no such protection domain";
    case kNoSuchKey: return "there is no such key";
    case kNoSuchCq: return "there is no such CQ";
    case kNoSuchQp: return "there is no such QP";
    case kOutOfDomains: return "every protection domain is in use";
    case kOutOfKeys: return "every key is in use";
    case kOutOfCqs: return "every CQ is in use";
    case kOutOfQps: return "every QP is in use";
    case kOutOfWindowSlots: return "the window pool has no room; give QPs a smaller MPR";
    case kOutOfStashEntries: return "the stash pool has no room; give QPs a smaller max_wimm";
    case kEntryTaken: return "a key or QP with the same low bits already exists";
    case kStillInUse: return "QPs or regions still depend on it";
    case kWrongQpState: return "the QP's state does not allow it";
    case kCqHasFailed: return "one of the QP's CQs has failed";
    case kNetworkNotConfigured: return "the network has not been configured";
    case kBadPlanes: return "the planes in use must be some of the NIC's ports";
    case kBadUplinks: return "a leaf must have from 1 to 2048 uplinks";
    case kBadNetworkOptions: return "the UDP port, hop limit, prefix or uplink shift is impossible";
    case kBadAddressRange: return "the addresses wrap, or are beyond the NIC's reach";
    case kBadRingAlignment: return "the ring is not aligned to its entries";
    case kBadRingSize: return "the ring's size is out of range";
    case kBadMtu: return "the MTU must be a power of two from 256 to 4096";
    case kBadMpr: return "the MPR is out of range, or is not dynamic";
    case kBadMaxWimm: return "max_wimm must be at most 4096";
    case kBadPaths: return "a QP needs at least one path, and a probe interval";
    case kBadRouting: return "structured EVs need an IPv6 peer";
    case kBadRetrySettings: return "the timeout, retries or fast-loss time is out of range";
    case kBadCongestionWindow: return "the congestion window is out of range";
    case kNoSuchProfile: return "there is no such CC profile";
    case kOutOfProfiles: return "all 16 CC profiles are in use";
    case kBadProfile: return "NSCC's delays, packet size, max_cwnd or gamma are impossible";
    case kNeedsTimestamps: return "NSCC and early loss detection need timestamps";
    case kNoSuchEv: return "the QP has no such EV";
    case kDenylistFull: return "32 uplinks are denied already";
    case kBadDenial: return "the leaf has no such uplink";
    case kNoSuchName: return "no profile has that id, or it is not online";
    case kOutOfNames: return "the NIC holds no more profiles of that kind";
    case kWrongProfileState: return "the profile's state does not allow it";
    case kOutOfPoolEvs: return "the pool of explicit and generated EVs has no room";
    case kBadEvCount: return "a profile has 1 to 256 EVs, and no fewer than must stay active";
    case kCrowdedPlane: return "a port may have 32 EVs, or 64, 128 or 256 if only the first 4, 2 or 1 have any";
    case kUnfilledEv: return "an EV of the profile has not been filled in";
    case kLastAllowedEv: return "an online profile needs an EV that is not denied";
    case kNoSpareRoute: return "an endpoint request needs a QP entry that is not connected";
    case kNotBuilt: return "this NIC was built without a part that it needs: IPv4, the SRH, NSCC or neighbour discovery";
    case kNoRoute: return "the address plan has no SRv6 route to the peer; give the NIC a plan that has one, or use ECMP";
    case kOutOfRoutes: return "the address plan has more routes than the NIC holds";
    case kBadPlan: return "a prefix or a field of the address plan is impossible, or no plan has been begun";
      // clang-format on
  }
  return "the firmware gave an unknown status";
}

bool names_ev(EventKind kind) {
  return kind == EventKind::kEvFailed || kind == EventKind::kEvRecovered;
}
bool names_qp(EventKind kind) { return kind <= EventKind::kLostCq || names_ev(kind); }
bool names_cq(EventKind kind) {
  return kind == EventKind::kCqOverrun || kind == EventKind::kCqBusError;
}

}  // namespace

void Nic::run(CommandOpcode opcode, uint32_t subject, std::span<const uint32_t> words) {
  // A late answer would be taken for this command's.
  if (firmware_lost_) {
    throw DeviceLost{fmt::format("{} failed: the firmware has stopped answering", name_of(opcode))};
  }

  firmware_lost_ = true;  // Stays so if the device throws, or no answer comes.
  const uint8_t index = command_producer_++;
  const uint32_t header_address = command_address(index, CommandSlot::kHeaderWord);
  device_.write_register(header_address,
                         layout::CommandHeader{.opcode = opcode, .subject = subject}.pack());
  for (uint32_t i = 0; i < words.size(); ++i) {
    device_.write_register(command_address(index, CommandSlot::kArgumentsWord + i), words[i]);
  }
  select_interrupts({.command = true});
  device_.write_register(layout::kDeviceCommandProducerAddr, command_producer_);
  wait_for_answer(opcode);
  firmware_lost_ = false;
  if (event_interrupts_) enable_event_interrupts();

  const auto status = layout::CommandAnswer::unpack(device_.read_register(header_address)).status;
  if (status != CommandStatus::kOk) {
    throw CommandError{fmt::format("{} failed: {}", name_of(opcode), explain(status)), status};
  }
}

void Nic::wait_for_answer(CommandOpcode opcode) {
  // A wake may be stale, but a device that gives nothing else must not hold us for ever.
  constexpr int kMostWakes = 16;
  for (int wake = 0; wake < kMostWakes; ++wake) {
    const bool interrupted = device_.wait_for_interrupt(command_timeout_);
    device_.write_register(layout::kDeviceInterruptStatusAddr,
                           layout::InterruptCauses{.command = true}.pack());
    if (device_.read_register(layout::kDeviceCommandConsumerAddr) == command_producer_) return;
    if (!interrupted) break;
  }
  throw DeviceLost{fmt::format("{} failed: the firmware did not answer within {} ns",
                               name_of(opcode), command_timeout_.count())};
}

uint32_t Nic::returned_value(uint32_t word) {
  const auto index = static_cast<uint8_t>(command_producer_ - 1);
  return device_.read_register(command_address(index, CommandSlot::kArgumentsWord + word));
}

void Nic::destroy(CommandOpcode opcode, uint32_t subject,
                  std::span<const uint32_t> words) noexcept {
  try {
    run(opcode, subject, words);
    if (opcode != CommandOpcode::kDestroyQp && opcode != CommandOpcode::kDestroyCq) return;

    // The number may be given out again, and must not inherit these.
    const auto names_it = opcode == CommandOpcode::kDestroyQp ? names_qp : names_cq;
    if (event_rings_) fetch_async_events();
    std::erase_if(events_, [&](const AsyncEvent& event) {
      return names_it(event.kind) && event.subject == subject;
    });
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // A destructor has nobody to tell. It goes on to unmap its memory, which ends the NIC's access.
  }
}

void Nic::fetch_async_events() {
  while (const std::optional<layout::EventWord> event = event_rings().take_async()) {
    const auto ev = layout::EvSubject::unpack(event->subject);
    if (!names_ev(event->kind)) {
      events_.push_back({.kind = event->kind, .subject = event->subject});
    } else if (const QueuePair* qp = qps_[qp_entry(ev.qp)]) {
      events_.push_back({.kind = event->kind, .subject = qp->number(), .ev = {ev.plane, ev.ev}});
    }
  }
}

std::optional<AsyncEvent> Nic::next_async_event() {
  if (events_.empty()) fetch_async_events();
  if (events_.empty()) return std::nullopt;
  const AsyncEvent event = events_.front();
  events_.pop_front();
  return event;
}

}  // namespace mrc
