// A trace is a series of protobuf messages, each after its length: the metadata, and then nodes.
#include "sim/job/read/chakra_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <protozero/pbf_reader.hpp>

#include "sim/job/limits.hpp"
#include "sim/job/read/input_file.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

using protozero::pbf_reader;

constexpr uint32_t wire_field(uint32_t number, protozero::pbf_wire_type type) {
  return protozero::tag_and_type(number, type);
}
constexpr uint32_t varint_field(uint32_t number) {
  return wire_field(number, protozero::pbf_wire_type::varint);
}
constexpr uint32_t bytes_field(uint32_t number) {
  return wire_field(number, protozero::pbf_wire_type::length_delimited);
}

std::string_view take_bytes(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

pbf_reader reader_of(std::string_view message) { return {message.data(), message.size()}; }

/// A writer may leave a zero out.
struct ChakraAttribute {
  std::string_view name;
  std::optional<int64_t> number = 0;  ///< Absent if its value is of another type.
  std::optional<std::string_view> text;
};

ChakraAttribute decode_attribute(pbf_reader reader) {
  using protozero::pbf_wire_type;
  ChakraAttribute attribute;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case bytes_field(1):
        attribute.name = take_bytes(reader);
        break;
      case bytes_field(2):  // Its documentation.
        reader.skip();
        break;
      case varint_field(7):
        attribute.number = reader.get_int32();
        break;
      case varint_field(9):
      case varint_field(11):
      case varint_field(13):
      case varint_field(27):
        attribute.number = reader.get_int64();
        break;
      case varint_field(15):
      case varint_field(17):
        attribute.number = reader.get_sint64();
        break;
      case wire_field(19, pbf_wire_type::fixed32):
        attribute.number = reader.get_fixed32();
        break;
      case wire_field(23, pbf_wire_type::fixed32):
        attribute.number = reader.get_sfixed32();
        break;
      case wire_field(21, pbf_wire_type::fixed64):
      case wire_field(25, pbf_wire_type::fixed64):
        attribute.number = reader.get_sfixed64();
        break;
      case bytes_field(29):
        attribute.text = take_bytes(reader);
        attribute.number.reset();
        break;
      default:
        reader.skip();
        attribute.number.reset();
    }
  }
  return attribute;
}

struct ChakraNode {
  enum Type : uint8_t {
    kInvalid,
    kMetadata,
    kLoad,
    kStore,
    kComputation,
    kSending,
    kReceiving,
    kCollectiveCall
  };

  uint64_t id = 0;
  std::string_view name;
  uint64_t type = kInvalid;
  uint64_t microseconds = 0;
  std::string_view inputs;
  std::vector<uint64_t> control_ids;
  std::vector<uint64_t> data_ids;
  std::vector<ChakraAttribute> attributes;

  [[nodiscard]] const ChakraAttribute* find(std::string_view wanted) const {
    const auto found = std::ranges::find(attributes, wanted, &ChakraAttribute::name);
    return found == attributes.end() ? nullptr : &*found;
  }
};

/// Fills `node`, whose lists keep their memory. Throws protozero::exception.
void decode_node(pbf_reader reader, ChakraNode& node) {
  node.id = node.type = node.microseconds = 0;
  node.name = node.inputs = {};
  node.control_ids.clear();
  node.data_ids.clear();
  node.attributes.clear();
  while (reader.next()) {
    std::vector<uint64_t>& ids = reader.tag() == 4 ? node.control_ids : node.data_ids;
    switch (reader.tag_and_type()) {
      case varint_field(1):
        node.id = reader.get_uint64();
        break;
      case bytes_field(2):
        node.name = take_bytes(reader);
        break;
      case varint_field(3):
        node.type = reader.get_uint64();
        break;
      case bytes_field(4):
      case bytes_field(5):
        for (const uint64_t id : reader.get_packed_uint64()) ids.push_back(id);
        break;
      case varint_field(4):
      case varint_field(5):
        ids.push_back(reader.get_uint64());
        break;
      case varint_field(7):
        node.microseconds = reader.get_uint64();
        break;
      case bytes_field(8):
        node.inputs = take_bytes(reader);
        break;
      case bytes_field(10):
        node.attributes.push_back(decode_attribute(reader.get_message()));
        break;
      default:
        // One of the fields above, with another type, shows a message that is no node.
        if (reader.tag() <= 10 && reader.tag() != 6 && reader.tag() != 9) {
          throw protozero::unknown_pbf_wire_type_exception{};
        }
        reader.skip();
    }
  }
}

