// Clients that break the rules or die, and harm only themselves.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <random>

#include "mrc/serve_protocol.hpp"
#include "mrc/unix_socket.hpp"
#include "tests/sim/serve/raw_client.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

using Opcode = layout::CommandOpcode;
using Status = CommandStatus;
using protocol::Descriptor;
using protocol::Operation;
using protocol::Request;

/// Two good clients, on hosts 0 and 2, that must still work at the end.
class Isolation : public ServedFabric {
 protected:
  explicit Isolation(const std::string& scenario = kSmallFabric)
      : good_{(serve(scenario), socket()), 0}, peer_{socket(), 2} {
    good_.pair_with(peer_);
  }
  void TearDown() override {
    good_.fill();
    EXPECT_EQ(good_.write(5000), CompletionStatus::kSuccess);
    EXPECT_TRUE(peer_.holds(5000));
    EXPECT_EQ(good_.nic.next_async_event(), std::nullopt);
    ServedFabric::TearDown();
  }

  void expect_said(std::string_view text) {
    EXPECT_TRUE(eventually([&] { return server_said(text); })) << text << '\n' << server_output();
  }
  [[nodiscard]] Descriptor open_socket() const {
    Descriptor made = protocol::connect_to(socket());
    const Descriptor memory{open("/proc/self/mem", O_RDWR)};
    Request request{.operation = Operation::kOpen, .length = protocol::kVersion};
    protocol::send_all(made, protocol::bytes_of(request), memory.get());
    return made;
  }
  static std::string read_to_end(const Descriptor& socket) {
    std::string all;
    Descriptor passed;
    std::array<char, 4096> bytes{};
    for (ssize_t count = 0; (count = protocol::receive_some(socket, bytes, passed)) > 0;) {
      all.append(bytes.data(), count);
    }
    return all;
  }

  ServedEnd good_;
  ServedEnd peer_;
};

TEST_F(Isolation, RefusesCommandsOnAnothersObjects) {
  const CongestionProfile profile{good_.nic, good_.settings.nscc.value_or(NsccParameters{})};
  for (const bool controller : {false, true}) {
    RawClient raw{socket(), 0, controller};
    const uint32_t domain = raw.made(raw.run(Opcode::kCreateDomain, 0));
    const uint32_t cq = raw.made(raw.create_cq(raw.completions.address()));
    for (const Opcode opcode : {Opcode::kDestroyQp, Opcode::kFailQp, Opcode::kResetQp}) {
      EXPECT_EQ(raw.run(opcode, good_.qp.number()), Status::kNoSuchQp);
    }
    EXPECT_EQ(raw.run(Opcode::kDestroyKey, 0, {good_.card().buffer.key}), Status::kNoSuchKey);
    EXPECT_EQ(raw.run(Opcode::kDestroyCq, good_.cq.number()), Status::kNoSuchCq);
    EXPECT_EQ(raw.run(Opcode::kDestroyDomain, good_.domain.number()), Status::kNoSuchDomain);
    EXPECT_EQ(raw.run(Opcode::kDestroyProfile, profile.number()), Status::kNoSuchProfile);
    EXPECT_EQ(raw.create_key(good_.domain.number(), raw.sends.address(), 1), Status::kNoSuchDomain);
    EXPECT_EQ(raw.create_qp(good_.domain.number(), cq), Status::kNoSuchDomain);
    EXPECT_EQ(raw.create_qp(domain, good_.cq.number()), Status::kNoSuchCq);
    const layout::CongestionSettings shared{9000, true, profile.number()};
    EXPECT_EQ(
        raw.connect(raw.made(raw.create_qp(domain, cq)), {peer_.card().address}, shared.pack()),
        Status::kNoSuchProfile);

    EXPECT_EQ(raw.run(Opcode::kQueryQp, good_.qp.number()),
              controller ? Status::kOk : Status::kNoSuchQp);
    EXPECT_EQ(raw.run(Opcode::kDeny, layout::Denial{.uplink = 1}.pack()),
              controller ? Status::kOk : Status::kNotPermitted);
    EXPECT_EQ(raw.run(Opcode::kInspectQp, 0), controller ? Status::kOk : Status::kNotPermitted);
    EXPECT_EQ(raw.run(Opcode::kQueryDevice, 0), Status::kOk);
    if (!controller) {
      EXPECT_THROW(raw.device.watch_ev_events(), Error);
    }
  }
  // The denial has outlived its controller.
  EXPECT_THAT((std::array{good_.qp.query_ev({0, 0}).state, good_.qp.query_ev({0, 1}).state}),
              testing::Contains(layout::EvState::kDenied));
}

