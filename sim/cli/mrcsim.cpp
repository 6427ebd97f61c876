#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "sim/cli/commands.hpp"
#include "sim/scenario/input_error.hpp"

namespace mrc::sim {
namespace {

void add_shared_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--set", arguments.overrides, "Override one key of the scenario")
      ->type_name("TABLE.KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--json", arguments.json, "Write the result as JSON")->type_name("FILE");
  command.add_option("--pcap", arguments.pcap, "Write every NIC port's frames as pcapng")
      ->type_name("FILE");
  command.add_option("--trace", arguments.trace, "Write every NIC's signals as FST")
      ->type_name("FILE");
  command.add_flag("--clock-idle", arguments.clock_idle,
                   "Clock idle NICs too: slower, with the same result");
}

int dispatch(int argc, char** argv) {
  Arguments arguments;
  CLI::App app{"Simulates MRC NICs cycle by cycle, with their driver, firmware and fabric.",
               "mrcsim"};
  app.footer(
      "Exit status: 0 if every flow finished and every byte is right, 1 if not, "
      "2 for bad input.");
  app.set_version_flag("--version", MRC_VERSION);
  app.require_subcommand(0, 1);

  CLI::App& run = *app.add_subcommand("run", "Run a scenario's traffic and check every byte");
  run.add_option("scenario", arguments.scenario, "Without one, every key has its default")
      ->type_name("SCENARIO.toml");
  add_shared_options(run, arguments);
  run.add_option("--threads", "Only 1 is supported")->type_name("N")->check(CLI::IsMember({"1"}));

  CLI::App& replay = *app.add_subcommand("replay", "Feed a capture to one NIC");
  replay.add_option("capture", arguments.capture, "pcap or pcapng")
      ->type_name("IN.pcap")
      ->required();
  replay.add_option("scenario", arguments.scenario, "Its [endpoint] describes the NIC")
      ->type_name("SCENARIO.toml")
      ->required();
  add_shared_options(replay, arguments);
  replay.add_option("--dump", arguments.dump, "Write the endpoint's region")->type_name("FILE");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitSuccess : kExitBadInput;
  }
  if (run.parsed()) return run_command(arguments);
  if (replay.parsed()) return replay_command(arguments);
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
    return mrc::sim::kExitBadInput;
  } catch (const std::exception& error) {
    std::cerr << "mrcsim: " << error.what() << '\n';
    return mrc::sim::kExitFailure;
  }
}
