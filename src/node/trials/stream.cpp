#include "node/trials/stream.h"

#include <linux/tcp.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <list>

#include "base/files.h"
#include "base/lists.h"
#include "base/poll_set.h"
#include "base/socket_address.h"
#include "model/tasks.h"
#include "node/survey/nics.h"
#include "node/survey/routes.h"
#include "node/trials/connect_evidence.h"
#include "node/trials/sockets.h"

namespace allclear {
namespace {

constexpr double kConnectSeconds = 2.5;  // Long enough for a lost SYN to be sent again.
constexpr double kStallSeconds = 2;
constexpr double kListenSeconds = 30;  // The controller ends the receiver sooner if the sender fails.
constexpr size_t kBlockBytes = size_t{256} * 1024;
constexpr size_t kMaxStrangers = 32;
// Too little to have come in full-sized packets.
constexpr int64_t kTrickleBytes = 16384;
// On a fast link, slow start is over after the first, and the rate is known after the other two.
constexpr int64_t kWarmUpBytes = int64_t{4} << 20;
constexpr int64_t kTellingBytes = int64_t{32} << 20;
constexpr double kTellingSeconds = 0.025;
// A stream that is shorter than this only has to tell a fast network from a slow one.
constexpr double kBriefSeconds = 0.1;
constexpr int64_t kBriefBytes = int64_t{8} << 20;

// As a library does with an interface name.
Result<IpAddress> address_to_use(const StreamRequest& request) {
  if (request.address.may_be_contacted()) return request.address;
  const auto interfaces = list_interfaces().value_or({});
  const Interface* port =
      first(interfaces, [&](const Interface& each) { return each.name == request.interface; });
  if (port == nullptr) return Error{"there is no such interface"};
  if (!port->live()) return Error{port->up ? "it has no carrier" : "it is down"};
  for (const Cidr& address : port->job_addresses()) {
    if (address.ip.is_v6() == request.peer.is_v6()) return address.ip;
  }
  return Error{"it has no address to bind to"};
}

Result<Descriptor> bound_socket(const StreamRequest& request) {
  const auto ip = address_to_use(request);
  if (!ip) return ip.error();
  const SocketAddress address(*ip, 0, if_nametoindex(request.interface.c_str()));
  Descriptor bound = open_socket_at(address, SOCK_STREAM);
  if (!bound) return system_error("binding to " + ip->text());
  return bound;
}

// A link-local IPv6 address pins a socket by itself.
std::string exit_of(const StreamRequest& request) {
  return request.peer.needs_scope() ? request.interface : exit_toward(request.peer, request.address);
}

double running_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The time that this process has been running, or ready to run.
double busy_seconds() {
  const Strings nanoseconds = words(read_file("/proc/self/schedstat").value_or(""));
  if (nanoseconds.size() < 2) return running_seconds();
  return static_cast<double>(parse_integer(nanoseconds[0]).value_or(0) +
                             parse_integer(nanoseconds[1]).value_or(0)) /
         1e9;
}

class BusyMeter {
 public:
  [[nodiscard]] double seconds() const { return now() - start_; }
  void record(StreamReport& report) const {
    report.busy_share = (busy_seconds() - busy_) / seconds();
    report.running_share = (running_seconds() - running_) / seconds();
  }

 private:
  double busy_ = busy_seconds();
  double running_ = running_seconds();
  double start_ = now();
};

// tcpi_rwnd_limited, which Linux has from 4.10 on, and the headers of a release lack.
std::optional<double> seconds_held_by_window(int fd) {
  constexpr size_t place = 22;
  std::array<uint64_t, place + 1> info{};
  socklen_t size = sizeof info;
  if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, info.data(), &size) != 0 || size < sizeof info)
    return std::nullopt;
  return static_cast<double>(info[place]) / 1e6;
}

Status await_connection(int fd, const SocketAddress& peer, StreamReport& report) {
  const std::string action = fmt::format("connecting to {} port {}", peer.ip().text(), peer.port());
  errno = connect_within(fd, peer, kConnectSeconds);
  if (errno == 0) return Done{};
  if (errno != ETIMEDOUT) return system_error(action);
  report.timed_out = true;
  return Error{fmt::format("{}: no answer within {} s", action, kConnectSeconds)};
}

// BBR paces by its own estimate, which takes longer to settle than a stream lasts. Anybody may choose Reno.
void avoid_pacing(int fd) {
  for (const std::string_view name : {"cubic", "reno"}) {
    if (setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name.data(), static_cast<socklen_t>(name.size())) == 0)
      return;
  }
}

Result<Descriptor> connect_to_peer(const StreamRequest& request, StreamReport& report) {
  if (!request.peer.may_be_contacted()) return Error{"no packet may be sent to " + request.peer.text()};
  auto connection = bound_socket(request);
  if (!connection) return connection;
  const int fd = connection->get();
  // Before Linux 5.7 this needs root, and the routes choose. Its address still ties the socket to the port.
  if (request.pinned) {
    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, request.interface.data(),
               static_cast<socklen_t>(request.interface.size()));
  }
  if (request.packet_bytes > 0) {
    const int header_bytes = request.peer.is_v6() ? 60 : 40;
    set_option(fd, IPPROTO_TCP, TCP_MAXSEG, request.packet_bytes - header_bytes);
  }
  avoid_pacing(fd);
  const ConnectWatch watch(fd);
  const Status connected = await_connection(
      fd, {request.peer, request.peer_port, if_nametoindex(request.interface.c_str())}, report);
  if (connected) return connection;
  if (!request.pinned) report.failed_connect = watch.explain(request);
  return connected.error();
}

