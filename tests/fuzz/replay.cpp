// Runs a fuzzer without libFuzzer: on the files that are named, or else on its seeds and on some
// damaged copies of them.
#include <random>

#include "tests/fuzz/examples.hpp"
#include "tests/fuzz/harness.hpp"

namespace mrc::fuzz {
namespace {

constexpr std::size_t kCopies = 300;

void replay_seeds() {
  const std::vector<Bytes> all = seeds();
  require(!all.empty(), "there are seeds");
  for (const Bytes& seed : all) require(run(seed), "every seed is accepted");

  std::mt19937 random{1};
  std::size_t refused = 0;
  for (std::size_t copy = 0; copy < kCopies; ++copy) {
    Bytes input = all[copy % all.size()];
    for (auto flips = 1 + random() % 3; flips > 0; --flips) {
      const std::size_t at = random() % input.size();
      input[at] ^= static_cast<std::uint8_t>(1U << random() % 8);
    }
    if (!run(input)) ++refused;
  }
  std::printf("%zu seeds accepted, and %zu of %zu damaged copies refused\n", all.size(), refused,
              kCopies);
  require(refused != 0, "damage is noticed");
}

}  // namespace
}  // namespace mrc::fuzz

int main(int argc, char** argv) try {
  if (argc == 1) mrc::fuzz::replay_seeds();
  for (const char* path : std::span{argv + 1, argv + argc}) {
    std::printf("%s: %s\n", path,
                mrc::fuzz::run(mrc::fuzz::read_file(path)) ? "accepted" : "refused");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "Broken rule: %s\n", error.what());
  return 1;
}
