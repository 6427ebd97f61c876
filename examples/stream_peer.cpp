// The far end of `mrcctl stream`, or of another copy of itself. It exchanges nothing with its peer
// beforehand: each end is given the other's numbers by hand, and the defaults match.
//
//   mrcsim exec --socket /tmp/mrc.sock --host 0 -- stream_peer fd00::b --send 65536 --receive 65536
//
// It writes a board's test pattern to the peer's region, and checks what arrives in its own.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <map>
#include <string_view>
#include <thread>
#include <vector>

#include "mrc/driver.hpp"
#include "mrc/layout/instrument.hpp"

namespace {

using namespace std::chrono_literals;
using mrc::layout::instrument::kPatternBytes;

constexpr const char* kUsage =
    "Usage: stream_peer PEER [--send BYTES] [--receive BYTES] [--qp N] [--psn N] [--key N]\n"
    "         [--peer-qp N] [--peer-psn N] [--peer-key N] [--peer-address N]\n"
    "Numbers are decimal, or hexadecimal after 0x. A PSN is the first that its end sends.\n"
    "With --receive it runs until SIGINT or SIGTERM, since the peer may need its answers.\n";

volatile std::sig_atomic_t interrupted = 0;

class Options {
 public:
  /// False unless the option exists and its value fits.
  bool take(std::string_view name, std::string_view text) {
    const auto option = options_.find(name);
    const bool hex = text.starts_with("0x");
    uint64_t value = 0;
    const auto [end, error] =
        std::from_chars(text.begin() + (hex ? 2 : 0), text.end(), value, hex ? 16 : 10);
    if (option == options_.end() || error != std::errc{} || end != text.end()) return false;
    option->second.value = value;
    return value <= option->second.most;
  }
  [[nodiscard]] uint64_t wide(std::string_view name) const { return options_.at(name).value; }
  uint32_t operator[](std::string_view name) const { return static_cast<uint32_t>(wide(name)); }

 private:
  struct Option {
    uint64_t value;
    uint64_t most = UINT32_MAX;
  };

  std::map<std::string_view, Option> options_{{"--send", {0, kPatternBytes}},
                                              {"--receive", {0, kPatternBytes}},
                                              {"--qp", {0x101}},
                                              {"--psn", {0}},
                                              {"--key", {0x101}},
                                              {"--peer-qp", {0x101}},
                                              {"--peer-psn", {0}},
                                              {"--peer-key", {0x101}},
                                              {"--peer-address", {0, UINT64_MAX}}};
};

std::byte pattern(uint32_t offset) {
  return std::byte{mrc::layout::instrument::pattern_byte(offset)};
}

class End {
 public:
  End(mrc::Device& device, const Options& options)
      : options_{options},
        outbox_(options["--send"]),
        inbox_(options["--receive"]),
        nic_{device},
        qp_{domain_, cq_, cq_, {.number = options["--qp"]}} {
    for (uint32_t i = 0; i < outbox_.size(); ++i) outbox_[i] = pattern(i);
    for (uint32_t i = 0; i < inbox_.size(); ++i) inbox_[i] = ~pattern(i);
    if (!inbox_.empty()) {
      target_.emplace(domain_, inbox_,
                      mrc::RegionOptions{.remote_write = true, .iova = 0, .key = options["--key"]});
    }
  }

  void connect(const std::string& peer) {
    const mrc::Connection connection{.peer_address = mrc::parse_ip_address(peer),
                                     .peer_qpn = options_["--peer-qp"],
                                     .send = {.first_psn = options_["--psn"]},
                                     .receive = {.first_psn = options_["--peer-psn"]}};
    qp_.connect(connection);
    std::printf("qp=%#x psn=%u key=%#x address=0 bytes=%zu mtu=%u\n", qp_.number(),
                options_["--psn"], options_["--key"], inbox_.size(),
                nic_.settings_for(qp_.number(), connection).mtu);
  }

  bool send() {
    if (outbox_.empty()) return true;
    while (nic_.links_up() == 0 && interrupted == 0) std::this_thread::sleep_for(100ms);
    const mrc::MemoryRegion source{domain_, outbox_};
    const auto began = std::chrono::steady_clock::now();
    (void)qp_.post_send({.gather = {source.slice(0, outbox_.size())},
                         .remote_address = options_.wide("--peer-address"),
                         .remote_key = options_["--peer-key"]});
    cq_.arm();
    mrc::Completion completion;
    while (cq_.poll({&completion, 1}) == 0) {
      if (interrupted != 0) return false;
      nic_.wait_for_event(100ms);
      while (nic_.next_async_event()) continue;
    }
    if (completion.status != mrc::CompletionStatus::kSuccess) {
      throw mrc::Error{std::string{"the write failed with "} + name_of(completion.status)};
    }
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
    std::printf("sent=%zu wall_seconds=%.3f\n", outbox_.size(), wall.count());
    return true;
  }

  /// Reports as soon as every byte is right, and at the end if they then are not.
  bool receive() {
    if (inbox_.empty()) return true;
    for (uint32_t right = 0; interrupted == 0; std::this_thread::sleep_for(50ms)) {
      if (right == inbox_.size()) continue;
      while (right < inbox_.size() && inbox_[right] == pattern(right)) ++right;
      if (right == inbox_.size()) check();
    }
    for (uint32_t i = 0; i < inbox_.size(); ++i) {
      if (inbox_[i] != pattern(i)) return check();
    }
    return reported_ || check();
  }

 private:
  bool check() {
    size_t right = 0;
    size_t wrong = 0;
    for (uint32_t i = 0; i < inbox_.size(); ++i) {
      right += inbox_[i] == pattern(i) ? 1 : 0;
      wrong += inbox_[i] != pattern(i) && inbox_[i] != ~pattern(i) ? 1 : 0;
    }
    std::printf("received=%zu wrong_bytes=%zu missing_bytes=%zu\n", right, wrong,
                inbox_.size() - right - wrong);
    reported_ = true;
    return right == inbox_.size();
  }

  Options options_;
  std::vector<std::byte> outbox_;
  std::vector<std::byte> inbox_;  // A byte that has not come is the pattern's complement.
  mrc::Nic nic_;
  mrc::ProtectionDomain domain_{nic_};
  std::optional<mrc::MemoryRegion> target_;
  mrc::CompletionQueue cq_{nic_, 1};
  mrc::QueuePair qp_;
  bool reported_ = false;
};

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  bool understood = argc >= 4 && argc % 2 == 0;
  for (int i = 2; understood && i < argc; i += 2) understood = options.take(argv[i], argv[i + 1]);
  if (!understood) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });

  const std::unique_ptr<mrc::Device> device = mrc::open_device();
  if (!device) throw mrc::Error{"there is no NIC: run it under `mrcsim exec`"};
  End end{*device, options};
  end.connect(argv[1]);
  const bool sent = end.send();
  return end.receive() && sent ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "stream_peer: %s\n", error.what());
  return 1;
}
