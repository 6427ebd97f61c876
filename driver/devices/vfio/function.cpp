#include "driver/devices/vfio/function.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <set>

#include "mrc/vfio_device.hpp"

namespace mrc::vfio {
namespace {

using protocol::Descriptor;

/// The last name of a link in the function's folder, or nothing.
std::string linked_name(const std::string& address, const char* link) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/sys/bus/pci/devices/" + address + "/" + link, ignored)
      .filename();
}

/// Whether `text` is as `pattern`, whose each x is a hexadecimal digit.
bool has_shape(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](unsigned char letter, unsigned char wanted) {
    return wanted == 'x' ? std::isxdigit(letter) != 0 : letter == wanted;
  });
}

template <typename Handles>
struct OpenList {
  // It is never destroyed, because a device may be closed while the process exits.
  static OpenList& get() {
    static OpenList* const list = [] {
      pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                     [] {
                       for (Handles* handles : get().all) handles->close();
                       get().mutex.unlock();
                     });
      return new OpenList;
    }();
    return *list;
  }

  std::mutex mutex;
  std::set<Handles*> all;
};

}  // namespace

Function::Handles::Handles() {
  const std::lock_guard no_forks{OpenList<Handles>::get().mutex};
  OpenList<Handles>::get().all.insert(this);
}

Function::Handles::~Handles() {
  const std::lock_guard no_forks{OpenList<Handles>::get().mutex};
  OpenList<Handles>::get().all.erase(this);
  close();
}

void Function::Handles::close() {
  device = {};
  group = {};
  container = {};
}

std::string Function::find(const std::string& address) {
  std::string name = has_shape(address, "xx:xx.x") ? "0000:" + address : address;
  if (!has_shape(name, "xxxx:xx:xx.x") && !has_shape(name, "xxxxx:xx:xx.x")) {
    throw DeviceError{EINVAL,
                      fmt::format("'{}' is not a PCI address, such as 0000:00:05.0", address)};
  }
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  const auto refuse = [&](std::string_view why) {
    throw DeviceError{ENODEV, fmt::format("{}: {}", name, why)};
  };
  if (linked_name(name, "subsystem").empty()) refuse("there is no such PCI function");
  if (linked_name(name, "iommu_group").empty()) refuse("it is not behind an IOMMU: turn that on");
  if (const std::string driver = linked_name(name, "driver"); driver != "vfio-pci") {
    refuse(fmt::format("it is bound to {}: bind it to vfio-pci",
                       driver.empty() ? "no driver" : driver));
  }
  return name;
}

Function::Function(const std::string& address) : address_{find(address)} {
  const std::lock_guard no_forks{OpenList<Handles>::get().mutex};
  open_group();
  handles_.device =
      Descriptor{ioctl(handles_.group.get(), VFIO_GROUP_GET_DEVICE_FD, address_.c_str())};
  if (!handles_.device) fail_to("open it");
  config_offset_ = region_offset(VFIO_PCI_CONFIG_REGION_INDEX, PCI_STD_HEADER_SIZEOF);
}

void Function::open_group() {
  handles_.container = Descriptor{open("/dev/vfio/vfio", O_RDWR | O_CLOEXEC)};
  if (!handles_.container) fail_to("open /dev/vfio/vfio");
  const std::string path = "/dev/vfio/" + linked_name(address_, "iommu_group");
  handles_.group = Descriptor{open(path.c_str(), O_RDWR | O_CLOEXEC)};
  if (!handles_.group && errno == EBUSY) {
    fail(EBUSY, "it is open already, and only one program at a time can have a PCI function");
  }
  if (!handles_.group) fail_to("open " + path);

  const int container = handles_.container.get();
  vfio_group_status status{.argsz = sizeof status};
  if (ioctl(handles_.group.get(), VFIO_GROUP_GET_STATUS, &status) != 0) fail_to("ask " + path);
  if ((status.flags & VFIO_GROUP_FLAGS_VIABLE) == 0) {
    fail(EBUSY, "another function of its IOMMU group has a kernel driver: bind all to vfio-pci");
  }
  if (ioctl(handles_.group.get(), VFIO_GROUP_SET_CONTAINER, &container) != 0 ||
      ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU) != 0) {
    fail_to("use its IOMMU, which must remap interrupts too");
  }
}

Function::~Function() {
  if (inherited()) return;
  for (const std::span<std::byte> bar : bars_) munmap(bar.data(), bar.size());
}

void Function::fail(int code, std::string_view what) const {
  throw DeviceError{code, fmt::format("{}: {}", address_, what)};
}

void Function::fail_to(std::string_view action) const {
  const int code = errno;
  fail(code, fmt::format("cannot {}: {}", action, std::strerror(code)));
}

off_t Function::region_offset(uint32_t region, size_t least_size) const {
  vfio_region_info info{.argsz = sizeof info, .index = region};
  if (ioctl(handles_.device.get(), VFIO_DEVICE_GET_REGION_INFO, &info) != 0) {
    fail_to(fmt::format("ask about region {}", region));
  }
  if (info.size < least_size) {
    fail(ENODEV, fmt::format("it is not an MRC NIC: BAR {} has only {} bytes", region, info.size));
  }
  return static_cast<off_t>(info.offset);
}

uint16_t Function::read_config(uint32_t offset) const {
  uint16_t value = 0;
  if (pread(handles_.device.get(), &value, sizeof value, config_offset_ + offset) < 0) {
    fail_to("read its configuration space");
  }
  return le16toh(value);
}

