// Two hosts with a connected QP, for tests that use the driver directly.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "tests/sim/run/scenario_runs.hpp"

namespace mrc::sim {

/// One host's end: a buffer, its region, a CQ and a QP.
struct End {
  static constexpr size_t kBytes = 256 * 1024;

  End(Cluster& cluster, uint32_t index, uint32_t cq_capacity)
      : host{index}, bytes(kBytes), cq{cluster.driver(index), cq_capacity} {
    region.emplace(cluster.domain(host), bytes, RegionOptions{.remote_write = true});
    qp = std::make_unique<QueuePair>(cluster.domain(host), cq, cq);
  }

  /// Makes the first bytes differ from zero and from their neighbours.
  void fill(size_t length) {
    for (size_t i = 0; i < length; ++i) bytes[i] = std::byte(1 + i % 251);
  }

  /// The start of the region, which must not have been reset.
  [[nodiscard]] GatherEntry slice(uint32_t length) const {
    return region->slice(0, length);  // NOLINT(bugprone-unchecked-optional-access)
  }

  uint32_t host;
  std::vector<std::byte> bytes;
  std::optional<MemoryRegion> region;
  CompletionQueue cq;
  std::unique_ptr<QueuePair> qp;
};

class TwoHosts : public OnProfile {
 protected:
  explicit TwoHosts(uint32_t receiver_cq_capacity = 256)
      : cluster_{scenario(
            {"transport.retries=3", "transport.window=512", "transport.max_wimm=32"})},
        sender_{cluster_, 0, 256},
        receiver_{cluster_, 5, receiver_cq_capacity},
        local_{sender_.slice(0)},
        remote_{receiver_.slice(0)} {
    sender_.fill(End::kBytes);
    connect();
    cluster_.start();
  }

  void TearDown() override { EXPECT_EQ(cluster_.violations(), std::vector<std::string>{}); }

  void connect() { cluster_.connect({sender_.host, *sender_.qp}, {receiver_.host, *receiver_.qp}); }

  /// Copies part of the sender's buffer to the same place in the receiver's.
  [[nodiscard]] SendRequest write(uint64_t id, uint64_t offset, uint32_t length) const {
    return {.id = id,
            .gather = {GatherEntry{local_.address + offset, length, local_.key}},
            .remote_address = remote_.address + offset,
            .remote_key = remote_.key};
  }

  void post(const std::vector<SendRequest>& requests) {
    ASSERT_EQ(sender_.qp->post_send(requests), requests.size());
  }

  void settle() { cluster_.run_for(20 * cluster_.scenario().transport.timeout()); }

  /// The statuses of all completions that come, which must be for the ids 0, 1, 2 and so on.
  std::vector<CompletionStatus> statuses(End& end) {
    settle();
    std::vector<CompletionStatus> all;
    for (Completion completion; end.cq.poll({&completion, 1}) == 1;) {
      EXPECT_EQ(completion.id, all.size());
      all.push_back(completion.status);
    }
    return all;
  }

  [[nodiscard]] bool arrived(size_t offset, size_t length) const {
    return std::ranges::equal(std::span{sender_.bytes}.subspan(offset, length),
                              std::span{receiver_.bytes}.subspan(offset, length));
  }

  [[nodiscard]] bool untouched(size_t offset, size_t length) const {
    return std::ranges::all_of(std::span{receiver_.bytes}.subspan(offset, length),
                               [](std::byte byte) { return byte == std::byte{}; });
  }

  void fail_memory(End& end, size_t offset) {
    HostMemory& memory = cluster_.host(end.host).memory();
    memory.fail(memory.address_of(&end.bytes[offset]), 1);
  }

  std::optional<EventKind> next_event(const End& end) {
    const std::optional<AsyncEvent> event = cluster_.driver(end.host).next_async_event();
    return event ? std::optional{event->kind} : std::nullopt;
  }

  Cluster cluster_;
  End sender_;
  End receiver_;
  GatherEntry local_;
  GatherEntry remote_;
};

}  // namespace mrc::sim
