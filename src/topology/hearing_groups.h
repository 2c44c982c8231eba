#pragma once

#include <map>

#include "model/snapshot.h"
#include "topology/devices.h"

namespace allclear {

// The candidate ports of the live nodes, joined wherever a probe has crossed between two.
class HearingGroups {
 public:
  explicit HearingGroups(const Snapshot& snapshot);

  [[nodiscard]] size_t port_count() const { return places_.size(); }
  [[nodiscard]] std::optional<size_t> group_of(const Port& port) const;
  // In the order of the nodes and of their interfaces. A port that heard nobody is a group of one.
  [[nodiscard]] const std::vector<std::vector<Port>>& groups() const { return groups_; }

 private:
  std::map<Port, size_t> places_;
  std::vector<std::vector<Port>> groups_;
};

}  // namespace allclear
