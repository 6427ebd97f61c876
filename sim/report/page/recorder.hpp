#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "sim/network/clos/observer.hpp"
#include "sim/report/page/records.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Collects what a report shows. Give it to a run as ClusterOptions::observer.
class Recorder final : public Observer {
 public:
  /// Pairs of hosts, evenly spaced among the flows, of which one QP is followed closely.
  static constexpr std::size_t kFollowedPairs = 16;

  /// The scenario must outlive it.
  explicit Recorder(const Scenario& scenario);
  ~Recorder() override;

  LinkObserver& link(const LinkEnds& ends) override;
  HostObserver& host(std::uint32_t index) override;
  [[nodiscard]] std::string pack() const override;
  void merge(std::string_view packed) override;

  /// Not while the run goes on.
  [[nodiscard]] Records records() const;

 private:
  class LinkRecorder;
  class HostRecorder;

  const Scenario* scenario_;
  std::uint32_t link_points_;
  std::map<std::uint32_t, std::set<std::uint32_t>> followed_peers_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<LinkRecorder>> links_;
  std::map<std::uint32_t, std::unique_ptr<HostRecorder>> hosts_;
  Records merged_;
};

}  // namespace mrc::sim
