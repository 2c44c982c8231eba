#include "inspect/jobs.h"

#include <numeric>

namespace allclear::inspect {
namespace {

Endpoint endpoint(const IpAddress& address, int port, const Rank& seen_from) {
  return {address, port, address.is_loopback() ? seen_from.node->node : 0};
}

std::map<Endpoint, size_t> owners_among(const std::vector<Rank>& ranks) {
  std::map<Endpoint, size_t> owners;
  for (size_t i = 0; i < ranks.size(); ++i) {
    for (const SocketLook& socket : ranks[i].look->sockets)
      owners[endpoint(socket.local, socket.local_port, ranks[i])] = i;
  }
  return owners;
}

class Unions {
 public:
  explicit Unions(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  size_t root(size_t member) {
    while (parents_[member] != member) {
      parents_[member] = parents_[parents_[member]];
      member = parents_[member];
    }
    return member;
  }

  void join(size_t a, size_t b) { parents_[root(a)] = root(b); }

 private:
  std::vector<size_t> parents_;
};

// Ranks that have numbers but no name for their job are one job if they run one program, and no number comes
// twice.
void join_nameless(const std::vector<Rank>& ranks, Unions& unions) {
  std::map<std::pair<std::string, int>, std::vector<size_t>> alike;
  for (size_t i = 0; i < ranks.size(); ++i) {
    const RankLook& look = *ranks[i].look;
    if (look.identity.job.empty() && look.identity.size)
      alike[{look.program, *look.identity.size}].push_back(i);
  }
  for (const auto& [kind, members] : alike) {
    std::set<std::optional<int>> numbers;
    for (const size_t member : members) numbers.insert(ranks[member].look->identity.rank);
    if (numbers.size() < members.size()) continue;
    for (const size_t member : members) unions.join(member, members[0]);
  }
}

// Ranks belong together if their launcher gives them one name, or if they are connected and could be one job.
// Nodes may spell the address of the first differently.
Unions join_ranks(const std::vector<Rank>& ranks) {
  Unions unions(ranks.size());
  join_nameless(ranks, unions);
  std::map<std::pair<std::string, int>, size_t> named;
  const std::map<Endpoint, size_t> owners = owners_among(ranks);
  for (size_t i = 0; i < ranks.size(); ++i) {
    const RankLook& look = *ranks[i].look;
    const RankIdentity& identity = look.identity;
    if (!identity.job.empty())
      unions.join(i, named.try_emplace({identity.job, identity.size.value_or(0)}, i).first->second);
    for (const SocketLook& socket : look.sockets) {
      const auto peer = owners.find(endpoint(socket.remote, socket.remote_port, ranks[i]));
      if (peer == owners.end()) continue;
      const RankIdentity& other = ranks[peer->second].look->identity;
      const bool differ_in_size = identity.size && other.size && identity.size != other.size;
      const bool are_both_named = !identity.job.empty() && !other.job.empty();
      if (!differ_in_size &&
          (!are_both_named || (identity.store_port != 0 && identity.store_port == other.store_port)))
        unions.join(i, peer->second);
    }
  }
  return unions;
}

void number_ranks(Job& job) {
  std::set<int> numbers;
  int size = 0;
  for (const Rank& rank : job.ranks) {
    if (rank.look->identity.rank) numbers.insert(*rank.look->identity.rank);
    size = std::max(size, rank.look->identity.size.value_or(0));
  }
  job.is_numbered = numbers.size() == job.ranks.size();
  int next = 0;
  for (Rank& rank : job.ranks) rank.number = job.is_numbered ? *rank.look->identity.rank : next++;
  std::ranges::sort(job.ranks, {}, &Rank::number);
  for (int number = 0; job.is_numbered && number < size; ++number) {
    if (!numbers.contains(number)) job.missing.push_back(number);
  }
}

Job job_of(std::vector<Rank> ranks) {
  Job job{.ranks = std::move(ranks)};
  number_ranks(job);
  job.program = job.ranks[0].look->program;
  job.launcher = job.ranks[0].look->identity.launcher;
  for (const Rank& rank : job.ranks) job.age_seconds = std::max(job.age_seconds, rank.look->age_seconds);
  job.owners = owners_among(job.ranks);
  return job;
}

}  // namespace

Ranks Job::where(const std::function<bool(const Rank&)>& test) const {
  Ranks found;
  for (const Rank& rank : ranks) {
    if (test(rank)) found.push_back(&rank);
  }
  return found;
}

Ranks Job::with(Conduct conduct) const {
  return where([&](const Rank& rank) { return rank.conduct == conduct; });
}

const Rank* Job::peer(const Rank& rank, const SocketLook& socket) const {
  const int store = rank.look->identity.store_port;
  const auto owner = owners.find(endpoint(socket.remote, socket.remote_port, rank));
  if (owner == owners.end() || socket.local_port == store || socket.remote_port == store) return nullptr;
  return &ranks[owner->second] != &rank ? &ranks[owner->second] : nullptr;
}

std::vector<Job> find_jobs(const Inspection& inspection, FrameRoles& roles) {
  std::vector<Rank> ranks;
  for (const NodeLook& node : inspection.looks) {
    for (const RankLook& look : node.ranks) {
      ranks.push_back(read_rank(node, look, roles));
      ranks.back().node_name = inspection.cluster.name(node.node);
    }
  }
  Unions unions = join_ranks(ranks);
  std::map<size_t, std::vector<Rank>> members;
  for (size_t i = 0; i < ranks.size(); ++i) members[unions.root(i)].push_back(std::move(ranks[i]));
  std::vector<Job> jobs;
  jobs.reserve(members.size());
  for (auto& entry : members) jobs.push_back(job_of(std::move(entry.second)));
  std::ranges::stable_sort(jobs, std::greater(), [](const Job& job) { return job.ranks.size(); });
  return jobs;
}

}  // namespace allclear::inspect
