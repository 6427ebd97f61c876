#pragma once

#include <poll.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "mrc/serve_protocol.hpp"
#include "mrc/unix_socket.hpp"
#include "sim/serve/mediator.hpp"

namespace mrc::sim {

/// One connection to the server. It never blocks, and what goes wrong in it ends it alone.
class Session {
 public:
  /// Gives a host's mediator, or throws Error.
  using Hosts = std::function<Mediator&(uint32_t host)>;
  using Watched = std::array<pollfd, 3>;

  Session(protocol::Descriptor socket, uint32_t number, Hosts hosts, AddressSpaces& spaces);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] Watched watched() const;
  /// Takes what poll() made of watched(), and serves the requests that have come.
  void on_polled(std::span<const pollfd> polled);
  /// Shows the client what its NIC has done since. True if it went on to serve further requests.
  bool catch_up();
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  bool serve_requests();
  void serve(const protocol::Request& request);
  void open(const protocol::Request& request);
  void take_memory_map();
  void watch_memory();
  void require_controller() const;
  void reply(uint64_t value, std::string_view payload = {}, int passed = -1);
  void send(protocol::Reply header, std::string_view payload, int passed);
  void drop(std::string_view why);
  void show_interrupt();

  protocol::Descriptor socket_;
  ucred peer_;
  /// A child of the process may keep the socket open after its end.
  protocol::Descriptor process_;
  uint32_t number_;
  Hosts hosts_;
  AddressSpaces* spaces_;
  std::shared_ptr<AddressSpace> space_;
  protocol::RequestParser parser_;
  protocol::Descriptor passed_;

  Mediator* mediator_ = nullptr;
  Client* client_ = nullptr;
  // A pair of sockets. The client polls the second, which holds a byte while the line is high.
  protocol::Descriptor raise_, line_;
  bool high_ = false;
  bool waiting_ = false;  // For the reply to kWait, behind which later requests queue.
  bool ended_ = false;
};

}  // namespace mrc::sim
