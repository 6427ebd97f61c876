#include "sim/serve/session.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace mrc::sim {
namespace {

using protocol::Descriptor;
using protocol::Operation;
using protocol::Request;

/// What one client may have served before the others get a turn.
constexpr size_t kRequestsPerTurn = 64;

}  // namespace

Session::Session(Descriptor socket, uint32_t number, Hosts hosts, AddressSpaces& spaces)
    : socket_{std::move(socket)},
      peer_{protocol::peer_of(socket_)},
      process_{static_cast<int>(syscall(SYS_pidfd_open, peer_.pid, 0))},
      number_{number},
      hosts_{std::move(hosts)},
      spaces_{&spaces} {
  if (peer_.uid != geteuid()) drop("the server belongs to another user");
}

Session::~Session() {
  if (client_ != nullptr) client_->leave();
}

Session::Watched Session::watched() const {
  return {pollfd{socket_.get(), static_cast<short>(waiting_ ? POLLRDHUP : POLLIN)},
          pollfd{process_.get(), POLLIN}, pollfd{space_ ? space_->fd() : -1, POLLIN}};
}

void Session::on_polled(std::span<const pollfd> polled) {
  if (polled[2].revents != 0) space_->take_reports();
  ended_ = ended_ || polled[1].revents != 0 || (polled[0].revents != 0 && waiting_);
  if (ended_ || polled[0].revents == 0) return;
  std::array<char, kRequestsPerTurn * sizeof(Request)> bytes{};
  const ssize_t count = protocol::receive_some(socket_, bytes, passed_);
  if (count <= 0) {
    ended_ = count == 0 || errno != EAGAIN;
    return;
  }
  parser_.feed(std::span{bytes}.first(count));
  serve_requests();
}

bool Session::catch_up() {
  if (client_ == nullptr || ended_) return false;
  show_interrupt();
  if (!waiting_ || (!high_ && client_->registers.has_command())) return false;
  waiting_ = false;
  reply(high_ ? 1 : 0);
  return serve_requests();
}

bool Session::serve_requests() {
  bool served = false;
  while (!ended_ && !waiting_) {
    try {
      const std::optional<Request> request = parser_.next();
      if (!request) break;
      served = true;
      serve(*request);
    } catch (const SimulationError&) {
      throw;
    } catch (const protocol::MalformedMessage& error) {
      drop(error.what());
    } catch (const Error& error) {
      send({.refused = 1}, error.what(), -1);
      ended_ = ended_ || client_ == nullptr;
    }
  }
  return served;
}

void Session::serve(const Request& request) {
  switch (request.operation) {
    case Operation::kOpen:
    case Operation::kOpenAsController:
      return open(request);
    case Operation::kRead:
      return reply(mediator_->read(*client_, request.address));
    case Operation::kWrite:
      return mediator_->write(*client_, request.address, request.value);
    case Operation::kMap: {
      const uint64_t dma_address = client_->memory.map(request.address, request.length);
      client_->note(fmt::format("map {} bytes at {:#x} to DMA address {:#x}", request.length,
                                request.address, dma_address));
      return reply(dma_address);
    }
    case Operation::kUnmap:
      client_->note(fmt::format("unmap DMA address {:#x}", request.address));
      client_->memory.unmap(request.address);
      return reply(0);
    case Operation::kWait:
      waiting_ = true;
      return;
    case Operation::kTime:
      return reply(mediator_->now() / kNanosecond);
    case Operation::kWatchEvEvents:
      require_controller();
      client_->watches_ev_events = request.value != 0;
      return reply(0);
    case Operation::kListQps: {
      require_controller();
      const std::vector<ServedQp> all = mediator_->queue_pairs();
      return reply(all.size(),
                   {reinterpret_cast<const char*>(all.data()), all.size() * sizeof(ServedQp)});
    }
    case Operation::kGiveMemoryMap:
      return take_memory_map();
    case Operation::kWatchMemory:
      return watch_memory();
    case Operation::kAgreeFirstPsn:
      return reply(mediator_->agree_first_psn(
          *client_, request.value, {request.address, static_cast<uint32_t>(request.length)}));
  }
}

void Session::open(const Request& request) {
  mediator_ = &hosts_(request.value);
  std::array<int, 2> pair{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0) {
    throw Error{fmt::format("the server has no room for a client: {}", std::strerror(errno))};
  }
  raise_ = Descriptor{pair[0]};
  line_ = Descriptor{pair[1]};
  client_ = &mediator_->attach({.number = number_,
                                .process = static_cast<uint32_t>(peer_.pid),
                                .controller = request.operation == Operation::kOpenAsController},
                               std::move(passed_));
  reply(0, protocol::encode(mediator_->info()), line_.get());
}

void Session::take_memory_map() {
  if (space_) throw protocol::MalformedMessage{"a client gives its memory map only once"};
  space_ = spaces_->of(peer_.pid, std::move(passed_));
  client_->memory.check_against(space_);
}

void Session::watch_memory() {
  Descriptor userfaultfd = std::move(passed_);
  if (!space_ || !space_->watch_with(std::move(userfaultfd))) spaces_->warn_of_unwatched(peer_.pid);
}

void Session::require_controller() const {
  if (!client_->identity.controller) throw Error{"that needs the controller's right"};
}

void Session::reply(uint64_t value, std::string_view payload, int passed) {
  show_interrupt();
  send({.value = value}, payload, passed);
}

// A client that waits for each reply never fills its socket.
void Session::send(protocol::Reply header, std::string_view payload, int passed) {
  header.bytes = static_cast<uint32_t>(payload.size());
  const auto message =
      std::string{protocol::bytes_of(header).data(), sizeof header}.append(payload);
  if (protocol::send_all(socket_, message, passed)) return;
  if (errno == EAGAIN) {
    tell_user(fmt::format("dropped process {}: it does not read its replies", peer_.pid));
  }
  ended_ = true;
}

void Session::drop(std::string_view why) {
  tell_user(fmt::format("dropped process {}: {}", peer_.pid, why));
  send({.refused = 1}, why, -1);
  ended_ = true;
}

void Session::show_interrupt() {
  if (client_->registers.interrupt() == high_) return;
  high_ = !high_;
  char byte = 0;
  if (high_) {
    ::send(raise_.get(), &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  } else {
    recv(line_.get(), &byte, 1, MSG_DONTWAIT);
  }
}

}  // namespace mrc::sim
