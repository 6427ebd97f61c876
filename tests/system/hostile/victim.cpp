#include "tests/system/hostile/victim.hpp"

#include <algorithm>

namespace mrc::sim::trial {

using namespace std::chrono_literals;

Victim::Victim() : storage_(kGrantedBytes + 2 * kMarginBytes + kPage) {
  plan_.hosts.resize(1);
  plan_.hosts[0].dma_latency = 100 * kNanosecond;
  plan_.impairments.latency = 100 * kNanosecond;
  PairPlan bystanders = plain_pair(plan_, kMtu);
  for (EndPlan& end : bystanders.ends) {
    end.host = 0;
    end.send_depth = end.receive_depth = 4;
    end.messages.assign(
        2000, {.gather = {{kMtu + 9}}, .immediate = true, .pause = 2 * plan_.round_trip(kMtu)});
  }
  plan_.successions = {{bystanders}};

  terms_ = bystanders.ends[0].terms;
  terms_.receive = {.first_psn = 0x65'4321, .mpr = 1, .max_wimm = 16};
  // No timer fires unless a test asks for it.
  terms_.timeout = 1s;
  terms_.fast_loss = 60ms;
  terms_.reorder = 0ns;
  terms_.blame = false;

  const size_t skipped = -reinterpret_cast<uintptr_t>(storage_.data()) % kPage;
  memory_ = std::span{storage_}.subspan(skipped, storage_.size() - kPage);
  Rng{1, {}}.fill(memory_);
  pristine_.assign(memory_.begin(), memory_.end());
  wire_free_.resize(plan_.planes);
}

void Victim::boot() {
  bed_ = std::make_unique<Testbed>(plan_);
  bed_->boot();
  domain_ = std::make_unique<ProtectionDomain>(bed_->driver(0));
  local_ = std::make_unique<MemoryRegion>(*domain_, std::as_writable_bytes(memory_),
                                          RegionOptions{.iova = granted_address_ / 2});
  local_dma_address_ = bed_->last_mapped(0);
  granted_ = std::make_unique<MemoryRegion>(
      *domain_, std::as_writable_bytes(memory_.subspan(kMarginBytes, kGrantedBytes)),
      RegionOptions{.remote_write = true, .iova = granted_address_});
  const uint64_t granted_dma_address = bed_->last_mapped(0);

  session_ = std::make_unique<Session>(*bed_);
  session_->tap = [this](uint32_t, const Packet& packet) {
    if (packet.ip.dst == outsider_.address) {
      heard_.push_back(packet);
    } else if (wire::is_write(packet.bth.opcode)) {
      overheard_ = packet;
    }
    return true;
  };
  session_->allows_write = [=, this](uint32_t, const DmaBurst& burst) {
    bytes_written_ += burst.bytes;
    return burst.address >= granted_dma_address &&
           burst.address + burst.bytes <= granted_dma_address + kGrantedBytes;
  };
  session_->allows_event = [this](uint32_t, const AsyncEvent& event) {
    events_.push_back(event.kind);
    return event.subject == (event.kind <= EventKind::kLostCq ? qp_->number() : cq_->number());
  };
}

void Victim::connect() {
  if (!bed_) boot();
  qp_.reset();
  cq_.reset();
  cq_ = std::make_unique<CompletionQueue>(bed_->driver(0), cq_capacity_);
  cq_address_ = bed_->last_mapped(0);
  qp_ = std::make_unique<QueuePair>(*domain_, *cq_, *cq_, options_);
  ring_address_ = bed_->last_mapped(0);
  for (uint64_t id = 0; id < 32; ++id) ASSERT_TRUE(qp_->post_receive(id));

  const wire::Endpoint own{.address = address_of(plan_, 0, ipv4_),
                           .qpn = qp_->number(),
                           .first_psn = terms_.send.first_psn,
                           .routing = static_cast<wire::Routing>(terms_.routing),
                           .mpr = terms_.receive.mpr,
                           .max_wimm = terms_.receive.max_wimm,
                           .dynamic_mpr = terms_.dynamic_mpr};
  outsider_ = {.address = own.address,
               .qpn = std::max(outsider_.qpn, 0xAB'0000U) + 1,
               .first_psn = terms_.receive.first_psn,
               .routing = peer_routing_,
               .mpr = terms_.send.mpr,
               .max_wimm = terms_.send.max_wimm,
               .judged = false};
  outsider_.address[14] ^= 0x70;  // On another leaf.
  terms_.peer_address = outsider_.address;
  terms_.peer_qpn = outsider_.qpn;
  bed_->watch({own, outsider_, kMtu});
  qp_->connect(terms_);
  peer_ = {outsider_, own, kMtu};
  heard_.clear();
  events_.clear();
  bytes_written_ = next_id_ = 0;
}

void Victim::TearDown() {
  if (!session_ || HasFailure()) return;
  settle();
  qp_.reset();
  EXPECT_GT(bystanders_messages(), 0);
  session_->pair(0).stop_posting();
  session_->run_until(kNever);
  const auto unchanged = [&](size_t from) {
    return std::ranges::equal(memory_.subspan(from, kMarginBytes),
                              std::span{pristine_}.subspan(from, kMarginBytes));
  };
  EXPECT_TRUE(unchanged(0));
  EXPECT_TRUE(unchanged(kMarginBytes + kGrantedBytes));
}

Packet Victim::write(uint32_t offset, uint32_t length, std::optional<uint32_t> immediate) {
  return peer_
      .message(wire::random_bytes(length, frames_), granted_address_ + offset, granted_->key(),
               immediate)
      .front();
}

void Victim::post(uint32_t length) {
  ASSERT_TRUE(qp_->post_send({.id = next_id_++, .gather = {local_->slice(0, length)}}));
}

uint32_t Victim::own_psn(int32_t n) const { return (terms_.send.first_psn + n) & wire::kPsnMask; }

void Victim::send(wire::Bytes frame) {
  const uint32_t port = frames_++ % plan_.planes;
  const size_t size = frame.size();
  frame.resize(std::max<size_t>(size, sizeof(wire::MacAddress)));
  address_to(frame, 0, port);
  frame.resize(size);
  const Time start = std::max(wire_free_[port], bed_->now());
  wire_free_[port] = start + wire_time(size, plan_.wire_mbps);
  bed_->network().deliver({.port = port, .frame = std::move(frame)}, start);
}

void Victim::drain() { session_->run_until(std::ranges::max(wire_free_)); }

std::vector<Packet> Victim::settle() {
  drain();
  // The other QPs' frames share the wire, so the last may come later than planned.
  for (const Time limit = bed_->now() + 20 * plan_.round_trip(kMtu);
       !bed_->idle() && bed_->now() < limit;) {
    session_->run_until(bed_->now() + 8 * plan_.profile.cycle());
  }
  size_t before = 0;
  do {
    before = heard_.size();
    session_->run_until(bed_->now() + 2 * plan_.round_trip(kMtu));
  } while (heard_.size() != before);
  return std::exchange(heard_, {});
}

std::vector<Packet> Victim::exchange(const Packet& packet) {
  send(packet);
  return settle();
}

std::vector<CompletionStatus> Victim::statuses() {
  std::vector<CompletionStatus> all;
  for (Completion next; cq_->poll({&next, 1}) == 1;) {
    if (!next.receive || next.status != CompletionStatus::kFlushed) all.push_back(next.status);
  }
  return all;
}

bool Victim::holds(const Packet& packet) const {
  const uint64_t offset = kMarginBytes + packet.reth.va - granted_address_;
  return std::ranges::equal(packet.payload, memory_.subspan(offset, packet.payload.size()));
}

void Victim::expect_working() {
  const Packet good = write(kGrantedBytes - 77, 77);
  const std::vector<Packet> acks = of_kind(exchange(good), Opcode::kAck);
  ASSERT_THAT(acks, SizeIs(1));
  EXPECT_EQ(acks[0].aeth.syndrome, Syndrome::kAck);
  EXPECT_EQ(acks[0].bth.psn, good.bth.psn);
  EXPECT_TRUE(holds(good));
}

std::vector<Packet> Victim::of_kind(const std::vector<Packet>& packets, Opcode opcode) {
  std::vector<Packet> chosen;
  for (const Packet& packet : packets) {
    if (packet.bth.opcode == opcode) chosen.push_back(packet);
  }
  return chosen;
}

}  // namespace mrc::sim::trial
