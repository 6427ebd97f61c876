#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <iostream>
#include <new>
#include <sstream>
#include <string_view>

#include "driver/console/process.hpp"
#include "driver/console/stray_words.hpp"
#include "sim/cli/commands.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/nic/rtl/model_memory.hpp"
#include "sim/output/output_files.hpp"
#include "sim/run/ranks.hpp"

namespace mrc::sim {
namespace {

void add_overrides(CLI::App& command, Arguments& arguments) {
  command.add_option("--set", arguments.overrides, "Override one key of the scenario")
      ->type_name("TABLE.KEY=VALUE")
      ->allow_extra_args(false);
}

void add_threads(CLI::App& command, Arguments& arguments) {
  command.add_option("--threads", arguments.threads, "Spread each run over this many threads")
      ->type_name("N")
      ->check(CLI::Range(1, 256));
}

void add_trace_options(CLI::App& command, Arguments& arguments) {
  CLI::Option* trace =
      command.add_option("--trace", arguments.trace, "Write the NICs' signals as FST")
          ->type_name("FILE");
  command.add_option("--trace-hosts", arguments.trace_hosts, "Of these hosts only, as in 0,4-7")
      ->type_name("LIST")
      ->needs(trace);
  command.add_option("--trace-from", arguments.trace_from, "From this time on, as in 20us")
      ->type_name("TIME")
      ->needs(trace);
  command.add_option("--trace-until", arguments.trace_until, "Up to this time")
      ->type_name("TIME")
      ->needs(trace);
  command.add_option("--trace-layout", arguments.trace_layout, "Write a GTKWave layout for it")
      ->type_name("FILE.gtkw")
      ->needs(trace);
}

void add_shared_options(CLI::App& command, Arguments& arguments) {
  add_overrides(command, arguments);
  command.add_option("--pcap", arguments.pcap, "Write every NIC port's frames as pcapng")
      ->type_name("FILE");
  add_trace_options(command, arguments);
  command.add_option("--log", arguments.log, "Log every register access, command and DMA")
      ->type_name("FILE");
}

void add_batch_options(CLI::App& command, Arguments& arguments) {
  add_shared_options(command, arguments);
  command.add_option("--json", arguments.json, "Write the result as JSON")->type_name("FILE");
  command.add_flag("--clock-idle", arguments.clock_idle,
                   "Clock idle NICs too: slower, with the same result");
}

CLI::App& add_sweep(CLI::App& app, Arguments& arguments) {
  CLI::App& sweep = *app.add_subcommand("sweep", "Run a scenario with several values and seeds");
  sweep.add_option("scenarios", arguments.scenarios, "Without one, every key has its default")
      ->type_name("SCENARIO.toml");
  sweep.add_option("--vary", arguments.variations, "Try each value; KEY+KEY=A+B,C+D ties keys")
      ->type_name("TABLE.KEY=A,B")
      ->allow_extra_args(false);
  sweep.add_option("--seeds", arguments.seeds, "Try each seed, as in 1-5")->type_name("LIST");
  add_overrides(sweep, arguments);
  add_threads(sweep, arguments);
  sweep.add_option("--csv", arguments.csv, "Write a line for each run")->type_name("FILE");
  sweep.add_option("--report", arguments.report, "Write a page that plots the comparison")
      ->type_name("FILE.html");
  return sweep;
}

CLI::App& add_plan(CLI::App& app, Arguments& arguments) {
  CLI::App& plan = *app.add_subcommand("plan", "Size a fabric, beside its single-plane equivalent");
  PlanRequest& request = arguments.plan;
  plan.add_option("--radix", request.radix, "A switch's ports, at the speed of one plane")
      ->type_name("N")
      ->required();
  plan.add_option("--planes", request.planes, "A NIC's ports")->type_name("N")->required();
  plan.add_option("--tiers", request.tiers, "Of switches; 2 by default")->type_name("N");
  plan.add_option("--switch-watts", request.switch_watts, "One switch, without its optics")
      ->type_name("W");
  plan.add_option("--optic-watts", request.optic_watts, "One optic as fast as a whole NIC")
      ->type_name("W");
  plan.add_option("--json", arguments.json, "Write the plan as JSON")->type_name("FILE");
  return plan;
}

void add_tap_options(CLI::App& serve, LiveRequest& request) {
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* type,
                            const char* help) {
    return serve.add_option(name, list, help)
        ->type_name(type)
        ->delimiter(',')
        ->allow_extra_args(false);
  };
  CLI::Option* tap = add_list("--tap", request.taps, "NAME",
                              "Serve one NIC, host 0, with a TAP interface for each port");
  tap->needs(add_list("--address", request.addresses, "IP", "Its IPv6 or IPv4 address, or both")
                 ->needs(tap));
  tap->needs(add_list("--next-hop", request.next_hops, "IP",
                      "The peer or router of each port, or of all; or its MAC address")
                 ->needs(tap));
  add_list("--mac", request.macs, "MAC", "Of each port. Default: made from the address")
      ->needs(tap);
  serve.add_option("--plan", request.plan, "Its address plan; routing then defaults to SRv6")
      ->type_name("FILE")
      ->needs(tap);
}

CLI::App& add_serve(CLI::App& app, Arguments& arguments) {
  CLI::App& serve = *app.add_subcommand("serve", "Offer a scenario's NICs to other programs");
  serve.add_option("scenario", arguments.scenario, "Its traffic is not run")
      ->type_name("SCENARIO.toml");
  serve.add_option("--socket", arguments.socket, "Listen here until SIGINT or SIGTERM")
      ->type_name("PATH")
      ->required();
  add_tap_options(serve, arguments.live);
  serve
      .add_option("--pci", arguments.pci, "Offer that host's NIC there as a vfio-user PCI function")
      ->type_name("HOST=SOCKET")
      ->excludes("--tap");
  add_shared_options(serve, arguments);
  return serve;
}

CLI::App& add_exec(CLI::App& app, Arguments& arguments) {
  CLI::App& exec = *app.add_subcommand("exec", "Run a program on one host of a server");
  exec.add_option("--socket", arguments.server, "The server's")
      ->type_name("PATH")
      ->envname("MRC_SOCKET")
      ->required();
  exec.add_option("--host", arguments.host, "Its NIC is the program's mrc0")
      ->type_name("N")
      ->required();
  exec.add_flag("--unprivileged", arguments.unprivileged, "Withhold controller privileges");
  exec.add_flag("--one-port", arguments.one_port, "Show the planes as one verbs port");
  exec.footer("Then -- PROGRAM [ARG...]. The exit status is the program's.");
  return exec;
}

/// Takes what follows "--" from the command line of `exec`, as CLI11 would change some of it.
std::vector<std::string> take_program(int& argc, char** argv) {
  if (argc < 2 || std::string_view{argv[1]} != "exec") return {};
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view{"--"});
  argc = static_cast<int>(dashes - argv);
  return {dashes == end ? end : dashes + 1, end};
}

