// Turns a Connection into firmware's arguments, or throws and names the attribute at fault.
#pragma once

#include <cstdint>

#include "mrc/connection.hpp"
#include "mrc/layout/commands.hpp"

namespace mrc {

layout::ReceiveArguments receive_arguments(const Connection& connection, uint32_t receives_posted);

/// The ports' speed and number give the defaults for the timers and the congestion window.
layout::SendArguments send_arguments(const Connection& connection, uint32_t port_mbps,
                                     uint32_t planes);

}  // namespace mrc
