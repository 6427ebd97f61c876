#include "driver/console/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <system_error>

#include "driver/console/destination.hpp"

namespace mrc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kOutOfMemory =
    "there is not enough memory for this run. Use fewer hosts, QPs or threads or smaller messages, "
    "or spread it over several machines with mpirun";

std::atomic<int> first_signal;
std::atomic<Clock::time_point> first_signal_at;
std::terminate_handler usual_terminate;

// Programs such as timeout send one signal twice, so only a later one shows impatience.
void on_interrupt(int number) {
  const Clock::time_point now = Clock::now();
  if (first_signal == 0) {
    first_signal_at = now;
    first_signal = number;
  } else if (now - first_signal_at.load() > std::chrono::seconds{1}) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

// Memory can also run out where no exception may pass, as in a destructor.
void on_terminate() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    exit_for_lack_of_memory();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // The usual handler reports any other exception.
  }
  usual_terminate();
}

}  // namespace

void guard_process() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Each takes the lowest free number, and refuses writes as a closed stream does.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/", O_PATH);
  }
  usual_terminate = std::set_terminate(on_terminate);
}

void catch_interrupts() {
  std::signal(SIGINT, on_interrupt);
  std::signal(SIGTERM, on_interrupt);
  if (std::signal(SIGHUP, on_interrupt) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // Under nohup.
}

int interrupting_signal() { return first_signal; }

bool flush_standard_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return true;
  complain(write_failure("standard output", errno).what());
  std::clearerr(stdout);
  return false;
}

void complain(std::string_view text) {
  std::fprintf(stderr, "%s: %.*s\n", program_invocation_short_name, static_cast<int>(text.size()),
               text.data());
}

void exit_for_lack_of_memory() {
  static std::mutex first;  // Threads tend to run out together.
  first.lock();
  complain(kOutOfMemory);
  std::_Exit(EXIT_FAILURE);
}

bool is_out_of_memory(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         (system != nullptr && system->code() == std::errc::not_enough_memory);
}

std::string explain(const std::exception& error) {
  return std::string{is_out_of_memory(error) ? kOutOfMemory : error.what()};
}

}  // namespace mrc
