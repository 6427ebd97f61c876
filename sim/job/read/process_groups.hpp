// The two ways in which a Chakra trace's process groups are given, both in JSON.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace mrc::sim {

/// Ranks by the group's name. An empty list is all ranks.
using GroupTable = std::map<std::string, std::vector<uint32_t>, std::less<>>;

/// An object whose values are lists of ranks. Throws InputError.
GroupTable read_group_file(const std::filesystem::path& path);

/// Adds the groups that PyTorch lists in a metadata node's input, if it lists any. Throws
/// InputError with the cause alone.
void add_listed_groups(std::string_view input, GroupTable& groups);

}  // namespace mrc::sim
