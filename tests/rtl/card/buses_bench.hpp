#pragma once

#include <Vcard_buses.h>

#include "tests/support/rtl_bench.hpp"

namespace mrc::test {

/// Every part starts with nothing on offer.
class CardBusesBench : public RtlBench<Vcard_buses> {
 protected:
  explicit CardBusesBench(const Stimulus& stimulus) : RtlBench{stimulus} {
    Vcard_buses& m = rtl();
    for (std::size_t i = 0; i < 3; ++i) m.ar_valid_i[i] = m.aw_valid_i[i] = m.w_valid_i[i] = 0;
    m.r_valid_i = m.b_valid_i = m.write_i = m.read_i = m.reset_i = 0;
    m.nic_done_i = m.port_done_i = m.vectors_i = m.acknowledge_i = 0;
    reset();
  }
};

}  // namespace mrc::test