/// Its version is field 1, and its attributes field 2. Throws protozero::exception.
bool is_metadata(pbf_reader reader) {
  for (bool has_version = false; reader.next();) {
    has_version = has_version || reader.tag_and_type() == bytes_field(1);
    if (reader.tag_and_type() == bytes_field(2)) {
      decode_attribute(reader.get_message());
    } else if (has_version) {
      reader.skip();
    } else {
      return false;
    }
  }
  return true;
}

class ChakraReader {
 public:
  ChakraReader(const std::filesystem::path& path, uint32_t rank, GraphBudget& budget)
      : rank_{rank},
        budget_{&budget},
        program_{.format = Program::Format::kChakra, .source = path.string(), .streams = kStreams},
        file_{path, fmt::format("{}: rank {}", program_.source, rank)} {}

  ChakraFile read() && {
    try {
      const std::optional<std::string_view> metadata = next_message();
      if (!metadata) refuse_file("the file is empty");
      if (!is_metadata(reader_of(*metadata))) refuse_damage();
      has_metadata_ = true;
      ChakraNode node;
      while (const std::optional<std::string_view> message = next_message()) {
        decode_node(reader_of(*message), node);
        add(node);
      }
    } catch (const protozero::exception&) {
      refuse_damage();
    }
    std::optional<std::string> warning = link();
    return {std::move(program_), std::move(groups_), std::move(warning)};
  }

 private:
  enum Stream : uint8_t { kCpu = 1, kGpu, kNetwork, kStreams };

  /// A dependency, by the nodes' ids.
  struct Reference {
    uint64_t before = 0;
    uint64_t after = 0;
  };

  [[noreturn]] void refuse_file(std::string_view cause) const {
    const std::string place =
        program_.operations.empty() ? "" : ", after " + program_.label(program_.operations.back());
    throw InputError{fmt::format("{}: rank {}{}: {}", program_.source, rank_, place, cause)};
  }
  [[noreturn]] void refuse_damage() const {
    refuse_file(program_.operations.empty() ? "this is not a Chakra trace in protobuf"
                                            : "the file is damaged: what follows is not a node");
  }
  /// For the node that was added last.
  [[noreturn]] void refuse_node(std::string_view cause) const {
    program_.refuse(program_.operations.back(), rank_, cause);
  }

  std::optional<std::string_view> next_message() {
    const auto refuse_cut = [this] {
      refuse_file(has_metadata_ ? "the file is cut short"
                                : "this is not a Chakra trace, or it is cut short");
    };
    const std::string_view start = file_.peek(protozero::max_varint_length);
    if (start.empty()) return std::nullopt;
    const char* next = start.data();
    uint64_t length = 0;
    try {
      length = protozero::decode_varint(&next, start.data() + start.size());
    } catch (const protozero::end_of_buffer_exception&) {
      refuse_cut();
    }
    if (length > job_limits::kRecordBytes) {
      refuse_file(fmt::format("this is not a Chakra trace, or a node passes the limit of {}",
                              format_size(job_limits::kRecordBytes)));
    }
    file_.skip(next - start.data());
    const std::string_view message = file_.peek(length).substr(0, length);
    if (message.size() < length) refuse_cut();
    file_.skip(length);
    return message;
  }

