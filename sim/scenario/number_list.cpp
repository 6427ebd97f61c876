#include "sim/scenario/number_list.hpp"

#include <fmt/core.h>

#include <set>

#include "sim/scenario/text.hpp"

namespace mrc::sim {

std::vector<std::uint64_t> parse_number_list(std::string_view option, std::string_view text,
                                             std::size_t most) {
  const auto refusal = [&](std::string_view cause) {
    return InputError{fmt::format("{} {}: {}", option, printable(text), cause)};
  };
  std::vector<std::uint64_t> numbers;
  std::set<std::uint64_t> seen;
  for (const std::string_view part : split(text, ',')) {
    const std::vector<std::string_view> ends = split(part, '-');
    const auto first = parse_integer(trim(ends.front()));
    const auto last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) {
      throw refusal("expected numbers and rising ranges, such as 1-5,9");
    }
    if (*last - *first >= most - numbers.size()) throw refusal(fmt::format("at most {}", most));
    for (std::uint64_t step = 0; step <= *last - *first; ++step) {
      numbers.push_back(*first + step);
      if (!seen.insert(numbers.back()).second) {
        throw refusal(fmt::format("{} comes twice", numbers.back()));
      }
    }
  }
  return numbers;
}

}  // namespace mrc::sim
