#include "sim/cli/trace_options.hpp"

#include <fmt/core.h>

#include "sim/scenario/number_list.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

Time read_time(std::string_view option, const std::optional<std::string>& text, Time otherwise) {
  if (!text) return otherwise;
  if (const std::optional<Time> time = parse_time(*text)) return *time;
  throw InputError{fmt::format("{} {}: expected a time, such as 20us", option, printable(*text))};
}

}  // namespace

TraceLimits read_trace_limits(const Arguments& arguments, const std::set<uint32_t>& hosts) {
  TraceLimits limits{.from = read_time("--trace-from", arguments.trace_from, 0),
                     .until = read_time("--trace-until", arguments.trace_until, kNever)};
  if (limits.until <= limits.from) throw InputError{"--trace-until must be after --trace-from"};
  if (!arguments.trace_hosts) return limits;

  constexpr std::size_t kMostListed = 1024;
  for (const uint64_t host :
       parse_number_list("--trace-hosts", *arguments.trace_hosts, kMostListed)) {
    if (host > UINT32_MAX || !hosts.contains(static_cast<uint32_t>(host))) {
      throw InputError{fmt::format("--trace-hosts: host {} takes no part in this run", host)};
    }
    limits.hosts.push_back(static_cast<uint32_t>(host));
  }
  return limits;
}

}  // namespace mrc::sim
