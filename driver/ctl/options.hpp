// What mrcctl's command line comes to, and the ways to add to it.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <functional>

#include "driver/ctl/board.hpp"
#include "driver/ctl/node.hpp"
#include "mrc/open_device.hpp"
#include "mrc/serial_port.hpp"

namespace mrc::ctl {

/// What commands act on.
struct Target {
  Node& node;
  Device& device;
  Board* board = nullptr;
};

struct Options {
  DeviceChoice choice;
  std::string uart;
  uint32_t baud = SerialPort::kDefaultBaud;
  uint32_t reply_ms = 200;
  bool json = false;
  Selection selection;
  std::string peer;
  std::string plan;
  uint32_t timeout_us = 1000;
  std::optional<uint64_t> count;
  uint32_t self_test_wait_ms = 10'000;
  BoardArguments board;
  /// Returns the exit status.
  std::function<int(const Target&)> action;
};

/// CLI11 would take a negative or overlong id for a large one, and 010 for 8.
inline std::string check_id(std::string& text) {
  const bool hex = text.starts_with("0x");
  const char* const end = text.data() + text.size();
  uint64_t id = 0;
  const auto [stop, error] = std::from_chars(text.data() + (hex ? 2 : 0), end, id, hex ? 16 : 10);
  if (error != std::errc{} || stop != end) return "an id is a decimal or 0x number of 64 bits";
  text = std::to_string(id);
  return {};
}

inline CLI::App* add_command(CLI::App& app, Options& options, const std::string& name,
                             const std::string& help, const decltype(Options::action)& action) {
  return app.add_subcommand(name, help)->callback([&options, action] { options.action = action; });
}

/// Adds a command that calls a method of the board, and prints its table if it has one.
template <typename Method>
CLI::App* add_for_board(CLI::App& app, Options& options, const char* name, const char* help,
                        Method method) {
  return add_command(app, options, name, help, [&options, method](const Target& target) {
    const auto call = [&] { return std::invoke(method, *target.board, options.board); };
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
    } else {
      print(call(), options.json);
    }
    return 0;
  });
}

/// CLI11 would take 010 for 8.
template <typename Number>
CLI::Option* add_number(CLI::App& command, const char* name, Number& number, const char* help,
                        uint64_t least = 0, uint64_t most = UINT32_MAX) {
  const auto check = [least, most](std::string& text) {
    const bool fits =
        check_id(text).empty() && std::stoull(text) >= least && std::stoull(text) <= most;
    return fits ? std::string{} : fmt::format("it must be a number from {} to {}", least, most);
  };
  return command.add_option(name, number, help)->transform(CLI::Validator{check, ""});
}

/// Adds `--address` and its companions. `--next-hop` is returned.
CLI::Option* add_addresses(CLI::App& command, BoardArguments& arguments);
/// `stream`, `meter` and `phy`, in that order. Outside a session, `stream` also takes addresses.
std::vector<CLI::App*> add_instrument_commands(CLI::App& app, Options& options, bool in_session);
/// Returns the exit status.
int run_self_test(const Options& options);

}  // namespace mrc::ctl
