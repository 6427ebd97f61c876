#include <mpi.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <limits>
#include <optional>
#include <stdexcept>
#include <thread>

#include "sim/kernel/input_error.hpp"
#include "sim/run/ranks.hpp"

namespace mrc::sim {
namespace {

/// A rank's last exchange says how it ended, so the others never wait for one that has given up.
enum Tag : std::uint8_t { kData, kDone, kBadInput, kFailed };

struct Ending {
  int tag = kDone;
  std::string what;
};

/// Unwinds a rank when another has ended. Nothing but with_ranks() catches it.
class RankEnded : public std::exception {};

// MPI's own waits spin, which starves the rank that is waited for when they share a core.
void wait_until(const auto& ready) {
  constexpr std::chrono::microseconds kSpin{200};
  constexpr std::chrono::microseconds kNap{50};
  const auto began = std::chrono::steady_clock::now();
  while (!ready()) {
    const auto waited = std::chrono::steady_clock::now() - began;
    if (waited < kSpin) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(kNap, waited / 16));
    }
  }
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &index_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
  }
  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;
  ~MpiRanks() override { MPI_Finalize(); }

  [[nodiscard]] uint32_t index() const override { return index_; }
  [[nodiscard]] uint32_t count() const override { return count_; }

  std::vector<std::string> exchange(std::vector<std::string> messages) override {
    if (!ending_) messages = trade(std::move(messages), kData);
    if (ending_) throw RankEnded{};
    return messages;
  }

  /// Returns the first failure among all the ranks, if there is one.
  Ending end(const Ending& own) {
    if (!ending_) trade(std::vector(count(), own.what), own.tag);
    return ending_.value_or(own);
  }

 private:
  std::vector<std::string> trade(std::vector<std::string> messages, int tag) {
    for (const std::string& message : messages) {
      if (message.size() > std::numeric_limits<int>::max()) {
        throw std::length_error{"a message between ranks is longer than 2 GiB"};
      }
    }
    std::vector<MPI_Request> requests(2 * count());
    for (int rank = 0; rank < count_; ++rank) {
      MPI_Isend(messages[rank].data(), static_cast<int>(messages[rank].size()), MPI_CHAR, rank, tag,
                MPI_COMM_WORLD, &requests[rank]);
    }
    std::vector<std::string> answers(count());
    std::vector<int> tags(count());
    for (int rank = 0; rank < count_; ++rank) {
      tags[rank] = start_receiving(rank, answers[rank], requests[count_ + rank]);
    }
    wait_until([&] {
      int done = 0;
      MPI_Testall(2 * count_, requests.data(), &done, MPI_STATUSES_IGNORE);
      return done != 0;
    });
    for (int rank = 0; rank < count_; ++rank) {
      if (tags[rank] != kData && (!ending_ || ending_->tag == kDone)) {
        ending_ = {tags[rank], answers[rank]};
      }
    }
    return answers;
  }

  /// Returns the message's tag.
  static int start_receiving(int rank, std::string& message, MPI_Request& request) {
    MPI_Status status;
    wait_until([&] {
      int found = 0;
      MPI_Iprobe(rank, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
      return found != 0;
    });
    int size = 0;
    MPI_Get_count(&status, MPI_CHAR, &size);
    message.resize(size);
    MPI_Irecv(message.data(), size, MPI_CHAR, rank, status.MPI_TAG, MPI_COMM_WORLD, &request);
    return status.MPI_TAG;
  }

  int index_ = 0;
  int count_ = 1;
  std::optional<Ending> ending_;
};

}  // namespace

int with_ranks(const std::function<int(Ranks&)>& body) {
  // Starting MPI without mpirun would launch its daemon, for nothing.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) {
    Ranks alone;
    return body(alone);
  }

  MpiRanks ranks;
  std::optional<int> status;
  Ending own;
  try {
    status = body(ranks);
  } catch (const InputError& error) {
    own = {kBadInput, error.what()};
  } catch (const std::exception& error) {
    own = {kFailed, error.what()};
  }
  const Ending ending = ranks.end(own);
  if (!ranks.is_first()) return 0;
  if (ending.tag == kBadInput) throw InputError{ending.what};
  if (ending.tag == kFailed) throw std::runtime_error{ending.what};
  if (!status) throw std::runtime_error{"one rank ended before the others"};
  return *status;
}

}  // namespace mrc::sim
