#include "sim/run/thread_team.hpp"

namespace mrc::sim {

ThreadTeam::ThreadTeam(unsigned threads) {
  for (unsigned helper = 1; helper < threads; ++helper) {
    helpers_.emplace_back([this](const std::stop_token& stop) { help(stop); });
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
