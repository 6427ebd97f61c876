// Plays the PC, the registers behind the bridge, and two masters that keep the memory busy.
#pragma once

#include <Vbridge_bench.h>

#include <array>
#include <map>
#include <optional>

#include "sim/board/phy_model.hpp"
#include "tests/support/rtl_bench.hpp"

namespace mrc::test::bridge {

using Bytes = std::vector<std::uint8_t>;

// As in the wrapper.
inline constexpr std::uint32_t kMemoryBytes = 12288;
inline constexpr std::uint32_t kCyclesPerBit = 6;

inline constexpr std::uint32_t kPage = 4096;
inline constexpr std::uint32_t kPortRegisters = 0x10'0000;
inline constexpr std::uint8_t kFlag = 0x7E, kEscape = 0x7D, kEscapedBit = 0x20;

inline void append(Bytes& bytes, std::uint32_t number, int count) {
  for (int i = 0; i < count; ++i) bytes.push_back(static_cast<std::uint8_t>(number >> 8 * i));
}

inline Bytes framed(Bytes body) {
  append(body, sim::frame_check_sequence(body), 4);
  Bytes line{kFlag};
  for (const std::uint8_t byte : body) {
    const bool special = byte == kFlag || byte == kEscape;
    if (special) line.push_back(kEscape);
    line.push_back(special ? byte ^ kEscapedBit : byte);
  }
  line.push_back(kFlag);
  return line;
}

struct RegisterAccess {
  bool write = false;
  std::uint32_t address = 0, data = 0;
  bool operator==(const RegisterAccess&) const = default;
};

struct RegisterAnswer {
  bool failed = false;
  std::uint32_t data = 0;
};

/// Makes one random burst after another in its own page, or beyond the memory.
struct Master {
  bool writes = false, addressed = false;
  std::uint32_t address = 0, words = 0, moved = 0;
  Source<std::uint32_t> beats;
  Stall beat_stall, answer_stall;
  std::map<std::uint32_t, std::uint8_t> memory;
  std::uint32_t bursts = 0;
};

class Bench final : public RtlBench<Vbridge_bench> {
 public:
  explicit Bench(std::uint32_t seed = 0) : RtlBench{{.seed = seed}} { reset(); }

  void hold_line(bool level, std::uint32_t cycles) { line_.insert(line_.end(), cycles, level); }

  void send_byte(std::uint8_t byte, bool stop_bit = true) {
    hold_line(false, kCyclesPerBit);
    for (int bit = 0; bit < 8; ++bit) hold_line((byte >> bit & 1) != 0, kCyclesPerBit);
    hold_line(stop_bit, kCyclesPerBit);
    hold_line(true, random(stop_bit ? 0 : 1, 2));
  }

  /// Returns what has come back by the time that both lines are quiet.
  Bytes exchange(const Bytes& bytes) {
    for (const std::uint8_t byte : bytes) send_byte(byte);
    wait_until([this] { return line_.empty(); });
    for (std::size_t heard = ~0U; std::exchange(heard, heard_.size()) != heard_.size();) {
      wait(masters_run ? 2000 : 500);
    }
    return std::exchange(heard_, {});
  }

  bool masters_run = false;
  std::array<Master, 2> masters;
  RegisterAnswer register_answer;
  std::vector<RegisterAccess> register_accesses;
  std::uint32_t resets = 0, requests = 0, bad_frames = 0;

 private:
  void drive() override {
    rtl().uart_rx_i = line_.empty() || line_.front();
    if (!line_.empty()) line_.pop_front();

    const bool answers = asked_port_ && one_in(3);
    rtl().nic_done_i = answers && !*asked_port_;
    rtl().port_done_i = answers && *asked_port_;
    rtl().failed_i = register_answer.failed;
    rtl().data_i = register_answer.data;
    if (answers) asked_port_.reset();
    for (std::uint32_t i = 0; i < 2; ++i) drive_master(i);
  }

