#include "driver/api/sysfs/entries.hpp"

#include <endian.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>

namespace mrc::sysfs {
namespace {

/// For a NIC that is on no bus. NCCL parses and edits the last name as a PCI address.
constexpr std::string_view kFunction = "0000:00:00.0";

template <typename... Values>
std::string printed(const char* format, Values... values) {
  std::array<char, 64> text;
  std::snprintf(text.data(), text.size(), format, values...);
  return text.data();
}

/// In groups of four digits, as GUIDs and GIDs are written.
template <typename Value>
std::string grouped(const Value& value) {
  const auto bytes = std::bit_cast<std::array<uint8_t, sizeof value>>(value);
  std::string text;
  for (size_t i = 0; i < bytes.size(); i += 2) text += printed(":%02x%02x", bytes[i], bytes[i + 1]);
  return text.substr(1);
}

std::string rate_of(const ibv_port_attr& port) {
  struct Speed {
    double gbps;
    const char* name;
  };
  // Both by the place of their code's one bit.
  constexpr std::array kLanes{1, 4, 8, 12, 2};
  constexpr std::array<Speed, 8> kSpeeds{{{2.5, "SDR"},
                                          {5, "DDR"},
                                          {10, "QDR"},
                                          {10, "FDR10"},
                                          {14, "FDR"},
                                          {25, "EDR"},
                                          {50, "HDR"},
                                          {100, "NDR"}}};
  const int lanes = kLanes.at(std::countr_zero(port.active_width));
  const Speed speed = kSpeeds.at(std::countr_zero(port.active_speed));
  const auto tenths = static_cast<int>(10 * lanes * speed.gbps);
  return printed("%d%s Gb/sec (%dX %s)", tenths / 10, tenths % 10 != 0 ? ".5" : "", lanes,
                 speed.name);
}

void add_port(ibv_context* context, uint8_t number, const std::string& device,
              std::vector<Entry>& all) {
  ibv_port_attr port{};
  __be16 pkey = 0;
  if (ibv_query_port(context, number, &port) != 0) return;
  ibv_query_pkey(context, number, 0, &pkey);
  const auto add = [&](const std::string& name, const std::string& text) {
    all.push_back({device + printed("/ports/%d/", number) + name, text});
  };
  const bool up = port.state == IBV_PORT_ACTIVE;
  add("state", up ? "4: ACTIVE" : "1: DOWN");
  add("phys_state", up ? "5: LinkUp" : "3: Disabled");
  add("rate", rate_of(port));
  add("link_layer", "Ethernet");
  add("cap_mask", printed("0x%08x", port.port_cap_flags));
  add("lid", "0x0");
  add("lid_mask_count", "0");
  add("sm_lid", "0x0");
  add("sm_sl", "0");
  add("pkeys/0", printed("0x%04x", be16toh(pkey)));
  for (int index = 0; index < port.gid_tbl_len; ++index) {
    ibv_gid gid{};
    ibv_query_gid(context, number, index, &gid);
    add(printed("gids/%d", index), grouped(gid));
    add(printed("gid_attrs/types/%d", index), "RoCE v2");
  }
}

/// The kernel's own folder, if the NIC is a PCI function.
std::optional<std::string> real_function() {
  const char* const chosen = std::getenv("MRC_DEVICE");
  if (chosen == nullptr || *chosen == '\0') return std::nullopt;
  std::string address = std::string{chosen}.substr(std::string_view{"vfio:"}.size());
  if (std::ranges::count(address, ':') == 1) address.insert(0, "0000:");
  for (char& letter : address) letter = static_cast<char>(std::tolower(letter));
  return "/sys/bus/pci/devices/" + address;
}

ibv_context* open_first() {
  ibv_device** const list = ibv_get_device_list(nullptr);
  if (list == nullptr) return nullptr;
  ibv_context* const context = list[0] != nullptr ? ibv_open_device(list[0]) : nullptr;
  ibv_free_device_list(list);
  return context;
}

}  // namespace

std::vector<Entry> entries() {
  const std::unique_ptr<ibv_context, int (*)(ibv_context*)> context{open_first(), ibv_close_device};
  ibv_device_attr attr{};
  if (!context || ibv_query_device(context.get(), &attr) != 0) return {};

  const std::string name = context->device->name;
  const std::string function = std::string{kFolders[2]}.append("/").append(kFunction);
  const std::string device = function + "/infiniband/" + name;
  const std::string verbs = function + "/infiniband_verbs/" + context->device->dev_name;
  const auto from_class = [](const std::string& path) {
    return "../.." + path.substr(std::string_view{"/sys"}.size());
  };
  const std::string to_function =
      real_function().value_or(std::string{"../../../"}.append(kFunction));
  std::vector<Entry> all{
      {function + "/numa_node", "-1"},
      {device + "/device", to_function, true},
      {device + "/fw_ver", attr.fw_ver},
      {device + "/node_desc", name},
      {device + "/node_guid", grouped(attr.node_guid)},
      {device + "/node_type", "1: CA"},
      {device + "/sys_image_guid", grouped(attr.sys_image_guid)},
      {verbs + "/device", to_function, true},
      {verbs + "/ibdev", name},
      {context->device->ibdev_path, from_class(device), true},
      {context->device->dev_path, from_class(verbs), true},
  };
  for (uint8_t port = 1; port <= attr.phys_port_cnt; ++port)
    add_port(context.get(), port, device, all);
  return all;
}

}  // namespace mrc::sysfs
