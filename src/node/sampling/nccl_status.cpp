#include "node/sampling/nccl_status.h"

#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/socket_address.h"
#include "node/processes/process_details.h"

namespace allclear {
namespace {

constexpr int kUsualRasPort = 28028;
constexpr double kRasSeconds = 1.5;
constexpr size_t kMaxRasBytes = size_t{1} << 20;

// Nothing unless it is in our network namespace: the same port here would be another job's.
std::optional<TcpSocket> ras_listener(pid_t pid) {
  const auto entry = read_process(pid);
  std::map<std::string, TcpTable> tables;
  const ProcessDetails details = entry ? read_details(*entry, tables) : ProcessDetails{};
  const std::string chosen = value_in(details.environment, "NCCL_RAS_ADDR");
  const int64_t port = parse_integer(chosen.substr(chosen.rfind(':') + 1)).value_or(kUsualRasPort);
  const TcpSocket* listener = first(details.sockets, [&](const TcpSocket& socket) {
    return socket.state == TcpSocket::State::listening && socket.local_port == port &&
           socket.local.is_loopback();
  });
  if (listener == nullptr || details.network_namespace != link_target("/proc/self/ns/net"))
    return std::nullopt;
  return *listener;
}

// Asking the library would mean running it. A package has the version in the file's name, and pip in a
// directory's.
std::string nccl_version_of(const AddressSpace& space) {
  const Module* library = space.module("libnccl.so");
  if (library == nullptr) return "";
  if (std::string version = find_version(after(base_name(library->path), ".so.")); !version.empty())
    return version;
  const size_t packages = library->path.rfind("/nvidia/nccl/lib/");
  if (packages == std::string::npos) return "";
  const Strings records =
      glob_paths(glob_escape(space.reach(library->path.substr(0, packages))) + "/nvidia_nccl_*.dist-info");
  return records.size() == 1
             ? find_version(replaced(std::string(after(base_name(records[0]), "-")), ".dist-info", ""))
             : "";
}

}  // namespace

void find_nccl_listener(pid_t pid, const AddressSpace& space, RankLibraries& libraries) {
  const auto listener = libraries.device ? ras_listener(pid) : std::nullopt;
  if (!listener) return;
  libraries.ras_port = listener->local_port;
  libraries.nccl_version = nccl_version_of(space);
}

std::string ask_nccl(pid_t pid, int port) {
  const auto listener = ras_listener(pid);
  if (!listener || listener->local_port != port) return "";
  const SocketAddress address(listener->local, port);
  const Descriptor ras(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(ras.get(), address.get(), address.size()) != 0 || !write_all(ras.get(), "VERBOSE STATUS\n"))
    return "";
  std::string answer;
  const Deadline end = Deadline::in(kRasSeconds);
  while (answer.size() < kMaxRasBytes && wait_readable(ras.get(), end) &&
         read_some(ras.get(), answer) != ReadOutcome::closed) {
  }
  return answer;
}

}  // namespace allclear
