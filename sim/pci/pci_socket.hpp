#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "sim/serve/attachment.hpp"

namespace mrc::sim {

/// Listens for a vfio-user client at each socket of `choices`, which are "HOST=SOCKET", to give it
/// that host's NIC as a PCI function. Throws InputError.
Attachments listen_for_guests(std::span<const std::string> choices, uint32_t hosts);

}  // namespace mrc::sim
