// Runs a job's ranks with no NICs: every slice goes as it would inside a node, at the node's rate.
#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <map>

#include "sim/job/run/node_links.hpp"
#include "sim/job/run/rank_runner.hpp"
#include "sim/scenario/scenario.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {

class JobBench {
 public:
  /// It may change a slice before it leaves.
  using Tamper = std::function<void(uint32_t rank, uint64_t number, std::span<std::byte> bytes)>;

  explicit JobBench(const Job& job, Tamper tamper = {}) : job_{&job}, tamper_{std::move(tamper)} {
    for (uint32_t rank = 0; rank < job.graph.ranks; ++rank) ranks_.emplace_back(*this, rank);
  }

  JobResult run() {
    for (Member& rank : ranks_) rank.runner.start();
    while (!timers_.empty()) {
      auto timer = timers_.extract(timers_.begin());
      now_ = timer.key();
      timer.mapped()();
    }
    std::vector<RankRecord> records;
    records.reserve(ranks_.size());
    for (const Member& rank : ranks_) records.push_back(rank.runner.record(now_));
    return make_job_result(*job_, std::move(records));
  }

  std::vector<std::string> violations;

 private:
  struct Member final : RankHost {
    Member(JobBench& owner, uint32_t number)
        : bench{&owner},
          rank{number},
          runner{*owner.job_, number, 1, *this},
          links{*owner.job_, *this, runner.communicator(),
                [&owner](uint32_t to, const std::string& bytes) {
                  owner.ranks_[to].links.receive(bytes);
                }} {}

    [[nodiscard]] Time now() const override { return bench->now_; }
    void call_at(Time time, std::function<void()> action) override {
      bench->timers_.emplace(std::max(time, now()), std::move(action));
    }
    void send(const OutgoingSlice& slice) override {
      std::vector<std::byte> bytes{slice.bytes.begin(), slice.bytes.end()};
      if (bench->tamper_) bench->tamper_(rank, slice.number, bytes);
      links.send({slice.channel, slice.number, slice.send_slot, slice.label, bytes});
    }
    void return_credits(uint32_t channel, uint32_t slots) override {
      links.return_credits(channel, slots);
    }
    void violate(std::string what) override { bench->violations.push_back(std::move(what)); }
    void on_finished() override {}

    JobBench* bench;
    uint32_t rank;
    RankRunner runner;
    NodeLinks links;
  };

  const Job* job_;
  Tamper tamper_;
  std::deque<Member> ranks_;
  std::multimap<Time, std::function<void()>> timers_;
  Time now_ = 0;
};

/// A test whose job is given by keys of [[job]], with files in its own folder.
class WithJob : public InScratchFolder {
 protected:
  [[nodiscard]] Scenario load(const std::string& keys,
                              const std::vector<std::string>& overrides = {}) const {
    return parse_scenario("[[job]]\n" + keys, overrides, Purpose::kRun, path("in.toml").string());
  }

  [[nodiscard]] std::string refusal(const std::string& keys,
                                    const std::vector<std::string>& overrides = {}) const {
    try {
      std::ignore = load(keys, overrides);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  /// The job must finish, with every byte right.
  [[nodiscard]] JobResult run(const std::string& keys,
                              const std::vector<std::string>& overrides = {}) const {
    const Scenario scenario = load(keys, overrides);
    JobBench bench{*scenario.jobs.at(0)};
    JobResult result = bench.run();
    EXPECT_EQ(result.status, "ok") << keys;
    EXPECT_THAT(bench.violations, testing::IsEmpty()) << keys;
    EXPECT_EQ(result.critical_path.compute + result.critical_path.network,
              result.finish.value_or(0) - result.start)
        << keys;
    return result;
  }
};

}  // namespace mrc::sim
