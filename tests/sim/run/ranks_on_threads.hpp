// Ranks without MPI: each is a thread.
#pragma once

#include <barrier>
#include <functional>
#include <thread>
#include <vector>

#include "sim/run/ranks.hpp"

namespace mrc::sim {

class ThreadRank final : public Ranks {
 public:
  struct Shared {
    std::barrier<> barrier;
    std::vector<std::vector<std::string>> sent;
  };

  ThreadRank(Shared& shared, uint32_t index) : shared_{&shared}, index_{index} {}

  [[nodiscard]] uint32_t index() const override { return index_; }
  [[nodiscard]] uint32_t count() const override {
    return static_cast<uint32_t>(shared_->sent.size());
  }

  std::vector<std::string> exchange(std::vector<std::string> messages) override {
    shared_->sent[index_] = messages;
    shared_->barrier.arrive_and_wait();
    for (uint32_t rank = 0; rank < count(); ++rank) messages[rank] = shared_->sent[rank][index_];
    shared_->barrier.arrive_and_wait();
    return messages;
  }

 private:
  Shared* shared_;
  uint32_t index_;
};

inline void on_ranks(uint32_t count, const std::function<void(Ranks&)>& body) {
  ThreadRank::Shared shared{std::barrier<>{count}, std::vector<std::vector<std::string>>(count)};
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (uint32_t index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      ThreadRank rank{shared, index};
      body(rank);
    });
  }
}

}  // namespace mrc::sim