TEST_F(Isolation, RefusesDmaOutsideAClientsOwnMappings) {
  RawClient raw{socket(), 0};
  const uint32_t domain = raw.made(raw.run(Opcode::kCreateDomain, 0));
  const DmaMapping others{good_.device, good_.bytes};
  EXPECT_EQ(raw.create_key(domain, others.address(), 16), Status::kBadAddressRange);
  EXPECT_EQ(raw.create_cq(others.address()), Status::kBadAddressRange);
  EXPECT_EQ(raw.create_cq(raw.completions.address() + 16), Status::kBadAddressRange);
  EXPECT_EQ(raw.create_key(domain, raw.completions.address(), 257), Status::kBadAddressRange);
  EXPECT_EQ(raw.create_key(domain, raw.completions.address(), 256), Status::kOk);
  expect_said("create_key asks for DMA of 16 bytes");
  raw.device.unmap(others.address());
  expect_said("which it has not mapped");
  EXPECT_THROW(raw.device.map({static_cast<std::byte*>(nullptr), 1}), Error);
  EXPECT_THROW(raw.device.map({good_.bytes.data(), size_t{1} << 62}), Error);
}

TEST_F(Isolation, ReportsDmaToMemoryThatIsGone) {
  for (const bool from_process : {false, true}) {
    RawClient raw{socket(), 0};
    void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const uint64_t address = raw.device.map({static_cast<std::byte*>(page), 4096});
    const uint32_t domain = raw.made(raw.run(Opcode::kCreateDomain, 0));
    const uint32_t key = raw.made(raw.create_key(domain, address, 4096));
    const uint32_t qpn =
        raw.made(raw.create_qp(domain, raw.made(raw.create_cq(raw.completions.address()))));
    ServedEnd writer{socket(), 2};
    raw.made(raw.connect(qpn, writer.card()));
    writer.connect({raw.device.info().address(), qpn, {.key = key}});

    if (!from_process) raw.device.unmap(address);
    munmap(page, 4096);
    EXPECT_EQ(writer.write(8), CompletionStatus::kRemoteOperationError);
    expect_said(from_process ? "the process has no memory at" : "outside any mapping: the buffer");
  }
}

TEST_F(Isolation, ReportsAndIgnoresWrongRegisterWrites) {
  RawClient raw{socket(), 0};
  const uint32_t domain = raw.made(raw.run(Opcode::kCreateDomain, 0));
  const uint32_t qpn =
      raw.made(raw.create_qp(domain, raw.made(raw.create_cq(raw.completions.address()))));
  raw.ring(layout::kQpDoorbellsSendAddr, good_.qp.number(), 5);
  expect_said("doorbell on qp_doorbells[0].send, a QP that is dead or not its own");
  raw.ring(layout::kCqDoorbellsConsumerAddr, good_.cq.number(), 999);
  expect_said("a CQ that is dead or not its own");
  raw.ring(layout::kQpDoorbellsSendAddr, qpn, 2);
  expect_said("which is in the state init");
  raw.made(raw.connect(qpn, {peer_.card().address}));
  raw.ring(layout::kQpDoorbellsSendAddr, qpn, 18);
  expect_said("send ring overrun");
  raw.made(raw.run(Opcode::kDestroyQp, qpn));
  raw.ring(layout::kQpDoorbellsReceiveAddr, qpn, 2);
  expect_said("receive, a QP that is dead");
  raw.device.write_register(layout::kDeviceCommandProducerAddr, raw.producer + 9);
  expect_said("command ring overrun");
  raw.device.write_register(layout::kEventDoorbellsAsyncEventAddr, 1);
  expect_said("event_doorbells.async_event went from 0 to 1, past the 0 unread events");
  raw.device.write_register(layout::kQpsSendWindowAddr, 0);
  expect_said("write to qps[0].send_window, which no driver can write");
  EXPECT_EQ(raw.device.read_register(layout::kControlHardwareEventAddr), ~0U);
  expect_said("read of control.hardware_event");
}

TEST_F(Isolation, ReportsACompletionRingOverrun) {
  RawClient raw{socket(), 0};
  const uint32_t domain = raw.made(raw.run(Opcode::kCreateDomain, 0));
  const uint32_t qpn =
      raw.made(raw.create_qp(domain, raw.made(raw.create_cq(raw.completions.address()))));
  raw.ring(layout::kQpDoorbellsReceiveAddr, qpn, 40);
  raw.made(raw.run(Opcode::kFailQp, qpn));
  expect_said("completion ring overrun");
}

