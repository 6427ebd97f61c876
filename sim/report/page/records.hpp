// What was seen on a run's cables and in its queues. None of it grows with the length of the run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sim/network/clos/link.hpp"
#include "sim/report/series.hpp"

namespace mrc::sim {

struct LinkRecord {
  LinkEnds ends;
  Series wire_bytes;  ///< Of the frames that crossed it, with their 24 bytes of overhead.
  Series queue_bytes{Series::Kind::kPeak};
  Series swallowed;  ///< Frames.
  std::uint64_t trimmed = 0;
  std::uint64_t dropped = 0;
};

/// An EV's state as its frames show it. Where several fall in one interval, the last is drawn.
enum class PathState : std::uint8_t { kUnused, kGood, kMarked, kTrimmed, kSuspect, kBad, kClosed };

struct PathHistory {
  std::uint32_t plane = 0;
  std::uint32_t uplink = 0;  ///< Under ECMP, only a number.
  Series states{Series::Kind::kPeak};
};

/// One QP that is followed closely.
struct ConnectionRecord {
  std::uint32_t peer = 0;
  Series bytes_in_flight{Series::Kind::kPeak};
  Series rtt_sum;
  Series rtt_samples;
  Series rtt_peak{Series::Kind::kPeak};
  std::vector<PathHistory> paths;
};

struct HostRecord {
  std::vector<Series> goodput_bytes;  ///< By plane.
  // The time that its EVs spent in these states, all added together.
  Series suspect_ns;
  Series bad_ns;
  std::uint64_t paths = 0;  ///< Of all its QPs.
  std::vector<ConnectionRecord> followed;
};

struct Records {
  std::map<std::uint64_t, LinkRecord> links;  ///< By LinkEnds::id.
  std::map<std::uint32_t, HostRecord> hosts;
};

/// For another process of the same program.
std::string pack_records(Records records);
Records unpack_records(std::string_view packed);

}  // namespace mrc::sim
