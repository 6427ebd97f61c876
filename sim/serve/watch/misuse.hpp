#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

namespace mrc::sim {

class AccessLog;
class SimulatedNic;

/// Takes what a driver did wrong, in words.
using Complaint = std::function<void(const std::string&)>;

/// What is said of one driver of one NIC.
class MisuseReports {
 public:
  /// The log, which may be null, calls the driver `actor`, and the user knows it as `culprit`.
  MisuseReports(const SimulatedNic& nic, AccessLog* log, std::string actor, std::string culprit)
      : nic_{&nic}, log_{log}, actor_{std::move(actor)}, culprit_{std::move(culprit)} {}

  /// Adds a line to the log.
  void note(const std::string& what);
  /// Tells the log, and the first hundred times the user.
  void complain(const std::string& what);
  /// Another driver has taken its place.
  void start_again() { complaints_ = 0; }

 private:
  const SimulatedNic* nic_;
  AccessLog* log_;
  std::string actor_;
  std::string culprit_;
  uint64_t complaints_ = 0;
};

inline std::string describe_cq_overrun(uint32_t cq) {
  return "completion ring overrun: CQ " + std::to_string(cq) +
         " was full of entries not reported as read";
}

/// One line on stderr. The server goes on if nobody reads it.
void tell_user(const std::string& line);

}  // namespace mrc::sim
