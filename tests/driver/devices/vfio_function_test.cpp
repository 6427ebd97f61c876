// VfioDevice on a fake kernel, which can refuse what a real one seldom does.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <filesystem>

#include "mrc/layout/registers.hpp"
#include "mrc/open_device.hpp"
#include "mrc/serve_protocol.hpp"
#include "tests/driver/devices/fake_vfio.hpp"

namespace mrc::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class Vfio : public testing::Test {
 protected:
  static void expect_refusal(const std::string& words) {
    EXPECT_THAT([] { VfioDevice{FakeVfio::kAddress}; }, ThrowsMessage<Error>(HasSubstr(words)));
  }
  void signal(uint32_t kind) { eventfd_write(kernel.routes.at(kind).eventfd, 1); }

  FakeVfio kernel;
  const size_t page = sysconf(_SC_PAGESIZE);
};

TEST_F(Vfio, OpeningResetsTheFunctionAndMakesItABusMaster) {
  EXPECT_TRUE(find_device({.device = "vfio:0A:00.0"}));
  const std::unique_ptr<Device> device = open_device({.device = "vfio:0A:00.0"});
  EXPECT_TRUE(layout::FunctionReset::unpack(kernel.reg(layout::kDeviceResetAddr)).start);
  EXPECT_TRUE(kernel.is_bus_master());
  EXPECT_EQ(device->description(), nullptr);
  EXPECT_EQ(device->simulated_clock(), std::nullopt);
  device->write_register(0x8000, 7);
  EXPECT_EQ(kernel.reg(0x8000), 7U);
  for (const uint32_t address : {2U, pci::kRegistersBytes}) {
    EXPECT_THROW(device->read_register(address), Error);
  }
}

TEST_F(Vfio, EachObstacleIsNamed) {
  kernel.lists_addresses = false;
  expect_refusal("Linux 5.4");
  kernel.reg(layout::kDeviceIdentityAddr) = 1;
  expect_refusal("not an MRC NIC");
  kernel.bar_bytes = 4096;
  expect_refusal("BAR 0 has only 4096 bytes");
  kernel.viable = false;
  expect_refusal("bind all to vfio-pci");
  kernel.in_use = true;
  expect_refusal("only one program at a time");
  kernel.links["driver"] = "e1000";
  expect_refusal("it is bound to e1000");
  kernel.links.erase("driver");
  expect_refusal("it is bound to no driver");
  kernel.links.erase("iommu_group");
  expect_refusal("not behind an IOMMU");
  kernel.links.clear();
  expect_refusal("no such PCI function");
  EXPECT_FALSE(kernel.is_bus_master());
}

TEST_F(Vfio, WhicheverCallFailsNoDescriptorStaysOpenAndNoDmaBegins) {
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/fd"});
  };
  const auto before = descriptors();
  int refusals = 0;
  for (int call = 0; kernel.calls_before_failure < 0; ++call) {
    kernel.calls_before_failure = call;
    kernel.word(VFIO_PCI_CONFIG_REGION_INDEX, 4) = 0;
    try {
      const VfioDevice device{FakeVfio::kAddress};
    } catch (const DeviceError& error) {
      ++refusals;
      EXPECT_EQ(error.value(), EIO) << error.what();
      EXPECT_FALSE(kernel.is_bus_master()) << error.what();
    }
    EXPECT_EQ(descriptors(), before) << call;
  }
  EXPECT_GE(refusals, 15);
}

TEST_F(Vfio, InterruptsFallBackFromMsixToMsiAndThenToOneVector) {
  const auto routed = [&](bool msix) {
    kernel.routes.clear();
    const VfioDevice device{FakeVfio::kAddress, {.msix = msix}};
    return std::pair{kernel.routes[VFIO_PCI_MSIX_IRQ_INDEX].vectors,
                     kernel.routes[VFIO_PCI_MSI_IRQ_INDEX].vectors};
  };
  EXPECT_EQ(routed(true), std::pair(3U, 0U));
  EXPECT_EQ(routed(false), std::pair(0U, 3U));
  kernel.free_vectors = 2;
  EXPECT_EQ(routed(true), std::pair(0U, 1U));
  kernel.free_vectors = 0;
  expect_refusal("cannot enable its interrupts");
  kernel.vectors = {{VFIO_PCI_MSIX_IRQ_INDEX, 2}};
  expect_refusal("neither MSI nor 3 vectors");
}

