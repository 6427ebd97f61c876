// mrcctl as a person runs it, on the serial ports of simulated boards.
#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>

#include "mrc/error.hpp"
#include "mrc/serial_port.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/terminal.hpp"

namespace mrc::sim {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class BoardSession : public InScratchFolder {
 protected:
  void SetUp() override {
    ASSERT_TRUE(eventually([&] { return std::ranges::count(read("ports"), '\n') == 2; }));
    std::istringstream{read("ports")} >> ports_[0] >> ports_[1];
  }

  /// The timeouts are only for a test that has already failed.
  Words on(uint32_t board, Words words) {
    words.insert(words.begin(), {MRC_MRCCTL, "--uart", ports_.at(board), "--reply-ms", "20000"});
    return words;
  }
  int run(const Words& words) { return finish(Process{words, path("out")}); }
  static int finish(Process&& process) {
    int status = -1;
    for (int minute = 0; minute < 10 && status < 0; ++minute) status = process.wait();
    return status;
  }
  void expect_refusal(const Words& words, int status, const char* message) {
    EXPECT_EQ(run(words), status) << message;
    EXPECT_THAT(read("out"), HasSubstr(message));
  }

  Process boards_{{MRC_MRCBOARDS}, path("ports")};
  std::array<std::string, 2> ports_;
};

TEST_F(BoardSession, SendsAFileToAnotherBoardAndShowsTheCounters) {
  std::string contents;
  for (int i = 0; i < 600; ++i) contents += static_cast<char>(i * 7);
  write("the data", contents);
  // As Notepad saves it.
  write("sender",
        "\xEF\xBB\xBF"
        "configure --address fd00::a --next-hop fd00::b\r\n"
        "\r\n"
        "  # The peer has the same buffer.\r\n"
        "buffer 700\r\n"
        "load \"the data\" --offset 010\r\n"
        "connect fd00::b --depth 2 --mtu 256 --wait-ms 600000\r\n"
        "write --offset 10 --length 600 --to 3 --repeat 3 --wait-ms 600000\r\n"
        "ports");
  write("receiver",
        "configure --address fd00::b --next-hop 02:00:00:00:00:0a\n"
        "buffer 700\n"
        "connect fd00::a --depth 1 --mtu 256 --wait-ms 600000\n"
        "wait --wait-ms 600000\n"
        "read copy --length 605\n");

  Process receiver{on(1, {"session", "receiver"}), path("received")};
  ASSERT_EQ(run(on(0, {"session", "sender"})), 0) << read("out");
  EXPECT_THAT(read("out"), ContainsRegex("uart_retries\n1800 "));
  EXPECT_THAT(read("out"), ContainsRegex("up +enabled +02:00:00:00:00:0a"));
  ASSERT_EQ(finish(std::move(receiver)), 0) << read("received");
  EXPECT_THAT(read("received"), ContainsRegex("repeats\n600 +3\n"));
  EXPECT_EQ(read("copy"), std::string(3, '\0') + contents + std::string(2, '\0'));

  ASSERT_EQ(run(on(1, {"counters"})), 0) << read("out");
  EXPECT_THAT(read("out"), ContainsRegex("\ncompletions +[1-9]"));
  ASSERT_EQ(run(on(1, {"ethernet", "--json"})), 0) << read("out");
  EXPECT_THAT(read("out"), HasSubstr(R"("link": "up")"));
}

TEST_F(BoardSession, PassesItsSelfTestAndStreamsWithOneCommand) {
  ASSERT_EQ(run(on(0, {"selftest", "--wait-ms", "600000"})), 0) << read("out");
  EXPECT_THAT(read("out"), ContainsRegex("\nok +port 1 loopback +200 of 200 frames"));
  ASSERT_EQ(run(on(0, {"phy", "--mmd", "0", "3"})), 0) << read("out");
  EXPECT_THAT(read("out"), ContainsRegex("\n3 +0x1a80\n"));

  const auto stream = [&](uint32_t board, const char* own, const char* peer, Words words) {
    words.insert(words.begin(), {"stream", peer, "--address", own, "--size", "4KiB", "--depth", "4",
                                 "--bytes", "64KiB", "--wait-ms", "600000"});
    return on(board, words);
  };
  Process detaching{stream(1, "fd00::b", "fd00::a", {"--detach", "--qp", "0x77"}),
                    path("detached")};
  ASSERT_EQ(run(stream(0, "fd00::a", "fd00::b", {"--peer-qp", "119", "--plant", "5"})), 0)
      << read("out");
  EXPECT_THAT(read("out"), ContainsRegex("whole .* sent=65536  received=65536 .* wrong_bytes=0\n"));
  ASSERT_EQ(finish(std::move(detaching)), 0) << read("detached");
  EXPECT_EQ(read("detached"), "qp=119  psn=0  key=257  address=0  bytes=1073741824  mtu=1024\n");

  // A mistake is found before the board is reset.
  expect_refusal(stream(1, "fd00::b", "fd00::a", {"--mtu", "1500"}), 1, "--mtu is 1500");
  expect_refusal(stream(1, "fd00::b", "fd00::a", {"--peer-bytes", "4kB"}), 2, "may end in KiB");
  expect_refusal(on(1, {"meter"}), 1, "received=65537");
  EXPECT_THAT(read("out"), HasSubstr("1 wrong byte: the first, at offset 5,"));
}

TEST_F(BoardSession, NamesEachMistake) {
  const auto expect_script = [&](const std::string& script, int status, const char* message) {
    write("script", script);
    expect_refusal(on(0, {"session", "script"}), status, message);
  };
  write("long", "12345");
  expect_script("\nfrobnicate\n", 2, "line 2: there is no such command");
  expect_script("buffer -1\n", 2, "must be a number from 1");
  expect_script("write\n", 1, "line 1: there is no peer yet");
  expect_script("buffer 4\nload long\n", 1, "line 2: long is longer than the 4 bytes");
  expect_script(std::string{"\xFF\xFEp\0o\0\n\0", 8}, 1, "line 1 is not UTF-8 text");
  expect_refusal(on(0, {"configure", "--address", "fd00::a", "--next-hop", "02:00"}), 1,
                 "'02:00' is not an IPv6 or IPv4 address");

  expect_refusal({MRC_MRCCTL, "--socket", "none", "reset"}, 2, "--uart is required");
  expect_refusal({MRC_MRCCTL, "--uart", "absent", "ports"}, 1, "cannot open absent");
  expect_refusal({MRC_MRCCTL, "--uart", "long", "ports"}, 1, "long is not a serial port");
  expect_refusal(on(0, {"--baud", "12", "ports"}), 1, "the baud rate is 12");

  SerialPort port{ports_[0]};
  expect_refusal(on(0, {"ports"}), 1, "another program is using");
  boards_.end(SIGKILL);
  uint8_t byte = 0;
  EXPECT_THROW(port.read({&byte, 1}, std::chrono::minutes{1}), DeviceLost);
}

// One session, because each begins with a reset, which is slow to simulate.
TEST_F(BoardSession, APersonGoesOnAfterEachMistake) {
  const auto error = [](const std::string& text) { return testing::Eq("mrcctl: " + text + "\n"); };
  const auto silence = testing::IsEmpty();
  const std::string configure = "configure --address fd00::a --next-hop fd00::b ";
  const std::vector<std::pair<std::string, testing::Matcher<std::string>>> dialogue{
      {"frobnicate", error("there is no such command: `help` lists them")},
      {"help", HasSubstr("Copy a file into the buffer")},
      {"devices --json", HasSubstr(R"("address": null)")},
      {"ports --json", HasSubstr(R"("mac": null)")},

      {"read copy", error("there is no buffer yet: make one with `buffer`")},
      {"buffer 0", error("bytes: it must be a number from 1 to 4294967295")},
      {"buffer 4294967296", error("bytes: it must be a number from 1 to 4294967295")},
      {"buffer 32769", error("the board has only 32768 bytes of memory")},
      {"buffer 8", silence},
      {"buffer 8", error("the session has a buffer already")},
      {"load absent", error("cannot open absent: No such file or directory")},
      {"load .", error("cannot read .: Is a directory")},
      {"read absent/copy", error("cannot write absent/copy: No such file or directory")},
      {"read copy --length all", error("--length: it must be a number from 0 to 4294967295")},
      {"read copy --length 4294967296",
       error("--length: it must be a number from 0 to 4294967295")},

      {"connect fd00::b", error("the board has no address yet: give it one with `configure`")},
      {"configure --address 10.0.0.1 --next-hop fd00::b",
       error("--address is for IPv6: add an IPv4 one with --ipv4")},
      {configure + "--ipv4 fd00::c", error("'fd00::c' is not an IPv4 address")},
      {configure + "--mac 02:00:00:00:00:01 02:00:00:00:00:02",
       error("give --mac as often as --next-hop, once for each port, or not at all")},
      {configure + "--mac 02:00:00:00:00:0g", error("'02:00:00:00:00:0g' is not a MAC address")},
      {configure + "--mac 02.00.00.00.00.01", error("'02.00.00.00.00.01' is not a MAC address")},
      {configure + "--mac 02-00-00-00-00-AB --ipv4 10.0.0.1", silence},
      {"ports", HasSubstr("02:00:00:00:00:ab")},

      // The other board has no address, so it never answers.
      {"connect fd00::b --wait-ms 1",
       error("no port has a link and a next hop: `ethernet` says which is missing")},
      {"configure --address fd00::a --next-hop 02:00:00:00:00:0b", silence},
      {"connect fd00::b --depth 1 --wait-ms 600000", silence},
      {"wait --wait-ms 1", error("a write did not come within 1 ms")}};

  const test::Terminal keyboard;
  const protocol::Descriptor held{open(keyboard.path().c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)};
  for (const auto& [line, answer] : dialogue) keyboard.type(line + "\n");
  keyboard.type("\x04");
  Words words = on(0, {"session"});
  words.insert(words.begin(), {"sh", "-c", R"(exec "$@" <"$0")", keyboard.path()});
  ASSERT_EQ(run(words), 0) << read("out");

  const std::string out = read("out");
  const std::string prompt = "mrcctl> ";
  size_t at = 0;
  for (const auto& [line, answer] : dialogue) {
    ASSERT_EQ(out.find(prompt, at), at) << out;
    const size_t start = at + prompt.size();
    at = out.find(prompt, start);
    EXPECT_THAT(out.substr(start, at - start), answer) << line;
  }
}

}  // namespace
}  // namespace mrc::sim
