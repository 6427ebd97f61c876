#include "bench/serve_benchmark.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <stdexcept>

#include "mrc/socket_device.hpp"
#include "sim/run/run.hpp"
#include "sim/serve/server.hpp"

namespace mrc::sim {
namespace {

double cpu_seconds() {
  double seconds = 0;
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      seconds += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    }
  }
  return seconds;
}

Cost cost_of(const std::function<void()>& job) {
  const auto began = std::chrono::steady_clock::now();
  const double cpu_before = cpu_seconds();
  job();
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
  return {wall.count(), cpu_seconds() - cpu_before};
}

/// A server in a child process, with its socket in a folder of its own.
class ChildServer {
 public:
  explicit ChildServer(const Scenario& scenario) {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error{"cannot make " + folder_};
    id_ = fork();
    if (id_ == 0) become_server(scenario);
    int status = 0;
    if (id_ < 0 || waitpid(id_, &status, WUNTRACED) != id_ || !WIFSTOPPED(status)) {
      rmdir(folder_.c_str());
      throw std::runtime_error{"the server did not start"};
    }
    kill(id_, SIGCONT);
  }
  ChildServer(const ChildServer&) = delete;
  ChildServer& operator=(const ChildServer&) = delete;
  ~ChildServer() {
    kill(id_, SIGTERM);
    waitpid(id_, nullptr, 0);
    rmdir(folder_.c_str());
  }

  [[nodiscard]] std::string socket() const { return folder_ + "/socket"; }

 private:
  [[noreturn]] void become_server(const Scenario& scenario) const {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    try {
      serve(scenario, {}, socket(), [] { raise(SIGSTOP); });  // Which tells the parent.
      _exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
  }

  std::string folder_ = std::filesystem::temp_directory_path() / "mrcbench.XXXXXX";
  pid_t id_ = -1;
};

constexpr uint32_t kDepth = 128;  // As in perftest.

struct End {
  End(const std::string& socket, uint32_t host, uint64_t bytes)
      : device{socket, host}, words(bytes / sizeof(uint64_t)) {}

  void connect(const End& peer) {
    Connection connection = device.info().connection;
    connection.peer_address = peer.device.info().address();
    connection.peer_qpn = peer.qp.number();
    qp.connect(connection);
  }

  SocketDevice device;
  std::vector<uint64_t> words;
  Nic nic{device};
  ProtectionDomain domain{nic};
  MemoryRegion region{domain, std::as_writable_bytes(std::span{words}), {.remote_write = true}};
  CompletionQueue cq{nic, kDepth};
  QueuePair qp{domain, cq, cq, {.send_depth = kDepth}};
};

void write_as_client(const std::string& socket, const Flow& flow) {
  End sender{socket, flow.src, flow.size};
  End receiver{socket, flow.dst, flow.size};
  sender.connect(receiver);
  receiver.connect(sender);
  std::iota(sender.words.begin(), sender.words.end(), 1);
  const GatherEntry target = receiver.region.slice(0, flow.size);
  bool written = true;
  for (uint64_t posted = 0, completed = 0; written && completed != flow.count;) {
    while (posted != flow.count &&
           sender.qp.post_send({.gather = {sender.region.slice(0, flow.size)},
                                .remote_address = target.address,
                                .remote_key = target.key})) {
      ++posted;
    }
    sender.cq.arm(false);
    written = sender.nic.wait_for_event(std::chrono::minutes{10}) &&
              sender.nic.next_completion_event() != nullptr;
    for (Completion completion; sender.cq.poll({&completion, 1}) == 1; ++completed) {
      written &= completion.status == CompletionStatus::kSuccess;
    }
  }
  if (!written || sender.words != receiver.words) {
    throw std::runtime_error{"the write through serve did not arrive whole"};
  }
}

}  // namespace

Cost write_directly(const Scenario& scenario) {
  return cost_of([&] {
    const Result result = run_scenario(scenario, {});
    if (!result.succeeded()) throw std::runtime_error{summarize(scenario, result)};
  });
}

Cost write_through_serve(const Scenario& scenario) {
  return cost_of([&] { write_as_client(ChildServer{scenario}.socket(), scenario.flows.front()); });
}

}  // namespace mrc::sim
