#include <gtest/gtest.h>

#include <chrono>

#include "mrc/driver.hpp"
#include "tests/sim/systemc/benches.hpp"

namespace mrc::systemc {
namespace {

using Buffers = std::array<std::vector<std::byte>, 2>;
using sc_core::sc_time;

constexpr size_t kBytes = 48 * 1024;
constexpr uint32_t kLargeWrite = 40'001;

/// A connected QP on one of a bench's NICs.
struct End {
  End(Bench& bench, uint8_t host, std::vector<std::byte>& buffer)
      : nic{bench.device(host)}, region{domain, buffer, {.remote_write = true}} {
    NetworkConfig network{.address = address_of(host)};
    for (uint32_t port = 0; port < nic.limits().ports; ++port) {
      network.ports.push_back({mac(host, port), mac(1 - host, port)});
    }
    nic.configure_network(network);
    // Both NICs have run the same commands, so their QPs have the same number.
    qp.connect({.peer_address = address_of(1 - host), .peer_qpn = qp.number()});
  }

  static IpAddress address_of(int host) {
    return parse_ip_address("2001:db8::" + std::to_string(host + 1));
  }
  static MacAddress mac(int host, uint32_t port) {
    return {2, 0, 0, 0, static_cast<uint8_t>(port), static_cast<uint8_t>(host)};
  }

  /// Copies part of its buffer to the same place in the peer's.
  void write(End& peer, uint64_t offset, uint32_t length) {
    EXPECT_TRUE(peer.qp.post_receive(0));
    EXPECT_TRUE(qp.post_send({.gather = {region.slice(offset, length)},
                              .remote_address = peer.region.address() + offset,
                              .remote_key = peer.region.key(),
                              .immediate = length}));
  }

  CompletionStatus next_status() {
    Completion completion;
    while (cq.poll({&completion, 1}) == 0) {
      cq.arm();
      if (!nic.wait_for_event(std::chrono::milliseconds{50})) throw Error{"no completion came"};
      while (nic.next_completion_event() != nullptr || nic.next_async_event()) {
      }
    }
    return completion.status;
  }

  Nic nic;
  ProtectionDomain domain{nic};
  MemoryRegion region;
  CompletionQueue cq{nic, 16};
  QueuePair qp{domain, cq, cq};
};

void fill(Buffers& buffers) {
  for (size_t host = 0; host < 2; ++host) {
    buffers[host].resize(kBytes);
    for (size_t i = 0; i < kBytes; ++i) buffers[host][i] = std::byte(i % 251 + host);
  }
}

/// Leaves the buffers the same, and returns when each completion was seen.
std::vector<Time> write_both_ways(Bench& bench, Buffers& buffers) {
  fill(buffers);
  bench.sleep(sim::kMillisecond);
  End first{bench, 0, buffers[0]};
  End second{bench, 1, buffers[1]};
  first.write(second, 0, 3);
  first.write(second, 3, kLargeWrite);
  second.write(first, 3 + kLargeWrite, kBytes - 3 - kLargeWrite);

  std::vector<Time> times;
  for (End* end : {&second, &second, &second, &first, &first, &first}) {
    EXPECT_EQ(end->next_status(), CompletionStatus::kSuccess);
    times.push_back(bench.now());
  }
  EXPECT_TRUE(buffers[0] == buffers[1]);
  EXPECT_GT(first.nic.counter("tx_resent"), 0);
  return times;
}

sim::Scenario scenario_of(const std::string& profile) {
  return sim::parse_scenario("", {"nic.profile=" + profile});
}

int warnings(const char* type) {
  return sc_core::sc_report_handler::get_count(type, sc_core::SC_WARNING);
}

class Systemc : public testing::Test {
 protected:
  // A context can be elaborated only once.
  Systemc() {
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = new sc_core::sc_simcontext;
    sc_core::sc_report_handler::initialize();
  }

  static sim::Profile small_profile() { return scenario_of("2x1g").profile; }

  /// The status of one write, with the DMA of `host` refused if `refuse` says so.
  CompletionStatus write_with_faulty_dma(size_t host, bool (*refuse)(bool write, size_t bytes)) {
    SystemcBench bench{small_profile()};
    bench.sides[host].allow_dma = [=](const tlm::tlm_generic_payload& payload) {
      return !refuse(payload.is_write(), payload.get_data_length());
    };
    CompletionStatus status{};
    SystemcBench::run([&] {
      fill(buffers_);
      End first{bench, 0, buffers_[0]};
      End second{bench, 1, buffers_[1]};
      first.write(second, 0, 1000);
      status = first.next_status();
    });
    return status;
  }

