#include "base/lists.h"
#include "inventory/ranges.h"
#include "report/cabling_picture.h"
#include "report/svg.h"

namespace allclear {
namespace {

constexpr size_t kMaxUnfolded = 4;
constexpr size_t kMaxColumns = 12;
constexpr size_t kMaxRows = 24;
constexpr size_t kLongestColumnName = 24;
constexpr double kRowHeight = 44;
constexpr double kBoxHeight = 30;

// Nodes that are cabled alike, and alike in being named by a finding.
struct Column {
  NodeIds nodes;
  std::map<size_t, std::string> ports;  // By segment.
  bool blamed = false;
  std::string name;
};

std::vector<Column> columns_of(const Assessment& assessment) {
  const Situation& situation = assessment.situation;
  std::vector<Column> each(situation.snapshot.nodes.size());
  for (const auto& [port, segment] : situation.fabric.cabling.places) {
    std::string& names = each[port.node].ports[segment];
    names += (names.empty() ? "" : " + ") + port.interface;
  }
  for (const NodeId node : culprits_of(assessment)) each[node].blamed = true;
  std::vector<Column> columns;
  std::map<std::pair<std::map<size_t, std::string>, bool>, size_t> places;
  for (NodeId node = 0; node < each.size(); ++node) {
    const size_t place =
        each.size() <= kMaxUnfolded
            ? node
            : places.emplace(std::pair(each[node].ports, each[node].blamed), columns.size()).first->second;
    if (place == columns.size()) columns.push_back(each[node]);
    columns[place].nodes.push_back(node);
  }
  for (Column& column : columns) {
    column.name = join(fold_ranges(situation.snapshot.names(column.nodes)), ", ");
    if (column.name.size() > kLongestColumnName && column.nodes.size() > 1)
      column.name = counted(column.nodes.size(), "node");
  }
  if (columns.size() > kMaxColumns)
    std::stable_partition(columns.begin(), columns.end(), [](const Column& column) { return column.blamed; });
  return columns;
}

double width_of(const std::vector<Column>& columns) {
  size_t letters = 10;
  for (const Column& column : columns) {
    letters = std::max(letters, column.name.size());
    for (const auto& entry : column.ports) letters = std::max(letters, entry.second.size());
  }
  return static_cast<double>(letters) * Canvas::kLetterWidth + 36;
}

}  // namespace

Drawing cabling_drawing(const Assessment& assessment) {
  const Situation& situation = assessment.situation;
  const std::vector<Segment>& segments = situation.fabric.cabling.segments;
  if (segments.empty()) return {};
  std::vector<Column> columns = columns_of(assessment);
  const bool cut = columns.size() > kMaxColumns || segments.size() > kMaxRows;
  columns.resize(std::min(columns.size(), kMaxColumns));
  const size_t rows = std::min(segments.size(), kMaxRows);
  const double width = width_of(columns);
  const auto x_of = [&](size_t column) { return (static_cast<double>(column) + 0.5) * width; };
  const auto y_of = [](size_t row) { return kBoxHeight + (static_cast<double>(row) + 1) * kRowHeight - 8; };
  const double labels = x_of(columns.size()) + 8;
  Canvas canvas;
  for (size_t i = 0; i < columns.size(); ++i) {
    canvas.line({{x_of(i), kBoxHeight}, {x_of(i), y_of(rows - 1)}});
    canvas.box({x_of(i) - width / 2 + 6, 1}, {width - 12, kBoxHeight}, columns[i].blamed ? "culprit" : "node",
               situation.names(columns[i].nodes));
    canvas.text({x_of(i), 20}, columns[i].name, columns[i].blamed ? "bad" : "", "middle");
  }
  size_t longest_label = 0;
  for (size_t row = 0; row < rows; ++row) {
    const char* style = segments[row].role == Network::fabric ? "first" : "faint";
    std::vector<Canvas::Point> wire;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i].ports.contains(row)) continue;
      wire.push_back({x_of(i), y_of(row)});
      canvas.dot(wire.back(), style, columns[i].ports.at(row));
      canvas.text({x_of(i) + 6, y_of(row) - 8}, columns[i].ports.at(row));
    }
    const bool switched = segments[row].nodes.size() > 2;
    if (switched) {
      wire.push_back({labels - 16, y_of(row)});
      canvas.box({labels - 24, y_of(row) - 6}, {16, 12}, style, "a switch");
    }
    canvas.line(wire, style);
    const std::string label = label_of(situation, segments[row]);
    canvas.text({labels, y_of(row) - 4},
                name_of(segments[row].role) +
                    (switched ? ", a switch of " + counted(segments[row].nodes.size(), "node") : ""),
                style);
    canvas.text({labels, y_of(row) + 11}, label, "faint");
    longest_label = std::max({longest_label, label.size(), size_t{36}});
  }
  return {
      canvas.svg({labels + static_cast<double>(longest_label) * Canvas::kLetterWidth, y_of(rows - 1) + 20}),
      std::string("Ports on one line hear each other without a router. Nodes that a finding names are red.") +
          (cut ? " Only a part is shown." : "")};
}

}  // namespace allclear
