// libnccl.so.2 and librccl.so.1, after nccl.h, for the stand-in GPUs. The sums go by TCP to rank 0. Their
// time is that of a ring, which runs at its slowest hop.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "clock.h"
#include "device_memory.h"
#include "nccl_network.h"
#include "setting.h"
#include "star.h"

namespace {

constexpr int kSystemError = 2;
constexpr int kRemoteError = 6;
constexpr double kLatencySeconds = 20e-6;
constexpr double kShareOfLinks = 0.8;
constexpr double kThroughHostGigabytes = 12;
constexpr double kSocketGigabytes = 2;
constexpr double kShareWhenStaged = 0.4;

struct UniqueId {
  sockaddr_in root;
  std::array<char, 128 - sizeof(sockaddr_in)> rest;
};

// What each rank tells the others.
struct Peer {
  std::string host;
  std::string network;
  std::string domain;
  std::string wire;  // The fabric that its card is on.
  double link_gigabytes = 0;
  double network_gigabytes = 0;
  std::string cards;
};

Star star;
Network network;
std::vector<Peer> peers;
size_t own_rank = 0;
std::vector<size_t> far_ranks;  // The first of each other node than rank 0's.
double bus_gigabytes = 0;

int own(const char* name, int usual = 0) { return setting_of(gpu(current_device()), name, usual); }
bool uses_p2p() { return variable("NCCL_P2P_DISABLE") != "1"; }
bool uses_links() { return uses_p2p() && own("links") > 0; }

std::string describe_self() {
  std::array<char, 64> host{};
  gethostname(host.data(), host.size() - 1);
  const bool has_domain = setting("cluster") != 0 && variable("NCCL_MNNVL_ENABLE") != "0";
  const double links =
      uses_links() ? kShareOfLinks * own("links") * setting("link_gbs") : kThroughHostGigabytes;
  double outward = network.cards.empty() ? kSocketGigabytes : 0;
  for (const std::string& card : network.cards)
    outward += speed_of_card(card) * (network.has_gpudirect ? 1 : kShareWhenStaged);
  const std::string card = network.cards.empty() ? "" : network.cards[0];
  return std::string(host.data()) + "|" + network.name + "|" +
         (has_domain ? std::to_string(own("clique")) : "") + "|" + text_setting_of(card, "wire") + "|" +
         std::to_string(links * own("link_percent", 100) / 100) + "|" +
         std::to_string(outward * own("network_percent", 100) / 100) + "|" + card + "|";
}

Peer parse_peer(const std::string& text) {
  const std::vector<std::string> fields = split(text, '|');
  return {fields[0], fields[1], fields[2], fields[3], std::stod(fields[4]), std::stod(fields[5]), fields[6]};
}

bool crosses_network() {
  const auto is_in_domain = [](const Peer& peer) {
    return !peer.domain.empty() && peer.domain == peers[0].domain;
  };
  return !far_ranks.empty() && !std::all_of(peers.begin(), peers.end(), is_in_domain);
}

// A node's rings share the data equally, so each of its cards counts as the slowest.
double speed_of_ring() {
  double slowest = 1e6;
  std::map<std::string, std::set<std::string>> cards;
  for (const Peer& peer : peers) cards[peer.host].insert(peer.cards);
  for (const Peer& peer : peers) {
    const bool is_alone = peers.size() == cards.size();
    if (!is_alone || !crosses_network()) slowest = std::min(slowest, peer.link_gigabytes);
    if (crosses_network())
      slowest = std::min(slowest, peer.network_gigabytes * static_cast<double>(cards[peer.host].size()));
  }
  return slowest;
}

void log_channels() {
  const std::string channel = "Channel 00/0 : 0[0] -> 1[1] ";
  if (peers.size() > far_ranks.size() + 1 || !crosses_network())
    log_line("INFO", channel + (uses_links() ? "via P2P/CUMEM" : "via SHM/direct"));
  if (crosses_network())
    log_line("INFO",
             channel + "[send] via NET/" + network.name + "/0" + (network.has_gpudirect ? "/GDRDMA" : ""));
}

// Peers connect at the first collective. Each rank's card must reach that of its like on the first node.
int connect_peers() {
  if (!crosses_network()) return 0;
  const auto is_other_host = [](const Peer& peer) { return peer.host != peers[0].host; };
  const auto per_node =
      static_cast<size_t>(std::find_if(peers.begin(), peers.end(), is_other_host) - peers.begin());
  const Peer& like = peers[own_rank % per_node];
  if (like.network != network.name) return kSystemError;
  if (network.name == "Socket" || (like.wire == peers[own_rank].wire && like.wire != "none")) return 0;
  log_line(
      "WARN",
      network.name == "IB"
          ? "NET/IB: Got completion from peer 10.0.0.1<4711> with status=12 opcode=0 len=0 vendor err 129"
          : "NET/OFI Request 0x7f00 completed with error. RC: 103. Error: Unresponsive receiver");
  return kRemoteError;
}

}  // namespace

extern "C" {

int ncclGetVersion(int* version) { return give(version, setting("nccl", 22809)); }

int ncclGetUniqueId(UniqueId* id) {
  const std::string list = variable("NCCL_SOCKET_IFNAME");
  if (star.listen_on(list.empty() ? "^docker,lo" : list, 0, id->root)) return 0;
  log_line("WARN", "Bootstrap : no socket interface found");
  return kSystemError;
}

int ncclCommInitRank(void** /*communicator*/, int ranks, UniqueId id, int rank) {
  own_rank = static_cast<size_t>(rank);
  if (setting("nvml") != 0 || !star.join(static_cast<size_t>(ranks), own_rank, id.root)) return kSystemError;
  network = choose_network(current_device());
  for (const std::string& text : star.gather(describe_self())) {
    peers.push_back(parse_peer(text));
    if (peers.size() > 1 && peers.back().host != peers[peers.size() - 2].host)
      far_ranks.push_back(peers.size() - 1);
  }
  if (peers.empty()) return kSystemError;
  bus_gigabytes = speed_of_ring();
  if (ranks > 1) log_channels();
  return 0;
}

int ncclAllReduce(const void* input, void* output, size_t count, int /*type*/, int /*operation*/,
                  void* /*communicator*/, void* /*stream*/) {
  static const int connected = connect_peers();
  if (connected != 0) return connected;
  if (own("hangs") == 1) pause();
  const size_t bytes = count * sizeof(float);
  std::string sums = period_at(input, bytes);
  if (!star.sum(sums)) return kSystemError;
  write_to_device(output, sums, bytes);
  const bool spoils = own("spoils") == 1 || (own("lossy_peers") == 1 && uses_p2p());
  if (spoils && count > 1) write_to_device(static_cast<float*>(output) + count / 2, "junk", sizeof(float));

  if (crosses_network() && network.cards.empty() && !star.load_wires(far_ranks, bytes)) return kSystemError;
  const size_t ranks_per_node = peers.size() / (far_ranks.size() + 1);
  for (const std::string& card : network.cards) {
    if (crosses_network()) count_traffic(card, 2 * bytes / ranks_per_node / network.cards.size());
  }
  const auto ranks = static_cast<double>(peers.size());
  elapse(kLatencySeconds + static_cast<double>(bytes) * 2 * (ranks - 1) / ranks / bus_gigabytes / 1e9);
  return 0;
}
}