  Buffers buffers_;
};

class SystemcProfile : public Systemc, public testing::WithParamInterface<const char*> {};

TEST_P(SystemcProfile, FramesAndCompletionsEqualThoseOfThePlainHarness) {
  const sim::Scenario scenario = scenario_of(GetParam());
  PlainBench plain{scenario};
  const std::vector<Time> expected = write_both_ways(plain, buffers_);

  SystemcBench bench{scenario.profile};
  SystemcBench::run([&] { EXPECT_EQ(write_both_ways(bench, buffers_), expected); });
  for (size_t host = 0; host < 2; ++host) {
    EXPECT_GT(plain.records[host].frames[0].size(), 0);
    EXPECT_GT(plain.records[host].writes.size(), 3);
    EXPECT_EQ(bench.records[host].frames, plain.records[host].frames);
    EXPECT_EQ(bench.records[host].writes, plain.records[host].writes);
  }
  EXPECT_EQ(warnings(NicModule::kReportType) + warnings(TlmDevice::kReportType), 0);
}

INSTANTIATE_TEST_SUITE_P(All, SystemcProfile, testing::Values("2x1g", "1x100g", "8x100g", "4x200g"),
                         [](const auto& row) { return row.param; });

TEST_F(Systemc, AnIdleNicMakesNoEvents) {
  SystemcBench bench{small_profile()};
  SystemcBench::run([&] {
    fill(buffers_);
    End first{bench, 0, buffers_[0]};
    End second{bench, 1, buffers_[1]};
    first.write(second, 0, 100);
    EXPECT_EQ(first.next_status(), CompletionStatus::kSuccess);
    bench.sleep(100 * sim::kMillisecond);

    const uint64_t cycles = bench.sides[0].nic.cycles_evaluated();
    const uint64_t deltas = sc_core::sc_delta_count();
    bench.sleep(10 * sim::kSecond);
    EXPECT_EQ(bench.sides[0].nic.cycles_evaluated(), cycles);
    EXPECT_EQ(sc_core::sc_delta_count(), deltas + 1);  // This thread's own.

    first.write(second, 0, 100);
    EXPECT_EQ(first.next_status(), CompletionStatus::kSuccess);
  });
}

TEST_F(Systemc, WorksWithACoarseResolutionAndAMemoryThatWaits) {
  sc_core::sc_set_time_resolution(1, sc_core::SC_NS);
  SystemcBench bench{small_profile()};
  for (SystemcBench::Side& side : bench.sides) {
    side.allow_dma = [](const tlm::tlm_generic_payload&) {
      sc_core::wait(100, sc_core::SC_NS);
      return true;
    };
  }
  SystemcBench::run([&] { write_both_ways(bench, buffers_); });
}

TEST_F(Systemc, TheNicFollowsItsLinkSignal) {
  SystemcBench bench{small_profile()};
  SystemcBench::run([&] {
    Nic nic{bench.device(0)};
    EXPECT_EQ(nic.links_up(), 0b11);
    bench.sides[0].first_link.write(false);
    EXPECT_EQ(nic.links_up(), 0b10);
    bench.sides[0].first_link.write(true);
    EXPECT_EQ(nic.links_up(), 0b11);
  });
}

TEST_F(Systemc, APortWithNoCableHasNoLink) {
  NicModule nic{"nic", {.profile = "2x1g"}};
  TlmDevice device{"device"};
  device.connect(nic);
  nic.ports[1].tx.bind(nic.ports[1].rx);
  SystemcBench::run([&] { EXPECT_EQ(Nic{device}.links_up(), 0b10); });
}

/// A read of one word, until a test changes it.
struct Access {
  explicit Access(uint64_t address, unsigned length = 4) {
    payload.set_read();
    payload.set_address(address);
    payload.set_data_ptr(reinterpret_cast<uint8_t*>(words.data()));
    payload.set_data_length(length);
    payload.set_streaming_width(length);
  }

  template <typename Socket>
  tlm::tlm_response_status on(Socket& socket) {
    socket->b_transport(payload, delay);
    return payload.get_response_status();
  }

