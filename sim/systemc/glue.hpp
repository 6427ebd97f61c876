// Between the harness's terms and SystemC's: time, transactions and reports.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <systemc>
#include <tlm>

#include "sim/kernel/time.hpp"
#include "sim/kernel/violations.hpp"

namespace mrc::systemc {

/// SystemC's resolution is a power of ten, so one of these is 1.
struct TimeScale {
  uint64_t ticks;
  uint64_t picoseconds;

  static TimeScale current() {
    const double tick = sc_core::sc_get_time_resolution().to_seconds() * sim::kSecond;
    if (tick < 1) return {static_cast<uint64_t>(std::llround(1 / tick)), 1};
    return {1, static_cast<uint64_t>(std::llround(tick))};
  }

  [[nodiscard]] sim::Time to_harness(const sc_core::sc_time& time) const {
    return static_cast<sim::Time>(time.value() * picoseconds / ticks);
  }
  /// Rounds up, so that what is due at `time` has happened by the result.
  [[nodiscard]] sc_core::sc_time to_systemc(sim::Time time) const {
    return sc_core::sc_time::from_value((time * ticks + picoseconds - 1) / picoseconds);
  }
};

inline void prepare(tlm::tlm_generic_payload& payload, tlm::tlm_command command, uint64_t address,
                    std::span<uint8_t> data) {
  payload.set_command(command);
  payload.set_address(address);
  payload.set_data_ptr(data.data());
  payload.set_data_length(static_cast<unsigned>(data.size()));
  payload.set_streaming_width(static_cast<unsigned>(data.size()));
}

/// An error unless it is a plain read or write of some bytes.
inline tlm::tlm_response_status check_plain(const tlm::tlm_generic_payload& payload) {
  if (!payload.is_read() && !payload.is_write()) return tlm::TLM_COMMAND_ERROR_RESPONSE;
  if (payload.get_byte_enable_ptr() != nullptr) return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  // Many initiators never set the streaming width, which leaves it 0.
  const unsigned width = payload.get_streaming_width();
  const unsigned length = payload.get_data_length();
  if (length == 0 || (width != 0 && width < length)) return tlm::TLM_BURST_ERROR_RESPONSE;
  return payload.get_data_ptr() == nullptr ? tlm::TLM_GENERIC_ERROR_RESPONSE : tlm::TLM_OK_RESPONSE;
}

/// Lets an annotated delay pass.
inline void synchronise(sc_core::sc_time& delay) {
  if (delay != sc_core::SC_ZERO_TIME) sc_core::wait(delay);
  delay = sc_core::SC_ZERO_TIME;
}

/// Turns violations into SystemC warnings, each once.
class Warnings {
 public:
  Warnings(const char* type, const sc_core::sc_object& source) : type_{type}, source_{&source} {}

  void report_new(const sim::Violations& violations) {
    while (reported_ < violations.first().size()) {
      const std::string text = source_->name() + (": " + violations.first()[reported_++]);
      SC_REPORT_WARNING(type_, text.c_str());
    }
  }

 private:
  const char* type_;
  const sc_core::sc_object* source_;
  size_t reported_ = 0;
};

}  // namespace mrc::systemc
