#include "sim/report/capture_reader.hpp"

#include <fmt/format.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "sim/scenario/input_error.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

constexpr Time kMaxSpan = 86'400 * kSecond;
constexpr std::uint64_t kMaxBytes = std::uint64_t{4} << 30;

}  // namespace

std::vector<CapturedFrame> read_capture(const std::filesystem::path& path) {
  const auto refusal = [&](std::string_view cause) {
    // libpcap names the file in some of its messages.
    const std::string prefix = path.string() + ": ";
    return InputError{cause.starts_with(prefix) ? std::string{cause} : prefix + std::string{cause}};
  };

  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> capture{
      pcap_open_offline_with_tstamp_precision(path.c_str(), PCAP_TSTAMP_PRECISION_NANO,
                                              error.data()),
      &pcap_close};
  if (!capture) throw refusal(error.data());
  if (const int type = pcap_datalink(capture.get()); type != DLT_EN10MB) {
    throw refusal(fmt::format("its link type is {}, and a replay needs Ethernet frames",
                              pcap_datalink_val_to_description_or_dlt(type)));
  }

  std::vector<CapturedFrame> frames;
  timeval first{};
  std::uint64_t total_bytes = 0;
  for (;;) {
    const auto bad_frame = [&](std::string_view cause) {
      return refusal(fmt::format("frame {}: {}", frames.size() + 1, cause));
    };
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* bytes = nullptr;
    const int status = pcap_next_ex(capture.get(), &header, &bytes);
    if (status == PCAP_ERROR_BREAK) return frames;
    if (status != 1) throw bad_frame(pcap_geterr(capture.get()));
    if (header->caplen < header->len) {
      throw bad_frame(fmt::format("only {} of its {} bytes were captured; raise the snap length",
                                  header->caplen, header->len));
    }
    total_bytes += header->caplen + sizeof(CapturedFrame);
    if (total_bytes > kMaxBytes)
      throw refusal(fmt::format("a capture holds at most {}", format_size(kMaxBytes)));

    if (frames.empty()) first = header->ts;
    const double seconds =
        static_cast<double>(header->ts.tv_sec) - static_cast<double>(first.tv_sec);
    if (seconds * kSecond > kMaxSpan) throw bad_frame("it comes more than a day after the first");
    // At this precision `tv_usec` holds nanoseconds.
    const Time time = seconds < 0 ? 0
                                  : std::llround(seconds) * kSecond +
                                        (header->ts.tv_usec - first.tv_usec) * kNanosecond;
    frames.push_back({.time = frames.empty() ? 0 : std::max(time, frames.back().time),
                      .bytes = {bytes, bytes + header->caplen}});
  }
}

}  // namespace mrc::sim
