#include "driver/ctl/selftest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "driver/ctl/instrument.hpp"

namespace mrc::ctl {
namespace {

namespace phy = layout::phy;
using Result = Check::Result;

constexpr const char* kReload = "Load the bitstream again, and check the board's power supply.";

bool is_125_mhz(uint32_t khz) { return khz > 124'000 && khz < 126'000; }
std::string in_mhz(uint32_t khz) { return fmt::format("{} MHz", (khz + 500) / 1000); }

uint64_t count_of(const EthernetStatus& status, std::string_view name) {
  return std::ranges::find(status.counters, name, &CounterValue::name)->value;
}

class SelfTest {
 public:
  SelfTest(UartDevice& device, const SelfTestOptions& options,
           const std::function<void(const Check&)>& show)
      : device_{device}, instrument_{device, options.wait}, options_{options}, show_{show} {}

  bool run() {
    device_.reset();
    if (check_core_clock() && check_memory() && check_firmware() && check_transmit_clock()) {
      const uint32_t ports = device_.read_register(layout::kDevicePortsAddr);
      for (uint32_t port = 0; port < ports; ++port) {
        if (!check_phy(port)) continue;
        check_link(port);
        check_loopback(port);
      }
    }
    device_.reset();
    report("uart errors", device_.retries() == 0, fmt::format("{} retries", device_.retries()),
           "Use a shorter UART lead with a common ground, or raise --reply-ms.", Result::kWarning);
    return passed_;
  }

 private:
  bool report(std::string name, bool good, std::string found, std::string advice,
              Result otherwise = Result::kFailed) {
    show_({std::move(name), good ? Result::kPassed : otherwise, std::move(found),
           good ? "" : std::move(advice)});
    passed_ = passed_ && (good || otherwise != Result::kFailed);
    return good;
  }

  static std::string of_port(uint32_t port, const char* part) {
    return fmt::format("port {} {}", port + 1, part);
  }

  // The baud rate comes from this clock, so it is within a few percent if the UART works.
  bool check_core_clock() {
    const auto is_ready = [&] {
      return layout::DeviceStatus::unpack(device_.read_register(layout::kDeviceStatusAddr)).ready;
    };
    const uint32_t ticks = device_.read_register(layout::kDeviceTicksAddr);
    const bool runs = instrument_.await(is_ready, options_.wait) &&
                      device_.read_register(layout::kDeviceTicksAddr) != ticks;
    return report("core clock", runs,
                  runs ? in_mhz(device_.read_register(layout::kDeviceClockKhzAddr))
                       : "the NIC does not leave its reset",
                  kReload);
  }

  // The words differ in each address bit, and each data bit is tried at both levels.
  bool check_memory() {
    using Block = std::array<uint32_t, 4>;
    std::vector<uint32_t> addresses{0};
    for (uint32_t at = sizeof(Block); at < device_.memory_bytes(); at *= 2) addresses.push_back(at);
    addresses.push_back(device_.memory_bytes() - static_cast<uint32_t>(sizeof(Block)));

    for (const uint32_t flip : {0U, ~0U}) {
      const auto block_at = [flip](uint32_t address) {
        Block block{};
        for (uint32_t i = 0; i < block.size(); ++i) {
          block[i] = layout::instrument::pattern_word(address / 4 + i) ^ flip;
        }
        return block;
      };
      for (const uint32_t address : addresses) {
        const Block block = block_at(address);
        device_.copy_to_device(address, std::as_bytes(std::span{block}));
      }
      for (const uint32_t address : addresses) {
        Block block{};
        device_.copy_from_device(address, std::as_writable_bytes(std::span{block}));
        if (block == block_at(address)) continue;
        return report("memory", false, fmt::format("wrong data at {:#x}", address), kReload);
      }
    }
    return report("memory", true, fmt::format("{} KiB", device_.memory_bytes() / 1024), "");
  }

  bool check_firmware() {
    try {
      instrument_.stop_stream();
    } catch (const DeviceLost&) {
      throw;
    } catch (const Error&) {
      return report("firmware", false, "it does not answer",
                    "Build the firmware and the bitstream from one source, and load them again. "
                    "LED 1 shows a processor that has stopped.");
    }
    return report("firmware", true, "it answers", "");
  }

  bool check_transmit_clock() {
    uint32_t khz = 0;
    instrument_.await([&] { return is_125_mhz(khz = instrument_.transmit_clock_khz()); },
                      options_.wait);
    return report("transmit clock", is_125_mhz(khz), in_mhz(khz),
                  "It should be 125 MHz. Check the PLL's settings in the board's wrapper.");
  }

