#include "driver/ctl/meter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "driver/core/connection.hpp"

namespace mrc::ctl {
namespace {

namespace instrument = layout::instrument;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

Cell mbps(const instrument::Progress& since, const instrument::Progress& now) {
  if (now.bytes == since.bytes) return uint64_t{0};
  if (now.ticks == since.ticks) return {};
  const auto bits = 8 * static_cast<double>(now.timed_bytes - since.timed_bytes);
  const std::chrono::duration<double, std::micro> time = kTick * (now.ticks - since.ticks);
  return static_cast<uint64_t>(bits / time.count());
}

}  // namespace

Meter::Reading Meter::read() {
  Reading reading;
  reading.report = instrument_.report();
  reading.resent = nic_.counter("tx_resent") - zero_.resent;
  reading.duplicates = nic_.counter("rx_duplicate");
  for (uint32_t port = 0; port < nic_.limits().ports; ++port) {
    reading.bad_frames += nic_.port_counter(port, "rx_bad_fcs");
    reading.bad_frames += nic_.port_counter(port, "rx_bad_icrc");
  }
  reading.bad_frames -= zero_.bad_frames;
  if (reading.report.wrong_bytes != 0) reading.first_wrong = instrument_.first_wrong_byte();
  return reading;
}

void Meter::zero() {
  zero_ = {};
  zero_ = read();
}

Table Meter::row(const char* span, const Reading& since, const Reading& now) {
  const instrument::StreamReport& report = now.report;
  const auto time = std::chrono::duration_cast<milliseconds>(kTick * report.ticks);
  return {{"rates_of", "time_ms", "send_mbps", "receive_mbps", "sent", "received", "resent",
           "bad_frames", "wrong_bytes", "first_wrong"},
          {{span, static_cast<uint64_t>(time.count()), mbps(since.report.sent, report.sent),
            mbps(since.report.received, report.received), report.sent.bytes, report.received.bytes,
            now.resent, now.bad_frames, report.wrong_bytes,
            now.first_wrong ? Cell{now.first_wrong->offset} : Cell{}}}};
}

void Meter::judge(const Reading& reading) {
  if (const std::optional<WrongByte> wrong = reading.first_wrong) {
    const uint64_t count = reading.report.wrong_bytes;
    throw Error{
        fmt::format("{} wrong {}: the first, at offset {}, is {:#04x} and should be {:#04x}", count,
                    count == 1 ? "byte" : "bytes", wrong->offset, wrong->value,
                    instrument::pattern_byte(wrong->offset))};
  }
  if (reading.report.status != 0) {
    throw Error{advice_on(static_cast<CompletionStatus>(reading.report.status))};
  }
}

void Meter::show_totals(const std::function<void(const Table&)>& show) {
  const Reading reading = read();
  if (reading.report.running == 0) {
    throw Error{"no stream is running: start one with `stream --detach`"};
  }
  show(row("whole", {}, reading));
  judge(reading);
}

void Meter::pause(nanoseconds time, const Watching& watching) {
  UartDevice& device = instrument_.device();
  for (const nanoseconds end = device.now() + time;
       device.now() < end && !watching.interrupted();) {
    device.sleep(std::min<nanoseconds>(end - device.now(), milliseconds{50}));
  }
}

void Meter::watch(const StreamSettings& settings, const Watching& watching) {
  const UartDevice& device = instrument_.device();
  const auto all_sent = [&](const instrument::StreamReport& report) {
    return settings.bytes && report.sent.bytes / settings.message_bytes >= settings.messages();
  };
  const auto is_complete = [&](const instrument::StreamReport& report) {
    return all_sent(report) && (!settings.receive || report.received.bytes >= *settings.bytes);
  };
  const nanoseconds end =
      watching.duration ? device.now() + *watching.duration : nanoseconds::max();
  nanoseconds last_moved = device.now();
  Reading reading;
  bool stalled = false;
  for (;;) {
    pause(std::min(watching.interval, end - device.now()), watching);
    const Reading before = std::exchange(reading, read());
    const instrument::StreamReport& report = reading.report;
    if (report.sent.bytes != before.report.sent.bytes ||
        report.received.bytes != before.report.received.bytes) {
      last_moved = device.now();
    }
    // The NIC itself gives up on what it sends.
    stalled = all_sent(report) && device.now() - last_moved > settings.wait;
    if (is_complete(report) || stalled || report.status != 0) break;
    if (device.now() >= end || watching.interrupted()) break;
    watching.show(row("interval", before, reading));
  }

  // The peer may still have the end of a message to send, or lack an acknowledgement.
  const nanoseconds give_up = device.now() + settings.wait;
  for (bool busy = settings.receive && is_complete(reading.report); busy;) {
    pause(std::min<nanoseconds>(watching.interval, milliseconds{200}), watching);
    const Reading before = std::exchange(reading, read());
    busy = (reading.duplicates != before.duplicates ||
            reading.report.received.bytes != before.report.received.bytes) &&
           device.now() < std::min(give_up, end) && !watching.interrupted();
  }

  watching.show(row("whole", {}, reading));
  judge(reading);
  const instrument::StreamReport& report = reading.report;
  if (settings.send && report.sent.bytes == 0) {
    throw Error{"no message was acknowledged: check that the peer runs, and --peer-qp and --psn"};
  }
  if (settings.receive && report.received.bytes == 0) {
    throw Error{"nothing came from the peer: check that it sends, and to this QP, and --peer-psn"};
  }
  if (settings.bytes && !is_complete(report)) {
    throw Error{fmt::format("{} before {} bytes had moved",
                            stalled ? "the peer stopped sending" : "the stream was ended",
                            *settings.bytes)};
  }
}

}  // namespace mrc::ctl
