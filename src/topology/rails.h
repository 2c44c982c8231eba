#pragma once

#include "topology/cabling.h"

namespace allclear {

enum class RailState {
  untested,
  working,
  strays,  // Its addresses work, but routes take the packets out of another port.
  failing
};

// Why a network is not used as the fabric. roles.cpp tries them in this order.
enum class Aside {
  no,
  by_user,
  dead_guess,
  last_resort,
  wireless,
  claims_less,
  lacks_rdma,
  measures_less,
  default_route,
  own_name,
  login
};

// One address on each of several nodes, all meant to reach each other. It points into the snapshot.
struct Rail {
  std::vector<Endpoint> members;  // By node.
  std::vector<Port> absent;       // Of other nodes: meant for it, but without a link or an address.
  // Members whose first address is another, so that a library that is given their name can't reach the rest.
  std::vector<Port> shadowed;
  bool routed = false;         // Through gateways. Otherwise within one subnet of a segment.
  bool through_nodes = false;  // The gateways are the nodes themselves, as in a ring.
  bool needs_source = false;   // Only sockets that are bound to their address are routed over it.
  bool guessed = false;        // Only default routes lead along it, which shows no intent.
  bool last_resort = false;    // It is merely the addresses that ssh came in by.

  Network network = Network::fabric;
  Aside aside = Aside::no;
  bool wanted_by_user = false;
  bool refused_by_user = false;  // Then it is no fallback either.

  RailState state = RailState::untested;
  std::vector<const LinkTrial*> streams;  // Those of its ring that have run.
  const LinkTrial* gauge = nullptr;
  const PairSweep* sweep = nullptr;
  std::vector<const LinkTrial*> pair_streams;  // Between pairs that the sweep couldn't connect.

  [[nodiscard]] const Endpoint* on(NodeId node) const;
  [[nodiscard]] bool has_port(const Port& port) const;
  [[nodiscard]] bool is_v6() const { return members.front().address.is_v6(); }
  [[nodiscard]] std::vector<Port> ports() const;
  // Of the ring, and of the pairs.
  [[nodiscard]] std::vector<const LinkTrial*> all_streams() const;
};

// Those within one subnet of a segment. The widest of each segment comes first.
std::vector<Rail> find_direct_rails(const Snapshot& snapshot, const Cabling& cabling);

// The addresses that ssh came in by, if each node has one of its own. That may be a VPN's.
std::optional<Rail> find_login_rail(const Snapshot& snapshot);

// Each member streams to the next, so that every port sends and receives once.
std::vector<LinkTrial> ring_of_links(const std::vector<Endpoint>& members);

// The subnet of an endpoint's address.
Cidr subnet_of(const Snapshot& snapshot, const Endpoint& endpoint);

}  // namespace allclear
