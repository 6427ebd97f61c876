// A connection matrix.
#include "sim/scenario/matrix.hpp"
#include "tests/fuzz/examples.hpp"

namespace mrc::fuzz {
namespace {

using namespace sim;

void check(const Scenario& scenario) {
  const std::uint32_t hosts = scenario.fabric.hosts();
  for (const Flow& flow : scenario.flows) {
    require(flow.src < hosts && flow.dst < hosts && flow.src != flow.dst, "a flow joins two hosts");
    require(flow.start >= 0, "a start has not overflowed");
    for (const auto& trigger : {flow.started_by, flow.on_sent, flow.on_received}) {
      require(!trigger || *trigger < scenario.triggers.size(), "a flow's triggers exist");
    }
    require(!flow.on_received || flow.immediate, "a receiver that triggers gets a completion");
  }
  for (std::uint32_t index = 0; index < scenario.triggers.size(); ++index) {
    for (const std::uint32_t target : scenario.triggers[index].targets) {
      require(scenario.flows.at(target).started_by == index, "a trigger's targets wait for it");
    }
  }
}

}  // namespace

bool run(ByteView input) {
  Scenario scenario;
  try {
    add_matrix(text_of(input), "fuzz.cm", {}, scenario);
  } catch (const InputError& error) {
    require(std::string_view{error.what()}.starts_with("fuzz.cm"), "a refusal names the file");
    return false;
  }
  check(scenario);
  return true;
}

std::vector<Bytes> seeds() {
  std::vector<Bytes> all = examples(".", ".cm");
  all.push_back(bytes_of(
      "\xEF\xBB\xBFNodes\t16\r\nTriggers 1\r\nConnections 2\r\nFailures 0\r\n"
      "trigger id 9 oneshot\r\n0 -> 5 size 5000000000 start 4e1 send_done_trigger 9 prio 3\r\n"
      "5->12 trigger 9 size 1 # last"));
  return all;
}

}  // namespace mrc::fuzz