TEST_F(Isolation, DropsAClientThatSendsNonsense) {
  const auto refusal = [](const Descriptor& socket, Request request) {
    protocol::send_all(socket, protocol::bytes_of(request));
    return read_to_end(socket);
  };
  using testing::HasSubstr;
  const auto fresh = [this] { return protocol::connect_to(socket()); };
  EXPECT_THAT(refusal(fresh(), {Operation{77}}), HasSubstr("no operation 0x4d"));
  EXPECT_THAT(refusal(fresh(), {Operation::kRead}), HasSubstr("once, and first"));
  EXPECT_THAT(refusal(fresh(), {Operation::kOpen}), HasSubstr("different versions"));
  EXPECT_THAT(refusal(fresh(), {Operation::kOpen, 0, 0, protocol::kVersion}),
              HasSubstr("/proc/self/mem"));
  EXPECT_THAT(refusal(open_socket(), {Operation::kOpen}), HasSubstr("once, and first"));
}

TEST_F(Isolation, WaitsForNoClientThatStallsOrDoesNotRead) {
  Request request{Operation::kRead, 0, layout::kDeviceIdentityAddr};
  const Descriptor stalled = open_socket();
  protocol::send_all(stalled, protocol::bytes_of(request).first(10));
  const Descriptor deaf = open_socket();
  while (protocol::send_all(deaf, protocol::bytes_of(request))) {
  }
  expect_said("does not read its replies");
  EXPECT_EQ(good_.write(1), CompletionStatus::kSuccess);

  protocol::send_all(stalled, protocol::bytes_of(request).subspan(10));
  shutdown(stalled.get(), SHUT_WR);
  EXPECT_THAT(read_to_end(stalled), testing::EndsWith(std::string{"1CRM\0\0\0\0", 8}));
}

