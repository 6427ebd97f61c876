#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace mrc::sim {

/// Threads that share out a list of jobs. They sleep between lists and never spin, and the caller
/// waits only for jobs that were begun, so too many threads for the cores cost little.
class ThreadTeam {
 public:
  /// The caller is one of the `threads`.
  explicit ThreadTeam(unsigned threads);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;

  /// Calls `job` with each number below `count`, and returns when all have. It must not throw.
  void run(size_t count, const std::function<void(size_t)>& job);

 private:
  void take_jobs(std::unique_lock<std::mutex>& lock);
  void help(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::condition_variable finished_;
  const std::function<void(size_t)>* job_ = nullptr;
  size_t count_ = 0;
  size_t begun_ = 0;
  size_t ended_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace mrc::sim
