// An explanation's cost is the log of the number of ways in which the missing frames could have
// been drawn from all that crossed its cables at the time. The cheapest is the likeliest.
#include "sim/report/evidence/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

namespace mrc::sim {
namespace {

/// Each further fault has to make the evidence this much likelier.
const double kCostOfAFault = std::log(1e5);
/// A cable is cleared only if another makes the evidence this much likelier.
const double kDoubt = std::log(100);

using Frames = std::vector<const SentFrame*>;  // In the order sent.

double log_choose(std::uint64_t all, std::uint64_t chosen) {
  const auto log_factorial = [](std::uint64_t count) {
    int sign = 0;
    return lgamma_r(static_cast<double>(count) + 1, &sign);
  };
  all = std::max(all, chosen);
  return log_factorial(all) - log_factorial(chosen) - log_factorial(all - chosen);
}

/// A cable, and the missing frames that were to cross it.
struct Case {
  LinkEnds cable;
  Frames frames;
};

std::map<std::uint64_t, Case> cases_for(const Frames& frames) {
  std::map<std::uint64_t, Case> cases;
  for (const SentFrame* frame : frames) {
    for (const LinkEnds& cable : frame->cables) {
      cases.try_emplace(cable.id(), Case{cable}).first->second.frames.push_back(frame);
    }
  }
  return cases;
}

bool crosses(const SentFrame& frame, const LinkEnds& cable) {
  return std::ranges::count(frame.cables, cable.id(), &LinkEnds::id) != 0;
}

class Judge {
 public:
  explicit Judge(CableTraffic traffic) : traffic_{std::move(traffic)} {
    // Cables are compared over the same spans of time.
    Series coarsest;
    for (const auto& [id, series] : traffic_) {
      coarsest.interval = std::max(coarsest.interval, series.interval);
    }
    for (auto& [id, series] : traffic_) series.add(coarsest);
    interval_ = coarsest.interval;
  }

  /// For the missing frames of one plane.
  std::vector<Suspicion> explain(Frames frames) {
    const Frames all = frames;
    const std::optional<Suspicion> one = accuse(all);
    std::vector<Suspicion> several;
    std::uint64_t sent = 0;
    while (!frames.empty()) {
      const Case best = cheapest_for_each_frame(frames);
      several.push_back(accuse(best.frames).value());
      sent += sent_during(best.cable, all);
      set_aside(best.cable, frames);
    }
    const double cost_of_several =
        log_choose(sent, all.size()) + kCostOfAFault * static_cast<double>(several.size() - 1);
    if (one && log_choose(one->sent, all.size()) <= cost_of_several + kDoubt) return {*one};
    return several;
  }

  /// Takes out the frames that this cable explains. They say nothing for their other cables either.
  void set_aside(const LinkEnds& cable, Frames& frames) {
    std::erase_if(frames, [&](const SentFrame* frame) {
      if (!crosses(*frame, cable)) return false;
      for (const LinkEnds& each : frame->cables) {
        --traffic_.at(each.id()).values.at(frame->time / interval_);
      }
      return true;
    });
  }

  [[nodiscard]] Suspicion describe(const LinkEnds& cable, const Frames& frames) const {
    if (frames.empty()) return {.cables = {cable}};
    std::set<std::uint32_t> senders;
    for (const SentFrame* frame : frames) senders.insert(frame->host);
    return {.cables = {cable},
            .symptom =
                looks_dead(cable, frames) ? Suspicion::Symptom::kDead : Suspicion::Symptom::kLossy,
            .missing = frames.size(),
            .sent = sent_during(cable, frames),
            .senders = senders.size(),
            .since = frames.front()->time};
  }

 private:
  [[nodiscard]] std::uint64_t sent_during(const LinkEnds& cable,
                                          std::span<const SentFrame* const> frames) const {
    const std::vector<std::uint64_t>& counts = traffic_.at(cable.id()).values;
    const auto last = static_cast<std::size_t>(frames.back()->time / interval_);
    std::uint64_t sent = 0;
    for (std::size_t i = frames.front()->time / interval_; i <= last && i < counts.size(); ++i) {
      sent += counts[i];
    }
    return sent;
  }

  [[nodiscard]] double cost(const LinkEnds& cable, const Frames& frames) const {
    return log_choose(sent_during(cable, frames), frames.size());
  }

  // The first interval is left out if there are others, since the fault began within it.
  [[nodiscard]] bool looks_dead(const LinkEnds& cable, const Frames& frames) const {
    constexpr std::size_t kFewest = 4;
    const Time next_interval = (frames.front()->time / interval_ + 1) * interval_;
    auto first = std::ranges::lower_bound(frames, next_interval, {}, &SentFrame::time);
    if (first == frames.end()) first = frames.begin();
    const std::span later{first, frames.end()};
    return frames.size() >= kFewest && 4 * later.size() >= 3 * sent_during(cable, later);
  }

  [[nodiscard]] Case cheapest_for_each_frame(const Frames& frames) const {
    const std::map<std::uint64_t, Case> cases = cases_for(frames);
    return std::ranges::min_element(cases, {},
                                    [this](const auto& entry) {
                                      const auto& [cable, own] = entry.second;
                                      return (cost(cable, own) + kCostOfAFault) /
                                             static_cast<double>(own.size());
                                    })
        ->second;
  }

  /// Names the cables that all the frames were to cross, but for those that are cleared.
  [[nodiscard]] std::optional<Suspicion> accuse(const Frames& frames) const {
    std::multimap<double, LinkEnds> by_cost;
    for (const auto& [id, each] : cases_for(frames)) {
      if (each.frames.size() != frames.size()) continue;
      by_cost.emplace(cost(each.cable, frames), each.cable);
    }
    if (by_cost.empty()) return std::nullopt;
    const auto [least, likeliest] = *by_cost.begin();
    Suspicion suspicion = describe(likeliest, frames);
    suspicion.cables.clear();
    for (const auto& [own, cable] : by_cost) {
      if (own < least + kDoubt) suspicion.cables.push_back(cable);
    }
    return suspicion;
  }

  CableTraffic traffic_;
  Time interval_ = 0;
};

}  // namespace

std::vector<Suspicion> weigh_evidence(Evidence evidence) {
  Judge judge{std::move(evidence.traffic)};
  std::ranges::sort(evidence.missing, {}, &SentFrame::time);
  std::map<std::uint32_t, Frames> by_plane;
  for (const SentFrame& frame : evidence.missing) {
    by_plane[frame.cables.front().plane].push_back(&frame);
  }

  std::vector<Suspicion> suspicions;
  for (const LinkEnds& cable : evidence.down) {
    Frames& left = by_plane[cable.plane];
    Frames own;
    std::ranges::copy_if(left, std::back_inserter(own),
                         [&](const SentFrame* frame) { return crosses(*frame, cable); });
    suspicions.push_back(judge.describe(cable, own));
    suspicions.back().symptom = Suspicion::Symptom::kNoSignal;
    judge.set_aside(cable, left);
  }
  for (const auto& [plane, frames] : by_plane) {
    if (!frames.empty()) std::ranges::move(judge.explain(frames), std::back_inserter(suspicions));
  }
  std::ranges::stable_sort(suspicions, std::greater{}, &Suspicion::missing);
  return suspicions;
}

}  // namespace mrc::sim
