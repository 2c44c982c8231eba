#include "star.h"

#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "setting.h"

namespace {

bool send_text(int peer, const std::string& text) {
  const size_t size = text.size();
  return send(peer, &size, sizeof size, MSG_NOSIGNAL | (size > 0 ? MSG_MORE : 0)) > 0 &&
         send(peer, text.data(), size, MSG_NOSIGNAL) == static_cast<ssize_t>(size);
}

bool receive_text(int peer, std::string& text) {
  size_t size = 0;
  if (recv(peer, &size, sizeof size, MSG_WAITALL) <= 0) return false;
  text.resize(size);
  return size == 0 || recv(peer, text.data(), size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

int without_delay(int peer) {
  const int on = 1;
  setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return peer;
}

void add_floats(std::string& sums, const std::string& terms) {
  auto* sum = reinterpret_cast<float*>(sums.data());
  const auto* term = reinterpret_cast<const float*>(terms.data());
  for (size_t i = 0; i < sums.size() / sizeof(float); ++i) sum[i] += term[i];
}

}  // namespace

bool list_takes(std::string list, const std::string& name) {
  const bool excludes = list.starts_with('^');
  if (excludes) list.erase(0, 1);
  const bool is_exact = list.starts_with('=');
  if (is_exact) list.erase(0, 1);
  const std::vector<std::string> items = split(list, ',');
  const auto names_it = [&](const std::string& item) {
    const std::string wanted = item.substr(0, item.find(':'));
    return is_exact ? name == wanted : name.starts_with(wanted);
  };
  return excludes != (items.empty() || std::any_of(items.begin(), items.end(), names_it));
}

bool Star::listen_on(const std::string& list, uint16_t port, sockaddr_in& address) {
  ifaddrs* entry = nullptr;
  getifaddrs(&entry);
  while (entry != nullptr && (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET ||
                              !list_takes(list, entry->ifa_name)))
    entry = entry->ifa_next;
  if (entry == nullptr) return false;
  std::memcpy(&address, entry->ifa_addr, sizeof address);
  address.sin_port = htons(port);
  const int on = 1;
  socklen_t size = sizeof address;
  listener_ = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  auto* plain = reinterpret_cast<sockaddr*>(&address);
  return bind(listener_, plain, size) == 0 && listen(listener_, 64) == 0 &&
         getsockname(listener_, plain, &size) == 0;
}

bool Star::join(size_t ranks, size_t rank, const sockaddr_in& address) {
  ranks_ = ranks;
  rank_ = rank;
  if (rank != 0) {
    peers_ = {without_delay(socket(AF_INET, SOCK_STREAM, 0))};
    return connect(peers_[0], reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
           send_text(peers_[0], std::to_string(rank));
  }
  peers_.resize(ranks);
  for (size_t joined = 1; joined < ranks; ++joined) {
    const int peer = without_delay(accept(listener_, nullptr, nullptr));
    std::string number;
    if (!receive_text(peer, number)) return false;
    peers_.at(std::stoul(number)) = peer;
  }
  return true;
}

std::vector<std::string> Star::gather(const std::string& own) {
  std::vector<std::string> texts(ranks_, own);
  if (rank_ != 0) {
    const auto receive = [&](std::string& text) { return receive_text(peers_[0], text); };
    const bool has_all = send_text(peers_[0], own) && std::all_of(texts.begin(), texts.end(), receive);
    return has_all ? texts : std::vector<std::string>{};
  }
  for (size_t rank = 1; rank < ranks_; ++rank) {
    if (!receive_text(peers_[rank], texts[rank])) return {};
  }
  for (size_t rank = 1; rank < ranks_; ++rank) {
    for (const std::string& text : texts) send_text(peers_[rank], text);
  }
  return texts;
}

bool Star::sum(std::string& own) {
  if (rank_ != 0) return send_text(peers_[0], own) && receive_text(peers_[0], own);
  std::string terms;
  for (size_t rank = 1; rank < ranks_; ++rank) {
    if (!receive_text(peers_[rank], terms) || terms.size() != own.size()) return false;
    add_floats(own, terms);
  }
  for (size_t rank = 1; rank < ranks_; ++rank) send_text(peers_[rank], own);
  return true;
}

bool Star::load_wires(const std::vector<size_t>& far_ranks, size_t bytes) {
  std::string block(std::min(bytes, size_t{1} << 20), '\0');
  for (const size_t far : far_ranks) {
    if (rank_ != 0 && rank_ != far) continue;
    const int peer = peers_[rank_ == 0 ? far : 0];
    for (const bool sends : {rank_ != 0, rank_ == 0}) {
      for (size_t done = 0; done < bytes; done += block.size()) {
        if (!(sends ? send_text(peer, block) : receive_text(peer, block))) return false;
      }
    }
  }
  return true;
}
