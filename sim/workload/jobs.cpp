#include "sim/workload/jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/job/run/node_links.hpp"
#include "sim/job/run/rank_runner.hpp"
#include "sim/job/run/rdma_links.hpp"
#include "sim/kernel/random.hpp"
#include "sim/kernel/text.hpp"
#include "sim/run/outcome.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kJobStream = 0x6A'6F62;  // "job"
constexpr size_t kStuckRanksShown = 8;

}  // namespace

/// Joins a rank to its host's NIC, clock and words.
class Jobs::Rank final : private RankHost {
 public:
  struct Failure {
    Time time = 0;
    CompletionStatus status{};
  };

  Rank(Application& application, uint32_t job, uint32_t rank)
      : application_{&application},
        job_{application.scenario().jobs[job].get()},
        job_index_{job},
        rank_{rank},
        runner_{*job_, rank, RandomStream{application.scenario().seed, {kJobStream, job}}.next(),
                *this},
        node_links_{*job_, *this, runner_.communicator(), [this](uint32_t to, std::string bytes) {
                      tell(to, Word::Kind::kJobInNode, 0, 0, std::move(bytes));
                    }} {}

  bool set_up() {
    if (started_) return true;
    const std::vector<uint32_t>& peers = job_->ranks[rank_].peers;
    if (!rdma_links_ && !peers.empty()) make_qps();
    if (peer_qps_.size() != peers.size() * job_->settings.pipelining.qps) return false;
    for (const auto& [place, far] : peer_qps_) {
      const auto [peer, index] = place;
      application_->cluster->connect_end({application_->host, rdma_links_->qp(peer, index)},
                                         job_->settings.hosts[peer], far.qpn);
      if (index + 1 == job_->settings.pipelining.qps) rdma_links_->on_connected(peer, far.key);
    }
    started_ = running_ = true;
    ++application_->unfinished;
    runner_.start();
    return true;
  }

  void hear(const Word& word) {
    if (word.kind == Word::Kind::kJobReady) {
      peer_qps_[{word.first >> 32, static_cast<uint32_t>(word.first)}] = {
          static_cast<uint32_t>(word.second), static_cast<uint32_t>(word.second >> 32)};
    } else if (word.kind == Word::Kind::kJobInNode) {
      node_links_.receive(word.bytes);
    } else {
      call_at(application_->heard(word), [this] { stop(); });
    }
  }

  void poll() {
    if (!rdma_links_) return;
    application_->completions += rdma_links_->poll();
    if (const auto& failure = rdma_links_->failure()) {
      failure_ = {failure_ ? failure_->time : now(), failure->status};
      // As a launcher does, which ends the whole job when one of its processes fails.
      for (uint32_t rank = 0; running_ && rank < job_->graph.ranks; ++rank) {
        if (rank != rank_) tell(rank, Word::Kind::kJobFailed);
      }
      stop();
    }
    flush();
  }

  [[nodiscard]] uint32_t rank() const { return rank_; }
  [[nodiscard]] RankRecord record(Time now) const { return runner_.record(now); }
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
  [[nodiscard]] QueuePair& qp(uint32_t peer, uint32_t index) const {
    return rdma_links_->qp(peer, index);
  }

 private:
  struct FarQp {
    uint32_t qpn = 0;
    uint32_t key = 0;
  };

  [[nodiscard]] Time now() const override { return application_->nic().now(); }

  void call_at(Time time, std::function<void()> action) override {
    application_->busy_until = std::max(application_->busy_until, time);
    application_->nic().call_at(time, [this, action = std::move(action)] {
      action();
      flush();
    });
  }

  void send(const OutgoingSlice& slice) override {
    if (stopped_early_) return;
    job_->channels[slice.channel].in_node ? node_links_.send(slice) : rdma_links_->send(slice);
  }

  void return_credits(uint32_t channel, uint32_t slots) override {
    if (stopped_early_) return;
    job_->channels[channel].in_node ? node_links_.return_credits(channel, slots)
                                    : rdma_links_->return_credits(channel, slots);
  }

  void violate(std::string what) override {
    application_->violations.record(
        fmt::format("job {}, rank {}: {}", printable(job_->settings.name), rank_, what));
  }

  void on_finished() override {
    running_ = false;
    --application_->unfinished;
  }

  void stop() {
    if (!running_) return;
    stopped_early_ = true;
    runner_.stop();
    on_finished();
  }

  void flush() {
    if (rdma_links_) rdma_links_->flush();
  }

  void tell(uint32_t rank, Word::Kind kind, uint64_t first = 0, uint64_t second = 0,
            std::string bytes = {}) const {
    application_->post->tell({application_->host, job_->settings.hosts[rank], kind, job_index_,
                              now(), first, second, std::move(bytes)});
  }

  void make_qps() {
    RdmaLinks& links =
        rdma_links_.emplace(*job_, rank_, application_->domain(), runner_.communicator());
    for (const uint32_t peer : job_->ranks[rank_].peers) {
      for (uint32_t index = 0; index < job_->settings.pipelining.qps; ++index) {
        tell(peer, Word::Kind::kJobReady, uint64_t{rank_} << 32 | index,
             uint64_t{links.key()} << 32 | links.qp(peer, index).number());
      }
    }
  }

  Application* application_;
  const Job* job_;
  uint32_t job_index_;
  uint32_t rank_;
  RankRunner runner_;
  NodeLinks node_links_;
  std::optional<RdmaLinks> rdma_links_;
  std::map<std::pair<uint32_t, uint32_t>, FarQp> peer_qps_;  // By rank and index.
  bool started_ = false;
  bool running_ = false;
  bool stopped_early_ = false;
  std::optional<Failure> failure_;
};

