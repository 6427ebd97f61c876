// mrcctl's commands that make a board a test instrument.
#include <cstdio>

#include "driver/console/process.hpp"
#include "driver/ctl/options.hpp"
#include "driver/ctl/selftest.hpp"

namespace mrc::ctl {
namespace {

/// A number of bytes, which may end in KiB, MiB, GiB or TiB.
template <typename Number>
CLI::Option* add_size(CLI::App& command, const char* name, Number& number, const char* help,
                      uint64_t most) {
  const auto check = [most](std::string& text) {
    uint32_t shift = 0;
    for (uint32_t each = 10; const std::string_view unit : {"KiB", "MiB", "GiB", "TiB"}) {
      if (text.ends_with(unit)) shift = each;
      each += 10;
    }
    if (shift != 0) text.resize(text.size() - 3);
    if (!check_id(text).empty() || text == "0" || std::stoull(text) > most >> shift) {
      return fmt::format("it must be from 1 to {} bytes, and may end in KiB, MiB, GiB or TiB",
                         most);
    }
    text = std::to_string(std::stoull(text) << shift);
    return std::string{};
  };
  return command.add_option(name, number, help)->transform(CLI::Validator{check, ""});
}

void add_ends(CLI::App& command, StreamSettings& settings) {
  constexpr uint32_t kMost24Bits = 0xFF'FFFF;
  StreamEnd& own = settings.own;
  StreamEnd& peer = settings.peer;
  for (CLI::Option* option :
       {add_number(command, "--qp", own.qp, "The board's QP number", 0, kMost24Bits),
        add_number(command, "--psn", own.psn, "The first PSN that it sends", 0, kMost24Bits),
        add_number(command, "--key", own.key, "Its region's key"),
        add_number(command, "--peer-qp", peer.qp, "The peer's QP number", 0, kMost24Bits),
        add_number(command, "--peer-psn", peer.psn, "The first PSN that it sends", 0, kMost24Bits),
        add_number(command, "--peer-key", peer.key, "Its region's key"),
        add_number(command, "--peer-address", peer.address, "Its region's first byte", 0,
                   UINT64_MAX),
        add_size(command, "--peer-bytes", peer.bytes, "Its region's size", UINT64_MAX)}) {
    option->capture_default_str()->group("The two ends");
  }
}

Board::Show line_printer(const Options& options) {
  return [&options](const Table& table) { print_lines(table, options.json); };
}

CLI::App* add_stream(CLI::App& app, Options& options, bool in_session) {
  BoardArguments& arguments = options.board;
  StreamSettings& settings = arguments.stream;
  const auto run = [&options, in_session](const Target& target) {
    // Not before the stream runs, so that Ctrl-C still ends a wait for the link.
    const auto interrupted = [in_session] {
      if (!in_session) catch_interrupts();
      return interrupting_signal() != 0 || std::ferror(stdout) != 0;
    };
    target.board->stream(options.board, line_printer(options), interrupted);
    return 0;
  };
  CLI::App* command = add_command(
      app, options, "stream", "Send a pattern to a peer at line rate, and check the peer's", run);
  command->add_option("peer", arguments.peer, "Its IP address")->required();
  if (!in_session) {
    add_addresses(*command, arguments)->description("For each port. Default: the peer");
  }
  command->add_flag("--send", arguments.only_send, "Only send");
  command->add_flag("--receive", arguments.only_receive, "Only receive");
  add_size(*command, "--bytes", settings.bytes, "End after so many each way", uint64_t{1} << 60);
  CLI::Option* seconds =
      add_number(*command, "--seconds", arguments.seconds, "End after so long", 1);
  add_size(*command, "--size", settings.message_bytes, "Of a message", settings.own.bytes)
      ->capture_default_str();
  add_number(*command, "--depth", settings.depth, "Messages in flight. Default: by their size", 1);
  add_number(*command, "--mtu", arguments.mtu, "The same at both ends")->capture_default_str();
  add_number(*command, "--rtt-ms", arguments.rtt_ms, "Of a slow peer, such as a simulated NIC", 1,
             1000);
  add_number(*command, "--plant", settings.plant, "First send a wrong byte to this offset", 0,
             settings.own.bytes - 1);
  add_number(*command, "--interval-ms", arguments.interval_ms, "Between lines", 1)
      ->capture_default_str();
  add_number(*command, "--wait-ms", arguments.wait_ms, "For a link, and for a silent peer", 1)
      ->capture_default_str();
  command->add_flag("--detach", arguments.detach, "Leave it running: `meter` shows its figures")
      ->excludes(seconds);
  add_ends(*command, settings);
  return command;
}

CLI::App* add_phy(CLI::App& app, Options& options) {
  BoardArguments& arguments = options.board;
  CLI::App* command = add_for_board(app, options, "phy",
                                    "Read or write the registers of a board's PHY", &Board::phy);
  CLI::Option* number =
      add_number(*command, "register", arguments.phy_register, "Default: 0 to 31", 0, 0xFFFF);
  add_number(*command, "value", arguments.value, "To write", 0, 0xFFFF);
  add_number(*command, "--mmd", arguments.mmd, "The register is this MMD's", 0, 31)->needs(number);
  add_number(*command, "--port", arguments.port, "From 1", 1)->capture_default_str();
  return command;
}

const char* word_for(Check::Result result) {
  return result == Check::Result::kPassed    ? "ok"
         : result == Check::Result::kWarning ? "warning"
                                             : "FAILED";
}

}  // namespace

CLI::Option* add_addresses(CLI::App& command, BoardArguments& arguments) {
  command.add_option("--address", arguments.address, "The board's, in IPv6")->required();
  command.add_option("--ipv4", arguments.ipv4_address, "An IPv4 address as well");
  command.add_flag("--foreign", arguments.foreign, "The peer is another implementation of MRC");
  command.add_option("--mac", arguments.macs, "For each port. Default: made from the address");
  return command.add_option("--next-hop", arguments.next_hops,
                            "An IP or MAC address for each port");
}

std::vector<CLI::App*> add_instrument_commands(CLI::App& app, Options& options, bool in_session) {
  const auto meter = [&options](const Target& target) {
    target.board->meter(line_printer(options));
    return 0;
  };
  return {add_stream(app, options, in_session),
          add_command(app, options, "meter", "The figures of a detached stream", meter),
          add_phy(app, options)};
}

int run_self_test(const Options& options) {
  using std::chrono::milliseconds;
  Table table{{"check", "result", "found", "advice"}};
  const auto show = [&](const Check& check) {
    const Cell advice = check.advice.empty() ? Cell{} : Cell{check.advice};
    table.rows.push_back({check.name, word_for(check.result), check.found, advice});
    if (options.json) return;
    fmt::print("{:9}{:22}{}\n", word_for(check.result), check.name, check.found);
    if (!check.advice.empty()) fmt::print("{:9}{}\n", "", check.advice);
    std::fflush(stdout);
  };
  SerialPort port{options.uart, options.baud};
  const bool passed = self_test(port,
                                {.link = {.timeout = milliseconds{options.reply_ms}},
                                 .wait = milliseconds{options.self_test_wait_ms}},
                                show);
  if (options.json) print(table, true);
  return passed ? kExitSuccess : kExitFailure;
}

}  // namespace mrc::ctl
