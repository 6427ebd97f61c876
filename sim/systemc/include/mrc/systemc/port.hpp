#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <systemc>
#include <tlm>
#include <vector>

namespace mrc::systemc {

/// One Ethernet port of a NicModule. A frame is a write whose data has no FCS, whose address means
/// nothing, and whose delay ends when its last bit arrives.
class Port final : public sc_core::sc_module {
 public:
  tlm_utils::simple_initiator_socket_optional<Port> tx{"tx"};
  tlm_utils::simple_target_socket_optional<Port> rx{"rx"};
  /// Left unbound, the link is up if `tx` is bound.
  sc_core::sc_port<sc_core::sc_signal_in_if<bool>, 1, sc_core::SC_ZERO_OR_MORE_BOUND> link_up{
      "link_up"};

  explicit Port(const sc_core::sc_module_name& name);

  /// Joins two ports with a cable of no length.
  void connect(Port& peer);

 private:
  SC_HAS_PROCESS(Port);
  friend class NicModule;

  struct Frame {
    std::vector<uint8_t> bytes;
    sc_core::sc_time last_bit;
  };

  [[nodiscard]] bool has_link() const;
  void follow_link();
  void send(Frame frame);
  void transmit();
  void receive(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  std::function<void(Frame)> on_frame_;
  std::function<void()> on_link_;
  std::deque<Frame> leaving_;
  sc_core::sc_event queued_;
};

}  // namespace mrc::systemc