  std::array<uint32_t, 2> words{};
  tlm::tlm_generic_payload payload;
  sc_time delay;
};

TEST_F(Systemc, BadRegisterAccessesGetErrorResponses) {
  SystemcBench bench{small_profile()};
  auto& socket = bench.sides[0].device.registers;
  SystemcBench::run([&] {
    for (const uint64_t address : {uint64_t{2}, NicModule::kRegisterBytes, uint64_t{1} << 32}) {
      EXPECT_EQ(Access{address}.on(socket), tlm::TLM_ADDRESS_ERROR_RESPONSE) << address;
    }
    for (const unsigned length : {0, 1, 8}) {
      EXPECT_EQ(Access(0, length).on(socket), tlm::TLM_BURST_ERROR_RESPONSE) << length;
    }
    Access streamed{0};
    streamed.payload.set_streaming_width(2);
    EXPECT_EQ(streamed.on(socket), tlm::TLM_BURST_ERROR_RESPONSE);
    Access masked{0};
    uint8_t enable = 0;
    masked.payload.set_byte_enable_ptr(&enable);
    masked.payload.set_byte_enable_length(1);
    EXPECT_EQ(masked.on(socket), tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
    Access ignored{0};
    ignored.payload.set_command(tlm::TLM_IGNORE_COMMAND);
    EXPECT_EQ(ignored.on(socket), tlm::TLM_COMMAND_ERROR_RESPONSE);
    EXPECT_EQ(bench.now(), 0);

    // The RTL itself refuses firmware's registers. A write is posted, so it only warns.
    EXPECT_EQ(Access{layout::kQpsAddr}.on(socket), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    bench.device(0).write_register(layout::kQpsAddr, 1);
    EXPECT_THROW(bench.device(0).read_register(layout::kQpsAddr), Error);
    EXPECT_EQ(warnings(NicModule::kReportType), 3);

    Access late{layout::kDeviceIdentityAddr};
    late.delay = sc_time{1, sc_core::SC_MS};
    EXPECT_EQ(late.on(socket), tlm::TLM_OK_RESPONSE);
    EXPECT_EQ(late.words[0], 0x4D52'4331);
    EXPECT_GT(bench.now(), sim::kMillisecond);
  });
}

TEST_F(Systemc, EachOfSeveralReadersGetsItsOwnAnswer) {
  SystemcBench bench{small_profile()};
  uint32_t ports = 0;
  sc_core::sc_spawn([&] { ports = bench.device(0).read_register(layout::kDevicePortsAddr); });
  SystemcBench::run(
      [&] { EXPECT_EQ(bench.device(0).read_register(layout::kDevicePortMbpsAddr), 1000); });
  EXPECT_EQ(ports, 2);
}

TEST_F(Systemc, BadFramesAndStrayDmaGetErrorResponses) {
  SystemcBench bench{small_profile()};
  SystemcBench::Side& side = bench.sides[0];
  SystemcBench::run([&] {
    EXPECT_EQ(Access{0}.on(side.cables[0].out), tlm::TLM_COMMAND_ERROR_RESPONSE);
    Access empty{0, 0};
    empty.payload.set_write();
    EXPECT_EQ(empty.on(side.cables[0].out), tlm::TLM_BURST_ERROR_RESPONSE);

    alignas(8) std::array<uint32_t, 1> word{7};
    const uint64_t address = side.device.map(std::as_writable_bytes(std::span{word}));
    Access mapped{address};
    EXPECT_EQ(mapped.on(side.bus.out), tlm::TLM_OK_RESPONSE);
    EXPECT_EQ(mapped.words[0], 7);
    Access beyond{address, 8};
    beyond.payload.set_write();
    EXPECT_EQ(beyond.on(side.bus.out), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    side.device.unmap(address);
    EXPECT_EQ(Access{address}.on(side.bus.out), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    EXPECT_EQ(word[0], 7);
    EXPECT_EQ(warnings(TlmDevice::kReportType), 2);
  });
}

// Only payload comes in bursts of more than a send request's 128 bytes.
TEST_F(Systemc, ARefusedDmaReadFailsTheRequest) {
  EXPECT_EQ(
      write_with_faulty_dma(0, [](bool write, size_t bytes) { return !write && bytes > 128; }),
      CompletionStatus::kLocalAccessError);
}

TEST_F(Systemc, ARefusedDmaWriteFailsThePeersRequest) {
  EXPECT_EQ(write_with_faulty_dma(1, [](bool write, size_t bytes) { return write && bytes > 128; }),
            CompletionStatus::kRemoteOperationError);
}

TEST_F(Systemc, BadOptionsAreRefused) {
  EXPECT_THROW(NicModule("nic", {.profile = "3x1g"}), Error);
  EXPECT_THROW(TlmDevice("device", {.dma_address_bits = 64}), Error);
}

}  // namespace
}  // namespace mrc::systemc

// The SystemC library needs this, even if the linker takes GoogleTest's main() and not its own.
int sc_main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