TEST_F(Vfio, ABufferIsMappedByWholePagesUntilItIsUnmapped) {
  VfioDevice device{FakeVfio::kAddress};
  const DmaBlock block = device.allocate(3 * page);
  const uint64_t address = device.map(block.bytes.subspan(page - 1, 2));
  ASSERT_EQ(kernel.mappings.size(), 2U);
  EXPECT_THAT(kernel.mappings.at(address - (page - 1)),
              testing::FieldsAre(reinterpret_cast<uintptr_t>(block.bytes.data()), 2 * page, true));

  kernel.calls_before_failure = 0;
  device.unmap(address);
  EXPECT_EQ(kernel.mappings.size(), 2U);
  device.unmap(address);
  device.unmap(address);
  EXPECT_EQ(kernel.mappings.size(), 1U);

  kernel.read_only_pages = reinterpret_cast<uintptr_t>(block.bytes.data());
  EXPECT_FALSE(kernel.mappings.at(device.map(block.bytes)).writable);
  device.release(block);
  EXPECT_EQ(kernel.mappings.count(block.address), 0U);
}

TEST_F(Vfio, AMappingThatFailsSaysWhyAndTakesNoAddresses) {
  VfioDevice device{FakeVfio::kAddress};
  const auto fails_with = [&](size_t bytes, const std::string& words) {
    EXPECT_THAT([&] { device.allocate(bytes); }, ThrowsMessage<DeviceError>(HasSubstr(words)));
  };
  fails_with(2 << 20, "no room");
  kernel.calls_before_failure = 0;
  EXPECT_THROW(device.allocate(page), std::bad_alloc);
  kernel.calls_before_failure = 1;
  fails_with(768 << 10, "cannot map");
  kernel.most_pinned = page;
  fails_with(768 << 10, "ulimit -l");
  EXPECT_THAT(kernel.mappings, IsEmpty());
  kernel.most_pinned = UINT64_MAX;
  device.release(device.allocate(768 << 10));
}

TEST_F(Vfio, AWaitEndsWithAVectorItsTimeoutOrTheKernelsRequest) {
  VfioDevice device{FakeVfio::kAddress};
  EXPECT_FALSE(device.wait_for_interrupt(1us));
  signal(VFIO_PCI_MSIX_IRQ_INDEX);
  EXPECT_TRUE(device.wait_for_interrupt(1h));
  EXPECT_FALSE(device.wait_for_interrupt(0s));
  signal(VFIO_PCI_REQ_IRQ_INDEX);
  EXPECT_THROW(device.wait_for_interrupt(1h), DeviceLost);
}

TEST_F(Vfio, AllOnesMeanALostFunctionOnlyIfItsIdentityReadsSoToo) {
  VfioDevice device{FakeVfio::kAddress};
  kernel.reg(0x8000) = UINT32_MAX;
  EXPECT_EQ(device.read_register(0x8000), UINT32_MAX);
  kernel.reg(layout::kDeviceIdentityAddr) = UINT32_MAX;
  EXPECT_THROW(device.read_register(0x8000), DeviceLost);
  EXPECT_THROW(device.wait_for_interrupt(1h), DeviceLost);
}

TEST_F(Vfio, ASimulatedFunctionHasADescriptionAndAClock) {
  pci::SimulatorPage& shown = kernel.show_as_simulated(protocol::encode({.host = 5}));
  VfioDevice device{FakeVfio::kAddress};
  ASSERT_NE(device.description(), nullptr);
  EXPECT_EQ(device.description()->host, 5U);
  shown.nanoseconds = 7'000'000'000;
  EXPECT_EQ(device.simulated_clock(), 7s);
  EXPECT_FALSE(device.wait_for_interrupt(1us));
  kernel.reg(layout::kDeviceCommandProducerAddr) = 1;
  EXPECT_FALSE(device.wait_for_interrupt(0s));

  shown.nanoseconds = shown.description_bytes = UINT64_MAX;
  EXPECT_THROW(device.simulated_clock(), DeviceLost);
  expect_refusal("it does not answer");
}

TEST_F(Vfio, TheChildOfAForkCanNeitherUseNorResetIt) {
  kernel.show_as_simulated(protocol::encode({}));
  std::optional<VfioDevice> device{std::in_place, FakeVfio::kAddress};
  const DmaBlock block = device->allocate(page);
  kernel.reg(layout::kDeviceResetAddr) = 0;
  const auto as_child = [&] {
    EXPECT_THROW(device->read_register(0), Error);
    EXPECT_EQ(device->simulated_clock(), std::nullopt);
    device->unmap(block.address);
    device.reset();
    std::exit(HasFailure() || kernel.mappings.empty() ? 1 : 0);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(as_child(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(kernel.reg(layout::kDeviceResetAddr), 0U);
  device->release(block);
}

}  // namespace
}  // namespace mrc::test
