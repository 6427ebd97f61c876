// One large RDMA write with an immediate, between two simulated hosts. Apart from the Cluster,
// which supplies the NICs and moves time, every call is the driver's. It gives the QPs no settings.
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
constexpr size_t kBytes = 16 << 20;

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

  const std::string greeting = "Hello across eight planes";
  std::string source;
  while (source.size() < kBytes) source += greeting;
  source.resize(kBytes);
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

  // Each end needs only the other's address and QP number.
  const auto address_of = [&](uint32_t host) {
    return cluster.host(host).description()->address();
  };
  sender.connect({.peer_address = address_of(kReceiver), .peer_qpn = receiver.number()});
  receiver.connect({.peer_address = address_of(kSender), .peer_qpn = sender.number()});

  cluster.start();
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

  const double nanoseconds = static_cast<double>(cluster.now()) / mrc::sim::kNanosecond;
  std::cout << "Received \"" << destination.substr(0, greeting.size()) << "\" with immediate "
            << received.immediate << '\n'
            << kBytes << " bytes at a simulated " << 8 * kBytes / nanoseconds << " Gb/s\n";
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
