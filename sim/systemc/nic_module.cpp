#include "mrc/systemc/nic_module.hpp"

#include <fmt/core.h>

#include <cstring>
#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "sim/host/firmware_core.hpp"
#include "sim/kernel/simulation_error.hpp"
#include "sim/nic/rtl/model_loader.hpp"
#include "sim/nic/rtl/nic_harness.hpp"
#include "sim/scenario/profile.hpp"
#include "sim/systemc/glue.hpp"

namespace mrc::systemc {
namespace {

using sc_core::sc_time;
using sc_core::sc_time_stamp;

/// The model, and every target of its DMA, run on this stack.
constexpr size_t kStackBytes = size_t{8} << 20;

const sim::Profile& find_profile(const std::string& name) {
  std::string names;
  for (const sim::Profile& profile : sim::profiles()) {
    if (profile.name == name) return profile;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", profile.name);
  }
  throw Error{fmt::format("there is no profile '{}': choose from {}", name, names)};
}

std::unique_ptr<sim::SimulatedNic> make_rtl(const sim::Profile& profile, const sc_time& dma_latency,
                                            const char* name,
                                            const sim::NicConnectors& connectors) {
  const sim::HarnessSettings settings{
      .clock_khz = profile.clock_khz,
      .port_mbps = profile.port_mbps,
      .links_up = static_cast<uint32_t>(sim::low_bits(profile.ports)),
      .dma_latency = TimeScale::current().to_harness(dma_latency)};
  return std::make_unique<sim::NicHarness>(settings, sim::make_nic_model(profile.name, name),
                                           connectors);
}

tlm::tlm_response_status check_register_access(const tlm::tlm_generic_payload& payload) {
  if (const auto status = check_plain(payload); status != tlm::TLM_OK_RESPONSE) return status;
  if (payload.get_data_length() != sizeof(uint32_t)) return tlm::TLM_BURST_ERROR_RESPONSE;
  const uint64_t address = payload.get_address();
  const bool exists = address < NicModule::kRegisterBytes && address % sizeof(uint32_t) == 0;
  return exists ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE;
}

}  // namespace

/// The NIC, kept to SystemC's time. Only the module's thread touches it, and an input made at
/// the time of an edge always follows that edge. So the order in which SystemC runs processes
/// changes nothing, and a DMA target may wait.
class NicModule::Core final : private sim::Cables, private sim::ForeignBuffer {
 public:
  Core(NicModule& module, const sim::Profile& profile, const sc_time& dma_latency)
      : module_{&module},
        mbps_{profile.port_mbps},
        warnings_{kReportType, module},
        memory_{profile.dma_address_bits, violations_},
        nic_{make_rtl(profile, dma_latency, module.name(), {memory_, *this, violations_})} {
    memory_.map_everything(*this);
    nic_->start(0);

    module.ports.init(profile.ports);
    for (uint32_t index = 0; index < profile.ports; ++index) {
      Port& port = module.ports[index];
      port.on_link_ = [this] { post([this] { follow_links(); }); };
      port.on_frame_ = [this, index](Port::Frame frame) {
        post([this, index, frame = std::move(frame)]() mutable {
          nic_->receive(index, {scale_.to_harness(frame.last_bit), {std::move(frame.bytes)}});
        });
      };
    }
  }

  [[noreturn]] void run() {
    follow_links();
    for (;;) {
      for (const sim::Time now = scale_.to_harness(sc_time_stamp()); nic_->step(now);) {
        publish_outputs();
      }
      for (const auto& input : inputs_) input();
      inputs_.clear();
      sleep_until(nic_->next_event());
    }
  }

  void write_register(uint32_t address, uint32_t value) {
    post([=, this] { nic_->host_port().write(address, value); });
  }

  /// Nothing if the NIC refuses.
  std::optional<uint32_t> read_register(uint32_t address) {
    const auto read = reads_.emplace_back(std::make_shared<Read>());
    post([=, this] { nic_->host_port().read(address); });
    while (!read->answered) sc_core::wait(answered_);
    return read->value;
  }

  [[nodiscard]] uint64_t cycles_evaluated() const { return nic_->events_run(); }

 private:
  /// Shared with the reader, whose process may be killed while it waits.
  struct Read {
    bool answered = false;
    std::optional<uint32_t> value;
  };

