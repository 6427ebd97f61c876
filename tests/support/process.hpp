#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace mrc::sim {

/// Whether `holds` comes true. The limit is only for a test that has already failed.
inline bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return true;
}

/// A child process. It is killed with this object, or with the thread that made it.
class Process {
 public:
  /// Runs `body` in a fork. Its result is the exit status; an exception makes that 99.
  explicit Process(const std::function<int()>& body) : id_{fork()} {
    if (id_ < 0) throw std::runtime_error{"cannot fork"};
    if (id_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      _exit(body());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(99);
    }
  }

  /// Runs a program in the folder of `output`, the file that gets its stdout and stderr.
  Process(std::vector<std::string> words, const std::filesystem::path& output)
      : Process{[&] {
          const int file = open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
          dup2(file, STDOUT_FILENO);
          dup2(file, STDERR_FILENO);
          std::filesystem::current_path(output.parent_path());
          std::vector<char*> argv(words.size() + 1);
          for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
          execvp(words.front().c_str(), argv.data());
          return 127;
        }} {}

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { end(SIGKILL); }

  [[nodiscard]] pid_t id() const { return id_; }
  void signal(int number) const {
    if (!status_) kill(id_, number);
  }
  bool ended() {
    int raw = 0;
    if (!status_ && waitpid(id_, &raw, WNOHANG) == id_) {
      status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    }
    return status_.has_value();
  }
  /// The exit status as a shell gives it, or -1 if the process does not end.
  int wait() {
    eventually([this] { return ended(); });
    return status_.value_or(-1);
  }
  int end(int signal_number) {
    signal(signal_number);
    return wait();
  }

 private:
  pid_t id_;
  std::optional<int> status_;
};

}  // namespace mrc::sim
