#include "tests/system/conformance/conformance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace mrc::sim::wire {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kGuardBytes = 67;

IpAddress ipv6_address(std::uint32_t place) {
  return parse_ip_address(fmt::format("fd00:6d72:6300::{:x}", place));
}

std::uint8_t byte(std::uint32_t value) { return static_cast<std::uint8_t>(value); }

}  // namespace

std::ostream& operator<<(std::ostream& out, const Done& done) {
  return out << fmt::format("{{id {}, {}, immediate {:#x}, length {}{}}}", done.id,
                            name_of(done.status), done.immediate, done.length,
                            done.solicited ? ", solicited" : "");
}

Conformance::Conformance()
    : scenario_{parse_scenario(fmt::format("[nic]\nprofile = \"{}\"\n", GetParam()), {},
                               Purpose::kReplay)},
      region_bytes_(kRegionBytes + 2 * kGuardBytes) {
  scenario_.fabric.planes = scenario_.profile.ports;
  network_.address = ipv6_address(kPlace);
  network_.ipv4_address = 0x0A00'0000 | kPlace;
  network_.uplinks = kUplinks;
  for (std::uint32_t port = 0; port < scenario_.profile.ports; ++port) {
    network_.ports.push_back(
        {.mac = {2, 0, 0, 0, 1, byte(port)}, .next_hop = {2, 0, 0, 0, 2, byte(port)}});
  }

  connection_.peer_address = ipv6_address(kPeerPlace);
  connection_.peer_qpn = kPeerQpn;
  connection_.mtu = kMtu;
  connection_.send = {.first_psn = 0x65'4321, .mpr = 1, .max_wimm = 16};
  connection_.receive = {.first_psn = 0x12'34F0, .mpr = 1, .max_wimm = 16};
  // No timer fires and no window shuts unless a test asks for it.
  connection_.timeout = 1s;
  connection_.fast_loss = 60ms;
  connection_.congestion = Congestion::kFixedWindow;
  connection_.congestion_window = 64 << 20;
  connection_.reorder = 0ns;
  connection_.blame = false;
}

Conformance::~Conformance() = default;

void Conformance::TearDown() {
  if (bench_) {
    EXPECT_THAT(bench_->violations(), IsEmpty());
  }
}

void Conformance::boot() {
  bench_ = std::make_unique<Bench>(scenario_);
  nic_ = std::make_unique<mrc::Nic>(bench_->device());
  domain_ = std::make_unique<ProtectionDomain>(*nic_);
  region_ = std::make_unique<MemoryRegion>(
      *domain_, std::as_writable_bytes(std::span{region_bytes_}.subspan(kGuardBytes, kRegionBytes)),
      RegionOptions{.remote_write = true, .iova = kVa, .key = kKey});
  source_ =
      std::make_unique<MemoryRegion>(*domain_, std::as_writable_bytes(std::span{source_bytes_}));
  cq_ = std::make_unique<CompletionQueue>(*nic_, cq_capacity_);
}

void Conformance::connect() {
  if (!bench_) boot();
  qp_.reset();
  settle();
  zero_region();
  next_id_ = 0;

  nic_->configure_network(network_);
  qp_ = std::make_unique<QueuePair>(*domain_, *cq_, *cq_, QueuePairOptions{.number = kQpn});
  qp_->connect(connection_);
  for (std::uint64_t id = 0; id < receives_; ++id) {
    if (!qp_->post_receive(id)) throw std::length_error{"the receive queue is full"};
  }
  watch();
  settle();
}

void Conformance::watch() {
  const auto endpoint = [](const Direction& sent, const Direction& received) {
    return Endpoint{.first_psn = sent.first_psn,
                    .first_msn = sent.first_msn,
                    .first_rqmsn = sent.first_rqmsn,
                    .mpr = received.mpr,
                    .max_wimm = received.max_wimm};
  };
  agreed_ = {.a = endpoint(connection_.send, connection_.receive),
             .b = endpoint(connection_.receive, connection_.send),
             .mtu = connection_.mtu,
             .pkey = connection_.pkey};
  agreed_.a.address =
      is_ipv4(connection_.peer_address) ? map_ipv4(network_.ipv4_address) : network_.address;
  agreed_.a.qpn = kQpn;
  agreed_.a.routing = static_cast<Routing>(connection_.routing);
  if (connection_.dscp) agreed_.a.dscp = byte(*connection_.dscp);
  agreed_.b.address = connection_.peer_address;
  agreed_.b.qpn = kPeerQpn;
  agreed_.b.routing = peer_routing_;
  agreed_.b.judged = false;
  peer_ = {agreed_.b, agreed_.a, connection_.mtu};

  bench_->watch({.udp_port = static_cast<std::uint16_t>(network_.options.udp_port),
                 .dscp = {.no_trim = byte(network_.data_dscp.no_trim),
                          .trimmable = byte(network_.data_dscp.trimmable),
                          .resend = byte(network_.data_dscp.resend),
                          .trimmed = byte(network_.priority_dscp.trimmed),
                          .trimmed_last_hop = byte(network_.priority_dscp.trimmed_last_hop),
                          .control = byte(network_.priority_dscp.control)},
                 .control_pkey = static_cast<std::uint16_t>(network_.transport.control_pkey),
                 .sends_control_pkey = network_.priority_dscp.send_control_pkey,
                 .swap_entropy = network_.options.swap_entropy,
                 .swap_pdcids = network_.options.swap_pdcids,
                 .nack_beyond_window = network_.options.nack_beyond_window},
                agreed_);
}

std::uint32_t Conformance::peer_psn(int n) const {
  return (connection_.receive.first_psn + n) & kPsnMask;
}

std::uint32_t Conformance::nic_psn(int n) const {
  return (connection_.send.first_psn + n) & kPsnMask;
}

std::chrono::nanoseconds Conformance::period() const {
  return 1024ns * (scenario_.profile.port_mbps >= 100'000 ? 16 : 128);
}

std::vector<Packet> Conformance::message(Extent extent, std::optional<std::uint32_t> immediate) {
  return peer_.message(ByteView{data_}.subspan(extent.offset, extent.size), kVa + extent.offset,
                       kKey, immediate);
}

Packet Conformance::write(Extent extent, std::optional<std::uint32_t> immediate) {
  if (extent.size > connection_.mtu) throw std::length_error{"that is more than one packet"};
  return message(extent, immediate).front();
}

Bytes Conformance::frame(Packet packet, std::uint32_t port) const {
  packet.eth = {.dst = network_.ports.at(port).mac, .src = network_.ports.at(port).next_hop};
  return encode(packet);
}

void Conformance::send(const Packet& packet, std::uint32_t port) {
  bench_->send(frame(packet, port), port, false);
}

Traffic Conformance::exchange(const Bytes& bytes, bool bad_fcs) {
  bench_->send(bytes, 0, bad_fcs);
  return settle();
}

Traffic Conformance::exchange(const Packet& packet, std::uint32_t port) {
  send(packet, port);
  return settle();
}

Traffic Conformance::exchange(const std::vector<Packet>& packets) {
  for (const Packet& packet : packets) send(packet);
  return settle();
}

SendRequest Conformance::request(std::size_t size, std::optional<std::uint32_t> immediate) {
  return {.id = next_id_++,
          .gather = {source_->slice(0, size)},
          .remote_address = kPeerVa,
          .remote_key = kPeerKey,
          .immediate = immediate};
}

void Conformance::post(const SendRequest& to_post) {
  if (!qp_->post_send(to_post)) throw std::length_error{"the send queue is full"};
}

std::vector<Seen> Conformance::by_psn(const Traffic& traffic) {
  std::vector<Seen> writes = traffic.writes;
  std::stable_sort(writes.begin(), writes.end(), [](const Seen& a, const Seen& b) {
    return psn_distance(a.bth.psn, b.bth.psn) > 0;
  });
  return writes;
}

testing::AssertionResult Conformance::written(const std::vector<Extent>& extents) const {
  Bytes expected(region_bytes_.size());
  for (const Extent& extent : extents) {
    std::copy_n(&data_[extent.offset], extent.size, &expected[kGuardBytes + extent.offset]);
  }
  const auto [want, got] = std::ranges::mismatch(expected, region_bytes_);
  if (want == expected.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << fmt::format("byte {} of the region is {:#04x}, not {:#04x}",
                        want - expected.begin() - std::ptrdiff_t{kGuardBytes}, *got, *want);
}

bool Conformance::holds(Extent extent) const {
  return std::ranges::equal(
      ByteView{data_}.subspan(extent.offset, extent.size),
      ByteView{region_bytes_}.subspan(kGuardBytes + extent.offset, extent.size));
}

void Conformance::zero_region() { std::ranges::fill(region_bytes_, 0); }

std::vector<Done> Conformance::completions() {
  std::vector<Done> all;
  for (std::array<Completion, 1> polled; cq_->poll(polled) == 1;) {
    const Completion& next = polled[0];
    all.push_back(next.receive && next.status == CompletionStatus::kSuccess
                      ? Done{next.id, next.status, next.immediate, next.length, next.solicited}
                      : Done{next.id, next.status});
  }
  return all;
}

QpState Conformance::state() { return qp_->query().state; }

testing::AssertionResult Conformance::failed_with(EventKind kind) {
  if (const QpState now = state(); now != QpState::kError) {
    return testing::AssertionFailure() << "the QP is in " << name_of(now);
  }
  const std::optional<AsyncEvent> event = nic_->next_async_event();
  if (!event) return testing::AssertionFailure() << "there is no event";
  if (*event != AsyncEvent{kind, kQpn}) {
    return testing::AssertionFailure()
           << "the event is " << name_of(event->kind) << " of " << event->subject;
  }
  if (nic_->next_async_event()) return testing::AssertionFailure() << "there is a second event";
  return testing::AssertionSuccess();
}

}  // namespace mrc::sim::wire
