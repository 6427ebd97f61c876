// Programs that unmap, move or protect memory which they have registered.
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "mrc/unix_socket.hpp"
#include "tests/sim/serve/served_end.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr const char* kStaleMemory = "unmapped or changed its memory";

/// Some pages of their own, at an address that the test may map again and again.
struct Pages {
  static constexpr size_t kBytes = 256 * 1024;
  static constexpr size_t kHalf = kBytes / 2;

  Pages() : start{static_cast<std::byte*>(fresh(nullptr, kBytes, kReadWrite, 0))} {}
  Pages(const Pages&) = delete;
  ~Pages() { munmap(start, kBytes); }

  static void* fresh(void* where, size_t bytes, int rights, int flags) {
    void* const made = mmap(where, bytes, rights, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (made == MAP_FAILED) throw std::runtime_error{"cannot map pages"};
    return made;
  }
  /// Puts new pages over those from `offset` on.
  void cover(size_t offset = 0, int rights = kReadWrite) const {
    fresh(start + offset, kBytes - offset, rights, MAP_FIXED);
  }
  void replace(size_t offset = 0, int rights = kReadWrite) const {
    munmap(start + offset, kBytes - offset);
    cover(offset, rights);
  }
  [[nodiscard]] std::span<std::byte> all() const { return {start, kBytes}; }
  [[nodiscard]] bool blank() const { return std::ranges::count(all(), std::byte{}) == kBytes; }

  std::byte* start;
};

/// A writer on host 2, and a target on host 0 that has registered some pages.
struct PagesTarget {
  PagesTarget(const std::string& socket, std::span<std::byte> pages)
      : writer{socket, 2}, target{socket, 0}, region{target.domain, pages, {.remote_write = true}} {
    writer.pair_with(target);
    writer.fill();
  }
  CompletionStatus write(const MemoryRegion& to, size_t offset = 0) {
    writer.peer.buffer = to.slice(offset, 1);
    return writer.write(8);
  }
  CompletionStatus write(size_t offset = 0) { return write(region, offset); }

  ServedEnd writer;
  ServedEnd target;
  MemoryRegion region;
};

class ServedMemory : public ServedFabric {
 protected:
  static constexpr auto kLands = CompletionStatus::kSuccess;
  static constexpr auto kRefused = CompletionStatus::kRemoteOperationError;

  void SetUp() override {
    const protocol::Descriptor userfaultfd{
        static_cast<int>(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY))};
    if (!userfaultfd) GTEST_SKIP() << "this process may not have a userfaultfd";
    serve();
  }
};

TEST_F(ServedMemory, AStaleKeyNeverReachesNewMemoryAtItsAddress) {
  const Pages elsewhere;
  const std::pair<const char*, std::function<void(const Pages&)>> ways[] = {
      {"read-only", [](const Pages& pages) { pages.replace(0, PROT_READ); }},
      {"writable", [](const Pages& pages) { pages.replace(); }},
      {"mapped over", [](const Pages& pages) { pages.cover(); }},
      {"moved away",
       [&](const Pages& pages) {
         mremap(pages.start, Pages::kBytes, Pages::kBytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                elsewhere.start);
         pages.cover();
       }},
      {"shrunk and grown", [](const Pages& pages) {
         mremap(pages.start, Pages::kBytes, Pages::kHalf, 0);
         ASSERT_EQ(mremap(pages.start, Pages::kHalf, Pages::kBytes, 0), pages.start);
       }}};
  for (const auto& [name, change] : ways) {
    SCOPED_TRACE(name);
    const Pages pages;
    PagesTarget link{socket(), pages.all()};
    change(pages);
    const size_t said = server_output().size();
    EXPECT_EQ(link.write(Pages::kHalf), kRefused);
    EXPECT_TRUE(pages.blank() && elsewhere.blank());
    EXPECT_THAT(server_output().substr(said), testing::HasSubstr(kStaleMemory));
  }
}

