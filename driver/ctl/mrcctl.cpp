// mrcctl: looks at a NIC, and steers its paths.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "driver/ctl/node.hpp"
#include "mrc/socket_device.hpp"

namespace mrc::ctl {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitBadInput = 2;

struct Options {
  std::string socket;
  uint32_t host = 0;
  bool json = false;
  Selection selection;
  std::string peer;
  uint32_t timeout_us = 1000;
  std::optional<uint64_t> count;
  /// Returns the exit status.
  std::function<int(Node&, SocketDevice&)> action;
};

/// CLI11 would take a negative or overlong id for a large one, and 010 for 8.
std::string check_id(std::string& text) {
  const bool hex = text.starts_with("0x");
  const char* const end = text.data() + text.size();
  uint64_t id = 0;
  const auto [stop, error] = std::from_chars(text.data() + (hex ? 2 : 0), end, id, hex ? 16 : 10);
  if (error != std::errc{} || stop != end) return "an id is a decimal or 0x number of 64 bits";
  text = std::to_string(id);
  return {};
}

CLI::Option* add_profile(CLI::App& command, Options& options, const std::string& help) {
  return command.add_option("--profile", options.selection.profile, help)
      ->transform(CLI::Validator{check_id, "ID"});
}

CLI::App* add_command(CLI::App& app, Options& options, const std::string& name,
                      const std::string& help, const decltype(Options::action)& action) {
  return app.add_subcommand(name, help)->callback([&options, action] { options.action = action; });
}

void add_tables(CLI::App& app, Options& options) {
  Selection& selection = options.selection;
  const auto add = [&](const char* name, const char* help,
                       const std::function<Table(Node&)>& make) {
    return add_command(app, options, name, help, [&options, make](Node& node, SocketDevice&) {
      print(make(node), options.json);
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
                    [&selection, denied](Node& node, SocketDevice&) {
                      node.set_denied(selection, denied);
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
                [&selection, enabled](Node& node, SocketDevice&) {
                  node.set_enabled(selection.port.value_or(0), enabled);
                  return 0;
                })
        ->add_option("--port", selection.port, "From 1")
        ->required();
  }
}

void add_probe(CLI::App& app, Options& options) {
  const auto probe = [&options](Node& node, SocketDevice&) {
    const Table table = node.probe(parse_ip_address(options.peer), options.selection,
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

void add_watch(CLI::App& app, Options& options) {
  const auto watch = [&options](Node& node, SocketDevice& device) {
    device.watch_ev_events();
    fmt::print(stderr, "Watching\n");
    for (uint64_t left = options.count.value_or(UINT64_MAX); left != 0;) {
      Table events = node.events();
      events.rows.resize(std::min<uint64_t>(events.rows.size(), left));
      print_lines(events, options.json);
      left -= events.rows.size();
    }
    return 0;
  };
  add_command(app, options, "watch", "Print changes of ports, and of profiles' EVs", watch)
      ->add_option("--count", options.count, "Stop after so many");
}

int dispatch(int argc, char** argv) {
  Options options;
  CLI::App app{"Looks at an MRC NIC, and steers its paths.", "mrcctl"};
  app.set_version_flag("--version", MRC_VERSION);
  app.require_subcommand(1)->fallthrough();
  app.add_option("--socket", options.socket, "Of `mrcsim serve`")
      ->envname("MRC_SOCKET")
      ->required();
  app.add_option("--host", options.host, "Whose NIC")->envname("MRC_HOST");
  app.add_flag("--json", options.json, "Print JSON instead of tables");
  add_tables(app, options);
  add_changes(app, options);
  add_probe(app, options);
  add_watch(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }

  const char* const right = std::getenv("MRC_CONTROLLER");
  SocketDevice device{options.socket, options.host,
                      right == nullptr || std::string_view{right} != "0"};
  Node node{device, device.info().network, device.info().connection.routing};
  return options.action(node, device);
}

}  // namespace
}  // namespace mrc::ctl

int main(int argc, char** argv) {
  try {
    return mrc::ctl::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mrcctl: %s\n", error.what());
    return mrc::ctl::kExitFailure;
  }
}
