#include "sim/serve/server.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <list>
#include <map>
#include <set>

#include "sim/host/access_log.hpp"
#include "sim/serve/listener.hpp"
#include "sim/serve/session.hpp"

namespace mrc::sim {
namespace {

using Clock = Timeline::Clock;
using protocol::Descriptor;

/// From now on SIGINT and SIGTERM only make the result readable.
Descriptor catch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGINT);
  sigaddset(&ending, SIGTERM);
  sigprocmask(SIG_BLOCK, &ending, nullptr);
  return Descriptor{signalfd(-1, &ending, SFD_CLOEXEC)};
}

/// Each client takes up to seven.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Server {
 public:
  Server(const Scenario& scenario, const ClusterOptions& options,
         const std::filesystem::path& socket, Outside* outside, Attachments attachments)
      : listener_{socket},
        cluster_{scenario, options},
        outside_{outside},
        attachments_{std::move(attachments)} {
    for (const auto& attachment : attachments_) attachment->attach(cluster_, timeline_);
    // A trace cannot take in a NIC later.
    for (uint32_t host = 0; options.trace && host < scenario.fabric.hosts(); ++host) {
      cluster_.host(host);
    }
    if (outside_ == nullptr) return;
    mediator(0);
    timeline_.start();
    outside_->join(cluster_);
  }

  void run() {
    for (std::optional<Clock::time_point> wake = work(); poll_until(wake);) wake = work();
    sessions_.clear();
    cluster_.stop();
    report_violations();
  }

 private:
  static constexpr size_t kSignals = 0;
  static constexpr size_t kListener = 1;
  static constexpr size_t kFirstOther = 2;

  /// Sleeps until `wake` or a client's request, and serves those. False once told to end.
  bool poll_until(std::optional<Clock::time_point> wake) {
    polled_ = {{signals_.get(), POLLIN}, {out_of_descriptors_ ? -1 : listener_.fd(), POLLIN}};
    for (const auto& attachment : attachments_) {
      std::ranges::copy(attachment->watched(), std::back_inserter(polled_));
    }
    for (const Session& session : sessions_) {
      std::ranges::copy(session.watched(), std::back_inserter(polled_));
    }
    if (outside_ != nullptr) outside_->add_watched(polled_);
    const auto left = std::chrono::nanoseconds{wake ? *wake - Clock::now() : Clock::duration{}};
    const int64_t ns = std::max<int64_t>(left.count(), 0);
    if (!wake || ns > 0) before_sleeping();
    const timespec timeout{ns / std::nano::den, ns % std::nano::den};
    if (ppoll(polled_.data(), polled_.size(), wake ? &timeout : nullptr, nullptr) <= 0) return true;
    if (polled_[kSignals].revents != 0) return false;

    std::span<const pollfd> rest = std::span{polled_}.subspan(kFirstOther);
    for (const auto& attachment : attachments_) {
      attachment->on_polled(rest);
      rest = rest.subspan(std::tuple_size_v<Attachment::Watched>);
    }
    for (Session& session : sessions_) {
      session.on_polled(rest);
      rest = rest.subspan(std::tuple_size_v<Session::Watched>);
    }
    if (polled_[kListener].revents != 0) accept();
    return true;
  }

  void accept() {
    if (Descriptor socket = listener_.accept()) {
      const auto hosts = [this](uint32_t host) -> Mediator& { return mediator(host); };
      sessions_.emplace_back(std::move(socket), ++accepted_, hosts, spaces_);
    } else {
      out_of_descriptors_ = errno == EMFILE && !sessions_.empty();
    }
  }

  Mediator& mediator(uint32_t host) {
    if (const uint32_t hosts = cluster_.scenario().fabric.hosts(); host >= hosts) {
      throw Error{fmt::format("there is no host {}: the fabric has 0 to {}", host, hosts - 1)};
    }
    if (std::ranges::count(attachments_, host, &Attachment::host) != 0) {
      throw Error{
          fmt::format("host {}'s NIC is a PCI function, which only its guest can use", host)};
    }
    return mediators_.try_emplace(host, cluster_, host, timeline_, first_psns_).first->second;
  }

  /// Does what is due, and returns when more will be.
  std::optional<Clock::time_point> work() {
    if (sessions_.remove_if([](const Session& session) { return session.ended(); }) != 0) {
      out_of_descriptors_ = false;
    }
    for (auto& [host, mediator] : mediators_) mediator.service();
    for (const auto& attachment : attachments_) attachment->service();
    bool again = false;
    for (Session& session : sessions_) again |= session.catch_up() || session.ended();
    if (again || any(&Mediator::needs_service)) return Clock::now();
    if (outside_ != nullptr) return advance_outside();
    if (any(&Mediator::has_clients) || std::ranges::any_of(attachments_, &Attachment::in_use)) {
      return timeline_.advance(any(&Mediator::busy) ||
                               std::ranges::any_of(attachments_, &Attachment::busy));
    }
    timeline_.stand_still();
    return std::nullopt;
  }

  Clock::time_point advance_outside() {
    const Clock::time_point due = outside_->advance(timeline_.take_activity());
    return any(&Mediator::needs_service) ? Clock::now() : due;
  }

  bool any(bool (Mediator::*holds)() const) const {
    return std::ranges::any_of(mediators_,
                               [holds](const auto& entry) { return (entry.second.*holds)(); });
  }

  void before_sleeping() {
    if (AccessLog* log = cluster_.log()) log->flush();
    if (Clock::now() < next_report_) return;
    next_report_ = Clock::now() + std::chrono::seconds{1};
    report_violations();
  }

  void report_violations() {
    for (const std::string& line : cluster_.violations()) {
      if (reported_.insert(line).second) tell_user("violation: " + line);
    }
  }

  Descriptor signals_ = catch_signals();
  Listener listener_;  // Before the cluster, whose files may be those of a server already there.
  Cluster cluster_;
  Outside* outside_;
  Timeline timeline_{cluster_};
  Attachments attachments_;
  FirstPsns first_psns_;
  std::map<uint32_t, Mediator> mediators_;
  AddressSpaces spaces_;
  std::list<Session> sessions_;
  std::vector<pollfd> polled_;
  uint32_t accepted_ = 0;
  bool out_of_descriptors_ = false;
  std::set<std::string> reported_;
  Clock::time_point next_report_;
};

}  // namespace

void serve(const Scenario& scenario, const ClusterOptions& options,
           const std::filesystem::path& socket, const std::function<void()>& on_ready,
           Outside* outside, Attachments attachments) {
  allow_many_descriptors();
  Server server{scenario, options, socket, outside, std::move(attachments)};
  on_ready();
  server.run();
}

}  // namespace mrc::sim