// Sends until the receiver hangs up. Whether that was in good time is for the receiver to say.
Status send_stream(const StreamRequest& request, StreamReport& report) {
  const auto connection = connect_to_peer(request, report);
  if (!connection) return connection.error();
  if (const Status sent = write_all(connection->get(), request.token); !sent) return sent.error();
  const int fd = connection->get();
  const Deadline end = Deadline::in(request.seconds + 2 * kStallSeconds);
  const BusyMeter meter;
  const std::string block(kBlockBytes, 'x');
  // A stream that isn't timed only has to show that full packets pass.
  auto left = request.seconds > 0 ? std::numeric_limits<size_t>::max() : size_t{2} * kTrickleBytes;
  while (left > 0 && !end.passed() && wait_writable(fd, end)) {
    const ssize_t count = write(fd, block.data(), std::min(left, block.size()));
    if (count < 0 && errno != EAGAIN) break;
    if (count > 0) left -= static_cast<size_t>(count);
  }
  if (left == 0) wait_readable(fd, end);
  meter.record(report);
  if (const auto held = seconds_held_by_window(fd)) report.window_share = *held / meter.seconds();
  return Done{};
}

// Whoever else connects gets nothing, and holds nobody up.
Result<Descriptor> accept_token_holder(const Descriptor& listener, const std::string& token, int control) {
  struct Caller {
    Descriptor socket;
    std::string said;
  };
  std::list<Caller> callers;
  for (const Deadline end = Deadline::in(kListenSeconds);
       !end.passed() && !wait_readable(control, Deadline::in(0));) {
    PollSet set;
    set.on_readable(control, [] {});
    for (Caller& caller : callers) {
      set.on_readable(caller.socket.get(), [&] {
        const auto outcome = read_some(caller.socket.get(), caller.said, token.size() - caller.said.size());
        const bool wrong = caller.said.size() == token.size() && caller.said != token;
        if (outcome == ReadOutcome::closed || wrong) caller.socket.close();
      });
    }
    set.on_readable(listener.get(), [&] {
      callers.push_back(
          {Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)), ""});
    });
    set.wait(end);
    if (Caller* ours = first(callers, [&](const Caller& caller) { return caller.said == token; })) {
      return std::move(ours->socket);
    }
    callers.remove_if([](const Caller& caller) { return !caller.socket; });
    if (callers.size() > kMaxStrangers) callers.pop_front();
  }
  return Error{"the sender never arrived"};
}

// What has arrived and not been read. Counting it keeps a pause of this process out of the rate.
int64_t unread_bytes(const Descriptor& connection) {
  int count = 0;
  return ioctl(connection.get(), FIONREAD, &count) == 0 ? count : 0;
}

// The first fifth isn't counted: it holds slow start, and the burst that a shaper or a socket buffer lets
// through.
StreamReport time_stream(const Descriptor& connection, const StreamRequest& request) {
  std::vector<char> block(kBlockBytes);
  const double warm_at = now() + request.seconds / 5;
  const BusyMeter meter;
  StreamReport report;
  int64_t total = 0;
  int64_t before_start = 0;
  for (double start = 0; report.seconds < request.seconds * 4 / 5 || total < kTrickleBytes;) {
    if (now() > warm_at + request.seconds + kStallSeconds ||
        !wait_readable(connection.get(), Deadline::in(kStallSeconds))) {
      return {.error = fmt::format("connected, but the stream stalled after {} bytes", total),
              .stalled = true};
    }
    const ssize_t count = read(connection.get(), block.data(), block.size());
    if (count < 0 && errno == EAGAIN) continue;
    if (count <= 0) return {.error = fmt::format("the connection broke after {} bytes", total)};
    total += count;
    const int64_t arrived = total + unread_bytes(connection);
    if (start > 0) {
      report.bytes = arrived - before_start;
      report.seconds = now() - start;
    } else if (now() >= warm_at || (request.may_end_early && total >= kWarmUpBytes)) {
      start = now();
      before_start = arrived;
    }
    const bool is_known = request.seconds < kBriefSeconds
                              ? report.bytes >= kBriefBytes
                              : report.bytes >= kTellingBytes && report.seconds >= kTellingSeconds;
    if (request.may_end_early && is_known) break;
  }
  meter.record(report);
  return report;
}

}  // namespace

Status run_stream_receiver_task(Control& control) {
  const auto request = control.receive<StreamRequest>();
  if (!request) return request.error();
  auto listener = bound_socket(*request);
  if (listener && listen(listener->get(), kMaxStrangers) != 0) listener = system_error("listening");
  if (!listener) return control.send(Listening{.error = listener.error().message});
  const int port = port_of(*listener);
  if (Status told = control.send(Listening{.port = port}); !told) return told;
  const auto connection = accept_token_holder(*listener, request->token, control.fd());
  const FailedConnect failed{.request_arrived = !connection && is_half_open(port)};
  listener->close();
  StreamReport report = connection
                            ? time_stream(*connection, *request)
                            : StreamReport{.error = connection.error().message, .failed_connect = failed};
  report.left_by = exit_of(*request);
  if (connection) {
    const auto sender = SocketAddress::remote_end(connection->get());
    if (sender && sender->ip() != request->peer) report.seen_as = sender->ip();
  }
  return control.send(report);
}

Status run_stream_sender_task(Control& control) {
  const auto request = control.receive<StreamRequest>();
  if (!request) return request.error();
  StreamReport report{.left_by = exit_of(*request)};
  if (const Status sent = send_stream(*request, report); !sent) report.error = sent.error().message;
  return control.send(report);
}

}  // namespace allclear
