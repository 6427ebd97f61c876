#include "sim/workload/out_of_band.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace mrc::sim {

void OutOfBand::deliver(const Hear& hear) {
  std::vector<Word> words;
  for (auto& [host, outbox] : outboxes_) {
    std::ranges::move(outbox, std::back_inserter(words));
    outbox.clear();
  }
  words = cluster_->ranks().route(std::move(words),
                                  [this](const Word& word) { return cluster_->rank_of(word.to); });
  std::ranges::stable_sort(words, {}, [](const Word& word) {
    return std::pair{word.to, word.from};
  });

  std::vector<uint32_t> hearers;
  for (const Word& word : words) {
    if (hearers.empty() || hearers.back() != word.to) hearers.push_back(word.to);
  }
  cluster_->for_each_host(hearers, [&](uint32_t host) {
    auto word = std::ranges::lower_bound(words, host, {}, &Word::to);
    for (; word != words.end() && word->to == host; ++word) hear(*word);
  });
}

}  // namespace mrc::sim
