#include "driver/ctl/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace mrc::ctl {
namespace {

namespace instrument = layout::instrument;
using std::chrono::nanoseconds;

constexpr uint32_t kMostDepth = 128;
/// A peer's writes may have immediates. Firmware takes each, and posts another receive.
constexpr uint32_t kStreamReceives = 32;
/// So many of a ring's requests are signalled. Fewer would let it run dry, and more swamp firmware.
constexpr uint32_t kSignalsInALap = 4;

uint32_t depth_for(const StreamSettings& settings) {
  constexpr uint32_t kRingPayload = 256 * 1024;
  settings.check();
  if (!settings.send) return 1;
  return settings.depth.value_or(
      std::clamp(std::bit_ceil(kRingPayload / settings.message_bytes), kSignalsInALap, kMostDepth));
}

}  // namespace

std::string advice_on(CompletionStatus status) {
  switch (status) {
    case CompletionStatus::kRetryExceeded:
      return "the peer does not answer: check that it runs, and --peer-qp, --psn and --mtu";
    case CompletionStatus::kRemoteAccessError:
      return "the peer refused a write: check --peer-key, --peer-address and --peer-bytes";
    case CompletionStatus::kRemoteInvalidRequest:
      return "the peer found a packet invalid: check that both ends have the same --mtu";
    case CompletionStatus::kFlushed:
      return "the board refused a write: check the key, address and MTU that the peer uses";
    default:
      return fmt::format("the connection has failed with {}", name_of(status));
  }
}

void expect_slow_peer(Connection& connection, nanoseconds round_trip) {
  connection.base_rtt = round_trip;
  connection.timestamps = false;
  connection.congestion_window = 64 * 1024;
}

void StreamSettings::check() const {
  if (mtu < 256 || mtu > 4096 || !std::has_single_bit(mtu)) {
    throw Error{fmt::format("--mtu is {}, but must be 256, 512, 1024, 2048 or 4096", mtu)};
  }
  if (depth && (!std::has_single_bit(*depth) || *depth > kMostDepth)) {
    throw Error{fmt::format("--depth must be a power of two, and at most {}", kMostDepth)};
  }
  for (const StreamEnd& end : {own, peer}) {
    if (end.bytes - 1 > UINT64_MAX - end.address) throw Error{"a region ends beyond 2^64"};
  }
  if (!send && plant) throw Error{"--plant needs a stream that sends"};
  const uint64_t reach = std::min(own.bytes, peer.bytes);
  if (send && (message_bytes == 0 || message_bytes > reach)) {
    throw Error{fmt::format("--size is {}, but must be from 1 to the smaller region's {} bytes",
                            message_bytes, reach)};
  }
  if (plant && *plant >= peer.bytes) throw Error{"--plant is beyond the peer's region"};
}

uint64_t StreamSettings::messages() const {
  return !send ? 0 : bytes ? (*bytes - 1) / message_bytes + 1 : UINT64_MAX;
}

Stream::Stream(Instrument& instrument, ProtectionDomain& domain, const StreamSettings& settings)
    : instrument_{instrument},
      nic_{domain.nic()},
      depth_{depth_for(settings)},
      spare_{instrument.device(), sizeof(uint32_t) * layout::EventRings::kSlotWords},
      region_{domain,
              DeviceRange{instrument::kPatternAddress, settings.own.bytes},
              {.remote_write = true, .iova = settings.own.address, .key = settings.own.key}},
      send_cq_{nic_, 2 * kSignalsInALap},
      receive_cq_{nic_, kStreamReceives},
      qp_{domain,
          send_cq_,
          receive_cq_,
          {.send_depth = depth_, .receive_depth = kStreamReceives, .number = settings.own.qp}} {
  instrument_.clear_checker();
  // Firmware starts as early as it can, because the peer may be sending immediates already.
  if (settings.plant) {
    connect(settings);
    plant(settings);
  }
  start_firmware(settings);
  try {
    if (!settings.plant) connect(settings);
    post_first_lap(settings);
  } catch (const Error&) {
    stop_firmware();
    throw;
  }
}

