// Writes Chakra traces for the tests and the fuzzer.
#pragma once

#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <utility>
#include <vector>

namespace mrc::sim {

struct TraceNode {
  enum Type : uint8_t { kMetadata = 1, kLoad, kCompute = 4, kSend, kReceive, kCollective };

  uint64_t id = 0;
  uint32_t type = kCompute;
  uint64_t microseconds = 0;
  std::vector<uint64_t> data;
  std::vector<std::pair<std::string, int64_t>> numbers;
  std::vector<uint64_t> control;
  std::string name;
  std::string group;
  std::string input;
  uint32_t number_field = 9;  ///< Which of an attribute's integer types holds `numbers`.
};

inline std::string framed(const std::string& message) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, message.size());
  return bytes + message;
}

inline std::string encode(const TraceNode& node) {
  std::string message;
  protozero::pbf_writer writer{message};
  if (node.id != 0) writer.add_uint64(1, node.id);
  writer.add_string(2, node.name);
  writer.add_uint32(3, node.type);
  writer.add_packed_uint64(4, node.control.begin(), node.control.end());
  writer.add_packed_uint64(5, node.data.begin(), node.data.end());
  writer.add_uint64(7, node.microseconds);
  if (!node.input.empty()) protozero::pbf_writer{writer, 8}.add_string(1, node.input);
  for (const auto& [name, value] : node.numbers) {
    protozero::pbf_writer attribute{writer, 10};
    attribute.add_string(1, name);
    const uint32_t field = name == "is_cpu_op" ? 27 : node.number_field;
    if (field == 15 || field == 17) {
      attribute.add_sint64(field, value);
    } else if (field == 19 || field == 23) {
      attribute.add_sfixed32(field, static_cast<int32_t>(value));
    } else if (field == 21 || field == 25) {
      attribute.add_sfixed64(field, value);
    } else {
      attribute.add_int64(field, value);
    }
  }
  if (!node.group.empty()) {
    protozero::pbf_writer attribute{writer, 10};
    attribute.add_string(1, "pg_name");
    attribute.add_string(29, node.group);
  }
  return framed(message);
}

inline std::string encode_trace(const std::vector<TraceNode>& nodes) {
  std::string metadata;
  protozero::pbf_writer{metadata}.add_string(1, "0.0.4");
  std::string bytes = framed(metadata);
  for (const TraceNode& node : nodes) bytes += encode(node);
  return bytes;
}

inline TraceNode trace_collective(uint64_t id, int64_t type, int64_t bytes,
                                  std::vector<uint64_t> data = {}, std::string group = "") {
  return {.id = id,
          .type = TraceNode::kCollective,
          .data = std::move(data),
          .numbers = {{"comm_type", type}, {"comm_size", bytes}},
          .group = std::move(group)};
}

inline TraceNode trace_message(uint64_t id, uint32_t type, int64_t peer, int64_t bytes,
                               std::vector<uint64_t> data = {}) {
  return {.id = id,
          .type = type,
          .data = std::move(data),
          .numbers = {{type == TraceNode::kSend ? "comm_dst" : "comm_src", peer},
                      {"comm_size", bytes}}};
}

}  // namespace mrc::sim
