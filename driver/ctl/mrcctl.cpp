// mrcctl: looks at a NIC, steers its paths, and runs a board.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>

#include "driver/console/process.hpp"
#include "driver/console/stray_words.hpp"
#include "driver/ctl/options.hpp"

namespace mrc::ctl {
namespace {

CLI::Option* add_profile(CLI::App& command, Options& options, const std::string& help) {
  return command.add_option("--profile", options.selection.profile, help)
      ->transform(CLI::Validator{check_id, "ID"});
}

void add_tables(CLI::App& app, Options& options) {
  Selection& selection = options.selection;
  const auto add = [&](const char* name, const char* help,
                       const std::function<Table(Node&)>& make) {
    return add_command(app, options, name, help, [&options, make](const Target& target) {
      print(make(target.node), options.json);
      return 0;
    });
  };
  add("devices", "The NIC's address and sizes", &Node::devices);
  add("ports", "Each port's link and state", &Node::ports);
  add("counters", "The transport's counters", [&](Node& node) {
    return node.counters(selection);
  })->add_option("--port", selection.port, "This port's instead");
  add("qps", "The QPs of every program", &Node::queue_pairs);
  add("profiles", "Format, EV and CC profiles", &Node::profiles);
  CLI::App* evs = add("evs", "EVs, their states and the links that they name",
                      [&](Node& node) { return node.evs(selection); });
  evs->add_option("--qp", selection.qp, "Those of a connected QP");
  add_profile(*evs, options, "Those of an explicit or generated profile");
  evs->require_option(1);
}

void add_changes(CLI::App& app, Options& options) {
  Selection& selection = options.selection;
  for (const bool denied : {true, false}) {
    CLI::App* command =
        add_command(app, options, denied ? "deny" : "allow",
                    denied ? "Keep data off a port, an uplink or a profile's EV" : "Undo a denial",
                    [&selection, denied](const Target& target) {
                      target.node.set_denied(selection, denied);
                      return 0;
                    });
    CLI::Option* port = command->add_option("--port", selection.port, "From 1");
    command->add_option("--uplink", selection.uplink, "Only this spine of its plane")->needs(port);
    CLI::Option* profile = add_profile(*command, options, "An EV profile")->excludes(port);
    profile->needs(
        command->add_option("--ev", selection.ev, "As `evs` numbers them")->needs(profile));
    command->require_option(1, 2);
  }
  for (const bool enabled : {false, true}) {
    add_command(app, options, enabled ? "enable" : "disable",
                enabled ? "Bring a disabled port back" : "Take a port down, and tell the peers",
                [&selection, enabled](const Target& target) {
                  target.node.set_enabled(selection.port.value_or(0), enabled);
                  return 0;
                })
        ->add_option("--port", selection.port, "From 1")
        ->required();
  }
}

void add_probe(CLI::App& app, Options& options) {
  const auto probe = [&options](const Target& target) {
    const Table table = target.node.probe(parse_ip_address(options.peer), options.selection,
                                          std::chrono::microseconds{options.timeout_us});
    print(table, options.json);
    const auto unanswered = [](const Row& row) { return row.back() == Cell{}; };
    return std::ranges::any_of(table.rows, unanswered) ? kExitFailure : 0;
  };
  CLI::App* command = add_command(app, options, "probe", "Time each path to a peer", probe);
  command->add_option("peer", options.peer, "Its address")->required();
  command->add_option("--port", options.selection.port, "Only by this port");
  CLI::Option* uplink =
      command->add_option("--uplink", options.selection.uplink, "Only by this spine");
  add_profile(*command, options, "By this profile's EVs")->excludes(uplink);
  command->add_option("--timeout-us", options.timeout_us, "Of the NIC's time")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
}

void add_plan(CLI::App& app, Options& options) {
  const auto load = [&options](const Target& target) {
    target.node.set_plan(AddressPlan::read(options.plan));
    return 0;
  };
  add_command(app, options, "plan", "Replace the address plan", load)
      ->add_option("file", options.plan)
      ->required();
  const auto show = [&options](const Target& target) {
    print(target.node.routes(parse_ip_address(options.peer)), options.json);
    return 0;
  };
  add_command(app, options, "route", "The SRv6 routes that the address plan gives to a peer", show)
      ->add_option("peer", options.peer, "Its address")
      ->required();
}

void add_watch(CLI::App& app, Options& options) {
  const auto watch = [&options](const Target& target) {
    if (Sharing* sharing = target.device.sharing()) sharing->watch_ev_events(true);
    fmt::print(stderr, "Watching\n");
    for (uint64_t left = options.count.value_or(UINT64_MAX); left != 0;) {
      Table events = target.node.events();
      events.rows.resize(std::min<uint64_t>(events.rows.size(), left));
      print_lines(events, options.json);
      left -= events.rows.size();
    }
    return 0;
  };
  add_command(app, options, "watch", "Print changes of ports, and of profiles' EVs", watch)
      ->add_option("--count", options.count, "Stop after so many");
}

/// Returns the commands, which all need a board.
std::vector<CLI::App*> add_board_setup(CLI::App& app, Options& options) {
  BoardArguments& arguments = options.board;
  CLI::App* configure =
      add_for_board(app, options, "configure", "Give a board its addresses", &Board::configure);
  add_addresses(*configure, arguments)->required();
  return {configure, add_for_board(app, options, "ethernet", "A board's PHYs and MACs",
                                   [](Board& board, auto&) { return board.ethernet(); })};
}

void add_session_commands(CLI::App& app, Options& options) {
  BoardArguments& arguments = options.board;
  CLI::App* buffer = add_for_board(
      app, options, "buffer", "Make the zeroed buffer that both boards write", &Board::make_buffer);
  add_number(*buffer, "bytes", arguments.bytes, "Its size", 1)->required();

  CLI::App* load = add_for_board(app, options, "load", "Copy a file into the buffer", &Board::load);
  CLI::App* read = add_for_board(app, options, "read", "Copy the buffer to a file", &Board::read);
  CLI::App* connect =
      add_for_board(app, options, "connect", "Connect to another board", &Board::connect);
  connect->add_option("peer", arguments.address, "Its address")->required();
  add_number(*connect, "--mtu", arguments.mtu, "The same at both ends")->capture_default_str();
  add_number(*connect, "--depth", arguments.depth, "Requests in flight, of 128 bytes each", 1,
             QueuePair::kMaxDepth)
      ->capture_default_str();
  add_number(*connect, "--rtt-ms", arguments.rtt_ms, "Of a slow peer", 1, 1000);

  CLI::App* write =
      add_for_board(app, options, "write", "Write to the peer's buffer", &Board::write);
  add_number(*write, "--to", arguments.to, "The offset there. Default: the same");
  add_number(*write, "--repeat", arguments.repeat, "So many times", 1);
  CLI::App* wait =
      add_for_board(app, options, "wait", "Wait for a write of the peer's", &Board::wait);

  for (CLI::App* command : {load, read}) command->add_option("file", arguments.file)->required();
  for (CLI::App* command : {load, read, write}) {
    add_number(*command, "--offset", arguments.offset, "In the buffer");
  }
  for (CLI::App* command : {read, write}) {
    add_number(*command, "--length", arguments.length, "Default: to the buffer's end");
  }
  for (CLI::App* command : {connect, write, wait}) {
    add_number(*command, "--wait-ms", arguments.wait_ms, "For the peer")->capture_default_str();
  }
}

void add_common(CLI::App& app, Options& options) {
  app.require_subcommand(1)->fallthrough();
  app.add_flag("--json", options.json, "Print JSON instead of tables");
  add_tables(app, options);
  add_changes(app, options);
  add_probe(app, options);
  add_plan(app, options);
  add_watch(app, options);
}

int run_line(const Target& target, const std::string& line, const std::string& place, bool json) {
  Options options;
  CLI::App app{"The commands of a session. It ends with its input.", ""};
  add_common(app, options);
  add_board_setup(app, options);
  add_session_commands(app, options);
  add_instrument_commands(app, options, true);
  try {
    app.parse(line == "help" ? "--help" : line);
    options.json = options.json || json;
    return options.action(target);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const bool unknown = app.get_subcommands().empty();
    fmt::print(stderr, "mrcctl: {}{}\n", place,
               unknown ? "there is no such command: `help` lists them" : error.what());
    return kExitBadInput;
  } catch (const DeviceLost&) {
    throw;
  } catch (const Error& error) {
    fmt::print(stderr, "mrcctl: {}{}\n", place, error.what());
    return kExitFailure;
  }
}

/// A person may go on after a mistake, but a script stops at the first.
int run_session(const Target& target, std::istream& input, bool typed, bool json) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::array<char, 4096> text{};
  for (uint64_t number = 1;; ++number) {
    std::fflush(stdout);
    if (typed) std::fputs("mrcctl> ", stderr);
    if (input.getline(text.data(), text.size()).gcount() == 0) return 0;
    std::string line = text.data();
    if (input.fail() || line.size() + 1 < static_cast<size_t>(input.gcount())) {
      throw Error{fmt::format("line {} is not UTF-8 text of under {} bytes", number, text.size())};
    }
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    line = CLI::detail::trim_copy(line);
    if (line.empty() || line.front() == '#') continue;
    const int status = run_line(target, line, typed ? "" : fmt::format("line {}: ", number), json);
    if (status != 0 && !typed) return status;
  }
}

int run_on_device(const Options& options, const CLI::App& command) {
  const std::string& name = command.get_name();
  if ((name == "deny" || name == "disable") && !options.choice.device.empty()) {
    throw Error{
        fmt::format("`{}` would not last: a PCI function is reset when its program ends. "
                    "Have the program that uses the NIC do it",
                    name)};
  }
  const std::unique_ptr<Device> device = open_device(options.choice);
  Node node{*device};
  return options.action({.node = node, .device = *device});
}

int run_on_board(const Options& options, bool resets) {
  const std::chrono::milliseconds reply_time{options.reply_ms};
  SerialPort port{options.uart, options.baud};
  UartDevice device{port, {.timeout = reply_time}};
  if (resets) device.reset();
  Node node{device, 10 * reply_time};
  Board board{device, node, 10 * reply_time};
  return options.action({.node = node, .device = device, .board = &board});
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int dispatch(int argc, char** argv) {
  Options options;
  options.choice = {.socket = variable("MRC_SOCKET"),
                    .controller = variable("MRC_CONTROLLER") != "0",
                    .device = variable("MRC_DEVICE")};
  CLI::App app{"Looks at an MRC NIC, steers its paths, and runs a board.", "mrcctl"};
  app.set_version_flag("--version", MRC_VERSION);
  explain_stray_words(app);
  CLI::Option* socket =
      app.add_option("--socket", options.choice.socket, "Of `mrcsim serve`. Default: MRC_SOCKET")
          ->each([&](const std::string&) { options.choice.device.clear(); });
  app.add_option("--host", options.choice.host, "Whose NIC")->envname("MRC_HOST");
  app.add_option("--device", options.choice.device, "vfio:ADDRESS instead. Default: MRC_DEVICE")
      ->excludes(socket);
  CLI::Option* uart = app.add_option("--uart", options.uart, "A board's serial port instead");
  add_number(app, "--baud", options.baud, "The board's")->needs(uart)->capture_default_str();
  add_number(app, "--reply-ms", options.reply_ms, "How long the board may take to reply", 1)
      ->needs(uart)
      ->capture_default_str();
  add_common(app, options);

  std::vector<CLI::App*> for_boards = add_board_setup(app, options);
  std::ifstream script;
  CLI::App* session = add_command(
      app, options, "session", "Reset a board, and run commands that share a buffer and a QP",
      [&](const Target& target) {
        return script.is_open()
                   ? run_session(target, script, false, options.json)
                   : run_session(target, std::cin, isatty(STDIN_FILENO) != 0, options.json);
      });
  session->add_option("script", options.board.file, "One a line. Default: the standard input")
      ->check(CLI::ExistingFile);
  CLI::App* reset =
      add_command(app, options, "reset", "Restart a board", [](const Target&) { return 0; });
  CLI::App* selftest = app.add_subcommand("selftest", "Reset a board, and check each of its parts");
  add_number(*selftest, "--wait-ms", options.self_test_wait_ms, "For each part, and for a link")
      ->capture_default_str();
  const std::vector<CLI::App*> instrument = add_instrument_commands(app, options, false);
  for_boards.insert(for_boards.end(), {session, reset, selftest});
  for_boards.insert(for_boards.end(), instrument.begin(), instrument.end());
  try {
    app.parse(argc, argv);
    if (options.uart.empty() && std::ranges::any_of(for_boards, &CLI::App::parsed)) {
      throw CLI::RequiredError{"--uart"};
    }
    if (options.uart.empty() && options.choice.socket.empty() && options.choice.device.empty()) {
      throw CLI::RequiredError{"--socket, --device or --uart"};
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }

  if (options.uart.empty()) return run_on_device(options, *app.get_subcommands().front());
  if (instrument[0]->parsed()) (void)options.board.stream_settings();  // Before the reset.
  if (selftest->parsed()) return run_self_test(options);
  if (!options.board.file.empty()) {
    script.open(options.board.file);
    if (!script) throw Error{fmt::format("cannot open {}", options.board.file)};
  }
  return run_on_board(options, session->parsed() || reset->parsed() || instrument[0]->parsed());
}

}  // namespace
}  // namespace mrc::ctl

int main(int argc, char** argv) {
  mrc::guard_process();
  try {
    const int status = mrc::ctl::dispatch(argc, argv);
    return mrc::flush_standard_output() ? status : mrc::kExitFailure;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mrcctl: %s\n", error.what());
    return mrc::kExitFailure;
  }
}
