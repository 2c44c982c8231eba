#include "report/cabling_picture.h"

#include "base/lists.h"
#include "base/units.h"
#include "inventory/ranges.h"

namespace allclear {
namespace {

constexpr size_t kMaxSegments = 24;
constexpr size_t kMaxBranches = 8;

template <typename Value, typename Format>
std::string span_of(std::vector<Value> values, Format format) {
  std::sort(values.begin(), values.end());
  if (values.empty()) return "";
  return values.front() == values.back() ? format(values.front())
                                         : format(values.front()) + " to " + format(values.back());
}

}  // namespace

std::string label_of(const Situation& situation, const Segment& segment) {
  std::vector<int> speeds;
  std::vector<int> mtus;
  Strings subnets;
  for (const Port& port : segment.ports) {
    const Interface& interface = situation.snapshot.interface(port);
    const auto addresses = interface.job_addresses();
    if (interface.line_rate_mbps()) speeds.push_back(*interface.line_rate_mbps());
    mtus.push_back(interface.mtu);
    if (subnets.size() < 4)
      add_once(subnets, addresses.empty() ? "no address" : addresses[0].subnet().text());
  }
  Strings parts = {join(subnets, " + "),
                   span_of(speeds, [](int speed) { return format_bit_rate(speed * 1e6); }),
                   "MTU " + span_of(mtus, [](int mtu) { return std::to_string(mtu); })};
  std::erase(parts, "");
  return join(parts, ", ");
}

namespace {

// The nodes of a segment, grouped by the ports that they have on it.
std::vector<std::pair<std::string, NodeIds>> branches_of(const Segment& segment) {
  std::map<NodeId, Strings> ports;
  for (const Port& port : segment.ports) ports[port.node].push_back(port.interface);
  std::vector<std::pair<std::string, NodeIds>> branches;
  std::map<std::string, size_t> places;
  for (const auto& [node, interfaces] : ports) {
    const std::string text = join(interfaces, " + ");
    const bool own_branch = segment.nodes.size() == 2;
    const size_t place = own_branch ? branches.size() : places.emplace(text, branches.size()).first->second;
    if (place == branches.size()) branches.emplace_back(text, NodeIds{});
    branches[place].second.push_back(node);
  }
  return branches;
}

std::string repeated(const char* piece, size_t count) { return join(Strings(count, piece), ""); }

class Picture {
 public:
  Picture(const Situation& situation, Page& page) : situation_(situation), page_(page) {}

  void draw() {
    const std::vector<Segment>& segments = situation_.fabric.cabling.segments;
    const size_t shown = std::min(segments.size(), kMaxSegments);
    for (size_t i = 0; i < shown; ++i) {
      if (segments[i].nodes.size() != 2) continue;
      left_width_ = std::max(left_width_, display_width(end_text(branches_of(segments[i])[0], true)));
      label_width_ = std::max(label_width_, display_width(label_of(situation_, segments[i])));
      right_width_ = std::max(right_width_, display_width(end_text(branches_of(segments[i])[1], false)));
    }
    for (size_t i = 0; i < shown; ++i) {
      const bool first_of_role = i == 0 || segments[i].role != segments[i - 1].role;
      page_.column(2).add(first_of_role ? name_of(segments[i].role) : "", Ink::bold).column(kReportIndent);
      draw_segment(segments[i]);
    }
    if (shown < segments.size())
      page_.column(kReportIndent).add(fmt::format("... and {} more", segments.size() - shown)).end_line();
    for (const Rail& rail : situation_.fabric.chosen) {
      if (!rail.routed) continue;
      page_.column(2).add("routed", Ink::bold).column(kReportIndent);
      page_
          .paragraph(listed(mapped(rail.members,
                                   [&](const Endpoint& member) {
                                     return fmt::format("{} ({})", situation_.name(member.port),
                                                        member.address.text());
                                   }),
                            4))
          .end_line();
    }
  }

 private:
  [[nodiscard]] const char* wire(const Segment& segment) const {
    const bool fabric = segment.role == Network::fabric;
    return page_.look().unicode ? (fabric ? "═" : "─") : (fabric ? "=" : "-");
  }

  [[nodiscard]] const char* corner(const Segment& segment, bool last) const {
    if (!page_.look().unicode) return "+";
    if (segment.role == Network::fabric) return last ? "╚" : "╠";
    return last ? "└" : "├";
  }

  static Ink ink(const Segment& segment) { return segment.role == Network::fabric ? Ink::plain : Ink::faint; }

  [[nodiscard]] std::string end_text(const std::pair<std::string, NodeIds>& branch, bool node_first) const {
    const std::string nodes = join(first_few(fold_ranges(situation_.snapshot.names(branch.second))), ", ");
    return node_first ? nodes + " " + branch.first : branch.first + " " + nodes;
  }

  [[nodiscard]] bool fits(size_t width) const { return kReportIndent + width <= page_.look().width; }

  // A cable takes one line where there is room, two with its label below, or else one for each end.
  void draw_segment(const Segment& segment) {
    constexpr size_t kShortestWire = 4;  // With a space on each side.
    const size_t ends = left_width_ + kShortestWire + right_width_;
    if (segment.nodes.size() != 2 || !fits(ends)) {
      draw_branches(segment);
      return;
    }
    const auto branches = branches_of(segment);
    const std::string left = end_text(branches[0], true);
    const std::string label = label_of(situation_, segment);
    const bool one_line = fits(ends + label_width_ + kShortestWire);
    Strings parts = {left, repeated(wire(segment), 2 + left_width_ - display_width(left))};
    if (one_line) append(parts, {label, repeated(wire(segment), 2 + label_width_ - display_width(label))});
    parts.push_back(end_text(branches[1], false));
    page_.add(join(parts, " "), ink(segment)).end_line();
    if (!one_line) page_.column(kReportIndent + 2).paragraph(label, Ink::faint).end_line();
  }

  void draw_branches(const Segment& segment) {
    const std::string kind =
        segment.nodes.size() == 2 ? "cable: " : "switch: " + counted(segment.nodes.size(), "node") + ", ";
    page_.paragraph(kind + label_of(situation_, segment), ink(segment)).end_line();
    const Strings branches =
        first_few(mapped(branches_of(segment), [&](const auto& branch) { return end_text(branch, false); }),
                  kMaxBranches);
    for (const std::string& branch : branches) {
      const bool last = &branch == &branches.back();
      page_.column(kReportIndent + 1)
          .add(corner(segment, last) + repeated(wire(segment), 2) + " ", ink(segment));
      page_.paragraph(branch, ink(segment)).end_line();
    }
  }

  const Situation& situation_;
  Page& page_;
  size_t left_width_ = 0;
  size_t label_width_ = 0;
  size_t right_width_ = 0;
};

}  // namespace

void draw_cabling(const Situation& situation, Page& page) { Picture(situation, page).draw(); }

}  // namespace allclear
