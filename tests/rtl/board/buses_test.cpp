// Random accesses through the bus of the Ethernet ports, and through the AXI4-Lite master.
#include <Vboard_buses.h>

#include <array>
#include <optional>

#include "tests/support/rtl_bench.hpp"

namespace mrc::test::buses {
namespace {

constexpr std::size_t kCpu = 0, kBridge = 1, kAxi = 2;
constexpr std::uint32_t kPorts = 2, kPortBytes = 0x1000;

struct Access {
  bool write = false;
  std::uint32_t address = 0, data = 0;
  bool operator==(const Access&) const = default;
};

struct Master {
  std::optional<Access> access;
  bool arrived = false;
  std::uint32_t finished = 0;
};

/// What every slave holds.
std::uint32_t word_at(std::uint32_t address) { return address * 0x9E37'79B9; }

bool must_fail(std::size_t master, const Access& access) {
  return access.address >= kPorts * kPortBytes || (master == kBridge && access.write);
}

class Bench final : public RtlBench<Vboard_buses> {
 public:
  /// The inputs keep their random values through the reset.
  explicit Bench(std::uint32_t seed) : RtlBench{{.seed = seed}} { reset(); }

  std::array<Master, 3> masters;

 private:
  void drive() override {
    if (rtl().rst_i != 0) return;
    for (std::size_t i = 0; i < masters.size(); ++i) {
      Master& master = masters.at(i);
      rtl().start_i[i] = !master.access && one_in(4);
      if (rtl().start_i[i] == 0) continue;
      master.access = {one_in(2), kPortBytes * random(0, kPorts) + 4 * random(0, 1023),
                       random(0, ~0U)};
      master.arrived = false;
      rtl().write_i[i] = master.access->write;
      rtl().address_i[i] = master.access->address;
      rtl().data_i[i] = master.access->data;
    }
    drive_ports();
    drive_axi();
  }

  void drive_ports() {
    for (auto& data : rtl().port_data_i) data = random(0, ~0U);
    rtl().port_done_i = 0;
    if (!at_port_ || !one_in(3)) return;
    rtl().port_done_i = static_cast<CData>(1U << (*at_port_ / kPortBytes));
    rtl().port_data_i[*at_port_ / kPortBytes] = word_at(*at_port_);
    at_port_.reset();
  }

  void drive_axi() {
    rtl().awready_i = one_in(2);
    rtl().wready_i = one_in(2);
    rtl().arready_i = one_in(2);
    rtl().bvalid_i = write_address_ && write_data_ && one_in(2);
    rtl().rvalid_i = read_address_ && one_in(2);
    rtl().bresp_i = random(0, 3);
    rtl().rresp_i = random(0, 3);
    rtl().rdata_i = random(0, ~0U);
    if (rtl().bvalid_i != 0) {
      rtl().bresp_i = arrive_by_axi({true, *std::exchange(write_address_, {}), *write_data_});
      write_data_.reset();
    } else if (rtl().rvalid_i != 0) {
      rtl().rdata_i = word_at(*read_address_);
      rtl().rresp_i = arrive_by_axi({false, *std::exchange(read_address_, {})});
    }
  }

  /// Whether this is what the master is waiting for.
  bool arrive(std::size_t number, Access access) {
    Master& master = masters.at(number);
    if (!master.access || master.arrived) return false;
    if (!access.write) access.data = master.access->data;
    master.arrived = access == *master.access;
    return master.arrived;
  }

  std::uint32_t arrive_by_axi(const Access& access) {
    require(arrive(kAxi, access), "the slave sees each access once");
    return must_fail(kAxi, access) ? random(2, 3) : 0;
  }

  static void take(std::optional<std::uint32_t>& place, bool valid, bool ready, IData word) {
    require(!valid || !place, "a channel carries one word for an access");
    if (valid && ready) place = word;
  }

  void sample() override {
    const auto& pins = rtl();
    require(pins.bready_o != 0 && pins.rready_o != 0, "responses are always taken");
    require(masters[kAxi].access || (pins.awvalid_o | pins.wvalid_o | pins.arvalid_o) == 0,
            "the bus is quiet between accesses");
    take(write_address_, pins.awvalid_o != 0, pins.awready_i != 0, pins.awaddr_o);
    take(write_data_, pins.wvalid_o != 0, pins.wready_i != 0, pins.wdata_o);
    take(read_address_, pins.arvalid_o != 0, pins.arready_i != 0, pins.araddr_o);

    for (std::uint32_t port = 0; port < kPorts; ++port) {
      for (const bool write : {false, true}) {
        if (((write ? pins.port_write_o : pins.port_read_o) >> port & 1U) == 0) continue;
        const Access access{write, port * kPortBytes + pins.port_address_o, pins.port_data_o};
        require(!at_port_, "the ports get one access at a time");
        require((!write && arrive(kBridge, access)) || arrive(kCpu, access),
                "a port sees each access once");
        at_port_ = access.address;
      }
    }

    for (std::size_t i = 0; i < masters.size(); ++i) {
      if (pins.done_o[i] != 0) finish(i);
    }
  }

  void finish(std::size_t number) {
    Master& master = masters.at(number);
    if (!master.access) throw std::logic_error{"an answer came with no access"};
    const bool fails = must_fail(number, *master.access);
    require((rtl().failed_o[number] != 0) == fails, "only a bad access fails");
    require(master.arrived == (!fails || number == kAxi), "an answer follows the slave's");
    require(
        fails || master.access->write || rtl().data_o[number] == word_at(master.access->address),
        "a read returns its word");
    master.access.reset();
    ++master.finished;
  }

  std::optional<std::uint32_t> at_port_, write_address_, write_data_, read_address_;
};

TEST(BoardBuses, AnswerEachAccessOnceAndRightlyAfterAnyPowerUp) {
  for (std::uint32_t seed = 0; seed < 64; ++seed) {
    Bench bench{seed};
    bench.wait(1000);
    for (const Master& master : bench.masters) ASSERT_GT(master.finished, 30U);
  }
}

}  // namespace
}  // namespace mrc::test::buses
