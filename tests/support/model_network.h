#pragma once

#include <map>
#include <set>

#include "model/snapshot.h"

namespace allclear {

// Drops the connections that come in, but for ssh's unless it bans a source.
struct ModelFilter {
  NodeId node = 0;
  std::string interface;            // Empty for all.
  std::optional<IpAddress> source;  // None for all.
};

// What became of one packet.
struct Delivery {
  std::string exit;  // Empty if the sender's kernel has no route.
  std::optional<IpAddress> gateway;
  IpAddress source;
  std::optional<Port> arrival;  // None if it was lost on the way.
  bool filtered = false;
  bool banned = false;
  double bits_per_second = 0;
  int largest_packet = 0;
};

// Wires, routers and the nodes' kernels, on paper. It reads the nodes' facts as Linux would its own tables,
// and shares no code with what allclear concludes from them.
class ModelNetwork {
 public:
  using Nodes = std::vector<Node>;

  std::map<Port, std::string> wires;  // Ports with the same wire hear each other.
  // By name: the router's address on each of its wires. It forwards between them all.
  std::map<std::string, std::map<std::string, IpAddress>> routers;
  std::vector<ModelFilter> filters;
  std::map<Port, double> rates;     // In bits per second, where that isn't the usual 8e9.
  std::map<Port, int> switch_mtus;  // Of the switch port that it is plugged into, where that is narrow.

  [[nodiscard]] std::string wire_of(const Port& port) const;
  // From a socket that is bound to `source`, or to nothing, for the address of the node `to`.
  [[nodiscard]] Delivery send(const Nodes& nodes, NodeId from, const std::optional<IpAddress>& source,
                              NodeId to, const IpAddress& destination) const;
  // The same out of one port, whatever the routes say.
  [[nodiscard]] Delivery send_on(const Nodes& nodes, const Endpoint& from, NodeId to,
                                 const IpAddress& destination) const;
  // Whether the request and its answer both pass.
  [[nodiscard]] bool connects(const Nodes& nodes, NodeId from, const std::optional<IpAddress>& source,
                              NodeId to, const IpAddress& destination) const;

  // Rules first, then the longest prefix, then the lowest metric. Null if there is none.
  static const Route* route(const Facts& facts, const std::optional<IpAddress>& source,
                            const IpAddress& destination);

 private:
  void carry(const Nodes& nodes, NodeId from, NodeId to, const IpAddress& destination,
             Delivery& packet) const;
  [[nodiscard]] const Interface* answering_port(const Facts& facts, NodeId node, const std::string& wire,
                                                const IpAddress& address) const;
};

}  // namespace allclear