// The kernel sends no report of shmdt.
TEST_F(ServedMemory, NorDoesItOnceSharedMemoryIsDetached) {
  const Pages pages;
  const int segment = shmget(IPC_PRIVATE, Pages::kBytes, 0600);
  ASSERT_EQ(shmat(segment, pages.start, SHM_REMAP), pages.start);
  shmctl(segment, IPC_RMID, nullptr);
  PagesTarget link{socket(), pages.all()};
  EXPECT_EQ(link.write(), kLands);
  shmdt(pages.start);
  pages.cover();
  EXPECT_EQ(link.write(), kRefused);
  EXPECT_TRUE(pages.blank());
}

TEST_F(ServedMemory, RegisteringTheNewMemoryDoesNotReviveTheOldKey) {
  const Pages pages;
  PagesTarget link{socket(), pages.all()};
  pages.replace();
  const MemoryRegion renewed{link.target.domain, pages.all(), {.remote_write = true}};
  EXPECT_EQ(link.write(renewed), kLands);
  EXPECT_EQ(link.write(100), kRefused);
  EXPECT_EQ(pages.start[0], ServedEnd::pattern(0));
  EXPECT_EQ(pages.start[100], std::byte{});
}

TEST_F(ServedMemory, AStaleKeySendsNothingFromNewMemory) {
  const Pages pages;
  PagesTarget link{socket(), pages.all()};
  link.writer.bytes.assign(ServedEnd::kBytes, {});
  pages.replace();
  std::ranges::fill(pages.all(), std::byte{7});
  SendRequest request = link.target.request(8);
  request.gather = {link.region.slice(0, 8)};
  link.target.post(request);
  EXPECT_NE(link.target.completion().status, kLands);
  EXPECT_TRUE(link.writer.holds(0));
  EXPECT_TRUE(server_said(kStaleMemory));
}

// It reads a long message ahead of its packets.
class FastServedMemory : public ServedMemory {
 protected:
  static void scramble(const Pages& pages, size_t seed) {
    for (size_t i = 0; i < Pages::kBytes; ++i) pages.start[i] = ServedEnd::pattern(seed + i);
  }
  void serve_fast(const std::string& setting) { serve("nic.model = 'fast'\n" + setting); }
};

TEST_F(FastServedMemory, EachWriteSendsWhatItsGatherListHoldsThen) {
  for (const char* setting : {"", "transport.mtu = 512", "fault = [{rate = '10%'}]"}) {
    serve_fast(setting);
    const Pages to;
    const Pages from;
    PagesTarget link{socket(), to.all()};
    const MemoryRegion source{link.writer.domain, from.all(), {}};
    link.writer.peer.buffer = link.region.slice(0, 1);
    for (const uint32_t first : {1U, 4096U, 65'536U, 70'001U}) {
      constexpr uint32_t kStart = 100'003;
      constexpr uint32_t kSecond = 140'000;
      scramble(from, first);
      SendRequest request = link.writer.request(0);
      request.gather = {source.slice(5, first), source.slice(kStart, kSecond)};
      link.writer.post(request);
      ASSERT_EQ(link.writer.completion().status, kLands);
      EXPECT_TRUE(
          std::ranges::equal(to.all().first(first), from.all().subspan(5, first)) &&
          std::ranges::equal(to.all().subspan(first, kSecond), from.all().subspan(kStart, kSecond)))
          << setting << ", " << first;
    }
  }
}

TEST_F(FastServedMemory, AStaleKeySendsNothingFromNewMemory) {
  serve_fast("");
  const Pages to;
  const Pages from;
  PagesTarget link{socket(), to.all()};
  const MemoryRegion source{link.writer.domain, from.all(), {}};
  constexpr size_t kKept = 32 * 1024;
  from.replace(kKept);
  std::ranges::fill(from.all().subspan(kKept), std::byte{7});
  link.writer.peer.buffer = link.region.slice(0, 1);
  SendRequest request = link.writer.request(0);
  request.gather = {source.slice(0, Pages::kBytes)};
  link.writer.post(request);
  EXPECT_EQ(link.writer.completion().status, CompletionStatus::kLocalAccessError);
  EXPECT_TRUE(to.blank());
  EXPECT_TRUE(server_said(kStaleMemory));
}

