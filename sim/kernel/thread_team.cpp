#include "sim/kernel/thread_team.hpp"

#include <stdexcept>
#include <string>
#include <system_error>

namespace mrc::sim {

ThreadTeam::ThreadTeam(unsigned threads) {
  try {
    for (unsigned helper = 1; helper < threads; ++helper) {
      helpers_.emplace_back([this](const std::stop_token& stop) { help(stop); });
    }
  } catch (const std::system_error&) {
    throw std::runtime_error{"there is not enough memory for " + std::to_string(threads) +
                             " threads, or the system allows no more. Use fewer"};
  }
}

void ThreadTeam::run(size_t count, const std::function<void(size_t)>& job) {
  if (helpers_.empty() || count < 2) {
    for (size_t index = 0; index < count; ++index) job(index);
    return;
  }
  std::unique_lock lock{mutex_};
  job_ = &job;
  count_ = count;
  begun_ = ended_ = 0;
  posted_.notify_all();
  take_jobs(lock);
  finished_.wait(lock, [this] { return ended_ == count_; });
}

void ThreadTeam::take_jobs(std::unique_lock<std::mutex>& lock) {
  while (begun_ < count_) {
    const size_t index = begun_++;
    lock.unlock();
    (*job_)(index);
    lock.lock();
    if (++ended_ == count_) finished_.notify_one();
  }
}

void ThreadTeam::help(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (posted_.wait(lock, stop, [this] { return begun_ < count_; })) take_jobs(lock);
}

}  // namespace mrc::sim
