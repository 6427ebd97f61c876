#include "tests/system/testbed/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace mrc::sim::trial {
namespace {

using enum layout::CompletionStatus;

CompletionStatus status_of(Injection injection) {
  switch (injection) {
    case Injection::kBadLocalKey:
    case Injection::kLocalOverrun:
      return kLocalProtectionError;
    case Injection::kSourceBusError:
      return kLocalAccessError;
    case Injection::kBadRemoteKey:
    case Injection::kRemoteOverrun:
      return kRemoteAccessError;
    default:
      return kRemoteOperationError;
  }
}

/// At the bottom, at the top, or across a carry.
uint64_t draw_address(uint64_t size, Rng& rng) {
  const uint64_t carry = (uint64_t{1} << rng.pick({31, 32, 48, 63})) - rng.below(size + 1);
  return rng.pick({uint64_t{0}, ~size, carry, carry, rng.next() >> 1});
}

}  // namespace

Stream::Stream(Testbed& bed, const PairPlan& plan, size_t side, std::string name, Rng& rng)
    : bed_{&bed},
      plan_{&plan},
      from_{&plan.ends.at(side)},
      to_{&plan.ends.at(1 - side)},
      name_{std::move(name)},
      injection_{side == 0 ? plan.injection : Injection::kNone},
      spoils_{spoils_a_message(injection_)},
      rng_{rng.next(), {}},
      ledger_{from_->messages, spoils_ ? std::optional{plan.at} : std::nullopt, rng_},
      wrong_key_bit_{1U << rng_.between(16, 31)} {
  const std::vector<Message>& messages = from_->messages;
  for (size_t index = 0; index < messages.size(); ++index) {
    if (messages[index].immediate) immediates_.push_back(index);
  }
  receives_wanted_ = injection_ == Injection::kNoReceive ? immediates_before(plan.at)
                                                         : immediates_.size() + rng_.below(3);
  if (messages.empty()) return;

  const auto source =
      ledger_.source().first(ledger_.source().size() - (injection_ == Injection::kLocalOverrun));
  source_[0] = make_region(from_->host, source, false, source_grants_[0]);
  source_dma_ = bed.last_mapped(from_->host);
  source_grants_[1] = source_grants_[0];
  if (injection_ != Injection::kSourceBusError && rng_.one_in(3)) {
    source_[1] = make_region(from_->host, source, false, source_grants_[1]);
  }
  const auto target =
      ledger_.target().first(ledger_.target().size() - (injection_ == Injection::kRemoteOverrun));
  target_ = make_region(to_->host, target, true, target_grant_);
  target_dma_ = target.empty() ? 0 : bed.last_mapped(to_->host);
  if (source.empty()) source_dma_ = 0;
  plant_bus_error();
}

std::unique_ptr<MemoryRegion> Stream::make_region(uint32_t host, std::span<uint8_t> bytes,
                                                  bool target, Grant& grant) {
  RegionOptions options{.remote_write = target, .iova = draw_address(bytes.size(), rng_)};
  if (rng_.one_in(2)) options.key = rng_.between(1 << 16, UINT32_MAX);
  std::unique_ptr<MemoryRegion> region;
  while (!region) {
    try {
      region = std::make_unique<MemoryRegion>(bed_->domain(host), std::as_writable_bytes(bytes),
                                              options);
    } catch (const CommandError& error) {
      if (error.status() != CommandStatus::kEntryTaken || !options.key) throw;
      options.key.reset();
    }
  }
  grant = {region->address(), region->key()};
  return region;
}

void Stream::plant_bus_error() {
  if (!spoils_) return;
  const Ledger::Entry& entry = ledger_.entry(plan_->at);
  const auto within = [&](const Extent& bytes) { return bytes.offset + rng_.below(bytes.length); };
  if (injection_ == Injection::kSourceBusError) {
    bed_->host(from_->host).memory().fail(source_dma_ + within(entry.source.back()), 1);
  } else if (injection_ == Injection::kTargetBusError) {
    bed_->host(to_->host).memory().fail(target_dma_ + within(entry.target), 1);
  }
}

size_t Stream::immediates_before(size_t index) const {
  return std::ranges::lower_bound(immediates_, index) - immediates_.begin();
}

uint32_t Stream::bytes_allowed(size_t index) const {
  const uint32_t length = from_->messages[index].length();
  if (!spoilt(index)) return length;
  if (injection_ == Injection::kBadRemoteKey) return 0;
  const bool last_packet_barred = injection_ == Injection::kBadLocalKey ||
                                  injection_ == Injection::kLocalOverrun ||
                                  injection_ == Injection::kRemoteOverrun;
  return last_packet_barred ? (length - 1) / from_->terms.mtu * from_->terms.mtu : length;
}

