#include "mrc/queue_pair.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "driver/core/connection.hpp"
#include "driver/core/words.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;

static_assert(kMaxInlineBytes ==
              4 * (layout::SendRequest::kSlotWords - layout::SendRequest::kGatherWord));

uint32_t ring_size_log(uint32_t depth) { return std::bit_width(std::max(depth, 1U) - 1); }

uint64_t gathered_length(const SendRequest& request) {
  uint64_t length = 0;
  for (const GatherEntry& entry : request.gather) length += entry.length;
  return length;
}

}  // namespace

QueuePair::Shadow::Shadow(uint32_t depth)
    : depth_{in_range("a queue's depth", depth, 0, kMaxDepth)}, ids_(std::bit_ceil(depth)) {}

void QueuePair::Shadow::clear() noexcept {
  first_ = 1;
  posted_ = 0;
  retired_ = 0;
}

std::optional<uint64_t> QueuePair::Shadow::retire(uint16_t number) noexcept {
  const auto position = static_cast<uint16_t>(number - first_);
  if (static_cast<uint16_t>(position - retired_) >= outstanding()) return std::nullopt;
  const uint64_t id = ids_[position & (ids_.size() - 1)];
  retired_.store(position + 1, std::memory_order_release);
  return id;
}

QueuePair::QueuePair(ProtectionDomain& domain, CompletionQueue& send_cq,
                     CompletionQueue& receive_cq, const QueuePairOptions& options)
    : nic_{domain.nic()},
      send_cq_{send_cq},
      receive_cq_{receive_cq},
      sends_{options.send_depth},
      receives_{options.receive_depth},
      ring_{nic_.device_, ring_size_log(options.send_depth)} {
  if (&send_cq.nic_ != &nic_ || &receive_cq.nic_ != &nic_) {
    throw Error{"a QP's domain and CQs must belong to one NIC"};
  }
  const uint32_t wanted =
      in_range("the QP number", options.number.value_or(0), 0, layout::LocalQp::kMaxQpn);
  const layout::QpArguments arguments{
      .request = {.exact = options.number.has_value(),
                  .ring_log = ring_.size_log(),
                  .domain = domain.number()},
      .cqs = {.send = send_cq.number(), .receive = receive_cq.number()},
      .ring_low = low_word(ring_.address()),
      .ring_high = high_word(ring_.address())};
  nic_.run_with(CommandOpcode::kCreateQp, wanted, arguments);
  number_ = nic_.returned_value();
  nic_.qps_[nic_.qp_entry(number_)] = this;
}

QueuePair::~QueuePair() {
  nic_.destroy(CommandOpcode::kDestroyQp, number_);
  nic_.qps_[nic_.qp_entry(number_)] = nullptr;
  try {
    discard_completions();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // Only a device that is gone can throw, and it no longer needs this.
  }
}

void QueuePair::use_profiles(std::optional<uint64_t> ev_id, std::optional<uint64_t> cc_id) {
  const layout::ProfileChoice choice{.ev_id_low = low_word(ev_id.value_or(0)),
                                     .ev_id_high = high_word(ev_id.value_or(0)),
                                     .cc_id_low = low_word(cc_id.value_or(0)),
                                     .cc_id_high = high_word(cc_id.value_or(0)),
                                     .wanted = {ev_id.has_value(), cc_id.has_value()}};
  nic_.run_with(CommandOpcode::kUseProfiles, number_, choice);
  cc_profile_id_ = cc_id;
}

void QueuePair::use_profiles_of(const Connection& connection) {
  if (connection.ev_profile_id || connection.cc_profile_id) {
    use_profiles(connection.ev_profile_id, connection.cc_profile_id);
  }
}

Connection QueuePair::settings_for(Connection connection) const {
  connection.cc_profile_id = cc_profile_id_;
  return nic_.settings_for(number_, connection);
}

void QueuePair::connect(const Connection& connection) {
  use_profiles_of(connection);
  const Connection settings = settings_for(connection);
  // Checked first, so that a bad attribute does not leave the QP half connected.
  const Sending sending = prepare_to_send(settings);
  enter_ready_to_receive(settings);
  enter_ready_to_send(sending);
}

void QueuePair::ready_to_receive(const Connection& connection) {
  use_profiles_of(connection);
  enter_ready_to_receive(settings_for(connection));
}

void QueuePair::enter_ready_to_receive(const Connection& settings) {
  if (settings.ev_events) nic_.event_rings();  // Unlike other events, these do not wait for them.
  nic_.run_with(CommandOpcode::kReadyToReceive, number_,
                receive_arguments(settings, nic_.priority_dscp_, receives_.outstanding()));
  state_ = QpState::kReadyToReceive;
  receives_.renumber(settings.receive.first_rqmsn);
}

void QueuePair::ready_to_send(const Connection& connection) {
  enter_ready_to_send(prepare_to_send(settings_for(connection)));
}

QueuePair::Sending QueuePair::prepare_to_send(const Connection& settings) {
  Sending sending;
  const CongestionProfile* profile = nullptr;
  if (settings.congestion == Congestion::kNscc && !settings.cc_profile_id) {
    profile = settings.profile;
    if (profile == nullptr) {
      sending.shared_profile = nic_.share_profile(derived(settings.nscc));
      profile = sending.shared_profile.get();
    }
    if (&profile->nic() != &nic_) throw Error{"a QP and its CC profile must belong to one NIC"};
  }
  sending.arguments = send_arguments(settings, nic_.limits_.port_mbps, profile);
  return sending;
}