  void post(std::function<void()> input) {
    inputs_.push_back(std::move(input));
    posted_.notify();
  }

  void sleep_until(sim::Time time) {
    if (time == sim::kNever) return sc_core::wait(posted_);
    const sc_time then = scale_.to_systemc(time);
    if (then > sc_time_stamp()) sc_core::wait(then - sc_time_stamp(), posted_);
  }

  void follow_links() {
    uint32_t up = 0;
    for (size_t port = 0; port < module_->ports.size(); ++port) {
      up |= uint32_t{module_->ports[port].has_link()} << port;
    }
    nic_->set_links(up);
  }

  void publish_outputs() {
    module_->interrupt.write(nic_->host_port().interrupt());
    warnings_.report_new(violations_);

    const sim::RegisterPort& bus = nic_->host_port();
    if (std::exchange(reads_answered_, bus.reads_answered()) == bus.reads_answered()) return;
    Read& read = *reads_.front();
    read.answered = true;
    if (const auto answer = bus.last_read(); !answer.refused) read.value = answer.value;
    reads_.pop_front();
    // A delta cycle later, so that the reader sees this edge's interrupt.
    answered_.notify(sc_core::SC_ZERO_TIME);
  }

  [[nodiscard]] uint32_t mbps(uint32_t /*port*/, sim::Time /*now*/) const override { return mbps_; }
  void sent(uint32_t port, sim::Frame frame, sim::Time /*now*/, sim::Time last_bit) override {
    module_->ports[port].send({std::move(frame.bytes), scale_.to_systemc(last_bit)});
  }
  void receiving(uint32_t /*port*/, const sim::Arrival& /*arrival*/, sim::Time /*now*/) override {}

  bool read(uint64_t address, std::span<uint8_t> bytes) override {
    return transfer(tlm::TLM_READ_COMMAND, address, bytes);
  }
  bool write(uint64_t address, std::span<const uint8_t> bytes) override {
    // A payload's pointer is not const, but no target may change a write's data.
    return transfer(tlm::TLM_WRITE_COMMAND, address,
                    {const_cast<uint8_t*>(bytes.data()), bytes.size()});
  }
  bool transfer(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes) {
    tlm::tlm_generic_payload payload;
    prepare(payload, command, address, bytes);
    sc_time delay;  // Unused: the bus model has already spent the latency.
    module_->dma->b_transport(payload, delay);
    return payload.is_response_ok();
  }

  NicModule* module_;
  uint32_t mbps_;
  TimeScale scale_ = TimeScale::current();
  Warnings warnings_;
  sim::Violations violations_;
  sim::HostMemory memory_;
  std::unique_ptr<sim::SimulatedNic> nic_;
  sim::FirmwareCore firmware_{*nic_};

  std::vector<std::function<void()>> inputs_;
  sc_core::sc_event posted_;
  std::deque<std::shared_ptr<Read>> reads_;
  uint64_t reads_answered_ = 0;
  sc_core::sc_event answered_;
};

NicModule::NicModule(const sc_core::sc_module_name& name, const NicOptions& options)
    : sc_module{name},
      core_{std::make_unique<Core>(*this, find_profile(options.profile), options.dma_latency)} {
  registers.register_b_transport(this, &NicModule::access_register);
  SC_THREAD(run);
  set_stack_size(kStackBytes);
}

NicModule::~NicModule() = default;

uint64_t NicModule::cycles_evaluated() const { return core_->cycles_evaluated(); }

void NicModule::run() {
  try {
    core_->run();
  } catch (const sim::SimulationError&) {
    const std::string text =
        fmt::format("{}: an RTL assertion failed; Verilator's message names it", name());
    SC_REPORT_ERROR(kReportType, text.c_str());
  }
}

void NicModule::access_register(tlm::tlm_generic_payload& payload, sc_time& delay) {
  payload.set_response_status(check_register_access(payload));
  if (!payload.is_response_ok()) return;
  synchronise(delay);

  const auto address = static_cast<uint32_t>(payload.get_address());
  if (payload.is_write()) {
    uint32_t value = 0;
    std::memcpy(&value, payload.get_data_ptr(), sizeof(value));
    core_->write_register(address, value);
  } else if (const std::optional<uint32_t> value = core_->read_register(address)) {
    std::memcpy(payload.get_data_ptr(), &*value, sizeof(*value));
  } else {
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }
}

}  // namespace mrc::systemc
