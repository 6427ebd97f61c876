// Two NICs in a SystemC platform, cabled back to back. One writes a buffer to the other.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <span>
#include <stdexcept>
#include <systemc>
#include <vector>

#include "mrc/driver.hpp"
#include "mrc/systemc/nic_module.hpp"
#include "mrc/systemc/tlm_device.hpp"

namespace {

constexpr size_t kBytes = 64 * 1024;
constexpr uint32_t kImmediate = 42;

mrc::IpAddress address_of(uint8_t host) {
  mrc::IpAddress address = mrc::parse_ip_address("2001:db8::");
  address.back() = host;
  return address;
}

/// What one host's software holds.
struct End {
  End(mrc::Device& device, uint8_t self, uint8_t peer) : nic{device} {
    mrc::NetworkConfig network{.address = address_of(self)};
    for (uint32_t port = 0; port < nic.limits().ports; ++port) {
      const auto plane = static_cast<uint8_t>(port);
      network.ports.push_back({{2, 0, 0, 0, plane, self}, {2, 0, 0, 0, plane, peer}});
    }
    nic.configure_network(network);
  }

  void connect(uint8_t peer, uint32_t peer_qpn) {
    qp.connect(
        {.peer_address = address_of(peer), .peer_qpn = peer_qpn, .routing = mrc::Routing::kEcmp});
  }

  mrc::Completion wait_for_success() {
    cq.arm();
    mrc::Completion completion;
    if (!nic.wait_for_event(std::chrono::milliseconds{10}) || cq.poll({&completion, 1}) == 0) {
      throw std::runtime_error{"no completion came"};
    }
    if (completion.status != mrc::CompletionStatus::kSuccess) {
      throw std::runtime_error{name_of(completion.status)};
    }
    return completion;
  }

  std::vector<std::byte> buffer{kBytes};
  mrc::Nic nic;
  mrc::ProtectionDomain domain{nic};
  mrc::MemoryRegion region{domain, buffer, {.remote_write = true}};
  mrc::CompletionQueue cq{nic, 16};
  mrc::QueuePair qp{domain, cq, cq};
};

class Platform : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Platform);

  explicit Platform(const sc_core::sc_module_name& name) : sc_module{name} {
    host1_.connect(nic1_);
    host2_.connect(nic2_);
    for (size_t port = 0; port < nic1_.ports.size(); ++port) {
      nic1_.ports[port].connect(nic2_.ports[port]);
    }
    SC_THREAD(software);
  }

 private:
  void software() {
    End sender{host1_, 1, 2};
    End receiver{host2_, 2, 1};
    sender.connect(2, receiver.qp.number());
    receiver.connect(1, sender.qp.number());
    for (size_t i = 0; i < kBytes; ++i) sender.buffer[i] = std::byte(1 + i % 251);

    const double began = sc_core::sc_time_stamp().to_seconds();
    const mrc::SendRequest write{.gather = {sender.region.slice(0, kBytes)},
                                 .remote_address = receiver.region.address(),
                                 .remote_key = receiver.region.key(),
                                 .immediate = kImmediate};
    if (!receiver.qp.post_receive(0) || !sender.qp.post_send(write)) {
      throw std::runtime_error{"a queue is full"};
    }
    if (receiver.wait_for_success().immediate != kImmediate || receiver.buffer != sender.buffer) {
      throw std::runtime_error{"the message changed on its way"};
    }
    sender.wait_for_success();
    const sc_core::sc_time took{sc_core::sc_time_stamp().to_seconds() - began, sc_core::SC_SEC};
    std::cout << "Wrote and checked " << kBytes << " bytes in " << took << " of simulated time\n";
  }

  mrc::systemc::NicModule nic1_{"nic1"};
  mrc::systemc::NicModule nic2_{"nic2"};
  mrc::systemc::TlmDevice host1_{"host1"};
  mrc::systemc::TlmDevice host2_{"host2"};
};

}  // namespace

// SystemC reports an exception from a process, and exits with 1.
int sc_main(int /*argc*/, char** /*argv*/) {
  Platform platform{"platform"};
  sc_core::sc_start();  // Returns by itself, since idle NICs make no events.
  return 0;
}
