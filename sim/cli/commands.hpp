// mrcsim's commands. Each returns the exit status, or throws InputError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/console/process.hpp"
#include "sim/live/live_request.hpp"
#include "sim/plan/plan.hpp"

namespace mrc::sim {

class Ranks;

struct Arguments {
  std::optional<std::string> scenario;
  std::optional<std::string> capture;
  std::vector<std::string> overrides;
  std::optional<std::string> json;
  std::optional<std::string> pcap;
  std::optional<std::string> trace;
  std::optional<std::string> dump;
  std::optional<std::string> log;
  bool clock_idle = false;
  std::string socket;
  LiveRequest live;
  std::vector<std::string> pci;
  /// Of `exec`. The environment fills it whatever the command, so `serve` cannot share it.
  std::string server;
  uint32_t host = 0;
  bool unprivileged = false;
  bool one_port = false;
  std::vector<std::string> program;
  bool baseline = false;
  std::optional<std::string> trace_hosts;
  std::optional<std::string> trace_from;
  std::optional<std::string> trace_until;
  std::optional<std::string> trace_layout;
  std::optional<std::string> report;
  unsigned threads = 1;
  Ranks* ranks = nullptr;              ///< Of `run` and `sweep`.
  std::vector<std::string> scenarios;  ///< Of a sweep.
  std::vector<std::string> variations;
  std::optional<std::string> seeds;
  std::optional<std::string> csv;
  PlanRequest plan;
};

int run_command(const Arguments& arguments);
int replay_command(const Arguments& arguments);
int sweep_command(const Arguments& arguments);
int plan_command(const Arguments& arguments);
int serve_command(const Arguments& arguments);
/// Becomes the program, and so returns only if that cannot be run.
int exec_command(const Arguments& arguments);

}  // namespace mrc::sim