uint32_t Stream::remote_key(size_t index) const {
  const bool wrong = spoilt(index) && injection_ == Injection::kBadRemoteKey;
  return target_grant_.key ^ (wrong ? wrong_key_bit_ : 0);
}

SendRequest Stream::make_request(size_t index) {
  const Message& message = from_->messages[index];
  const Ledger::Entry& entry = ledger_.entry(index);
  const bool last = index + 1 == from_->messages.size();
  const bool signalled = message.signalled || last || unsignalled_run_ + 1 >= from_->send_depth;
  unsignalled_run_ = signalled ? 0 : unsignalled_run_ + 1;
  signalled_.push_back(signalled);
  ledger_.lend(index, bytes_allowed(index));

  SendRequest request{.id = index,
                      .remote_address = target_grant_.address + entry.target.offset,
                      .remote_key = remote_key(index),
                      .signalled = signalled,
                      .solicited = message.solicited};
  if (message.immediate) request.immediate = entry.immediate;
  if (message.is_inline) {
    request.inline_data = std::as_bytes(ledger_.data(index));
    return request;
  }
  for (size_t piece = 0; piece < entry.source.size(); ++piece) {
    const Grant& grant = source_grants_.at(rng_.below(2));
    request.gather.at(piece) = {grant.address + entry.source[piece].offset,
                                entry.source[piece].length, grant.key};
  }
  if (spoilt(index) && injection_ == Injection::kBadLocalKey) {
    request.gather.at(entry.source.size() - 1).key ^= wrong_key_bit_;
  }
  return request;
}

void Stream::post_sends(QueuePair& sender, bool sender_down) {
  const std::vector<Message>& messages = from_->messages;
  const auto may_post = [&] {
    if (posted_ == wanted_ || bed_->now() < resume_at_) return false;
    return sender_down || receiver_gone_ || !messages[posted_].immediate ||
           receives_known_ >= std::min(immediates_before(posted_) + 1, receives_wanted_);
  };
  while (sender.send_room() > 0 && may_post()) {
    std::vector<SendRequest> batch;
    for (size_t size = rng_.scaled(1, sender.send_room()); size > 0 && may_post(); --size) {
      resume_at_ = bed_->now() + messages[posted_].pause;
      batch.push_back(make_request(posted_++));
    }
    if (sender.post_send(batch) != batch.size()) report("the driver refused what it had room for");
  }
}

void Stream::post_receives(QueuePair& receiver) {
  if (bed_->host(to_->host).nic().host_port().quiet()) receives_known_ = receives_posted_;
  std::vector<uint64_t> ids(
      std::min<size_t>(receiver.receive_room(), receives_wanted_ - receives_posted_));
  std::iota(ids.begin(), ids.end(), receives_posted_);
  receives_posted_ += receiver.post_receive(ids);
}

void Stream::report(const std::string& what) { bed_->fail(fmt::format("{}: {}", name_, what)); }

void Stream::check_landed_through(size_t index, const char* completion) {
  for (; landed_ <= index; ++landed_) {
    if (const auto fault = ledger_.check_landed(landed_)) {
      report(fmt::format("the {} of message {} succeeded, but {}", completion, index, *fault));
    }
  }
}

void Stream::succeed(size_t index) {
  if (succeeded_ != index) report(fmt::format("message {} succeeded after a failure", index));
  if (spoilt(index)) report(fmt::format("message {} succeeded, though it is at fault", index));
  check_landed_through(index, "send");
  ++succeeded_;
  ++bed_->tally()["messages delivered"];
}

// One request says why the QP failed, and the others are flushed. After a local fault nothing is
// resent to draw a lost ACK, so messages before it may be flushed too.
void Stream::fail(size_t index, CompletionStatus status) {
  const bool local_fault = is_local_fault(injection_) && (!spoils_ || index < plan_->at);
  const bool explains = std::ranges::count(excused_, status) != 0 ||
                        (spoilt(index) && status == status_of(injection_));
  if (explained_ ? status != kFlushed : !explains && !(status == kFlushed && local_fault)) {
    report(fmt::format("message {} completed with {}", index, name_of(status)));
  }
  if (explains && !std::exchange(explained_, true)) {
    ++bed_->tally()[fmt::format("streams ended by {}", name_of(status))];
  }
  if (!explained_ && index + 1 == wanted_) report("its messages were flushed with no cause given");
}