Jobs::Jobs(Cluster& cluster, std::map<uint32_t, Application>& applications) : cluster_{&cluster} {
  for (const auto& [host, application] : applications) ranks_.try_emplace(host);
  const auto& jobs = cluster.scenario().jobs;
  for (uint32_t job = 0; job < jobs.size(); ++job) {
    const std::vector<uint32_t>& hosts = jobs[job]->settings.hosts;
    for (uint32_t rank = 0; rank < hosts.size(); ++rank) {
      if (!applications.contains(hosts[rank])) continue;
      ranks_[hosts[rank]][job] = std::make_unique<Rank>(applications.at(hosts[rank]), job, rank);
    }
  }
}

Jobs::~Jobs() = default;

Jobs::Rank* Jobs::find(uint32_t host, uint32_t job) const {
  const auto own = ranks_.find(host);
  return own == ranks_.end() || !own->second.contains(job) ? nullptr : own->second.at(job).get();
}

bool Jobs::set_up(uint32_t host) {
  return std::ranges::all_of(ranks_.at(host), [](auto& entry) { return entry.second->set_up(); });
}

void Jobs::hear(const Word& word) { ranks_.at(word.to).at(word.subject)->hear(word); }

void Jobs::poll(uint32_t host) {
  for (const auto& [job, rank] : ranks_.at(host)) rank->poll();
}

void Jobs::report(Result& result) {
  const auto& jobs = cluster_->scenario().jobs;
  for (uint32_t job = 0; job < jobs.size(); ++job) {
    std::vector<std::pair<uint32_t, RankRecord>> own;
    std::vector<std::pair<uint32_t, Rank::Failure>> failures;
    for (const uint32_t host : jobs[job]->settings.hosts) {
      const Rank* rank = find(host, job);
      if (rank == nullptr) continue;
      own.emplace_back(rank->rank(), rank->record(cluster_->now()));
      if (rank->failure()) failures.emplace_back(rank->rank(), *rank->failure());
    }
    std::vector<RankRecord> records;
    for (auto& [rank, record] : cluster_->ranks().gather(std::move(own))) {
      records.push_back(std::move(record));
    }
    failures = cluster_->ranks().gather(std::move(failures));

    JobResult& outcome = result.jobs.emplace_back(make_job_result(*jobs[job], std::move(records)));
    if (outcome.finish) {
      result.completion = std::max(result.completion, *outcome.finish);
    } else if (!failures.empty()) {
      // A flush only follows from an error at the QP's other end.
      const auto [rank, first] = std::ranges::min(failures, {}, [](const auto& entry) {
        return std::pair{entry.second.status == CompletionStatus::kFlushed, entry.second.time};
      });
      outcome.status = verbs_name(first.status);
      outcome.failed_rank = rank;
      result.completion = std::max(result.completion, first.time);
    }
  }
}

std::vector<std::string> Jobs::describe_stuck(const Result& result) const {
  std::vector<std::string> lines;
  for (size_t index = 0; index < result.jobs.size(); ++index) {
    const JobResult& job = result.jobs[index];
    size_t shown = 0;
    for (uint32_t rank = 0; rank < job.ranks.size() && shown < kStuckRanksShown; ++rank) {
      const std::vector<Activity>& activities = job.ranks[rank].activities;
      const auto open = std::ranges::find(activities, kNever, &Activity::finish);
      if (open == activities.end()) continue;
      const Program& program = cluster_->scenario().jobs[index]->graph.program(rank);
      lines.push_back(fmt::format(
          "job {}: rank {} on host{} has been in {} of iteration {} since {}", printable(job.name),
          rank, job.hosts[rank], program.label(program.operations[open->operation]),
          open->iteration, format_time(open->start)));
      ++shown;
    }
  }
  return lines;
}

std::vector<StuckConnection> Jobs::stuck() {
  using Place = std::array<uint32_t, 4>;  // The job, the rank, its peer, and the QP's index.
  const auto& jobs = cluster_->scenario().jobs;
  std::vector<std::pair<Place, uint32_t>> own;
  for (const auto& [host, ranks] : ranks_) {
    for (const auto& [job, rank] : ranks) {
      for (const uint32_t peer : jobs[job]->ranks[rank->rank()].peers) {
        for (uint32_t index = 0; index < jobs[job]->settings.pipelining.qps; ++index) {
          const uint32_t writes = rank->qp(peer, index).sends_outstanding();
          if (writes != 0) own.push_back({{job, rank->rank(), peer, index}, writes});
        }
      }
    }
  }
  std::vector<StuckConnection> stuck;
  for (const auto& entry : cluster_->ranks().gather(std::move(own))) {
    const Place& place = entry.first;
    const JobSettings& settings = jobs[place[0]]->settings;
    const auto end = [&](uint32_t at, uint32_t peer) {
      const Rank* rank = find(settings.hosts[at], place[0]);
      return StuckConnection::End{settings.hosts[at],
                                  rank == nullptr ? nullptr : &rank->qp(peer, place[3])};
    };
    stuck.push_back({fmt::format("job {}, rank {} to rank {}: {} writes outstanding",
                                 printable(settings.name), place[1], place[2], entry.second),
                     end(place[1], place[2]), end(place[2], place[1])});
  }
  return stuck;
}

}  // namespace mrc::sim