  void drive_master(std::uint32_t i) {
    Master& master = masters.at(i);
    if (master.words == 0 && masters_run && one_in(8)) {
      master.writes = one_in(2);
      master.addressed = false;
      master.moved = 0;
      master.words = random(1, one_in(4) ? 40 : 3);
      const std::uint32_t page = one_in(8) ? kMemoryBytes / kPage + random(0, 2) : i;
      master.address = (page + 1) * kPage - 4 * random(master.words, 64);
      for (std::uint32_t word = 0; master.writes && word < master.words; ++word) {
        master.beats.push(random(0, ~0U));
      }
    }
    const bool asks = master.words != 0 && !master.addressed;
    rtl().arvalid_i[i] = asks && !master.writes;
    rtl().awvalid_i[i] = asks && master.writes;
    rtl().address_i[i] = asks ? master.address : random(0, ~0U);
    rtl().len_i[i] = asks ? master.words - 1 : random(0, 255);
    rtl().wvalid_i[i] = master.beats.offer(stalls(master.beat_stall));
    rtl().wdata_i[i] = rtl().wvalid_i[i] != 0 ? master.beats.front() : random(0, ~0U);
    rtl().wstrb_i[i] = rtl().wdata_i[i] % 17 % 16;
    rtl().wlast_i[i] = rtl().wvalid_i[i] != 0 ? master.moved + 1 == master.words : one_in(2);
    rtl().rready_i[i] = rtl().bready_i[i] = !stalls(master.answer_stall);
  }

  void sample_master(std::uint32_t i) {
    Master& master = masters.at(i);
    const auto& pins = rtl();
    const bool inside = master.address < kMemoryBytes;
    const bool open = master.words != 0 && master.addressed;
    require(pins.rvalid_o[i] == 0 || (open && !master.writes), "read data follows its address");
    require(pins.bvalid_o[i] == 0 || (open && master.writes && master.beats.empty()),
            "a response follows its burst");
    if ((pins.arvalid_i[i] & pins.arready_o[i]) != 0) master.addressed = true;
    if ((pins.awvalid_i[i] & pins.awready_o[i]) != 0) master.addressed = true;

    const std::uint32_t at = master.address + 4 * master.moved;
    bool ends = false;
    if ((pins.wvalid_i[i] & pins.wready_o[i]) != 0) {
      for (std::uint32_t byte = 0; inside && byte < 4; ++byte) {
        if ((pins.wstrb_i[i] >> byte & 1U) == 0) continue;
        master.memory[at + byte] = static_cast<std::uint8_t>(pins.wdata_i[i] >> 8 * byte);
      }
      master.beats.advance(true);
      ++master.moved;
    } else if ((pins.bvalid_o[i] & pins.bready_i[i]) != 0) {
      require((pins.bresp_o[i] == 0) == inside, "only a write beyond the memory fails");
      ends = true;
    } else if ((pins.rvalid_o[i] & pins.rready_i[i]) != 0) {
      require((pins.rresp_o[i] == 0) == inside, "only a read beyond the memory fails");
      for (std::uint32_t byte = 0; inside && byte < 4; ++byte) {
        const auto found = static_cast<std::uint8_t>(pins.rdata_o[i] >> 8 * byte);
        require(master.memory.try_emplace(at + byte, found).first->second == found,
                "a byte keeps its value");
      }
      ends = ++master.moved == master.words;
      require((pins.rlast_o[i] != 0) == ends, "the last beat says so");
    }
    if (!ends) return;
    master.words = 0;
    ++master.bursts;
  }

  /// Every cycle of a bit must have the same level.
  void listen() {
    const bool level = rtl().uart_tx_o != 0;
    if (levels_.empty() && level) return;
    levels_.push_back(level);
    if (levels_.size() < std::size_t{10} * kCyclesPerBit) return;
    std::uint32_t bits = 0;
    for (std::uint32_t i = 0; i < levels_.size(); ++i) {
      require(levels_[i] == levels_[i - i % kCyclesPerBit], "it keeps to its baud rate");
      bits |= (levels_[i] ? 1U : 0U) << i / kCyclesPerBit;
    }
    require(level, "a byte has a stop bit");
    heard_.push_back(static_cast<std::uint8_t>(bits >> 1U));
    levels_.clear();
  }

  void sample() override {
    const auto& pins = rtl();
    listen();
    for (std::uint32_t i = 0; i < 2; ++i) sample_master(i);
    resets += pins.reset_o;
    requests += pins.request_o;
    bad_frames += pins.bad_frame_o;
    if (pins.nic_start_o == 0 && pins.port_start_o == 0) return;
    require(!asked_port_ && pins.nic_start_o != pins.port_start_o, "one access at a time");
    asked_port_ = pins.port_start_o != 0;
    register_accesses.push_back({pins.write_o != 0,
                                 pins.address_o + (*asked_port_ ? kPortRegisters : 0),
                                 pins.write_o != 0 ? pins.data_o : 0});
  }

  std::deque<bool> line_;
  std::vector<bool> levels_;
  Bytes heard_;
  std::optional<bool> asked_port_;
};

}  // namespace mrc::test::bridge