void Stream::on_send_completion(const Completion& completion) {
  const size_t index = completion.id;
  if (index < retired_ || index >= posted_) {
    return report(fmt::format("message {} completed, but is not outstanding", index));
  }
  // Only an unsignalled request that succeeds has no completion.
  for (; retired_ < index; ++retired_) {
    if (signalled_[retired_]) report(fmt::format("message {} never completed", retired_));
    succeed(retired_);
    ledger_.reclaim(retired_);
  }
  const CompletionStatus status = completion.status;
  if (status == kSuccess) {
    if (!signalled_[index]) report(fmt::format("message {} completed, though unsignalled", index));
    succeed(index);
  } else {
    fail(index, status);
  }
  ledger_.reclaim(retired_++);
}

void Stream::on_receive_completion(const Completion& completion) {
  const size_t place = receives_retired_++;
  if (completion.id != place) return report(fmt::format("receive {} never completed", place));
  if (completion.status != kSuccess) {
    if (completion.status == kFlushed && plan_->injection != Injection::kNone) return;
    return report(fmt::format("receive {} completed with {}", place, name_of(completion.status)));
  }
  if (receives_succeeded_++ != place || place >= immediates_before(posted_)) {
    return report(fmt::format("receive {} succeeded after a flush, or with no message", place));
  }
  const size_t index = immediates_[place];
  const Message& message = from_->messages[index];
  if (completion.immediate != ledger_.entry(index).immediate ||
      completion.length != message.length() || completion.solicited != message.solicited) {
    report(fmt::format("message {} came with immediate {:#x}, length {} and solicited {}", index,
                       completion.immediate, completion.length, completion.solicited));
  }
  if (spoils_ && index >= plan_->at) report(fmt::format("message {} passed a fault", index));
  check_landed_through(index, "receive");
}

void Stream::on_write_packet(const wire::Packet& packet, uint16_t first_msn) {
  const size_t index =
      posted_ - 1 - static_cast<uint16_t>(first_msn + posted_ - 1 - packet.meth.msn);
  if (index >= posted_) return report(fmt::format("MSN {} was never posted", packet.meth.msn));
  const Message& message = from_->messages[index];
  const Ledger::Entry& entry = ledger_.entry(index);
  const wire::ByteView data = ledger_.data(index);
  const uint64_t offset = packet.reth.va - target_grant_.address - entry.target.offset;
  const bool has_immediate = message.immediate && wire::ends_message(packet.bth.opcode);
  if (packet.reth.rkey != remote_key(index) || packet.reth.dmalen != data.size() ||
      offset > data.size() || packet.payload.size() > data.size() - offset ||
      wire::has_immediate(packet.bth.opcode) != has_immediate ||
      (has_immediate && packet.immediate != entry.immediate)) {
    return report(fmt::format("PSN {} is not part of message {}", packet.bth.psn, index));
  }
  // A copy of what has been delivered can only be a duplicate, whatever it holds.
  if (index >= succeeded_ &&
      !std::ranges::equal(packet.payload, data.subspan(offset, packet.payload.size()))) {
    report(fmt::format("PSN {} does not hold the bytes of message {}", packet.bth.psn, index));
  }
}

bool Stream::on_dma(uint32_t host, const DmaBurst& burst) {
  if (!burst.is_write) {
    const bool ours = host == from_->host && source_dma_ != 0 &&
                      burst.address + burst.bytes > source_dma_ &&
                      burst.address < source_dma_ + ledger_.source().size();
    if (ours && sender_gone_) report("its source was read after its QP had gone");
    return ours;
  }
  const uint64_t offset = burst.address - target_dma_;
  if (host != to_->host || target_dma_ == 0 || offset >= ledger_.target().size()) return false;
  if (const auto fault = ledger_.on_write(offset, burst.bytes, burst.okay)) report(*fault);
  return true;
}

void Stream::deregister_target() {
  target_.reset();
  ledger_.close();
}

void Stream::lose_sender() {
  sender_gone_ = true;
  for (size_t index = retired_; index < posted_; ++index) ledger_.reclaim(index);
}

void Stream::lose_receiver() {
  receiver_gone_ = true;
  ledger_.close();
}

bool Stream::settled(bool receiver_down) const {
  if (!sender_gone_ && retired_ < wanted_) return false;
  if (receiver_gone_) return true;
  return receives_succeeded_ >= immediates_before(succeeded_) &&
         (!receiver_down || receives_retired_ == receives_wanted_);
}

void Stream::check_memory() {
  if (const auto fault = ledger_.check_target()) report(*fault);
}

std::string Stream::describe() const {
  return fmt::format(
      "{}: of {} messages {} are posted, {} retired and {} delivered; of {} receives {} are "
      "retired and {} filled, with {} immediates delivered",
      name_, from_->messages.size(), posted_, retired_, succeeded_, receives_posted_,
      receives_retired_, receives_succeeded_, immediates_before(succeeded_));
}

}  // namespace mrc::sim::trial