void Function::set_bus_master(bool on) const {
  const uint16_t others = read_config(PCI_COMMAND) & ~PCI_COMMAND_MASTER;
  const uint16_t command = htole16(others | (on ? PCI_COMMAND_MASTER : 0));
  if (pwrite(handles_.device.get(), &command, sizeof command, config_offset_ + PCI_COMMAND) < 0) {
    fail_to("write its configuration space");
  }
}

volatile uint32_t* Function::map_bar(uint32_t bar, size_t size) {
  const off_t offset = region_offset(bar, size);
  const std::lock_guard no_forks{OpenList<Handles>::get().mutex};
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, handles_.device.get(), offset);
  if (start == MAP_FAILED) fail_to(fmt::format("map BAR {}", bar));
  bars_.emplace_back(static_cast<std::byte*>(start), size);
  madvise(start, size, MADV_DONTFORK);
  return static_cast<volatile uint32_t*>(start);
}

uint32_t Function::vectors(uint32_t kind) const {
  vfio_irq_info info{.argsz = sizeof info, .index = kind};
  return ioctl(handles_.device.get(), VFIO_DEVICE_GET_IRQ_INFO, &info) == 0 ? info.count : 0;
}

int Function::route(uint32_t kind, uint32_t count, int eventfd) const {
  constexpr uint32_t kHeaderWords = sizeof(vfio_irq_set) / sizeof(int);
  std::vector<int> words(kHeaderWords + count, eventfd);
  const vfio_irq_set header{.argsz = static_cast<uint32_t>(words.size() * sizeof(int)),
                            .flags = VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD,
                            .index = kind,
                            .count = count};
  std::memcpy(words.data(), &header, sizeof header);
  return ioctl(handles_.device.get(), VFIO_DEVICE_SET_IRQS, words.data());
}

// With too few vectors, MSI shares them among the causes. MSI-X would lose a cause.
void Function::route_vectors(bool msix, uint32_t wanted, int eventfd) const {
  if (msix && vectors(VFIO_PCI_MSIX_IRQ_INDEX) >= wanted &&
      route(VFIO_PCI_MSIX_IRQ_INDEX, wanted, eventfd) == 0) {
    return;
  }
  const uint32_t count = std::min(vectors(VFIO_PCI_MSI_IRQ_INDEX), wanted);
  if (count == 0) fail(ENODEV, fmt::format("it has neither MSI nor {} vectors of MSI-X", wanted));
  if (route(VFIO_PCI_MSI_IRQ_INDEX, count, eventfd) != 0 &&
      route(VFIO_PCI_MSI_IRQ_INDEX, 1, eventfd) != 0) {
    fail_to("enable its interrupts");
  }
}

void Function::route_alarms(int eventfd) const {
  for (const uint32_t kind : {VFIO_PCI_ERR_IRQ_INDEX, VFIO_PCI_REQ_IRQ_INDEX}) {
    if (vectors(kind) != 0 && route(kind, 1, eventfd) != 0) fail_to("listen for its removal");
  }
}

std::vector<AddressPool::Range> Function::usable_addresses() const {
  std::vector<char> answer(sizeof(vfio_iommu_type1_info));
  const auto part = [&]<typename Part>(size_t offset, Part& into) {
    if (offset + sizeof into > answer.size()) fail(EIO, "the IOMMU's description is cut short");
    std::memcpy(&into, &answer[offset], sizeof into);
  };
  // The first answer says how long the whole is.
  vfio_iommu_type1_info info{.argsz = sizeof info};
  for (int round = 0; round < 2; ++round) {
    answer.resize(std::max<size_t>(info.argsz, sizeof info));
    std::memcpy(answer.data(), &info, sizeof info);
    if (ioctl(handles_.container.get(), VFIO_IOMMU_GET_INFO, answer.data()) != 0) {
      fail_to("ask about its IOMMU");
    }
    part(0, info);
  }

  vfio_info_cap_header header{.next =
                                  (info.flags & VFIO_IOMMU_INFO_CAPS) != 0 ? info.cap_offset : 0};
  while (const size_t at = header.next) {
    part(at, header);
    if (header.id != VFIO_IOMMU_TYPE1_INFO_CAP_IOVA_RANGE) continue;
    vfio_iommu_type1_info_cap_iova_range list;
    part(at, list);
    std::vector<AddressPool::Range> ranges;
    for (size_t index = 0; index < list.nr_iovas; ++index) {
      vfio_iova_range range{};
      part(at + sizeof list + index * sizeof range, range);
      ranges.push_back({range.start, range.end});
    }
    return ranges;
  }
  fail(ENOTSUP, "the kernel does not list the IOMMU's addresses: Linux 5.4 is needed");
}

void Function::map_pages(uint64_t address, uintptr_t pages, uint64_t size) const {
  vfio_iommu_type1_dma_map request{.argsz = sizeof request,
                                   .flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
                                   .vaddr = pages,
                                   .iova = address,
                                   .size = size};
  const auto attempt = [&] {
    return TEMP_FAILURE_RETRY(ioctl(handles_.container.get(), VFIO_IOMMU_MAP_DMA, &request)) == 0;
  };
  if (attempt()) return;
  request.flags = VFIO_DMA_MAP_FLAG_READ;
  if (errno == EFAULT && attempt()) return;
  if (errno == ENOMEM) {
    fail(ENOMEM, fmt::format("cannot pin {} more bytes: raise `ulimit -l`", size));
  }
  fail_to(fmt::format("map {} bytes at {:#x}", size, pages));
}

bool Function::unmap_pages(uint64_t address, uint64_t size) const noexcept {
  vfio_iommu_type1_dma_unmap request{.argsz = sizeof request, .iova = address, .size = size};
  return ioctl(handles_.container.get(), VFIO_IOMMU_UNMAP_DMA, &request) == 0;
}

}  // namespace mrc::vfio
