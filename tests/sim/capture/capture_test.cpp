#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "sim/capture/capture_reader.hpp"
#include "sim/capture/pcapng_writer.hpp"
#include "sim/kernel/input_error.hpp"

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

  void compress() const {
    const std::string plain = contents();
    gzFile file = gzopen(path_.c_str(), "wb");
    gzwrite(file, plain.data(), static_cast<unsigned>(plain.size()));
    gzclose(file);
  }

  /// As a replay reads it.
  std::vector<CapturedFrame> read_leniently() {
    warnings_.clear();
    return read_capture(path_, {}, [this](const std::string& text) { warnings_ += text; });
  }

  std::string warnings_;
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
  std::ofstream{path_} << "kept";
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{8, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  PcapngWriter full{path_};
  setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THROW(full.close(), std::system_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(contents(), "kept");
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

TEST_F(Capture, AGzippedFileIsReadAndItsDamageIsNamed) {
  write_pcap(kMicrosecondPcap, 1, {0, 0, 4, 4, 0x0403'0201, 0, 1, 4, 4, 0x0807'0605});
  compress();
  EXPECT_EQ(read_capture(path_).at(1).bytes, (Bytes{5, 6, 7, 8}));

  std::string zipped = contents();
  std::ofstream{path_} << zipped.substr(0, zipped.size() - 4);
  EXPECT_EQ(read_leniently().size(), 2);
  EXPECT_THAT(warnings_, HasSubstr("truncated"));
  zipped[zipped.size() - 6] ^= 1;  // In the checksum.
  std::ofstream{path_} << zipped;
  EXPECT_THAT(refusal(), HasSubstr("gzip data is damaged"));
}

TEST_F(Capture, PacketsWithoutAnEthernetHeaderGetTheEndpoints) {
  const Bytes expected{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x86, 0xDD, 0x60, 0, 0, 7};
  constexpr std::uint32_t kIp = 0x0700'0060;
  for (const auto& [link_type, record] :
       {std::pair{113U, std::vector<std::uint32_t>{0, 0, 20, 20, 0, 0, 0, 0xDD86'0000, kIp}},
        {276U, {0, 0, 24, 24, 0xDD86, 0, 0, 0, 0, kIp}},
        {101U, {0, 0, 4, 4, kIp}},
        {229U, {0, 0, 4, 4, kIp}}}) {
    write_pcap(kMicrosecondPcap, link_type, record);
    EXPECT_EQ(read_capture(path_).at(0).bytes, expected) << link_type;
  }
  write_pcap(kMicrosecondPcap, 101, {0, 0, 4, 4, 0x45});
  EXPECT_EQ(read_capture(path_).at(0).bytes.at(12), 0x08);
}

TEST_F(Capture, FramesThatWereCutAreSkippedWithAWarning) {
  write_pcap(kMicrosecondPcap, 1,
             {0, 0, 4, 9000, 0, 0, 5, 4, 4, 1, 0, 6, 4, 70, 0, 0, 8, 4, 4, 2, 0, 9, 64, 64, 0});
  const auto read = read_leniently();
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(read[1].time, 3 * kMicrosecond);
  EXPECT_THAT(warnings_, AllOf(HasSubstr("skipped 2 frames; frame 1: only 4 of its 9000 bytes"),
                               HasSubstr("skipped 1 frame; frame 5: truncated")));
  write_pcap(kMicrosecondPcap, 1, {0, 0, 4, 9000, 0});
  EXPECT_THROW(read_leniently(), InputError) << "nothing would be left";
}

TEST_F(Capture, InterfacesOfDifferentKindsAreRefusedWithTheCure) {
  // Linux cooked frames, and then Ethernet with another snap length.
  for (const char* kind : {"\x71\0\0\0\xff\xff\0\0", "\1\0\0\0\0\1\0\0"}) {
    PcapngWriter{path_}.close();
    using namespace std::string_literals;
    std::ofstream{path_, std::ios::app} << "\1\0\0\0\x14\0\0\0"s << std::string_view{kind, 8}
                                        << "\x14\0\0\0"s;
    EXPECT_THAT(refusal(), AllOf(HasSubstr("mixes interfaces"), HasSubstr("editcap")));
  }
}

TEST_F(Capture, BadFilesAreRefusedWithTheirCause) {
  EXPECT_THAT(refusal(), AllOf(HasSubstr(path_.string()), HasSubstr("No such file")));
  std::ofstream{path_} << "seed = 1 # and other text";
  EXPECT_THAT(refusal(), HasSubstr("unknown file format"));
  write_pcap(kMicrosecondPcap, 105, {});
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
