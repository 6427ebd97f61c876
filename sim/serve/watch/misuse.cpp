#include "sim/serve/watch/misuse.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "sim/host/access_log.hpp"

namespace mrc::sim {

void tell_user(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

void MisuseReports::note(const std::string& what) {
  if (log_ != nullptr) log_->add(*nic_, actor_, what);
}

void MisuseReports::complain(const std::string& what) {
  constexpr uint64_t kMostComplaints = 100;
  note("misuse: " + what);
  if (++complaints_ > kMostComplaints) return;
  tell_user(fmt::format("misuse by {} on {} at cycle {}: {}{}", culprit_, nic_->name(),
                        nic_->cycle(), what,
                        complaints_ == kMostComplaints ? " (any more go only to the log)" : ""));
}

}  // namespace mrc::sim