std::string advise(std::string_view command, std::string_view word) {
  const bool is_option = word.starts_with('-');
  if (command == "exec") return is_option ? "" : "Put -- before the program.";
  if (command == "plan") return "";
  if (word == "--seed" || word.starts_with("--seed=")) return "Write --set seed=N.";
  return !is_option && word.find('=') != word.npos ? "Each key needs a --set of its own." : "";
}

int dispatch(int argc, char** argv) {
  Arguments arguments{.program = take_program(argc, argv)};
  CLI::App app{"Simulates MRC NICs cycle by cycle, with their driver, firmware and fabric.",
               "mrcsim"};
  app.footer(
      "Exit status: 0 if every flow and job finished and every byte is right, 1 if not, "
      "2 for bad input, 128 plus the signal's number if interrupted.");
  app.set_version_flag("--version", MRC_VERSION);
  app.require_subcommand(0, 1);
  explain_stray_words(app, advise);

  CLI::App& run =
      *app.add_subcommand("run", "Run a scenario's traffic and jobs, and check every byte");
  run.add_option("scenario", arguments.scenario, "Without one, every key has its default")
      ->type_name("SCENARIO.toml");
  add_batch_options(run, arguments);
  run.add_option("--report", arguments.report, "Write a page of plots, which works offline")
      ->type_name("FILE.html");
  run.add_flag("--baseline", arguments.baseline,
               "Also run it on a single path, without its faults, and each job alone");
  add_threads(run, arguments);

  CLI::App& replay = *app.add_subcommand("replay", "Feed a capture to one NIC");
  replay.add_option("capture", arguments.capture, "pcap or pcapng")
      ->type_name("IN.pcap")
      ->required();
  replay.add_option("scenario", arguments.scenario, "Its [endpoint] describes the NIC")
      ->type_name("SCENARIO.toml")
      ->required();
  add_batch_options(replay, arguments);
  replay.add_option("--dump", arguments.dump, "Write the endpoint's region")->type_name("FILE");

  const CLI::App& sweep = add_sweep(app, arguments);
  const CLI::App& plan = add_plan(app, arguments);
  const CLI::App& serve = add_serve(app, arguments);
  const CLI::App& exec = add_exec(app, arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream help;
    if (app.exit(error, help) != 0) return kExitBadInput;
    guard_process();
    Outputs outputs;
    outputs.print(help.str());
    return outputs.failed() ? kExitFailure : kExitSuccess;
  }
  // First, since the program would inherit what follows.
  if (exec.parsed()) return exec_command(arguments);
  guard_process();
  std::set_new_handler([] {
    if (MakingModel::on_this_thread()) exit_for_lack_of_memory();
    throw std::bad_alloc{};
  });
  if (run.parsed() || sweep.parsed()) {
    return with_ranks([&](Ranks& ranks) {
      arguments.ranks = &ranks;
      try {
        return run.parsed() ? run_command(arguments) : sweep_command(arguments);
      } catch (const std::exception& error) {
        // Only an exception's text passes between ranks.
        if (is_out_of_memory(error)) throw std::runtime_error{explain(error)};
        throw;
      }
    });
  }
  if (replay.parsed()) return replay_command(arguments);
  if (plan.parsed()) return plan_command(arguments);
  if (serve.parsed()) return serve_command(arguments);
  std::cerr << app.help();
  return kExitBadInput;
}

}  // namespace
}  // namespace mrc::sim

int main(int argc, char** argv) {
  try {
    return mrc::sim::dispatch(argc, argv);
  } catch (const mrc::sim::InputError& error) {
    std::cerr << error.what() << '\n';
    return mrc::kExitBadInput;
  } catch (const std::exception& error) {
    mrc::complain(mrc::explain(error));
    return mrc::kExitFailure;
  }
}