TEST_F(Isolation, AdmitsNoOtherUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  std::filesystem::permissions(path(""), std::filesystem::perms::all);
  const auto as_nobody = [this] {
    if (setuid(65'534) != 0) return 1;
    const Descriptor made = protocol::connect_to(socket());
    if (!made) return errno;
    return read_to_end(made).find("another user") == std::string::npos ? 2 : 0;
  };
  EXPECT_EQ(Process{as_nobody}.wait(), EACCES);
  std::filesystem::permissions(socket(), std::filesystem::perms::all);
  EXPECT_EQ(Process{as_nobody}.wait(), 0);
}

TEST_F(Isolation, KeepsTheChildOfAForkOffItsParentsDevice) {
  EXPECT_EQ(Process{[this] { return good_.nic.links_up(); }}.wait(), 99);
}

class SmallNic : public Isolation {
 protected:
  SmallNic() : Isolation{"nic.profile = '2x1g'\nfabric = {leaves = 2, hosts_per_leaf = 2}"} {}
};

// The fixture then finds no violation, though frames left after their QP had gone.
TEST_F(SmallNic, KnowsTheFramesThatADestroyedQpLeavesInAPort) {
  for (int round = 0; round < 3; ++round) {
    ServedEnd end{socket(), 0};
    end.connect({peer_.card().address, 900U + round});
    const uint64_t sent = end.nic.counter("tx_data");
    end.post(end.request(ServedEnd::kBytes));
    ASSERT_TRUE(eventually([&] { return end.nic.counter("tx_data") > sent; }));
  }
}

// Each round takes every QP, key, CQ and profile that is left.
TEST_F(SmallNic, ReclaimsAllThatAKilledProcessHad) {
  const auto count = [](const std::function<void()>& make) {
    for (int made = 0;; ++made) {
      try {
        make();
      } catch (const CommandError&) {
        return made;
      }
    }
  };
  std::vector<std::string> counts;
  for (int round = 0; round < 2; ++round) {
    Process greedy{[&] {
      ServedEnd end{socket(), 0};
      end.connect({peer_.card().address, 999});
      const NsccParameters nscc = end.settings.nscc.value_or(NsccParameters{});
      write("counts", fmt::format("{} {} {} {}", count([&] {
                                    new QueuePair{end.domain, end.cq, end.cq};
                                  }),
                                  count([&] {
                                    new MemoryRegion{end.domain, end.bytes};
                                  }),
                                  count([&] {
                                    new CompletionQueue{end.nic, 1};
                                  }),
                                  count([&] {
                                    new CongestionProfile{end.nic, nscc};
                                  })));
      end.post(end.request(1000));
      return raise(SIGKILL);
    }};
    ASSERT_EQ(greedy.wait(), 128 + SIGKILL);
    counts.push_back(read("counts"));
  }
  EXPECT_THAT(counts, testing::Each("14 62 30 15"));
  EXPECT_TRUE(eventually([this] { return good_.device.queue_pairs().size() == 1; }));
  EXPECT_EQ(good_.device.queue_pairs().at(0).peer_qpn, peer_.qp.number());
  EXPECT_FALSE(server_said("misuse")) << server_output();
}

// The buffer is shared with this process, and the victim leaves a child that keeps its socket open.
TEST_F(Isolation, NeverTouchesTheMemoryOfAKilledProcess) {
  struct Shared {
    Card card;
    std::array<std::byte, 4096> bytes;
  };
  auto* shared = static_cast<Shared*>(
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  ServedEnd writer{socket(), 2};
  writer.settings.linear_retries = 1;
  writer.settings.exponential_retries = 0;
  std::array<int, 2> lifeline{};
  ASSERT_EQ(pipe(lifeline.data()), 0);
  const Descriptor reader{lifeline[0]};
  const Descriptor holder{lifeline[1]};
  Process victim{[&] {
    close(holder.get());
    ServedEnd end{socket(), 0};
    const MemoryRegion region{end.domain, shared->bytes, {.remote_write = true}};
    end.connect(writer.card());
    shared->card = {end.card().address, end.qp.number(), region.slice(0, 1)};
    char byte = 0;
    if (fork() == 0) _exit(static_cast<int>(::read(reader.get(), &byte, 1)));
    return raise(SIGSTOP);
  }};
  ASSERT_EQ(waitpid(victim.id(), nullptr, WUNTRACED), victim.id());
  writer.connect(shared->card);
  writer.fill();
  EXPECT_EQ(writer.write(1), CompletionStatus::kSuccess);
  EXPECT_EQ(shared->bytes[0], ServedEnd::pattern(0));

  victim.end(SIGKILL);
  EXPECT_NE(writer.write(4096), CompletionStatus::kSuccess);
  EXPECT_EQ(shared->bytes[1], std::byte{});
  EXPECT_TRUE(eventually([this] { return good_.device.queue_pairs().size() == 1; }));
  munmap(shared, sizeof(Shared));
}

class Scribbling : public Isolation, public testing::WithParamInterface<const char*> {
 protected:
  Scribbling()
      : Isolation{fmt::format("nic.profile = '{}'\nfabric = {{leaves = 2, hosts_per_leaf = 2}}\n"
                              "[[fault]]\nkind = 'loss'\nrate = 0.1",
                              GetParam())} {
    violations_expected_ = true;  // A request that changes is resent differently.
  }
};
INSTANTIATE_TEST_SUITE_P(Serve, Scribbling, testing::Values("1x100g", "2x1g"));

// Good requests, some of whose words change while the NIC sends and resends them.
TEST_P(Scribbling, HarmsOnlyTheScribbler) {
  std::mt19937 random{1};
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  const auto wild = [&] { return static_cast<uint32_t>(random() >> below(32)); };
  RawClient raw{socket(), 0};
  std::vector<std::byte> bytes(16'384);
  const DmaMapping mapping{raw.device, bytes};
  const uint32_t domain = raw.made(raw.run(Opcode::kCreateDomain, 0));
  const uint32_t key = raw.made(raw.create_key(domain, mapping.address(), 16'384));
  for (int round = 0; round < 12; ++round) {
    ServedEnd target{socket(), 2};
    const uint32_t cq = raw.made(raw.create_cq(raw.completions.address()));
    const uint32_t qpn = raw.made(raw.create_qp(domain, cq));
    raw.made(raw.connect(qpn, target.card()));
    target.connect({raw.device.info().address(), qpn});
    const GatherEntry remote = target.card().buffer;
    for (uint32_t slot = 0; slot < raw.sends.size(); ++slot) {
      RawClient::request({{0, 0, below(6000), key}, {9000, 0, 100, key}}, remote)
          .pack(raw.sends.at(slot));
    }
    raw.ring(layout::kQpDoorbellsSendAddr, qpn, 9);
    for (int scribble = 0; scribble < 40; ++scribble) {
      raw.device.read_register(layout::kDeviceTicksAddr);  // Lets time pass.
      raw.sends.at(below(16))[below(16)] ^= below(2) == 0 ? wild() : 1U << below(20);
      raw.completions.at(below(16))[below(4)] = wild();
      if (below(8) != 0) continue;
      raw.ring(layout::kQpDoorbellsSendAddr + 4 * below(2), qpn, wild());
      raw.ring(layout::kCqDoorbellsConsumerAddr + 4 * below(2), cq, wild());
    }
    EXPECT_EQ(good_.write(3000), CompletionStatus::kSuccess);
    raw.made(raw.run(Opcode::kDestroyQp, qpn));
    raw.made(raw.run(Opcode::kDestroyCq, cq));
  }
  EXPECT_TRUE(server_said("send ring overrun"));
}

}  // namespace
}  // namespace mrc::sim
