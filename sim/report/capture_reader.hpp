#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "sim/scenario/time.hpp"

namespace mrc::sim {

struct CapturedFrame {
  Time time = 0;  ///< From the first frame, and never before the frame ahead of it in the file.
  std::vector<std::uint8_t> bytes;
};

/// Reads a pcap or pcapng file of Ethernet frames. Throws InputError if it is unreadable or cut
/// short, has another link type, or holds only the start of some frame.
std::vector<CapturedFrame> read_capture(const std::filesystem::path& path);

}  // namespace mrc::sim
