#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

struct CapturedFrame {
  Time time = 0;  ///< From the first frame, and never before the frame ahead of it in the file.
  std::vector<std::uint8_t> bytes;
};

/// Reads a pcap or pcapng file, which may be gzipped. Packets that were saved without their
/// Ethernet header get one from the endpoint's peer to the endpoint.
///
/// Frames of which the file holds only the start are skipped, and `warn` is told. Without `warn`,
/// or if no whole frame is left, that is an InputError like any other fault of the file.
std::vector<CapturedFrame> read_capture(const std::filesystem::path& path,
                                        const Endpoint& endpoint = {},
                                        const std::function<void(std::string)>& warn = {});

}  // namespace mrc::sim
