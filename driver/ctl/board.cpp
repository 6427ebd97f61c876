#include "driver/ctl/board.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "driver/console/draft.hpp"
#include "driver/core/port_config.hpp"

namespace mrc::ctl {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;

std::optional<uint32_t> ipv4_in(const IpAddress& address) {
  uint32_t number = 0;
  for (const uint8_t byte : std::span{address}.last<4>()) number = number << 8 | byte;
  return address == map_ipv4(number) ? std::optional{number} : std::nullopt;
}

PortConfig port_config(const BoardArguments& arguments, const IpAddress& address, size_t port) {
  PortConfig config = port_towards(arguments.next_hops[port], address, port);
  if (!arguments.macs.empty()) config.mac = parse_mac_address(arguments.macs[port]);
  return config;
}

[[noreturn]] void throw_about(const char* action, const std::string& path) {
  throw Error{fmt::format("cannot {} {}: {}", action, path, std::strerror(errno))};
}

}  // namespace

StreamSettings BoardArguments::stream_settings() const {
  StreamSettings settings = stream;
  settings.peer_address = parse_ip_address(peer);
  settings.send = only_send || !only_receive;
  settings.receive = only_receive || !only_send;
  settings.mtu = mtu;
  settings.wait = milliseconds{wait_ms};
  if (rtt_ms) settings.round_trip = milliseconds{*rtt_ms};
  settings.check();
  return settings;
}

Board::Peer::Peer(ProtectionDomain& domain, uint32_t send_depth)
    : depth{send_depth},
      send_cq{domain.nic(), depth},
      receive_cq{domain.nic(), kReceives},
      qp{domain,
         send_cq,
         receive_cq,
         {.send_depth = depth, .receive_depth = kReceives, .number = kNumber}} {}

Board::~Board() {
  if (detached_) detached_->detach();
}

void Board::configure(const BoardArguments& arguments) {
  NetworkConfig network{.mirror_replies = !arguments.foreign};
  network.address = parse_ip_address(arguments.address);
  if (ipv4_in(network.address)) throw Error{"--address is for IPv6: add an IPv4 one with --ipv4"};
  if (arguments.ipv4_address) {
    const std::optional<uint32_t> ipv4 = ipv4_in(parse_ip_address(*arguments.ipv4_address));
    if (!ipv4) throw Error{fmt::format("'{}' is not an IPv4 address", *arguments.ipv4_address)};
    network.ipv4_address = *ipv4;
  }
  if (!arguments.macs.empty() && arguments.macs.size() != arguments.next_hops.size()) {
    throw Error{"give --mac as often as --next-hop, once for each port, or not at all"};
  }
  for (size_t port = 0; port < arguments.next_hops.size(); ++port) {
    network.ports.push_back(port_config(arguments, network.address, port));
  }
  node_.configure(network);
  configured_ = true;
}

