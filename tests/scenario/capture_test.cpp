#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "sim/report/capture_reader.hpp"
#include "sim/report/pcapng_writer.hpp"
#include "sim/scenario/input_error.hpp"

namespace mrc::sim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Bytes = std::vector<std::uint8_t>;
using Direction = PcapngWriter::Direction;

constexpr std::uint32_t kMicrosecondPcap = 0xA1B2'C3D4;
constexpr std::uint32_t kNanosecondPcap = 0xA1B2'3C4D;

class Capture : public ::testing::Test {
 protected:
  ~Capture() override { std::filesystem::remove(path_); }

  /// A classic pcap file. A record is seconds, fraction, bytes captured, bytes sent, and data.
  void write_pcap(std::uint32_t magic, std::uint32_t link_type,
                  const std::vector<std::uint32_t>& records) {
    std::vector<std::uint32_t> words{magic, 0x0004'0002, 0, 0, 65535, link_type};
    words.insert(words.end(), records.begin(), records.end());
    std::ofstream file{path_, std::ios::binary};
    for (const std::uint32_t word : words) {
      for (int shift = 0; shift < 32; shift += 8) file.put(static_cast<char>(word >> shift));
    }
  }

  std::string contents() const {
    std::ostringstream text;
    text << std::ifstream{path_, std::ios::binary}.rdbuf();
    return text.str();
  }

  std::string refusal() const {
    try {
      read_capture(path_);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  const std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("mrc-capture-test-" + std::to_string(getpid()));
};

TEST_F(Capture, LibpcapReadsWhatWasWritten) {
  PcapngWriter writer{path_};
  std::vector<Bytes> frames;
  for (std::uint8_t i = 0; i < 9; ++i) {
    frames.emplace_back(60 + i, i);
    // Some of these times need the high word.
    writer.write(i % 3, i % 2, Direction::kOutbound, 5 * kNanosecond + i * (kSecond + kNanosecond),
                 frames.back());
  }
  writer.close();

  const auto read = read_capture(path_);
  ASSERT_EQ(read.size(), frames.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].bytes, frames[i]);
    EXPECT_EQ(read[i].time, static_cast<Time>(i) * (kSecond + kNanosecond));
  }
}

TEST_F(Capture, EachPortIsANamedInterfaceAndEachFrameHasItsDirection) {
  PcapngWriter writer{path_};
  EXPECT_EQ(writer.add_port(0, 0), 0);
  writer.write(12, 7, Direction::kInbound, 0, Bytes{'i', 'n', 'i', 'n'});
  writer.write(12, 7, Direction::kOutbound, 0, Bytes{'o', 'u', 't', '!'});
  EXPECT_EQ(writer.add_port(12, 7), 1);
  writer.close();
  using namespace std::string_literals;
  EXPECT_THAT(contents(),
              AllOf(HasSubstr("host0-port0"), HasSubstr("host12-port7"),
                    HasSubstr("inin\2\0\4\0\1\0\0\0"s), HasSubstr("out!\2\0\4\0\2\0\0\0"s)));
}

TEST_F(Capture, AFileWithoutFramesIsStillReadable) {
  PcapngWriter{path_}.close();
  EXPECT_TRUE(read_capture(path_).empty());
}

TEST_F(Capture, WriteErrorsAreReported) {
  EXPECT_THROW(PcapngWriter{path_ / "no" / "folder"}, InputError);
  PcapngWriter full{"/dev/full"};
  EXPECT_THROW(full.close(), std::system_error);
}

TEST_F(Capture, TimesCountFromTheFirstFrameAndNeverGoBack) {
  const std::vector<std::uint32_t> records{1'700'000'000, 900, 4, 4, 0, 1'700'000'001, 100, 4, 4, 0,
                                           1'600'000'000, 0,   4, 4, 0};
  for (const auto& [magic, unit] :
       {std::pair{kMicrosecondPcap, kMicrosecond}, {kNanosecondPcap, kNanosecond}}) {
    write_pcap(magic, 1, records);
    const auto read = read_capture(path_);
    ASSERT_EQ(read.size(), 3);
    EXPECT_EQ(read[0].time, 0);
    EXPECT_EQ(read[1].time, kSecond - 800 * unit);
    EXPECT_EQ(read[2].time, read[1].time);
  }
}

TEST_F(Capture, BadFilesAreRefusedWithTheirCause) {
  EXPECT_THAT(refusal(), AllOf(HasSubstr(path_.string()), HasSubstr("No such file")));
  std::ofstream{path_} << "seed = 1 # and other text";
  EXPECT_THAT(refusal(), HasSubstr("unknown file format"));
  write_pcap(kMicrosecondPcap, 113, {});
  EXPECT_THAT(refusal(), HasSubstr("needs Ethernet"));
  write_pcap(kMicrosecondPcap, 1, {0, 0, 4, 4, 0, 0, 0, 64, 64, 0});
  EXPECT_THAT(refusal(), HasSubstr("frame 2: truncated"));
  write_pcap(kMicrosecondPcap, 1, {0, 0, 4, 4238, 0});
  EXPECT_THAT(refusal(), HasSubstr("only 4 of its 4238 bytes"));
  write_pcap(kMicrosecondPcap, 1, {0, 0, 4, 4, 0, 1'700'000'000, 0, 4, 4, 0});
  EXPECT_THAT(refusal(), HasSubstr("more than a day"));
}

}  // namespace
}  // namespace mrc::sim