void QueuePair::enter_ready_to_send(const Sending& sending) {
  const layout::SendArguments& arguments = sending.arguments;
  nic_.run_with(CommandOpcode::kReadyToSend, number_, arguments);
  state_ = QpState::kReadyToSend;
  shared_profile_ = sending.shared_profile;
  peer_max_wimm_ = arguments.options.max_wimm;
  sends_.renumber(static_cast<uint16_t>(arguments.numbers.msn));
}

void QueuePair::allow_remote_writes(bool allowed) {
  nic_.run(CommandOpcode::kSetAccess, number_,
           std::array{layout::Terms{.no_remote_write = !allowed}.pack()});
}

void QueuePair::fail() {
  nic_.run(CommandOpcode::kFailQp, number_);
  state_ = QpState::kError;
}

void QueuePair::reset() {
  nic_.run(CommandOpcode::kResetQp, number_);
  state_ = QpState::kReset;
  shared_profile_.reset();
  cc_profile_id_.reset();
  sends_.clear();
  receives_.clear();
  discard_completions();
}

void QueuePair::init() {
  nic_.run(CommandOpcode::kInitQp, number_);
  state_ = QpState::kInit;
}

QpReport QueuePair::query() {
  nic_.run(CommandOpcode::kQueryQp, number_);
  const auto report = QpReport::unpack(nic_.returned_value());
  state_ = report.state;
  return report;
}

void QueuePair::discard_completions() {
  send_cq_.discard(number_);
  if (&receive_cq_ != &send_cq_) receive_cq_.discard(number_);
}

size_t QueuePair::post_send(std::span<const SendRequest> requests) {
  if (state_ != QpState::kReadyToSend && state_ != QpState::kError && !nic_.abandoned_) {
    throw Error{fmt::format("QP {} cannot send in the state {}", number_, name_of(state_))};
  }
  requests = requests.first(std::min<size_t>(requests.size(), sends_.room()));
  if (requests.empty()) return 0;

  for (const SendRequest& request : requests) check(request);
  const uint16_t first = sends_.next_number();
  for (const SendRequest& request : requests) {
    write_request(request);
    sends_.push(request.id);
  }
  if (!nic_.abandoned_) ring_.sync_for_device(first, requests.size());
  ring_doorbell(layout::kQpDoorbellsSendAddr, sends_.next_number());
  return requests.size();
}

size_t QueuePair::post_receive(std::span<const uint64_t> ids) {
  if (state_ == QpState::kReset) {
    throw Error{fmt::format("QP {} cannot take receives in the state reset", number_)};
  }
  ids = ids.first(std::min<size_t>(ids.size(), receives_.room()));
  if (ids.empty()) return 0;

  for (const uint64_t id : ids) receives_.push(id);
  ring_doorbell(layout::kQpDoorbellsReceiveAddr, receives_.next_number());
  return ids.size();
}

void QueuePair::check(const SendRequest& request) const {
  const uint64_t gathered = gathered_length(request);
  in_range("a message's length", gathered, 0, kMaxMessageBytes);
  in_range("the length of inline data", request.inline_data.size(), 0, kMaxInlineBytes);
  if (gathered != 0 && !request.inline_data.empty()) {
    throw Error{"a request has both a gather list and inline data"};
  }
  // The NIC would fail the QP for it.
  if (request.immediate && peer_max_wimm_ == 0 && state_ == QpState::kReadyToSend) {
    throw Error{"a request has an immediate, but the peer's max_wimm is 0"};
  }
}

void QueuePair::write_request(const SendRequest& request) {
  uint32_t* const words = ring_.at(sends_.next_number());
  uint32_t* const data = words + layout::SendRequest::kGatherWord;

  const bool is_inline = !request.inline_data.empty();
  uint32_t entries = 0;
  if (is_inline) std::memcpy(data, request.inline_data.data(), request.inline_data.size());
  for (const GatherEntry& entry : request.gather) {
    if (entry.length == 0) continue;
    const layout::GatherEntry packed{.address_low = low_word(entry.address),
                                     .address_high = high_word(entry.address),
                                     .length = entry.length,
                                     .key = entry.key};
    packed.pack(data + entries++ * layout::GatherEntry::kWords);
  }

  const layout::RequestHeader header{
      .control = {.opcode = request.immediate ? layout::RequestOpcode::kWriteWithImmediate
                                              : layout::RequestOpcode::kWrite,
                  .entries = entries,
                  .signalled = request.signalled,
                  .solicited = request.solicited,
                  .is_inline = is_inline},
      .length = low_word(gathered_length(request) + request.inline_data.size()),
      .immediate = request.immediate.value_or(0),
      .remote_key = request.remote_key,
      .remote_address_low = low_word(request.remote_address),
      .remote_address_high = high_word(request.remote_address)};
  header.pack(words + layout::SendRequest::kHeaderWord);
}

void QueuePair::ring_doorbell(uint32_t address, uint16_t number) {
  if (nic_.abandoned_) return;
  barrier_before_doorbell();
  nic_.device_.write_register(address + nic_.qp_entry(number_) * layout::kQpDoorbellsStride,
                              number);
}

}  // namespace mrc
