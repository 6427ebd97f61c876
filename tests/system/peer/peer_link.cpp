#include "tests/system/peer/peer_link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/wire/codec.hpp"

namespace mrc::sim::trial {
namespace {

constexpr uint32_t kMostMessages = 512;
constexpr uint32_t kFirstModelQpn = 0xAB'0100;
/// Well within the rate at which the transport takes packets.
constexpr Time kCyclesBetweenPackets = 12;
/// Fixed, so that a seed's frames do not depend on where its buffers lie.
constexpr uint64_t kSourceAddress = 0x1000'0000;
constexpr uint64_t kTargetAddress = 0x7F12'FFFF'F001;

/// No byte is 0, which is what an untouched target holds. One is spare, as no region is empty.
wire::Bytes bytes_of(const PeerFlow& flow, Rng rng) {
  wire::Bytes bytes(flow.offset(flow.messages.size()) + 1);
  rng.fill(bytes);
  std::ranges::replace(bytes, 0, 1);
  return bytes;
}

/// A copy of `bytes` in `storage`, at a fixed place in its page, so that a seed's DMA repeats.
std::span<uint8_t> place(wire::Bytes& storage, const wire::Bytes& bytes, uint64_t page_offset) {
  storage.resize(bytes.size() + kPage);
  const size_t skipped = (page_offset - reinterpret_cast<uintptr_t>(storage.data())) % kPage;
  std::ranges::copy(bytes, &storage[skipped]);
  return {&storage[skipped], bytes.size()};
}

template <typename Buffer>
auto part_of(Buffer& bytes, const PeerFlow& flow, size_t message) {
  return std::span{bytes}.subspan(flow.offset(message), flow.messages[message].length);
}

wire::Endpoint endpoint_of(const Connection& terms, const Direction& sent,
                           const Direction& received) {
  return {.first_psn = sent.first_psn,
          .first_msn = sent.first_msn,
          .first_rqmsn = sent.first_rqmsn,
          .mpr = received.mpr,
          .max_wimm = received.max_wimm,
          .dynamic_mpr = terms.dynamic_mpr};
}

wire::Endpoint nic_endpoint(const PeerPlan& plan, size_t index, uint32_t qpn) {
  const PeerConnection& connection = plan.connections[index];
  const Connection& terms = connection.terms;
  wire::Endpoint nic = endpoint_of(terms, terms.send, terms.receive);
  nic.address = address_of(plan.testbed, 0, connection.ipv4);
  nic.qpn = qpn;
  nic.routing = static_cast<wire::Routing>(terms.routing);
  return nic;
}

wire::Endpoint model_endpoint(const PeerPlan& plan, size_t index) {
  const PeerConnection& connection = plan.connections[index];
  const Connection& terms = connection.terms;
  wire::Endpoint model = endpoint_of(terms, terms.receive, terms.send);
  model.address = address_of(plan.testbed, 1, connection.ipv4);
  model.qpn = kFirstModelQpn + static_cast<uint32_t>(index);
  model.first_msn = connection.requester.first_msn;
  model.first_rqmsn = connection.requester.first_rqmsn;
  model.routing = connection.frames.routing;
  model.judged = false;
  return model;
}

}  // namespace

PeerLink::PeerLink(Testbed& bed, const PeerPlan& plan, size_t index,
                   std::function<Time(wire::Packet)> send)
    : bed_{&bed},
      plan_{&plan},
      index_{index},
      connection_{&plan.connections[index]},
      from_nic_{bytes_of(connection_->from_nic, Rng{plan.testbed.seed, {21, index}})},
      to_nic_{bytes_of(connection_->to_nic, Rng{plan.testbed.seed, {22, index}})},
      source_bytes_{place(source_storage_, from_nic_, kSourceAddress)},
      target_bytes_{place(target_storage_, wire::Bytes(to_nic_.size()), kTargetAddress)},
      source_{bed.domain(0), std::as_writable_bytes(source_bytes_), {.iova = kSourceAddress}},
      target_{bed.domain(0),
              std::as_writable_bytes(target_bytes_),
              {.remote_write = true, .iova = kTargetAddress}},
      cq_{bed.driver(0), 2 * kMostMessages},
      qp_{bed.domain(0),
          cq_,
          cq_,
          {.send_depth = connection_->send_depth, .receive_depth = kMostMessages}},
      context_{.plan = connection_,
               .model = model_endpoint(plan, index),
               .nic = nic_endpoint(plan, index, qp_.number()),
               .round_trip = plan.round_trip(*connection_),
               .calm_from = 0,
               .rng = Rng{plan.testbed.seed, {23, index}},
               .tally = &bed.tally(),
               .send = std::move(send)},
      responder_{context_, from_nic_.size()},
      requester_{
          context_,
          to_nic_,
          {target_.address(), target_.key()},
          kCyclesBetweenPackets * plan.testbed.profile.cycle() * std::ssize(plan.connections)} {
  // The connection's other packets, and those of other connections, share the wires.
  for (const PeerConnection& other : plan.connections) {
    context_.round_trip = std::max(context_.round_trip, plan.round_trip(other));
  }
  Connection terms = connection_->terms;
  terms.peer_address = context_.model.address;
  terms.peer_qpn = context_.model.qpn;
  wire::Endpoint as_told = context_.model;
  as_told.first_msn = terms.receive.first_msn;
  as_told.first_rqmsn = terms.receive.first_rqmsn;
  bed.watch({context_.nic, as_told, terms.mtu, terms.pkey});
  qp_.connect(terms);

  const std::vector<PeerMessage>& messages = connection_->to_nic.messages;
  for (size_t message = 0; message < messages.size(); ++message) {
    if (messages[message].immediate) immediates_.push_back(message);
  }
  const std::vector<uint64_t> ids(immediates_.begin(), immediates_.end());
  if (qp_.post_receive(ids) != ids.size()) fail("the receive queue is full");
}

void PeerLink::fail(const std::string& what) {
  bed_->fail(fmt::format("connection {}: {}", index_, what));
}

void PeerLink::on_sent(const wire::Packet& packet) {
  if (packet.bth.opcode == wire::Opcode::kAck && packet.aeth.syndrome == wire::Syndrome::kAck) {
    require_placed(requester_.messages_through(packet.bth.psn), "acknowledged");
  }
}

void PeerLink::on_arrival(const wire::Packet& packet) {
  if (is_write(packet.bth.opcode) || packet.bth.opcode == wire::Opcode::kProbe) {
    responder_.receive(packet, bed_->now());
  } else {
    requester_.receive(packet, bed_->now());
  }
}

Time PeerLink::next_event() const {
  return std::min(responder_.next_event(), requester_.next_event());
}

void PeerLink::step() {
  responder_.step(bed_->now());
  requester_.step(bed_->now());
  for (Completion completion; cq_.poll({&completion, 1}) == 1;) {
    if (completion.receive) {
      on_receive_completion(completion);
    } else {
      on_send_completion(completion);
    }
  }
  post();
}

void PeerLink::post() {
  const PeerFlow& flow = connection_->from_nic;
  std::vector<SendRequest> requests;
  for (; posted_ < flow.messages.size() && requests.size() < qp_.send_room(); ++posted_) {
    const PeerMessage& message = flow.messages[posted_];
    if (message.waits && completed_ < posted_) break;
    const size_t offset = flow.offset(posted_);
    requests.push_back(
        {.id = posted_,
         .gather = {source_.slice(offset, message.length)},
         .remote_address = ModelResponder::kRegion.address + offset,
         .remote_key = ModelResponder::kRegion.key ^ (flow.bad_key == posted_ ? kKeyError : 0),
         .immediate = message.immediate ? std::optional{immediate_of(posted_)} : std::nullopt});
  }
  if (!requests.empty() && qp_.post_send(requests) != requests.size()) fail("a post was refused");
}

void PeerLink::on_send_completion(const Completion& completion) {
  const PeerFlow& flow = connection_->from_nic;
  const size_t message = completed_++;
  if (completion.id != message) {
    return fail(fmt::format("request {} completed in place of {}", completion.id, message));
  }
  if (completion.status != CompletionStatus::kSuccess) return on_send_error(completion);

  if (succeeded_++ != message) return fail(fmt::format("request {} succeeded too late", message));
  if (!std::ranges::equal(part_of(from_nic_, flow, message),
                          part_of(responder_.memory(), flow, message))) {
    return fail(fmt::format("request {} succeeded, and is not in the peer's memory", message));
  }
  if (responder_.whole_messages() <= message) {
    return fail(fmt::format("request {} succeeded before the peer had all of it", message));
  }
  std::ranges::fill(part_of(source_bytes_, flow, message), 0);
  context_.count("messages to the model");
}

// A NAK names its request. The other ways in which the peer may end a QP do not.
void PeerLink::on_send_error(const Completion& completion) {
  using enum layout::CompletionStatus;
  const std::optional<size_t> bad_key = connection_->from_nic.bad_key;
  const ResponderLiberties& peer = connection_->responder;
  const CompletionStatus status = completion.status;
  const bool explained =
      status == kFlushed || (status == kRemoteAccessError && completion.id == bad_key) ||
      (status == kRemoteOperationError && peer.after_failure == AfterFailure::kUnexpectedEvent) ||
      (status == kRetryExceeded && peer.after_failure == AfterFailure::kSilence);
  if (!bad_key || !explained) {
    fail(fmt::format("request {} ended in {}", completion.id, name_of(status)));
  }
  if (status == kFlushed) return;
  ++send_errors_;
  ++bed_->tally()[fmt::format("requests that ended in {}", name_of(status))];
}

void PeerLink::on_receive_completion(const Completion& completion) {
  const PeerFlow& flow = connection_->to_nic;
  if (completion.status == CompletionStatus::kFlushed &&
      completion.id >= flow.bad_key.value_or(~0U)) {
    return;
  }
  if (received_ == immediates_.size()) return fail("a receive completed twice");
  const size_t message = immediates_[received_++];
  if (completion.status != CompletionStatus::kSuccess || completion.id != message ||
      completion.immediate != immediate_of(message) ||
      completion.length != flow.messages[message].length) {
    return fail(fmt::format(
        "message {} completed receive {} in {}, with immediate {:#x} and {} bytes", message,
        completion.id, name_of(completion.status), completion.immediate, completion.length));
  }
  require_placed(message + 1, "completed");
}

// A message that is found is then wiped, so that a duplicate which wrote it again would show.
void PeerLink::require_placed(size_t messages, const char* evidence) {
  const PeerFlow& flow = connection_->to_nic;
  for (; placed_ < messages; ++placed_) {
    const std::span<uint8_t> target = part_of(target_bytes_, flow, placed_);
    if (!std::ranges::equal(target, part_of(to_nic_, flow, placed_))) {
      return fail(fmt::format("message {} is {}, and is not in memory", placed_, evidence));
    }
    std::ranges::fill(target, 0);
    context_.count("messages from the model");
  }
}

size_t PeerLink::immediates_to_nic() const {
  const size_t first_refused = connection_->to_nic.bad_key.value_or(SIZE_MAX);
  return std::ranges::lower_bound(immediates_, first_refused) - immediates_.begin();
}

bool PeerLink::finished() const {
  return completed_ == connection_->from_nic.messages.size() && requester_.finished() &&
         received_ >= immediates_to_nic();
}

void PeerLink::check_refusal_by_nic() {
  const std::optional<size_t> bad_key = connection_->to_nic.bad_key;
  const std::optional<wire::Packet>& failure = requester_.failure();
  if (!failure) {
    if (bad_key) fail("a write with a bad key was acknowledged");
    return;
  }
  if (failure->aeth.syndrome != wire::Syndrome::kAccessError ||
      requester_.messages_through(failure->bth.psn - 1) != bad_key) {
    return fail(fmt::format("the model heard [{}]", describe(*failure)));
  }
  context_.count("NAKs by the NIC");
  require_placed(*bad_key, "before the one refused");
}

void PeerLink::check_end() {
  check_refusal_by_nic();
  // What follows a refused message may have overtaken it.
  const PeerFlow& in = connection_->to_nic;
  const size_t wiped = in.bad_key ? in.offset(*in.bad_key + 1) : target_bytes_.size();
  if (std::ranges::any_of(target_bytes_.first(wiped), std::identity{})) {
    fail("memory was written twice, or with a bad key");
  }
  if (plan_->calm_from == 0 && requester_.timeouts() != 0) {
    fail("the model's timer ran out, though nothing was lost");
  }

  const PeerFlow& out = connection_->from_nic;
  if (send_errors_ != (out.bad_key ? 1 : 0)) {
    fail(fmt::format("{} requests gave a reason for failing", send_errors_));
  }
  std::vector<ModelResponder::Received> expected;
  for (size_t message = 0; message < responder_.whole_messages(); ++message) {
    const PeerMessage& sent = out.messages.at(message);
    if (sent.immediate) expected.push_back({immediate_of(message), sent.length});
  }
  if (responder_.received() != expected) fail("the model received the wrong immediates");
  if ((qp_.query().state == QpState::kError) != (in.bad_key || out.bad_key)) {
    fail(fmt::format("the QP ends in {}", name_of(qp_.query().state)));
  }
}

std::string PeerLink::progress() const {
  return fmt::format("connection {}: {} of {} requests completed, {} of {} messages received; {}",
                     index_, completed_, connection_->from_nic.messages.size(), placed_,
                     connection_->to_nic.messages.size(),
                     bed_->checker().describe(0, qp_.number()));
}

}  // namespace mrc::sim::trial
