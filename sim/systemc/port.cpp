#include "mrc/systemc/port.hpp"

#include <algorithm>
#include <utility>

#include "sim/systemc/glue.hpp"

namespace mrc::systemc {

using sc_core::sc_time;
using sc_core::sc_time_stamp;

Port::Port(const sc_core::sc_module_name& name) : sc_module{name} {
  rx.register_b_transport(this, &Port::receive);
  SC_THREAD(transmit);
  SC_METHOD(follow_link);
  sensitive << link_up;
}

void Port::connect(Port& peer) {
  tx.bind(peer.rx);
  peer.tx.bind(rx);
}

bool Port::has_link() const { return link_up.size() != 0 ? link_up->read() : tx.size() != 0; }

void Port::follow_link() { on_link_(); }

void Port::send(Frame frame) {
  if (tx.size() == 0) return;
  leaving_.push_back(std::move(frame));
  queued_.notify();
}

// A thread of its own, so that a target which waits does not stop the NIC's clock.
void Port::transmit() {
  for (;;) {
    while (leaving_.empty()) wait(queued_);
    Frame& frame = leaving_.front();
    tlm::tlm_generic_payload payload;
    prepare(payload, tlm::TLM_WRITE_COMMAND, 0, frame.bytes);
    sc_time delay = std::max(frame.last_bit, sc_time_stamp()) - sc_time_stamp();
    tx->b_transport(payload, delay);  // A frame that is refused is lost, as on any wire.
    leaving_.pop_front();
  }
}

void Port::receive(tlm::tlm_generic_payload& payload, sc_time& delay) {
  payload.set_response_status(payload.is_write() ? check_plain(payload)
                                                 : tlm::TLM_COMMAND_ERROR_RESPONSE);
  if (!payload.is_response_ok() || !has_link()) return;
  const uint8_t* data = payload.get_data_ptr();
  on_frame_({{data, data + payload.get_data_length()}, sc_time_stamp() + delay});
}

}  // namespace mrc::systemc
