// libFuzzer's entry points. The seeds go into the folder that MRC_FUZZ_CORPUS names.
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* corpus = std::getenv("MRC_FUZZ_CORPUS")) {
    int number = 0;
    for (const mrc::fuzz::Bytes& seed : mrc::fuzz::seeds()) {
      std::ofstream{std::filesystem::path{corpus} / ("seed-" + std::to_string(number++))}
          << mrc::fuzz::text_of(seed);
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mrc::fuzz::run({data, size});
  return 0;
}
