#include "sim/report/wave_layout.hpp"

#include <fmt/core.h>

#include <string_view>

namespace mrc::sim {
namespace {

// GTKWave's flags, which hold for the rows after them.
constexpr std::string_view kBinary = "@28\n";
constexpr std::string_view kHexadecimal = "@22\n";
constexpr std::string_view kDecimal = "@24\n";

/// A packed struct of mrc_nic, which the trace holds as one vector. tests/views checks these sizes
/// and the fields' places against a run.
struct Packed {
  std::string_view name;
  unsigned bits;
};
constexpr Packed kTxPacket{"tx_packet", 259};
constexpr Packed kRequest{"request", 596};
constexpr Packed kVerdict{"verdict_cookie", 109};
constexpr Packed kReply{"reply", 363};
constexpr Packed kAck{"ack", 189};
constexpr unsigned kPsnBits = 24;

class HostRows {
 public:
  HostRows(std::string& text, std::uint32_t host, std::uint32_t lanes)
      : text_{text}, host_{host}, lanes_{lanes} {}

  void write() {
    text_ += fmt::format("@800200\n-host{}\n", host_);
    heading("The request is fetched");
    signal("ring_arvalid_o");
    signal("ring_rvalid_i");
    heading("A packet gets its PSN and plane");
    signal("tx_packet_valid");
    field("sent_psn", kTxPacket, 213, kPsnBits);
    signal("tx_packet_plane[2:0]", kDecimal);
    heading("Its payload is read, and it leaves");
    each_lane("dma_rvalid_i");
    each_lane("tx_tvalid_o");
    heading("A frame arrives and is parsed");
    each_lane("rx_tvalid_i");
    signal("request_valid");
    field("arrived_psn", kRequest, 321, kPsnBits);
    signal("request_plane[2:0]", kDecimal);
    heading("It is accepted and placed");
    signal("verdict_valid");
    field("judged_psn", kVerdict, 70, kPsnBits);
    each_lane("dma_wvalid_o");
    heading("It is answered: DC SACK, DD NACK, D1 ACK");
    signal("reply_valid");
    field("reply_opcode", kReply, 342, 8, kHexadecimal);
    field("reply_psn", kReply, 317, kPsnBits);
    heading("An answer comes back");
    signal("ack_valid");
    field("acknowledged_psn", kAck, 154, kPsnBits);
    signal("nack_valid");
    heading("The completion is written");
    signal("ring_wvalid_o");
    text_ += fmt::format("@1000200\n-host{}\n", host_);
  }

 private:
  void heading(std::string_view words) { text_ += fmt::format("@200\n-{}\n", words); }

  void signal(std::string_view name, std::string_view radix = kBinary) {
    text_ += fmt::format("{}host{}.mrc_nic.{}\n", radix, host_, name);
  }

  void each_lane(std::string_view name) {
    text_ += fmt::format("{}#{{host{}.{}}}", kBinary, host_, name);
    for (std::uint32_t lane = lanes_; lane-- > 0;) {
      text_ += fmt::format(" host{}.mrc_nic.{}[{}]", host_, name, lane);
    }
    text_ += '\n';
  }

  /// GTKWave numbers a vector's bits from the top.
  void field(std::string_view label, Packed whole, unsigned low, unsigned bits,
             std::string_view radix = kDecimal) {
    text_ += fmt::format("{}#{{host{}.{}}}", radix, host_, label);
    for (unsigned bit = whole.bits - low - bits; bit < whole.bits - low; ++bit) {
      text_ += fmt::format(" ({})host{}.mrc_nic.{}[{}:0]", bit, host_, whole.name, whole.bits - 1);
    }
    text_ += '\n';
  }

  std::string& text_;
  std::uint32_t host_;
  std::uint32_t lanes_;
};

}  // namespace

std::string wave_layout(std::span<const std::uint32_t> hosts, std::uint32_t lanes) {
  std::string text = "[size] 1500 1000\n[sst_expanded] 0\n[signals_width] 340\n";
  for (const std::uint32_t host : hosts) HostRows{text, host, lanes}.write();
  return text;
}

}  // namespace mrc::sim