Table Board::ethernet() {
  Table table{{"port", "phy", "link", "underrun"}};
  for (uint32_t port = 0; port < node_.nic().limits().ports; ++port) {
    const EthernetStatus status = device_.ethernet_status(port);
    const char* const link = status.seeking_next_hop ? "no next hop" : "up";
    Row row{port + 1, status.phy_found ? Cell{status.phy_address} : Cell{},
            status.link ? link : "down", status.underrun ? "yes" : "no"};
    for (const auto& [name, value] : status.counters) {
      if (port == 0) table.columns.push_back(name);
      row.emplace_back(value);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

ProtectionDomain& Board::domain() { return domain_ ? *domain_ : domain_.emplace(node_.nic()); }

MemoryRegion& Board::region() {
  if (!region_) throw Error{"there is no buffer yet: make one with `buffer`"};
  return *region_;
}

Board::Peer& Board::peer() {
  if (!peer_) throw Error{"there is no peer yet: name one with `connect`"};
  return *peer_;
}

uint32_t Board::length_of(const BoardArguments& arguments) {
  const uint64_t rest = region().size() - std::min<uint64_t>(arguments.offset, region().size());
  return region().slice(arguments.offset, arguments.length.value_or(rest)).length;
}

void Board::make_buffer(const BoardArguments& arguments) {
  if (region_) throw Error{"the session has a buffer already"};
  if (arguments.bytes > device_.memory_bytes()) {
    throw Error{fmt::format("the board has only {} bytes of memory", device_.memory_bytes())};
  }
  buffer_.assign(arguments.bytes, std::byte{0});
  region_.emplace(domain(), buffer_,
                  RegionOptions{.remote_write = true, .iova = 0, .key = kNumber});
}

void Board::load(const BoardArguments& arguments) {
  const uint32_t room = length_of(arguments);
  const File file{std::fopen(arguments.file.c_str(), "rb")};
  if (!file) throw_about("open", arguments.file);
  std::vector<std::byte> bytes(room + 1);
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw_about("read", arguments.file);
  if (bytes.size() > room) {
    throw Error{fmt::format("{} is longer than the {} bytes of the buffer from offset {}",
                            arguments.file, room, arguments.offset)};
  }
  std::ranges::copy(bytes, buffer_.begin() + arguments.offset);
  region().copy_to_device(arguments.offset, bytes.size());
}

void Board::read(const BoardArguments& arguments) {
  const uint32_t length = length_of(arguments);
  region().copy_from_device(arguments.offset, length);
  try {
    write_file(arguments.file,
               {reinterpret_cast<const char*>(buffer_.data()) + arguments.offset, length});
  } catch (const std::system_error& error) {
    throw Error{fmt::format("cannot write {}: {}", arguments.file, error.code().message())};
  }
}

void Board::wait_for_link(uint32_t wait_ms) {
  if (!configured_) throw Error{"the board has no address yet: give it one with `configure`"};
  if (!instrument_.await([&] { return node_.nic().links_up() != 0; }, milliseconds{wait_ms})) {
    throw Error{"no port has a link and a next hop: `ethernet` says which is missing"};
  }
}

void Board::connect(const BoardArguments& arguments) {
  Connection connection;
  connection.peer_address = parse_ip_address(arguments.address);
  connection.peer_qpn = kNumber;
  connection.mtu = arguments.mtu;
  connection.routing = Routing::kEcmp;  // Plain IP, which any switch forwards.
  if (arguments.rtt_ms) expect_slow_peer(connection, milliseconds{*arguments.rtt_ms});
  wait_for_link(arguments.wait_ms);

  peer_.reset();
  auto made = std::make_unique<Peer>(domain(), arguments.depth);
  const std::vector<uint64_t> ids(kReceives);
  (void)made->qp.post_receive(ids);
  made->qp.connect(connection);
  peer_ = std::move(made);
}

Completion Board::next_completion(CompletionQueue& cq, uint32_t wait_ms, const char* awaited) {
  Completion completion;
  if (!instrument_.await([&] { return cq.poll({&completion, 1}) != 0; }, milliseconds{wait_ms})) {
    throw Error{fmt::format("{} did not come within {} ms", awaited, wait_ms)};
  }
  if (completion.status != CompletionStatus{}) {
    throw Error{fmt::format("the connection has failed with {}: `connect` again at both ends",
                            name_of(completion.status))};
  }
  return completion;
}

Table Board::write(const BoardArguments& arguments) {
  QueuePair& qp = peer().qp;
  const uint32_t length = length_of(arguments);
  SendRequest request;
  request.gather[0] = region().slice(arguments.offset, length);
  request.remote_address = arguments.to.value_or(arguments.offset);
  request.remote_key = kNumber;

  // Half a ring at a time keeps the NIC busy, and each lap repeats the last, so little is copied.
  const uint32_t batch_size = std::max(peer().depth / 2, 1U);
  const nanoseconds start = device_.now();
  for (uint32_t left = arguments.repeat; left != 0 || qp.sends_outstanding() != 0;) {
    const uint32_t count = std::min(left, batch_size);
    if (count == 0 || qp.send_room() < count) {
      next_completion(peer().send_cq, arguments.wait_ms, "the peer's acknowledgement");
      continue;
    }
    request.signalled = false;
    std::vector<SendRequest> batch(count, request);
    batch.back().signalled = true;
    if (count == left) batch.back().immediate = arguments.repeat;
    left -= static_cast<uint32_t>(qp.post_send(batch));
  }
  const auto time = std::chrono::duration_cast<std::chrono::microseconds>(device_.now() - start);
  return {{"bytes", "pc_time_us", "uart_retries"},
          {{uint64_t{length} * arguments.repeat, static_cast<uint64_t>(time.count()),
            device_.retries()}}};
}

Table Board::wait(const BoardArguments& arguments) {
  QueuePair& qp = peer().qp;
  const Completion completion = next_completion(peer().receive_cq, arguments.wait_ms, "a write");
  (void)qp.post_receive(uint64_t{0});
  return {{"received_bytes", "repeats"}, {{completion.length, completion.immediate}}};
}

void Board::stream(const BoardArguments& arguments, const Show& show,
                   const std::function<bool()>& interrupted) {
  const StreamSettings settings = arguments.stream_settings();
  if (!arguments.address.empty()) {
    BoardArguments network = arguments;
    if (network.next_hops.empty()) {
      network.next_hops.assign(node_.nic().limits().ports, arguments.peer);
    }
    configure(network);
  }

  const StreamEnd& own = settings.own;
  show({{"qp", "psn", "key", "address", "bytes", "mtu"},
        {{own.qp, own.psn, own.key, own.address, own.bytes, settings.mtu}}});
  wait_for_link(arguments.wait_ms);
  detached_.reset();
  meter_.zero();
  auto running = std::make_unique<Stream>(instrument_, domain(), settings);
  if (arguments.detach) {
    detached_ = std::move(running);
    return;
  }
  Meter::Watching watching{.interval = milliseconds{arguments.interval_ms},
                           .duration = {},
                           .show = show,
                           .interrupted = interrupted};
  if (arguments.seconds) watching.duration = std::chrono::seconds{*arguments.seconds};
  meter_.watch(settings, watching);
}

Table Board::phy(const BoardArguments& arguments) {
  constexpr uint32_t kRegisters = 32;
  PhyRegister place{arguments.port - 1, arguments.phy_register.value_or(0), arguments.mmd};
  Table table{{"register", "value"}};
  const auto add = [&](uint32_t value) {
    table.rows.push_back({place.number, fmt::format("{:#06x}", value)});
  };
  if (arguments.value) {
    instrument_.write_phy(place, static_cast<uint16_t>(*arguments.value));
    add(*arguments.value);
  } else if (arguments.phy_register) {
    add(instrument_.read_phy(place));
  } else {
    for (; place.number < kRegisters; ++place.number) add(instrument_.read_phy(place));
  }
  return table;
}

}  // namespace mrc::ctl
