// libibverbs' calls on devices, ports and addresses. The only device is mrc0.
#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "driver/api/guard.hpp"
#include "driver/api/kernel_rules.hpp"
#include "driver/api/qp.hpp"
#include "driver/api/shared_adapters.hpp"
#include "driver/api/verbs/extensions.hpp"
#include "mrc/gid.hpp"
#include "mrc/open_device.hpp"

#undef ibv_query_port

using namespace mrc;
using namespace mrc::api;

namespace {

// "MR" after the bit that marks an identifier as local, so that the IEEE gives it to no vendor.
constexpr uint32_t kVendorId = 0x02'4D52;
constexpr uint32_t kPartId = 0x4D52;

struct ListedDevice {
  ibv_device device{.node_type = IBV_NODE_CA,
                    .transport_type = IBV_TRANSPORT_IB,
                    .name = "mrc0",
                    .dev_name = "mrc0",
                    .dev_path = "/sys/class/infiniband_verbs/mrc0",
                    .ibdev_path = "/sys/class/infiniband/mrc0"};
  // A vendor's library looks just past a device to see whether it is one of its own.
  std::array<void*, 16> no_provider{};
};
constinit ListedDevice mrc0;

/// Calls `reach` with the environment's choice. Few programs explain a missing device, so a failure
/// is also printed.
template <typename Reach>
auto with_choice(Reach reach) {
  try {
    return reach(DeviceChoice::from_environment());
  } catch (const Error& error) {
    std::fprintf(stderr, "mrc0: %s\n", error.what());
    const auto* const denial = dynamic_cast<const std::error_code*>(&error);
    throw Failure{denial != nullptr ? denial->value() : ENODEV, "the device cannot be reached"};
  }
}

std::unique_ptr<Device> open_chosen() {
  std::unique_ptr<Device> nic = with_choice([](const DeviceChoice& choice) {
    std::unique_ptr<Device> opened = open_device(choice);
    if (opened) description_of(*opened);
    return opened;
  });
  if (!nic) throw Failure{ENODEV, "neither MRC_DEVICE nor MRC_SOCKET is set"};
  return nic;
}

/// Null unless the device is one that all of a process's contexts must share.
std::shared_ptr<Adapter> open_if_exclusive(const ibv_device* device) {
  require(device == &mrc0.device, "the device is not mrc0");
  const std::string name = with_choice([](const DeviceChoice& choice) { return choice.device; });
  return name.empty() ? nullptr : shared_adapter(name, open_chosen);
}

/// The first port's MAC address as an EUI-64.
__be64 guid_of(const DeviceInfo& info) {
  const MacAddress& mac = info.network.ports.at(0).mac;
  return std::bit_cast<__be64>(std::array<uint8_t, 8>{static_cast<uint8_t>(mac[0] ^ 2), mac[1],
                                                      mac[2], 0xFF, 0xFE, mac[3], mac[4], mac[5]});
}

const DeviceInfo& info_of(ibv_context* context) {
  return VerbsContext::of(context).adapter().info();
}

const Ports& ports_of(ibv_context* context) { return VerbsContext::of(context).adapter().ports(); }

const DeviceInfo& info_of(ibv_context* context, uint32_t port) {
  require(ports_of(context).has(port), "there is no such port");
  return info_of(context);
}

ibv_gid_entry gid_entry(ibv_context* context, uint32_t port, uint32_t index) {
  const DeviceInfo& info = info_of(context, port);
  require(index < kGidCount, "there is no such GID");
  return {.gid = std::bit_cast<ibv_gid>(gid_of(info.address())),
          .gid_index = index,
          .port_num = port,
          .gid_type = IBV_GID_TYPE_ROCE_V2};
}

/// InfiniBand's codes for the fastest link that is no faster than the port.
void describe_speed(uint32_t mbps, ibv_port_attr& attr) {
  struct Link {
    uint32_t mbps;
    uint8_t width;
    uint8_t speed;
  };
  constexpr std::array<Link, 8> kLinks{{{0, 1, 1},
                                        {10'000, 1, 4},
                                        {25'000, 1, 32},
                                        {50'000, 1, 64},
                                        {100'000, 2, 32},
                                        {200'000, 2, 64},
                                        {400'000, 2, 128},
                                        {800'000, 4, 128}}};
  for (const Link& link : kLinks) {
    if (link.mbps > mbps) break;
    attr.active_width = link.width;
    attr.active_speed = link.speed;
  }
}

uint32_t mbps_of(const Adapter& adapter, uint32_t planes) {
  return adapter.limits().port_mbps * std::popcount(planes);
}

uint32_t working_planes(Adapter& adapter, uint32_t port) {
  require(adapter.ports().has(port), "there is no such port");
  const auto lock = adapter.lock();
  Nic& nic = adapter.nic();
  return adapter.ports().planes_of(port) & nic.links_up() & ~nic.disabled_ports();
}

/// The caller's structure may be of an older and shorter kind, or of a newer one.
template <typename Attributes>
void give(const Attributes& attributes, void* to, size_t size) {
  require(to != nullptr, "an argument is null");
  std::memset(to, 0, size);
  std::memcpy(to, &attributes, std::min(size, sizeof attributes));
}

}  // namespace

ibv_device& mrc::api::listed_device() { return mrc0.device; }

ibv_device** ibv_get_device_list(int* num_devices) {
  if (num_devices != nullptr) *num_devices = 0;
  return result_of([&] {
    const bool present = with_choice(find_device);
    // An empty list is no error, but the program that asked is about to fail.
    if (!present) report(Failure{ENODEV, "neither MRC_SOCKET nor MRC_DEVICE is set"});
    if (num_devices != nullptr) *num_devices = present ? 1 : 0;
    return new ibv_device* [2] { present ? &mrc0.device : nullptr, nullptr };
  });
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }

const char* ibv_get_device_name(ibv_device* device) {
  return result_of([&] { return +need(device).name; });
}

// The kernel has no index for it.
int ibv_get_device_index(ibv_device*) { return -1; }

__be64 ibv_get_device_guid(ibv_device* device) {
  return result_of([&] {
    if (const std::shared_ptr<Adapter> shared = open_if_exclusive(device)) {
      return guid_of(shared->info());
    }
    return guid_of(description_of(*open_chosen()));
  });
}

ibv_context* ibv_open_device(ibv_device* device) {
  return result_of([&] {
    const std::shared_ptr<Adapter> shared = open_if_exclusive(device);
    return shared ? VerbsContext::open(shared) : VerbsContext::open(open_chosen());
  });
}

int ibv_close_device(ibv_context* context) {
  return status_of([&] { VerbsContext::of(context).close(); });
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  return errno_of([&] {
    const DeviceInfo& info = info_of(context);
    const Limits& limits = VerbsContext::of(context).adapter().limits();
    const uint32_t qps = VerbsContext::of(context).adapter().windows().capacity();
    need(device_attr) = {.fw_ver = MRC_VERSION,
                         .node_guid = guid_of(info),
                         .sys_image_guid = guid_of(info),
                         .max_mr_size = (uint64_t{1} << (limits.dma_address_bits - 1)),
                         .page_size_cap = ~uint64_t{4095},
                         .vendor_id = kVendorId,
                         .vendor_part_id = kPartId,
                         .max_qp = static_cast<int>(qps),
                         .max_qp_wr = QueuePair::kMaxDepth,
                         .device_cap_flags = IBV_DEVICE_CURR_QP_STATE_MOD |
                                             IBV_DEVICE_PORT_ACTIVE_EVENT |
                                             IBV_DEVICE_SYS_IMAGE_GUID,
                         .max_sge = kMaxGather,
                         .max_cq = static_cast<int>(limits.cqs),
                         .max_cqe = CompletionQueue::kMaxCapacity,
                         .max_mr = static_cast<int>(limits.keys),
                         .max_pd = static_cast<int>(limits.qps),
                         .max_qp_rd_atom = kMaxReadDepth,
                         .max_qp_init_rd_atom = kMaxReadDepth,
                         .max_pkeys = 1,
                         .phys_port_cnt = static_cast<uint8_t>(ports_of(context).count())};
  });
}

int mrc::api::query_extended_device(ibv_context* context, const ibv_query_device_ex_input* input,
                                    ibv_device_attr_ex* device_attr, size_t size) {
  ibv_device_attr_ex attr{};
  if (const int error = ibv_query_device(context, &attr.orig_attr)) return error;
  return errno_of([&] {
    require(input == nullptr || input->comp_mask == 0, "the mask has an unknown bit");
    require(size >= sizeof attr.orig_attr, "the structure is too short");
    attr.device_cap_flags_ex = attr.orig_attr.device_cap_flags;
    attr.phys_port_cnt_ex = attr.orig_attr.phys_port_cnt;
    give(attr, device_attr, size);
  });
}

int mrc::api::query_port(ibv_context* context, uint8_t port_num, ibv_port_attr* port_attr,
                         size_t size) {
  constexpr uint8_t kPhysicallyDisabled = 3;
  constexpr uint8_t kPhysicallyUp = 5;
  return errno_of([&] {
    const DeviceInfo& info = info_of(context, port_num);
    Adapter& adapter = VerbsContext::of(context).adapter();
    const bool up = working_planes(adapter, port_num) != 0;
    ibv_port_attr attr{.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
                       .max_mtu = IBV_MTU_4096,
                       .active_mtu = to_verbs_mtu(info.connection.mtu),
                       .gid_tbl_len = kGidCount,
                       .port_cap_flags = IBV_PORT_IP_BASED_GIDS,
                       .max_msg_sz = kMaxMessageBytes,
                       .pkey_tbl_len = 1,
                       .max_vl_num = 1,
                       .phys_state = up ? kPhysicallyUp : kPhysicallyDisabled,
                       .link_layer = IBV_LINK_LAYER_ETHERNET,
                       .flags = IBV_QPF_GRH_REQUIRED};
    describe_speed(mbps_of(adapter, adapter.ports().planes_of(port_num)), attr);
    give(attr, port_attr, size);
  });
}

int ibv_query_port(ibv_context* context, uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  return query_port(context, port_num, reinterpret_cast<ibv_port_attr*>(port_attr),
                    offsetof(ibv_port_attr, port_cap_flags2));
}

int mrc::api::query_port_speed(ibv_context* context, uint32_t port, uint64_t* hundreds_of_mbps) {
  return errno_of([&] {
    Adapter& adapter = VerbsContext::of(context).adapter();
    need(hundreds_of_mbps) = mbps_of(adapter, working_planes(adapter, port)) / 100;
  });
}

int ibv_query_gid(ibv_context* context, uint8_t port_num, int index, ibv_gid* gid) {
  return status_of([&] { need(gid) = gid_entry(context, port_num, index).gid; });
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
int _ibv_query_gid_ex(ibv_context* context, uint32_t port_num, uint32_t gid_index,
                      ibv_gid_entry* entry, uint32_t flags, size_t entry_size) {
  return errno_of([&] {
    require(flags == 0 && entry_size >= sizeof(ibv_gid_entry), "unknown flags or entry size");
    need(entry) = gid_entry(context, port_num, gid_index);
  });
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, size_t max_entries,
                             uint32_t flags, size_t entry_size) {
  uint32_t count = 0;
  const int error = errno_of([&] {
    require(flags == 0 && entry_size == sizeof(ibv_gid_entry), "unknown flags or entry size");
    count = ports_of(context).count() * kGidCount;
    require(entries != nullptr && max_entries >= count, "there is no room for every GID");
    for (uint32_t i = 0; i < count; ++i) {
      entries[i] = gid_entry(context, i / kGidCount + 1, i % kGidCount);
    }
  });
  return error == 0 ? ssize_t{count} : -error;
}

// Private to rdma-core, whose ibv_devinfo calls it.
extern "C" int ibv_query_gid_type(ibv_context* context, uint8_t port_num, unsigned int index,
                                  int* type) {
  constexpr int kRoceV2InSysfs = 1;
  return status_of([&] {
    gid_entry(context, port_num, index);
    need(type) = kRoceV2InSysfs;
  });
}

int ibv_query_pkey(ibv_context* context, uint8_t port_num, int index, __be16* pkey) {
  return status_of([&] {
    require(index == 0, "there is no such partition key");
    need(pkey) = htobe16(info_of(context, port_num).connection.pkey);
  });
}

int ibv_get_pkey_index(ibv_context* context, uint8_t port_num, __be16 pkey) {
  return status_of([&] {
    if (be16toh(pkey) != info_of(context, port_num).connection.pkey) {
      throw Failure{ENOENT, "there is no such partition key"};
    }
  });
}
