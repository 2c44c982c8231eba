#include "report/soak_report.h"

#include "base/units.h"
#include "rules/soak.h"

namespace allclear {
namespace {

bool is_soak(const std::vector<Figure>& figures) { return !figures.empty() && figures[0].is_of_soak; }

// Of the largest size, from the least to the most.
std::vector<double> sorted_bus_bandwidths(const std::vector<Figure>& figures) {
  size_t largest = 0;
  for (const Figure& figure : figures) largest = std::max(largest, figure.bytes());
  std::vector<double> speeds;
  for (const Figure& figure : figures) {
    if (figure.bytes() == largest) speeds.push_back(figure.bus_bandwidth());
  }
  std::sort(speeds.begin(), speeds.end());
  return speeds;
}

}  // namespace

void add_soak(const Situation& situation, const std::vector<Figure>& figures, Json& json) {
  for (size_t i = 0; i < figures.size(); ++i) {
    if (figures[i].ended_at) json["measurements"][i]["time"] = *figures[i].ended_at;
  }
  if (!is_soak(figures)) return;
  const std::vector<double> speeds = sorted_bus_bandwidths(figures);
  const auto dip_json = [](const Dip& dip) {
    return Json{
        {"from", dip.first_row}, {"to", dip.last_row}, {"rows", dip.rows}, {"share", dip.least_share}};
  };
  const auto flap_json = [&](const Flap& flap) {
    return Json{{"time", flap.at}, {"node", situation.snapshot.name(flap.node)}, {"port", flap.port}};
  };
  json["soak"] = {
      {"rows", figures.size() / 2},
      {"busbw", {{"least", speeds.front()}, {"median", speeds[speeds.size() / 2]}, {"most", speeds.back()}}},
      {"dips", list_of(find_dips(figures), dip_json)},
      {"flaps", list_of(find_flaps(situation, figures), flap_json)}};
}

std::string describe_soak(const Situation& situation, const std::vector<Figure>& figures) {
  if (!is_soak(figures)) return "";
  const std::vector<double> speeds = sorted_bus_bandwidths(figures);
  return fmt::format(
      "Soak: {} until {}, with {} and {}. At the largest size, {} to {} GB/s, and {} in the median.",
      counted(figures.size() / 2, "row"), format_time(*figures.back().ended_at),
      counted(find_dips(figures).size(), "dip"), counted(find_flaps(situation, figures).size(), "flap"),
      format_figure(speeds.front()), format_figure(speeds.back()), format_figure(speeds[speeds.size() / 2]));
}

}  // namespace allclear