  bool check_phy(uint32_t port) {
    const std::string name = of_port(port, "PHY");
    if (!instrument_.await([&] { return device_.ethernet_status(port).phy_found; },
                           options_.wait)) {
      return report(name, false, "nothing answers on MDIO",
                    "Check the PHY's power, its reset pin, the MDC and MDIO pins in pins.lpf, and "
                    "MDIO's pull-up.");
    }
    const uint32_t high = read_phy(port, phy::kIdHigh);
    const uint32_t identity = high << 16 | read_phy(port, phy::kIdLow);
    const bool known = phy::is_ksz9031(identity);
    report(name, known,
           fmt::format("{}identity {:#010x}, at address {}", known ? "KSZ9031, " : "", identity,
                       device_.ethernet_status(port).phy_address),
           "Firmware sets up only a KSZ9031. Give this PHY what it needs with `mrcctl phy`.",
           Result::kWarning);
    return true;
  }

  void check_link(uint32_t port) {
    const std::string name = of_port(port, "link");
    if (instrument_.await([&] { return device_.ethernet_status(port).link; }, options_.wait)) {
      report(name, true, "1000 Mb/s, full duplex", "");
    } else if ((read_phy(port, phy::kStatus) & phy::kLinkUp) != 0) {
      report(name, false, "up, but not at 1000 Mb/s and full duplex",
             "Use a gigabit port, and a cable with all four pairs.", Result::kWarning);
    } else {
      report(name, false, "down", "Plug in a cable to a gigabit port that negotiates.",
             Result::kWarning);
    }
  }

  // A gigabit PHY with no partner cannot negotiate its role, so it is given one.
  void check_loopback(uint32_t port) {
    const uint32_t role = (read_phy(port, phy::kGigabitControl) | phy::kManualRole) & ~phy::kMaster;
    write_phy(port, phy::kGigabitControl, role);
    write_phy(port, phy::kControl, phy::kLoopback | phy::kGigabit | phy::kFullDuplex);
    // Not every PHY shows a link in loopback, so only the frames are judged.
    instrument_.await([&] { return (read_phy(port, phy::kStatus) & phy::kLinkUp) != 0; },
                      options_.wait);

    uint32_t khz = 0;
    instrument_.await([&] { return is_125_mhz(khz = instrument_.receive_clock_khz(port)); },
                      options_.wait);
    if (!report(of_port(port, "receive clock"), is_125_mhz(khz), in_mhz(khz),
                "It should be 125 MHz. Check the PHY's crystal, the straps that choose RGMII, and "
                "the receive clock's pin in pins.lpf.")) {
      return;
    }

    const EthernetStatus before = device_.ethernet_status(port);
    instrument_.send_test_frames(port, options_.frames);
    const EthernetStatus after = device_.ethernet_status(port);
    const auto added = [&](const char* name) {
      return count_of(after, name) - count_of(before, name);
    };
    const uint64_t good = added("rx_nic");
    const uint64_t damaged = added("rx_bad_fcs") + added("rx_runt") + added("rx_error");
    report(of_port(port, "loopback"), good == options_.frames && damaged == 0,
           fmt::format("{} of {} frames came back whole, and {} damaged", good, options_.frames,
                       damaged),
           fmt::format("{}Try other RGMII delays, in steps of 400 ps, with --tx-clock-delay and "
                       "--rx-data-delay of `scripts/synth pack`.",
                       good + damaged == 0 ? "Check the RGMII pins in pins.lpf. " : ""));
  }

  uint32_t read_phy(uint32_t port, uint32_t number) {
    return instrument_.read_phy({.port = port, .number = number, .mmd = {}});
  }
  void write_phy(uint32_t port, uint32_t number, uint32_t value) {
    instrument_.write_phy({.port = port, .number = number, .mmd = {}},
                          static_cast<uint16_t>(value));
  }

  UartDevice& device_;
  Instrument instrument_;
  const SelfTestOptions& options_;
  const std::function<void(const Check&)>& show_;
  bool passed_ = true;
};

}  // namespace

bool self_test(ByteStream& uart, const SelfTestOptions& options,
               const std::function<void(const Check&)>& show) {
  std::optional<UartDevice> device;
  try {
    device.emplace(uart, options.link);
  } catch (const DeviceLost& error) {
    show({"uart", Result::kFailed, error.what(),
          "If LED 0 does not blink, load the bitstream. If LED 3 flashes, check --baud. If LED 2 "
          "stays dark, try the adapter's other serial ports."});
    return false;
  }
  show({"uart", Result::kPassed, "the board answers", ""});
  return SelfTest{*device, options, show}.run();
}

}  // namespace mrc::ctl
