#include "sim/capture/capture_reader.hpp"

#include <fmt/format.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <span>

#include "sim/kernel/input_error.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

constexpr Time kMaxSpan = 86'400 * kSecond;
constexpr std::uint64_t kMaxBytes = std::uint64_t{4} << 30;

/// A kind of link header that can be turned into Ethernet's.
struct LinkType {
  int number;
  std::size_t bytes;
  std::optional<std::size_t> ether_type_at;  ///< Otherwise the IP version tells.
};

constexpr std::array kLinkTypes{
    LinkType{DLT_EN10MB, 0, {}},
    LinkType{DLT_LINUX_SLL, SLL_HDR_LEN, offsetof(sll_header, sll_protocol)},
    LinkType{DLT_LINUX_SLL2, SLL2_HDR_LEN, offsetof(sll2_header, sll2_protocol)},
    LinkType{DLT_RAW, 0, {}},
    LinkType{DLT_IPV4, 0, {}},
    LinkType{DLT_IPV6, 0, {}}};

Bytes as_ethernet(ByteView packet, const LinkType& link, const Endpoint& endpoint) {
  if (link.number == DLT_EN10MB || packet.size() <= link.bytes) {
    return {packet.begin(), packet.end()};
  }
  constexpr std::array<std::uint8_t, 2> kIpv4{0x08, 0x00};
  constexpr std::array<std::uint8_t, 2> kIpv6{0x86, 0xDD};
  const ByteView ether_type = link.ether_type_at ? packet.subspan(*link.ether_type_at, 2)
                                                 : ByteView{packet[0] >> 4 == 4 ? kIpv4 : kIpv6};
  Bytes frame;
  for (const ByteView part : {ByteView{endpoint.mac}, ByteView{endpoint.peer_mac}, ether_type,
                              packet.subspan(link.bytes)}) {
    frame.insert(frame.end(), part.begin(), part.end());
  }
  return frame;
}

/// Adds the cure to those of libpcap's messages that have one.
std::string with_cure(std::string_view message) {
  if (message.find("different from the") != message.npos) {
    return fmt::format(
        "it mixes interfaces of different link types or snap lengths ({}). Keep its Ethernet "
        "frames with: editcap -F nsecpcap -T ether IN OUT.pcap",
        message);
  }
  if (message != "unknown file format") return std::string{message};
  return "unknown file format: expected pcap or pcapng, plain or gzipped. Unpack it, or convert it "
         "with: editcap -F nsecpcap IN OUT.pcap";
}

/// libpcap on top of zlib, which passes a plain file through.
class CaptureFile {
 public:
  explicit CaptureFile(const std::filesystem::path& path)
      : path_{path}, zipped_{gzopen(path.c_str(), "rbe"), &gzclose} {
    const cookie_io_functions_t calls{.read = [](void* file, char* bytes, std::size_t size) {
      return ssize_t{gzread(static_cast<gzFile>(file), bytes, static_cast<unsigned>(size))};
    }};
    std::FILE* const stream = zipped_ ? fopencookie(zipped_.get(), "r", calls) : nullptr;
    if (stream == nullptr) throw refusal(std::strerror(errno));
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    capture_.reset(
        pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, error.data()));
    if (capture_) return;
    std::fclose(stream);
    throw refusal(cause_of(error.data()));
  }

  [[nodiscard]] const LinkType& link_type() const {
    const int number = pcap_datalink(capture_.get());
    const auto* found = std::ranges::find(kLinkTypes, number, &LinkType::number);
    if (found != kLinkTypes.end()) return *found;
    throw refusal(fmt::format(
        "its link type is {}, and a replay needs Ethernet, Linux cooked or raw IP frames. Capture "
        "on an Ethernet interface",
        pcap_datalink_val_to_description_or_dlt(number)));
  }

  /// False at the end of the file, even if that comes inside a frame.
  bool next(pcap_pkthdr*& header, const std::uint8_t*& bytes) {
    const int status = pcap_next_ex(capture_.get(), &header, &bytes);
    if (status == 1) return true;
    if (status != PCAP_ERROR_BREAK && std::feof(pcap_file(capture_.get())) == 0) {
      throw refusal(cause_of(pcap_geterr(capture_.get())));
    }
    cut_short_ = status != PCAP_ERROR_BREAK || zlib_status() == Z_BUF_ERROR;
    return false;
  }
  [[nodiscard]] bool cut_short() const { return cut_short_; }

  [[nodiscard]] std::string remark(std::string_view text) const {
    return fmt::format("{}: {}", path_.string(), text);
  }
  [[nodiscard]] InputError refusal(std::string_view cause) const {
    return InputError{remark(cause)};
  }

 private:
  [[nodiscard]] int zlib_status() const {
    int status = Z_OK;
    gzerror(zipped_.get(), &status);
    return status;
  }

  [[nodiscard]] std::string cause_of(std::string_view message) const {
    return zlib_status() == Z_DATA_ERROR ? "its gzip data is damaged" : with_cure(message);
  }

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> zipped_;
  std::unique_ptr<pcap_t, decltype(&pcap_close)> capture_{nullptr, &pcap_close};
  bool cut_short_ = false;
};

/// Nothing if it is too long after the first. At this precision `tv_usec` holds nanoseconds.
std::optional<Time> time_since(const timeval& first, const timeval& stamp) {
  const double seconds = static_cast<double>(stamp.tv_sec) - static_cast<double>(first.tv_sec);
  if (seconds * kSecond > static_cast<double>(kMaxSpan)) return std::nullopt;
  if (seconds < 0) return 0;
  return std::llround(seconds) * kSecond + (stamp.tv_usec - first.tv_usec) * kNanosecond;
}

}  // namespace

std::vector<CapturedFrame> read_capture(const std::filesystem::path& path, const Endpoint& endpoint,
                                        const std::function<void(std::string)>& warn) {
  CaptureFile file{path};
  const LinkType& link = file.link_type();
  std::vector<CapturedFrame> frames;
  timeval first{};
  std::uint64_t total_bytes = 0;
  std::uint64_t number = 1;
  std::uint64_t partial_frames = 0;
  std::string first_partial;
  pcap_pkthdr* header = nullptr;
  for (const std::uint8_t* bytes = nullptr; file.next(header, bytes); ++number) {
    if (header->caplen < header->len) {
      if (partial_frames++ != 0) continue;
      first_partial = fmt::format("frame {}: only {} of its {} bytes were captured", number,
                                  header->caplen, header->len);
      continue;
    }
    total_bytes += header->caplen + sizeof(CapturedFrame);
    if (total_bytes > kMaxBytes) {
      throw file.refusal(fmt::format("a capture holds at most {}", format_size(kMaxBytes)));
    }
    if (frames.empty()) first = header->ts;
    const std::optional<Time> time = time_since(first, header->ts);
    if (!time) {
      throw file.refusal(fmt::format("frame {}: it comes more than a day after the first", number));
    }
    frames.push_back({.time = frames.empty() ? 0 : std::max(*time, frames.back().time),
                      .bytes = as_ethernet({bytes, header->caplen}, link, endpoint)});
  }

  const auto skip = [&](std::uint64_t count, const std::string& cause) {
    if (!warn || frames.empty()) throw file.refusal(cause);
    warn(file.remark(fmt::format("skipped {} frame{}; {}", count, count == 1 ? "" : "s", cause)));
  };
  if (partial_frames != 0) skip(partial_frames, first_partial + "; raise the snap length");
  if (file.cut_short()) skip(1, fmt::format("frame {}: truncated by the end of the file", number));
  return frames;
}

}  // namespace mrc::sim