TEST_F(ServedMemory, AWriteUnderWayStopsWhenItsMemoryGoes) {
  const Pages pages;
  PagesTarget link{socket(), pages.all()};
  link.writer.peer.buffer = link.region.slice(0, 1);
  constexpr int kWrites = 100;
  for (int i = 0; i < kWrites; ++i) link.writer.post(link.writer.request(ServedEnd::kBytes));
  ASSERT_EQ(link.writer.completion().status, kLands);
  pages.replace();
  int completed = 1;
  while (completed < kWrites && link.writer.completion().status == kLands) ++completed;
  EXPECT_TRUE(pages.blank()) << "after " << completed << " writes";
}

TEST_F(ServedMemory, MemoryThatStaysKeepsTakingWritesAsPinnedPagesWould) {
  const Pages pages;
  PagesTarget link{socket(), pages.all()};
  pages.replace(Pages::kHalf);
  EXPECT_EQ(link.write(0), kLands);
  EXPECT_EQ(Process{[&] { return munmap(pages.start, Pages::kBytes); }}.wait(), 0);
  EXPECT_EQ(link.write(8), kLands);
  ASSERT_EQ(mprotect(pages.start, Pages::kHalf, PROT_READ), 0);
  EXPECT_EQ(link.write(16), kLands);
  for (const size_t offset : {0, 8, 16}) EXPECT_EQ(pages.start[offset], ServedEnd::pattern(0));
  EXPECT_FALSE(server_said("misuse")) << server_output();
}

TEST_F(ServedMemory, AMappingWithARegisteredPartCanStillBeResized) {
  const Pages pages;
  munmap(pages.start + Pages::kHalf, Pages::kHalf);
  const size_t page = getpagesize();
  PagesTarget link{socket(), pages.all().first(page)};
  munmap(pages.start + 2 * page, Pages::kHalf - 2 * page);
  EXPECT_EQ(mremap(pages.start, 2 * page, 3 * page, 0), pages.start);
  EXPECT_EQ(link.write(), kLands);
}

TEST_F(ServedMemory, TheWatchOutlastsTheProcesssFirstDeviceButNotTheServer) {
  const Pages pages;
  std::optional<SocketDevice> first{std::in_place, socket(), 1};
  first->map(pages.all());
  PagesTarget link{socket(), pages.all()};
  first.reset();
  pages.replace(Pages::kHalf);
  EXPECT_EQ(link.write(Pages::kHalf), kRefused);

  // A child that held the userfaultfd would make this munmap wait for ever.
  const Process child{[] { return pause(); }};
  server().end(SIGKILL);
  EXPECT_EQ(munmap(pages.start, Pages::kHalf), 0);
}

/// As a container's policy may.
void forbid_userfaultfd() {
  sock_filter steps[] = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                         {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_userfaultfd},
                         {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                         {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}};
  const sock_fprog program{std::size(steps), steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    throw std::runtime_error{"cannot filter system calls"};
  }
}

using UnwatchedMemory = ServedFabric;

TEST_F(UnwatchedMemory, IsStillKeptFromNewMemoryThatIsReadOnlyOrOfAnotherKind) {
  serve();
  const auto refuses = [this](int rights, int sharing) {
    const Pages pages;
    PagesTarget link{socket(), pages.all()};
    return link.write() == CompletionStatus::kSuccess &&
           mmap(pages.start, Pages::kBytes, rights, sharing | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
               pages.start &&
           link.write() == CompletionStatus::kRemoteOperationError && pages.blank();
  };
  Process confined{[&] {
    forbid_userfaultfd();
    return (refuses(PROT_READ, MAP_PRIVATE) ? 0 : 1) + (refuses(kReadWrite, MAP_SHARED) ? 0 : 2);
  }};
  EXPECT_EQ(confined.wait(), 0);
  EXPECT_TRUE(server_said("has no userfaultfd") && server_said(kStaleMemory)) << server_output();
}

}  // namespace
}  // namespace mrc::sim