  void add(const ChakraNode& node) {
    budget_->add_node(program_, rank_);
    const bool repeats =
        !program_.operations.empty() && program_.operations.back().origin == node.id;
    Operation& operation = program_.operations.emplace_back(
        Operation{.origin = node.id, .name = program_.add_name(printable(node.name))});
    if (repeats) refuse_node("its id comes twice");
    for (const auto& [ids, references] :
         {std::pair{&node.data_ids, &data_}, std::pair{&node.control_ids, &control_}}) {
      for (const uint64_t id : *ids) {
        budget_->add_dependency(program_, rank_);
        references->push_back({id, node.id});
      }
    }

    if (node.type > ChakraNode::kCollectiveCall) {
      refuse_node(fmt::format("its type is {}, and only 0 to 7 are known", node.type));
    }
    if (node.type == ChakraNode::kMetadata) add_groups(node);
    if (node.type <= ChakraNode::kMetadata) return;
    const bool on_cpu = number(node, "is_cpu_op", 0, INT64_MAX).value_or(0) != 0;
    // PyTorch's calls on the CPU have no size, and only launch the transfer.
    const bool transfers = node.type >= ChakraNode::kSending &&
                           (!on_cpu || number(node, "comm_size", 0, INT64_MAX).value_or(0) != 0);
    if (transfers) {
      node.type == ChakraNode::kCollectiveCall ? fill_collective(node, operation)
                                               : fill_message(node, operation);
      return;
    }
    if (node.microseconds > job_limits::kDuration / kMicrosecond) {
      refuse_node(fmt::format("it lasts {} us, and the limit is {}", node.microseconds,
                              job_limits::kDuration / kMicrosecond));
    }
    operation.amount = node.microseconds * kMicrosecond;
    if (on_cpu || node.type == ChakraNode::kComputation) operation.stream = on_cpu ? kCpu : kGpu;
  }

  [[nodiscard]] std::optional<int64_t> number(const ChakraNode& node, std::string_view name,
                                              int64_t min, int64_t max) const {
    const ChakraAttribute* attribute = node.find(name);
    if (attribute == nullptr) return std::nullopt;
    if (!attribute->number) refuse_node(fmt::format("its {} is not an integer", name));
    if (*attribute->number < min || *attribute->number > max) {
      refuse_node(fmt::format("its {} is {}, and the limits are {} and {}", name,
                              *attribute->number, min, max));
    }
    return attribute->number;
  }

  [[nodiscard]] int64_t required(const ChakraNode& node, std::string_view name, int64_t min,
                                 int64_t max) const {
    const std::optional<int64_t> value = number(node, name, min, max);
    if (!value) refuse_node(fmt::format("it has no {}", name));
    return *value;
  }

  void fill_message(const ChakraNode& node, Operation& operation) const {
    const bool sends = node.type == ChakraNode::kSending;
    operation.kind = sends ? Operation::Kind::kSend : Operation::Kind::kReceive;
    operation.stream = sends ? uint16_t{kNetwork} : Operation::kNoStream;
    operation.amount = required(node, "comm_size", 0, job_limits::kBytes);
    operation.peer = static_cast<uint32_t>(sends ? required(node, "comm_dst", 0, INT32_MAX)
                                                 : required(node, "comm_src", -1, INT32_MAX));
    operation.tag =
        static_cast<uint32_t>(number(node, "comm_tag", INT32_MIN, UINT32_MAX).value_or(0));
  }

  void fill_collective(const ChakraNode& node, Operation& operation) {
    using enum Collective;
    constexpr std::array kKinds{kAllReduce, kReduce,   kAllGather,     kGather,        kScatter,
                                kBroadcast, kAllToAll, kReduceScatter, kReduceScatter, kBarrier};
    operation.kind = Operation::Kind::kCollective;
    operation.stream = kNetwork;
    operation.collective = kKinds.at(required(node, "comm_type", 0, kKinds.size() - 1));
    if (operation.collective != kBarrier) {
      operation.amount = required(node, "comm_size", 0, job_limits::kBytes);
    }

    std::string name;
    if (const ChakraAttribute* attribute = node.find("pg_name")) {
      name = attribute->text ? std::string{*attribute->text}
                             : std::to_string(required(node, "pg_name", INT64_MIN, INT64_MAX));
    }
    if (name == "0") name.clear();
    const auto [known, is_new] = group_indices_.try_emplace(name, program_.groups.size());
    if (is_new) program_.groups.push_back({.name = name});
    if (program_.groups.size() > job_limits::kGroups) {
      refuse_node(fmt::format("the limit is {} process groups for a rank", job_limits::kGroups));
    }
    operation.peer = static_cast<uint32_t>(known->second);
  }

