// What the fuzzers of jobs' files have in common.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <numeric>
#include <string>

#include "sim/job/job.hpp"
#include "sim/kernel/input_error.hpp"
#include "tests/fuzz/harness.hpp"

namespace mrc::fuzz {

/// A file in memory that holds `bytes` until the next call.
inline std::filesystem::path file_with(ByteView bytes) {
  static const int kFile = memfd_create("fuzz", MFD_CLOEXEC);
  require(
      ftruncate(kFile, 0) == 0 && pwrite(kFile, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input can be written");
  return "/proc/self/fd/" + std::to_string(kFile);
}

inline void check_order(const sim::Program& program) {
  require(program.order.size() == program.operations.size(), "every node has a place");
  std::vector<bool> placed(program.order.size());
  for (const std::uint32_t index : program.order) {
    require(program.operations.at(index).stream < program.streams, "a node's stream exists");
    for (const std::uint32_t moment : program.prerequisites[index]) {
      require(placed.at(moment / 2), "a node comes after what it waits for");
    }
    placed.at(index) = true;
  }
}

/// Plans the job that `read` makes of the input's file, and says whether it was accepted.
inline bool plans(ByteView input, const auto& read) {
  const std::filesystem::path path = file_with(input);
  try {
    sim::JobGraph graph = read(path);
    sim::JobSettings settings{.hosts = std::vector<std::uint32_t>(graph.ranks)};
    std::iota(settings.hosts.begin(), settings.hosts.end(), 0);
    const auto job = sim::plan_job(std::move(settings), std::move(graph));
    for (const sim::Program& program : job->graph.programs) check_order(program);
    for (const sim::Channel& channel : job->channels) {
      require(channel.from != channel.to && std::max(channel.from, channel.to) < job->graph.ranks,
              "a channel joins two ranks");
      require(channel.send_slots() != 0, "a channel has room");
    }
    require(job->ideal >= 0, "its time has not overflowed");
    return true;
  } catch (const sim::InputError& error) {
    const std::string_view cause = error.what();
    require(cause.starts_with(path.string()), "a refusal names the file");
    require(
        std::ranges::none_of(cause, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }),
        "a refusal is plain text");
    return false;
  }
}

}  // namespace mrc::fuzz
