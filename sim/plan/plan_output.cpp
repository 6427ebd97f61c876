#include <fmt/core.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "sim/output/text_table.hpp"
#include "sim/plan/plan.hpp"

namespace mrc::sim {
namespace {

using Json = nlohmann::ordered_json;
using Amount = double (*)(const Clos&);

double switches_of(const Clos& clos) { return clos.per_host(static_cast<double>(clos.switches)); }
double optics_of(const Clos& clos) { return clos.per_host(static_cast<double>(clos.optics)); }
double watts_of(const Clos& clos) { return clos.per_host(clos.watts.value_or(0)); }

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json json_of(const Clos& clos) {
  return {{"radix", clos.radix},
          {"planes", clos.planes},
          {"tiers", clos.tiers},
          {"hosts", clos.hosts},
          {"switches", clos.switches},
          {"links", clos.links},
          {"optics", clos.optics},
          {"watts", or_null(clos.watts)},
          {"hops", clos.hops},
          {"paths", clos.paths},
          {"static_routes", clos.static_routes},
          {"prefix_routes", clos.prefix_routes},
          {"prefix_next_hops", clos.prefix_next_hops},
          {"capacity_lost",
           {{"host_link", clos.host_link_loss},
            {"leaf", clos.leaf_loss},
            {"uplink", or_null(clos.uplink_loss)},
            {"top_switch", clos.top_switch_loss}}}};
}

std::string grouped(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.3g}%", 100 * *share) : "-";
}

class PlanTable {
 public:
  explicit PlanTable(const Plan& plan) : columns_{plan.single_plane} {
    columns_.insert(columns_.begin(), plan.fabric);
  }

  void add(const std::string& label, const std::function<std::string(const Clos&)>& cell) {
    std::vector<std::string>& row = rows_.emplace_back(1, label);
    for (const Clos& clos : columns_) row.push_back(cell(clos));
  }
  template <typename Count>
  void count(const std::string& label, Count Clos::*member) {
    add(label, [member](const Clos& clos) { return grouped(clos.*member); });
  }
  template <typename Share>
  void share(const std::string& label, Share Clos::*member) {
    add(label, [member](const Clos& clos) { return percent(clos.*member); });
  }
  void per_host(const std::string& label, Amount amount) {
    add(label, [amount](const Clos& clos) { return fmt::format("{:.4g}", amount(clos)); });
    if (columns_.size() == 1 || amount(columns_.front()) == 0) return;
    add("  the plan needs this share", [&](const Clos& clos) {
      if (&clos == &columns_.front()) return std::string{};
      return fmt::format("{:.3f}", amount(columns_.front()) / amount(clos));
    });
  }
  [[nodiscard]] std::string text() const { return align_columns(rows_); }

 private:
  std::vector<Clos> columns_;
  TextRows rows_;
};

}  // namespace

std::string to_json(const Plan& plan) {
  Json json{{"format", 1}};
  json.update(json_of(plan.fabric));
  json["single_plane"] = Json::array();
  for (const Clos& single : plan.single_plane) {
    Json& entry = json["single_plane"].emplace_back(json_of(single));
    entry["switch_ratio"] = switches_of(plan.fabric) / switches_of(single);
    entry["optic_ratio"] = optics_of(plan.fabric) / optics_of(single);
  }
  return json.dump(2) + '\n';
}

std::string to_table(const Plan& plan) {
  PlanTable table{plan};
  table.add("", [&](const Clos& clos) {
    return clos.planes == plan.fabric.planes ? "The plan" : "Single plane";
  });
  table.count("Planes", &Clos::planes);
  table.count("Ports on a switch", &Clos::radix);
  table.count("Tiers", &Clos::tiers);
  table.count("Hosts", &Clos::hosts);
  table.count("Switches", &Clos::switches);
  table.count("Links, the hosts' included", &Clos::links);
  table.count("Optics, each as fast as a NIC", &Clos::optics);
  table.per_host("Switches for each host", switches_of);
  table.per_host("Optics for each host", optics_of);
  if (plan.fabric.watts) {
    table.add("Power, kW",
              [](const Clos& clos) { return fmt::format("{:.1f}", clos.watts.value_or(0) / 1e3); });
    table.per_host("Watts for each host", watts_of);
  }
  table.count("Switches on the longest path", &Clos::hops);
  table.count("Paths between two such hosts", &Clos::paths);
  table.count("Static SRv6 routes on a switch", &Clos::static_routes);
  table.count("Or prefix routes on a leaf", &Clos::prefix_routes);
  table.count("  with next hops", &Clos::prefix_next_hops);
  table.share("A host's link takes, of that host", &Clos::host_link_loss);
  table.share("A leaf takes, of each of its hosts", &Clos::leaf_loss);
  table.share("An uplink takes, of its leaf", &Clos::uplink_loss);
  table.share("A top switch takes, of the fabric", &Clos::top_switch_loss);

  std::string text =
      "The largest fabrics at full bisection, from the same switches\n" + table.text();
  if (plan.fabric.planes > 1 && plan.single_plane.empty()) {
    text += "No single plane: the radix over the planes is not an even number of at least 4.\n";
  }
  if (!plan.fabric.watts) text += "For power, give --switch-watts and --optic-watts.\n";
  return text;
}

}  // namespace mrc::sim