  void add_groups(const ChakraNode& node) {
    pbf_reader inputs = reader_of(node.inputs);
    if (!inputs.next(1, protozero::pbf_wire_type::length_delimited)) return;
    try {
      add_listed_groups(take_bytes(inputs), groups_);
    } catch (const InputError& error) {
      refuse_node(error.what());
    }
  }

  /// Ids rise, so a node is no further from the one at `near` than their ids differ.
  [[nodiscard]] std::optional<uint32_t> find_id(uint64_t id, uint32_t near) const {
    const std::vector<Operation>& all = program_.operations;
    const uint64_t known = all[near].origin;
    const size_t far = id < known ? near - std::min<uint64_t>(known - id, near)
                                  : near + std::min<uint64_t>(id - known, all.size() - 1 - near);
    if (all[far].origin == id) return static_cast<uint32_t>(far);
    const auto [first, last] = std::minmax({size_t{near}, far});
    const auto found =
        std::ranges::lower_bound(&all[first], &all[last], id, {}, &Operation::origin);
    if (found->origin != id) return std::nullopt;
    return static_cast<uint32_t>(found - all.data());
  }

  /// Returns the first that names an absent node, and how far it came.
  std::optional<std::pair<uint32_t, uint64_t>> resolve(
      const std::vector<Reference>& references, std::vector<Dependency>& dependencies) const {
    uint32_t after = 0;
    for (const Reference& reference : references) {
      after = find_id(reference.after, after).value();
      const std::optional<uint32_t> before = find_id(reference.before, after);
      if (!before) return std::pair{after, reference.before};
      dependencies.push_back({Dependency::finish_of(*before), after});
    }
    return std::nullopt;
  }

  // Recorders use control dependencies for the call stack, whose frames may be absent or circular.
  std::optional<std::string> link() {
    std::vector<Operation>& all = program_.operations;
    if (!std::ranges::is_sorted(all, {}, &Operation::origin)) {
      std::ranges::sort(all, {}, &Operation::origin);
    }
    if (const auto twin = std::ranges::adjacent_find(all, {}, &Operation::origin);
        twin != all.end()) {
      program_.refuse(*twin, rank_, "its id comes twice");
    }
    std::vector<Dependency> dependencies;
    dependencies.reserve(data_.size() + control_.size());
    if (const auto absent = resolve(data_, dependencies)) {
      program_.refuse(
          all[absent->first], rank_,
          fmt::format("it depends on node {}, which is absent; the file may be cut short",
                      absent->second));
    }
    const bool complete = !resolve(control_, dependencies);
    if (complete && program_.try_to_link(dependencies).empty()) return std::nullopt;
    dependencies.resize(data_.size());
    program_.link(dependencies, rank_);
    return fmt::format("{}: its control dependencies {}, so only the data dependencies count",
                       program_.source, complete ? "make a cycle" : "name absent nodes");
  }

  uint32_t rank_;
  GraphBudget* budget_;
  Program program_;
  InputFile file_;
  bool has_metadata_ = false;
  std::vector<Reference> data_;
  std::vector<Reference> control_;
  GroupTable groups_;
  std::map<std::string, size_t> group_indices_;
};

}  // namespace

ChakraFile read_chakra_file(const std::filesystem::path& path, uint32_t rank, GraphBudget& budget) {
  return ChakraReader{path, rank, budget}.read();
}

}  // namespace mrc::sim
