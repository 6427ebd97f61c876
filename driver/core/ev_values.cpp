#include "mrc/ev_values.hpp"

#include <algorithm>
#include <bit>

#include "driver/core/words.hpp"
#include "mrc/layout/address_plan.hpp"

namespace mrc {
namespace {

using address_plan::kBlockBytes;
using address_plan::kContainerBytes;
using address_plan::kUsidBytes;
using address_plan::UsidRole;

uint32_t usid_at(const EvValue& value, size_t at) {
  return big_endian(std::span{value}.subspan(at, kUsidBytes));
}

constexpr uint32_t ones(uint32_t bits) { return static_cast<uint32_t>((uint64_t{1} << bits) - 1); }

uint32_t deposit(uint32_t number, uint32_t mask) {
  uint32_t bits = 0;
  for (; mask != 0; mask &= mask - 1, number >>= 1) {
    if ((number & 1) != 0) bits |= mask & -mask;
  }
  return bits;
}

/// Where the uSIDs stand, in those of the two containers that begin with the block.
std::vector<size_t> usid_offsets(const EvValue& value, uint32_t block) {
  std::vector<size_t> offsets;
  for (size_t start = 0; start < value.size(); start += kContainerBytes) {
    if (big_endian(std::span{value}.subspan(start, kBlockBytes)) != block) continue;
    for (size_t at = start + kBlockBytes; at < start + kContainerBytes; at += kUsidBytes) {
      if (address_plan::role_of(usid_at(value, at)) != UsidRole::kNone) offsets.push_back(at);
    }
  }
  return offsets;
}

// Counts like an odometer, with each digit turned on by those before it.
std::vector<uint32_t> nth_combination(std::span<const EvField> fields, uint64_t n) {
  std::vector<uint32_t> numbers;
  uint64_t turn = 0;
  for (const EvField& field : fields) {
    const uint64_t range = uint64_t{field.most} - field.least + 1;
    turn += n % range;
    n /= range;
    numbers.push_back(static_cast<uint32_t>(field.least + turn % range));
  }
  return numbers;
}

}  // namespace

void check_ev_fields(std::span<const EvField> fields, std::span<const uint8_t> widths) {
  if (!widths.empty()) in_range("the number of fields", fields.size(), 0, low_word(widths.size()));
  for (size_t index = 0; index < fields.size(); ++index) {
    const EvField& field = fields[index];
    const auto name = [&](std::string_view part) {
      return fmt::format("field {}'s {}", index, part);
    };
    in_range(name("width"), field.width, 1,
             widths.empty() ? 32 : std::min(32U, 0U + widths[index]));
    in_range(name("initial value"), field.initial, 0, ones(field.width));
    in_range(name("mask"), field.mask, 0, ones(field.width));
    in_range(name("highest value"), field.most, 0, ones(std::popcount(field.mask)));
    in_range(name("lowest value"), field.least, 0, field.most);
  }
}

EvValue expand_ev(std::span<const EvField> fields, std::span<const uint8_t> widths,
                  std::span<const uint32_t> numbers) {
  EvValue value{};
  size_t end = 0;
  for (size_t index = 0; index < fields.size(); ++index) {
    const EvField& field = fields[index];
    const uint32_t bits = (field.initial & ~field.mask) | deposit(numbers[index], field.mask);
    end += widths[index];
    for (uint32_t bit = 0; bit < field.width; ++bit) {
      const size_t place = end - 1 - bit;
      value.at(place / 8) |= static_cast<uint8_t>((bits >> bit & 1) << (7 - place % 8));
    }
  }
  return value;
}

std::vector<ListedEv> generate_evs(std::span<const EvField> fields, std::span<const uint8_t> widths,
                                   uint32_t count, uint32_t planes,
                                   std::optional<uint32_t> usid_block) {
  std::vector<ListedEv> evs;
  for (; planes != 0; planes &= planes - 1) {
    const uint32_t plane = std::countr_zero(planes);
    const size_t planes_left = std::popcount(planes);
    for (size_t share = (count - evs.size() + planes_left - 1) / planes_left; share > 0; --share) {
      EvValue value = expand_ev(fields, widths, nth_combination(fields, evs.size()));
      if (usid_block) {
        for (const size_t at : usid_offsets(value, *usid_block)) {
          const uint32_t usid = usid_at(value, at) | address_plan::plane_bits(plane);
          value[at] = static_cast<uint8_t>(usid >> 8);
          value[at + 1] = static_cast<uint8_t>(usid);
        }
      }
      evs.push_back({value, plane});
    }
  }
  return evs;
}

std::optional<uint32_t> spine_of(const EvValue& value, uint32_t usid_block) {
  for (const size_t at : usid_offsets(value, usid_block)) {
    const uint32_t usid = usid_at(value, at);
    if (address_plan::role_of(usid) == UsidRole::kSpine) return address_plan::index_of(usid);
  }
  return std::nullopt;
}

}  // namespace mrc
