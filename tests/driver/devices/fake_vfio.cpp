#include "tests/driver/devices/fake_vfio.hpp"

#include <fcntl.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "mrc/layout/registers.hpp"

namespace mrc::test {
namespace {

constexpr size_t kRegionSpacing = 1 << 20;
constexpr size_t kAllRegions = VFIO_PCI_NUM_REGIONS * kRegionSpacing;

FakeVfio* current = nullptr;

int refuse(int code) {
  errno = code;
  return -1;
}

}  // namespace

FakeVfio::FakeVfio()
    : vectors{{VFIO_PCI_MSIX_IRQ_INDEX, 4},
              {VFIO_PCI_MSI_IRQ_INDEX, 4},
              {VFIO_PCI_REQ_IRQ_INDEX, 1}},
      regions_{memfd_create("regions", MFD_CLOEXEC)},
      bytes_{static_cast<std::byte*>(
          mmap(nullptr, kAllRegions, PROT_READ | PROT_WRITE, MAP_SHARED, regions_.get(), 0))} {
  if (ftruncate(regions_.get(), kAllRegions) != 0) throw std::bad_alloc{};
  reg(layout::kDeviceIdentityAddr) = 0x4D52'4331;
  reg(layout::kDeviceVersionAddr) = 2;
  reg(layout::kDeviceDmaAddressBitsAddr) = 32;
  reg(layout::kDeviceStatusAddr) = layout::DeviceStatus{.ready = true}.pack();
  current = this;
}

FakeVfio::~FakeVfio() {
  current = nullptr;
  munmap(bytes_, kAllRegions);
}

uint32_t& FakeVfio::word(uint32_t region, uint32_t offset) {
  return *reinterpret_cast<uint32_t*>(bytes_ + region * kRegionSpacing + offset);
}

pci::SimulatorPage& FakeVfio::show_as_simulated(const std::string& description) {
  word(VFIO_PCI_CONFIG_REGION_INDEX, PCI_SUBSYSTEM_VENDOR_ID) =
      uint32_t{pci::kSimulatedSubsystem} << 16 | pci::kVendorId;
  auto& page = reinterpret_cast<pci::SimulatorPage&>(word(pci::kSimulatorBar, 0));
  page.description_bytes = description.copy(page.description.data(), page.description.size());
  return page;
}

bool FakeVfio::is_bus_master() {
  return (word(VFIO_PCI_CONFIG_REGION_INDEX, PCI_COMMAND) & PCI_COMMAND_MASTER) != 0;
}

bool FakeVfio::fails() {
  errno = EIO;
  if (calls_before_failure < 0) return false;
  return calls_before_failure-- == 0;
}

int FakeVfio::open(const std::string& path) {
  if (path == "/dev/vfio/7" && in_use) return refuse(EBUSY);
  if (path != "/dev/vfio/7" && path != "/dev/vfio/vfio") return refuse(ENOENT);
  return dup(regions_.get());
}

int FakeVfio::control(unsigned long request, void* argument) {
  switch (request) {
    case VFIO_GROUP_GET_STATUS:
      static_cast<vfio_group_status*>(argument)->flags = viable ? VFIO_GROUP_FLAGS_VIABLE : 0;
      return 0;
    case VFIO_GROUP_SET_CONTAINER:
    case VFIO_SET_IOMMU:
      return 0;
    case VFIO_GROUP_GET_DEVICE_FD:
      if (std::strcmp(static_cast<const char*>(argument), kAddress) != 0) return refuse(ENODEV);
      return dup(regions_.get());
    case VFIO_DEVICE_GET_REGION_INFO: {
      auto& info = *static_cast<vfio_region_info*>(argument);
      info.offset = info.index * kRegionSpacing;
      info.size = bar_bytes;
      return 0;
    }
    case VFIO_DEVICE_GET_IRQ_INFO: {
      auto& info = *static_cast<vfio_irq_info*>(argument);
      info.count = vectors[info.index];
      return 0;
    }
    case VFIO_DEVICE_SET_IRQS:
      return route(argument);
    case VFIO_IOMMU_GET_INFO:
      return describe_iommu(argument);
    case VFIO_IOMMU_MAP_DMA:
      return map(argument);
    case VFIO_IOMMU_UNMAP_DMA:
      return mappings.erase(static_cast<vfio_iommu_type1_dma_unmap*>(argument)->iova) == 1
                 ? 0
                 : refuse(EINVAL);
    default:
      return refuse(ENOTTY);
  }
}

// The list of addresses is the second capability, as in Linux 5.10.
int FakeVfio::describe_iommu(void* answer) const {
  struct Whole {
    vfio_iommu_type1_info info;
    vfio_info_cap_header other, header;
    uint32_t ranges, reserved;
    vfio_iova_range range;
  };
  auto& info = *static_cast<vfio_iommu_type1_info*>(answer);
  if (!lists_addresses) return 0;
  if (std::exchange(info.argsz, sizeof(Whole)) < sizeof(Whole)) return 0;
  *static_cast<Whole*>(answer) = {
      .info = {.argsz = sizeof(Whole),
               .flags = VFIO_IOMMU_INFO_CAPS,
               .cap_offset = offsetof(Whole, other)},
      .other = {.id = VFIO_IOMMU_TYPE1_INFO_DMA_AVAIL, .next = offsetof(Whole, header)},
      .header = {.id = VFIO_IOMMU_TYPE1_INFO_CAP_IOVA_RANGE},
      .ranges = 1,
      .range = {.start = 0x10'0000, .end = 0x1F'FFFF}};
  return 0;
}

// Linux answers with the number of vectors that it could have given.
int FakeVfio::route(const void* request) {
  const auto& set = *static_cast<const vfio_irq_set*>(request);
  if (set.count > free_vectors)
    return free_vectors == 0 ? refuse(ENOSPC) : static_cast<int>(free_vectors);
  routes[set.index].vectors = set.count;
  std::memcpy(&routes[set.index].eventfd, &set + 1, sizeof(int));
  return 0;
}

int FakeVfio::map(const void* request) {
  const auto& wanted = *static_cast<const vfio_iommu_type1_dma_map*>(request);
  const bool writable = (wanted.flags & VFIO_DMA_MAP_FLAG_WRITE) != 0;
  if (writable && wanted.vaddr == read_only_pages) return refuse(EFAULT);
  if (wanted.size > most_pinned) return refuse(ENOMEM);
  const Mapping mapping{wanted.vaddr, wanted.size, writable};
  return mappings.emplace(wanted.iova, mapping).second ? 0 : refuse(EEXIST);
}

// The names are the linker's. No real PCI function is ever reached.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
std::filesystem::path read_link(const std::filesystem::path& path,
                                std::error_code& /*error*/) __asm__("__wrap_" MRC_READ_SYMLINK);
std::filesystem::path read_link(const std::filesystem::path& path, std::error_code& /*error*/) {
  if (current == nullptr || path.parent_path().filename() != FakeVfio::kAddress) return {};
  return current->links[path.filename()];
}

extern "C" {

decltype(open) __real_open;
int __wrap_open(const char* path, int flags, mode_t mode) {
  if (!std::string_view{path}.starts_with("/dev/vfio/")) return __real_open(path, flags, mode);
  return current == nullptr || current->fails() ? refuse(EIO) : current->open(path);
}

int __wrap_ioctl(int /*file*/, unsigned long request, void* argument) {
  return current == nullptr || current->fails() ? refuse(EIO) : current->control(request, argument);
}

decltype(pread) __real_pread;
ssize_t __wrap_pread(int file, void* bytes, size_t size, off_t offset) {
  return current != nullptr && current->fails() ? -1 : __real_pread(file, bytes, size, offset);
}

decltype(pwrite) __real_pwrite;
ssize_t __wrap_pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return current != nullptr && current->fails() ? -1 : __real_pwrite(file, bytes, size, offset);
}

decltype(mmap) __real_mmap;
void* __wrap_mmap(void* at, size_t size, int access, int flags, int file, off_t offset) noexcept {
  if (current != nullptr && current->fails()) return MAP_FAILED;
  return __real_mmap(at, size, access, flags, file, offset);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)

}  // namespace mrc::test