Stream::~Stream() {
  if (!detached_) stop_firmware();
}

void Stream::stop_firmware() noexcept {
  try {
    instrument_.stop_stream();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // The board is gone, and a reset will stop it.
  }
}

void Stream::detach() {
  detached_ = true;
  nic_.abandon();
}

void Stream::connect(const StreamSettings& settings) {
  Connection connection;
  connection.peer_address = settings.peer_address;
  connection.peer_qpn = settings.peer.qp;
  connection.send.first_psn = settings.own.psn;
  connection.receive.first_psn = settings.peer.psn;
  connection.mtu = settings.mtu;
  connection.routing = Routing::kEcmp;  // Plain IP, which any switch forwards.
  if (settings.round_trip) expect_slow_peer(connection, *settings.round_trip);
  connection.give_up = settings.wait;
  (void)qp_.post_receive(std::vector<uint64_t>(kStreamReceives));
  qp_.connect(connection);
}

void Stream::plant(const StreamSettings& settings) {
  const auto wrong = static_cast<std::byte>(instrument::pattern_byte(*settings.plant) ^ 1);
  SendRequest request;
  request.inline_data = {&wrong, 1};
  request.remote_address = settings.peer.address + *settings.plant;
  request.remote_key = settings.peer.key;
  (void)qp_.post_send(request);

  Completion completion{.status = CompletionStatus::kRetryExceeded};
  instrument_.await([&] { return send_cq_.poll({&completion, 1}) == 1; }, settings.wait);
  if (completion.status != CompletionStatus::kSuccess) throw Error{advice_on(completion.status)};
}

// Later laps repeat this one, so the signalled places are those that include the last request's.
void Stream::post_first_lap(const StreamSettings& settings) {
  const uint64_t messages = settings.messages();
  const uint32_t spacing = std::max(depth_ / kSignalsInALap, 1U);
  std::vector<SendRequest> lap(std::min<uint64_t>(depth_, messages));
  for (uint32_t i = 0; i < lap.size(); ++i) {
    const uint64_t places =
        std::min(settings.own.bytes, settings.peer.bytes) / settings.message_bytes;
    const uint64_t offset = i % places * settings.message_bytes;
    lap[i].gather[0] = region_.slice(offset, settings.message_bytes);
    lap[i].remote_address = settings.peer.address + offset;
    lap[i].remote_key = settings.peer.key;
    lap[i].signalled = (messages - 1 - i) % spacing == 0;
  }
  (void)qp_.post_send(lap);
}

void Stream::start_firmware(const StreamSettings& settings) {
  const uint32_t entry = qp_.number() % nic_.limits().qps * layout::kQpDoorbellsStride;
  const auto queue = [entry](uint32_t doorbell, uint32_t depth, const CompletionQueue& cq) {
    return instrument::Refill{
        .doorbell = doorbell + entry,
        .oldest = Direction{}.first_msn,
        .depth = depth,
        .cq_doorbell = layout::kCqDoorbellsConsumerAddr + cq.number() * layout::kCqDoorbellsStride,
        .cq_address = static_cast<uint32_t>(cq.ring().address()),
        .cq_size = cq.ring().size(),
        .cq_consumer = 0,
        .message_size = 0,
        .requests = UINT64_MAX};
  };
  instrument::StreamQueues queues{
      .send = queue(layout::kQpDoorbellsSendAddr, depth_, send_cq_),
      .receive = queue(layout::kQpDoorbellsReceiveAddr, kStreamReceives, receive_cq_)};
  queues.send.message_size = settings.message_bytes;
  queues.send.requests = settings.messages();
  if (settings.plant) {
    ++queues.send.oldest;
    ++queues.send.cq_consumer;
  }
  instrument_.start_stream(queues);
}

}  // namespace mrc::ctl
