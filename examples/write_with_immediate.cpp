// One RDMA write with an immediate, between two simulated hosts. Apart from the Cluster, which
// supplies the NICs and exchanges the QPs' parameters, every call is the driver's.
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>

#include "mrc/driver.hpp"
#include "sim/run/cluster.hpp"

namespace {

constexpr uint32_t kSender = 0;
constexpr uint32_t kReceiver = 5;
constexpr uint32_t kImmediate = 42;

mrc::Completion wait_for_success(mrc::sim::Cluster& cluster, mrc::CompletionQueue& cq) {
  mrc::Completion completion;
  const auto polled = [&] { return cq.poll({&completion, 1}) == 1; };
  if (!cluster.run_until(polled, mrc::sim::kMillisecond)) throw std::runtime_error{"timed out"};
  if (completion.status != mrc::CompletionStatus::kSuccess) {
    throw std::runtime_error{name_of(completion.status)};
  }
  return completion;
}

void write_greeting() {
  mrc::sim::Cluster cluster{mrc::sim::parse_scenario("")};

  std::string source = "Hello across eight planes";
  const mrc::MemoryRegion source_region{cluster.domain(kSender),
                                        std::as_writable_bytes(std::span{source})};
  mrc::CompletionQueue send_cq{cluster.driver(kSender), 16};
  mrc::QueuePair sender{cluster.domain(kSender), send_cq, send_cq};

  std::string destination(source.size(), '?');
  const mrc::MemoryRegion destination_region{cluster.domain(kReceiver),
                                             std::as_writable_bytes(std::span{destination}),
                                             {.remote_write = true}};
  mrc::CompletionQueue receive_cq{cluster.driver(kReceiver), 16};
  mrc::QueuePair receiver{cluster.domain(kReceiver), receive_cq, receive_cq};

  cluster.connect({kSender, sender}, {kReceiver, receiver});
  const mrc::SendRequest write{.gather = {source_region.slice(0, source.size())},
                               .remote_address = destination_region.address(),
                               .remote_key = destination_region.key(),
                               .immediate = kImmediate};
  if (!receiver.post_receive(0) || !sender.post_send(write)) {
    throw std::runtime_error{"a queue is full"};
  }

  const mrc::Completion received = wait_for_success(cluster, receive_cq);
  if (destination != source || received.immediate != kImmediate) {
    throw std::runtime_error{"the message changed on its way"};
  }
  wait_for_success(cluster, send_cq);
  for (const std::string& violation : cluster.violations()) throw std::runtime_error{violation};
  std::cout << "Received \"" << destination << "\" with immediate " << received.immediate << '\n';
}

}  // namespace

int main() {
  try {
    write_greeting();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
