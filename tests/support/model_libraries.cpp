#include "support/model_libraries.h"

#include "base/lists.h"

namespace allclear {
namespace {

// Beyond this, only neighbours talk, as in a ring.
constexpr size_t kMaxRanksInAllToAll = 64;
constexpr double kMinSeconds = 0.01;

// One socket that a rank opens to a peer.
struct Socket {
  std::optional<IpAddress> source;
  IpAddress destination;
};

class ModelRank {
 public:
  ModelRank(const Facts& facts, const Participant& participant)
      : facts_(&facts), participant_(&participant) {}

  [[nodiscard]] NodeId node() const { return participant_->node; }

  // To that peer. None if the library finds no interface.
  [[nodiscard]] std::vector<Socket> sockets_to(const ModelRank& peer, Engine engine) const {
    if (engine == Engine::mpi) return open_mpi_sockets(peer);
    std::vector<Socket> sockets;
    if (engine == Engine::gloo) {
      for (const Lane& lane : peer.participant_->lanes)
        sockets.push_back({.destination = lane.toward[lane.toward.size() == 1 ? 0 : node()]});
      return sockets;
    }
    if (nccl_addresses().empty()) return sockets;
    for (const Cidr& address : peer.nccl_addresses()) sockets.push_back({.destination = address.ip});
    // With RDMA, the first only starts the job.
    if (uses_rdma() && !sockets.empty()) sockets.resize(1);
    return sockets;
  }

  [[nodiscard]] bool uses_rdma() const {
    if (variable("NCCL_IB_DISABLE") == "1" || lower(variable("NCCL_NET")) == "socket") return false;
    const Strings names = split(variable("NCCL_IB_HCA"), "=,");
    return any(facts_->rdma, [&](const RdmaPort& port) {
      return port.active() && (names.empty() || any(names, [&](const std::string& name) {
                                 return name.starts_with(port.device);
                               }));
    });
  }

 private:
  [[nodiscard]] std::string variable(const std::string& name) const {
    std::string value = facts_->value_of(name);
    for (const Variable& change : participant_->changes) {
      if (change.name == name) value = change.value.value_or("");
    }
    return value;
  }

  // The first address of each interface that passes, in the kernel's order.
  template <typename Test>
  [[nodiscard]] std::vector<Cidr> first_addresses(Test test) const {
    std::vector<Cidr> found;
    for (const Interface& port : facts_->interfaces) {
      const auto own = port.job_addresses();
      if (port.up && !own.empty() && test(port, own[0])) found.push_back(own[0]);
    }
    return found;
  }

  [[nodiscard]] std::vector<Cidr> nccl_addresses() const {
    const std::string value = variable("NCCL_SOCKET_IFNAME");
    const Strings names = split(value, "=,");
    return first_addresses([&](const Interface& port, const Cidr& /*address*/) {
      if (names.empty()) return port.carrier && !port.name.starts_with("docker");
      return port.carrier && any(names, [&](const std::string& name) {
               return value[0] == '=' ? port.name == name : port.name.starts_with(name);
             });
    });
  }

  [[nodiscard]] std::vector<Cidr> open_mpi_addresses() const {
    const Strings items = split(variable("OMPI_MCA_btl_tcp_if_include"), ",");
    return first_addresses([&](const Interface& port, const Cidr& address) {
      return items.empty() || any(items, [&](const std::string& item) {
               return item == port.name || (Cidr::parse(item) && Cidr::parse(item)->covers(address.ip));
             });
    });
  }

  // Ports of one subnet are paired. Of the rest, version 4 pairs one rightly, and several crosswise.
  [[nodiscard]] std::vector<Socket> open_mpi_sockets(const ModelRank& peer) const {
    std::vector<Socket> sockets;
    std::vector<Cidr> theirs = peer.open_mpi_addresses();
    std::vector<Cidr> unpaired;
    for (const Cidr& own : open_mpi_addresses()) {
      const auto partner =
          std::find_if(theirs.begin(), theirs.end(), [&](const Cidr& each) { return own.covers(each.ip); });
      if (partner == theirs.end()) {
        unpaired.push_back(own);
        continue;
      }
      sockets.push_back({own.ip, partner->ip});
      theirs.erase(partner);
    }
    if (unpaired.size() > 1 && theirs.size() > 1) return {};
    if (!unpaired.empty() && !theirs.empty()) sockets.push_back({unpaired[0].ip, theirs[0].ip});
    return sockets;
  }

  const Facts* facts_;
  const Participant* participant_;
};

// The bytes that the rank sends to the next, by exit. None if it can't reach some peer.
std::optional<RankReport> run_rank(const ModelNetwork& network, const std::vector<Node>& nodes,
                                   const std::vector<ModelRank>& ranks, size_t place,
                                   const CollectiveTrial& trial) {
  RankReport report{.bytes = trial.bytes, .iterations = 1, .seconds = kMinSeconds};
  const ModelRank& own = ranks[place];
  const size_t peers = ranks.size() > kMaxRanksInAllToAll ? 1 : ranks.size() - 1;
  for (size_t step = 1; step <= peers; ++step) {
    const ModelRank& peer = ranks[(place + step) % ranks.size()];
    const std::vector<Socket> sockets = own.sockets_to(peer, trial.engine);
    if (sockets.empty()) return std::nullopt;
    for (const Socket& socket : sockets) {
      if (!network.connects(nodes, own.node(), socket.source, peer.node(), socket.destination))
        return std::nullopt;
      if (step > 1) continue;
      const Delivery packet = network.send(nodes, own.node(), socket.source, peer.node(), socket.destination);
      report.tcp_sent.push_back({packet.exit, trial.bytes});
    }
  }
  return report;
}

}  // namespace

void run_model_collective(const ModelNetwork& network, const std::vector<Node>& nodes,
                          CollectiveTrial& trial) {
  const auto ranks = mapped(
      trial.participants, [&](const Participant& each) { return ModelRank(*nodes[each.node].facts, each); });
  const bool rdma = trial.engine == Engine::nccl && ranks.size() > 1 &&
                    all(ranks, [](const ModelRank& rank) { return rank.uses_rdma(); });
  for (size_t place = 0; place < ranks.size(); ++place) {
    RankResult rank{.node = ranks[place].node(), .report = run_rank(network, nodes, ranks, place, trial)};
    if (!rank.report) trial.error = "it hung";
    if (rdma && rank.report) {
      rank.report->tcp_sent.clear();
      rank.paths = {"NET/IB"};
    }
    trial.ranks.insert(trial.ranks.end(), static_cast<size_t>(trial.participants[place].ranks), rank);
  }
  if (trial.finished()) return;
  for (RankResult& rank : trial.ranks) rank.report.reset();
}

}  // namespace allclear
