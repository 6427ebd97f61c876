// Signals, the standard streams and exit statuses, for every command-line program.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace mrc {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;

/// Makes a lost reader and a limit on file size into errors of the write that meets them, keeps
/// files off the numbers of closed standard streams, and explains a fatal lack of memory.
void guard_process();

/// From now on SIGINT, SIGTERM and SIGHUP only set `interrupting_signal`. One that comes over a
/// second after the first ends the process.
void catch_interrupts();
/// 0 until there has been one.
int interrupting_signal();

/// False, after a complaint, if anything printed since the last call was lost.
bool flush_standard_output();

/// Prints a line on stderr, after the program's name.
void complain(std::string_view text);

/// For when no exception may be thrown.
[[noreturn]] void exit_for_lack_of_memory();
bool is_out_of_memory(const std::exception& error);
/// The exception's text, or a sentence where that would tell the user nothing.
std::string explain(const std::exception& error);

}  // namespace mrc
