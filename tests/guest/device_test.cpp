// VfioDevice and the library on a real kernel's vfio-pci. It runs in the guest of scripts/vm.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <fstream>

#include "mrc/driver.hpp"
#include "mrc/vfio_device.hpp"
#include "tests/support/process.hpp"

namespace mrc {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string kFirst = "0000:00:05.0";
const std::string kSecond = "0000:00:06.0";

std::string text_in(const std::string& path) {
  std::ifstream file{path};
  return {std::istreambuf_iterator<char>{file}, {}};
}

struct End {
  explicit End(const std::string& address, VfioOptions options = {})
      : device{address, std::move(options)} {}

  void connect(const End& peer) {
    qp.connect(
        {.peer_address = peer.device.description()->address(), .peer_qpn = peer.qp.number()});
  }
  /// It sleeps until the interrupt.
  CompletionStatus write(const MemoryRegion& from, const MemoryRegion& to) {
    cq.arm();
    Completion completion;
    if (qp.post_send({.gather = {from.slice(0, from.size())},
                      .remote_address = to.address(),
                      .remote_key = to.key()}) &&
        nic.wait_for_event(1min) && nic.next_completion_event() == &cq &&
        cq.poll({&completion, 1}) == 1) {
      return completion.status;
    }
    throw std::runtime_error{"no completion came"};
  }

  VfioDevice device;
  Nic nic{device};
  ProtectionDomain domain{nic};
  CompletionQueue cq{nic, 16};
  QueuePair qp{domain, cq, cq};
};

void expect_write(End& from, End& to) {
  from.connect(to);
  to.connect(from);
  // Pages that the program can only read, and a target that starts and ends inside pages.
  static const std::array<char, 9000> kSource{"from read-only memory"};
  std::vector<char> target(kSource.size() + 2, '.');
  const MemoryRegion source{from.domain, std::as_writable_bytes(std::span{
                                             const_cast<char*>(kSource.data()), kSource.size()})};
  const MemoryRegion region{to.domain,
                            std::as_writable_bytes(std::span{target}.subspan(1, kSource.size())),
                            {.remote_write = true}};
  EXPECT_EQ(from.write(source, region), CompletionStatus::kSuccess);
  EXPECT_EQ(std::string_view(target.data(), target.size()),
            '.' + std::string(kSource.data(), kSource.size()) + '.');
}

TEST(VfioDevice, MovesDataWithMsixAndWithMsi) {
  End first{kFirst, {.msix = false}};
  End second{"00:06.0"};
  EXPECT_THAT(text_in("/proc/interrupts"), HasSubstr("vfio-msi[2](" + kFirst));
  EXPECT_THAT(text_in("/proc/interrupts"), HasSubstr("vfio-msix[2](" + kSecond));
  expect_write(first, second);
}

TEST(VfioDevice, AppliesTheSettingsThatItIsGiven) {
  const auto with_one_port = [](const std::string& address) {
    VfioOptions options{.settings = *VfioDevice{address}.description()};
    options.settings->network.ports.resize(1);
    return options;
  };
  End first{kFirst, with_one_port(kFirst)};
  End second{kSecond, with_one_port(kSecond)};
  const uint64_t before = first.nic.port_counter(1, "tx_frames");
  expect_write(first, second);
  EXPECT_EQ(first.nic.port_counter(1, "tx_frames"), before);
}

TEST(VfioDevice, SaysWhyItCannotBeOpened) {
  const VfioDevice device{kFirst};
  EXPECT_THAT([] { VfioDevice{kFirst}; },
              ThrowsMessage<DeviceError>(HasSubstr("it is open already")));
  EXPECT_THAT([] { VfioDevice{"0000:00:1e.0"}; },
              ThrowsMessage<DeviceError>(HasSubstr("no such PCI function")));
  EXPECT_THAT([] { VfioDevice{"0000:00:01.0"}; },
              ThrowsMessage<DeviceError>(HasSubstr("it is bound to virtio-pci")));
}

TEST(VfioDevice, AFailedMappingIsExplainedAndHarmless) {
  sim::Process unprivileged{[] {
    VfioDevice device{kFirst};
    const rlimit limit{1 << 20, 1 << 20};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || setuid(1) != 0) return 1;
    std::vector<std::byte> bytes(2 << 20);
    EXPECT_THAT([&] { device.map(bytes); },
                ThrowsMessage<DeviceError>(HasSubstr("raise `ulimit -l`")));
    void* const hole = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT_THROW(device.map({static_cast<std::byte*>(hole), 1}), DeviceError);
    device.unmap(device.map(std::span{bytes}.first(4096)));
    return testing::Test::HasFailure() ? 1 : 0;
  }};
  EXPECT_EQ(unprivileged.wait(), 0);
}

TEST(VfioDevice, AChildNeitherUsesNorKeepsIt) {
  std::optional<End> first{kFirst};
  End second{kSecond};
  sim::Process user{[&] {
    EXPECT_THAT([&] { first->nic.links_up(); }, ThrowsMessage<Error>(HasSubstr("child of a fork")));
    first.reset();
    return testing::Test::HasFailure() ? 1 : 0;
  }};
  EXPECT_EQ(user.wait(), 0);
  const sim::Process lingerer{pause};
  expect_write(*first, second);
  first.reset();
  EXPECT_NO_THROW(VfioDevice{kFirst});
}

TEST(Library, ContextsShareTheFunctionAndOthersFindItBusy) {
  ibv_device** const list = ibv_get_device_list(nullptr);
  ASSERT_NE(list, nullptr);
  ibv_context* const first = ibv_open_device(list[0]);
  ibv_context* const second = ibv_open_device(list[0]);
  ASSERT_TRUE(first != nullptr && second != nullptr);
  EXPECT_NE(ibv_get_device_guid(list[0]), 0U);
  EXPECT_EQ(text_in("/sys/class/infiniband/mrc0/device/vendor"), "0x1234\n");
  sim::Process other{[&] {
    int count = 0;
    ibv_device** const own = ibv_get_device_list(&count);
    return count == 1 && ibv_open_device(own[0]) == nullptr ? errno : 0;
  }};
  EXPECT_EQ(other.wait(), EBUSY);

  EXPECT_EQ(ibv_close_device(first), 0);
  EXPECT_NE(ibv_alloc_pd(second), nullptr);
  EXPECT_EQ(ibv_close_device(second), 0);
  EXPECT_NO_THROW(VfioDevice{kFirst});
  ibv_free_device_list(list);
}

TEST(Library, HearsThatTheKernelWantsTheFunctionBack) {
  ibv_device** const list = ibv_get_device_list(nullptr);
  ibv_context* const context = ibv_open_device(list[0]);
  ASSERT_NE(context, nullptr);
  sim::Process unbinder{[] {
    std::ofstream{"/sys/bus/pci/drivers/vfio-pci/unbind"} << kFirst;
    std::ofstream{"/sys/bus/pci/drivers/vfio-pci/bind"} << kFirst;
    return 0;
  }};
  ibv_async_event event{};
  ASSERT_EQ(ibv_get_async_event(context, &event), 0);
  EXPECT_EQ(event.event_type, IBV_EVENT_DEVICE_FATAL);
  ibv_ack_async_event(&event);
  EXPECT_EQ(ibv_close_device(context), 0);
  EXPECT_EQ(unbinder.wait(), 0);
  EXPECT_NO_THROW(VfioDevice{kFirst});
  ibv_free_device_list(list);
}

}  // namespace
}  // namespace mrc
