#pragma once

#include "model/sweep.h"
#include "model/trials.h"

// The messages of the tasks that an agent runs as `allclear internal NAME`, each on its control stream.
namespace allclear {

// survey: SurveyRequest in, Facts out.
struct SurveyRequest {
  std::string mpirun;  // Instead of the one on PATH.
  Strings names;       // To look up, besides the node's own.
  // A launch should start quickly, and asks only for the subjects that it needs.
  bool gpus = true;
  bool libraries = true;  // With the lookups of names.
  bool mpi = true;
  bool processes = true;
  std::string program;  // One that is about to be started in `directory`.
  std::string directory;
  bool program_in_depth = false;  // Follow its wrapper script, read its GPU code, and test its libraries.
  std::vector<TakenPort> ports;   // To try.
  bool passive = false;           // Open no RDMA device, and ask no name server.
  ALLCLEAR_FIELDS(mpirun, names, gpus, libraries, mpi, processes, program, directory, program_in_depth, ports,
                  passive)
};

// The first answer of a task that opens a port.
struct Listening {
  int port = 0;
  int port_v6 = 0;
  std::string error;
  ALLCLEAR_FIELDS(port, port_v6, error)
};

// hear: Listening out, then a HearingReport for each HearingStep. It sends the probes, waits, and reports
// the neighbours' answers and whatever has arrived since its last report. It also asks the kernel for routes,
// and opens connections that carry nothing.
struct OutgoingProbe {
  int id = 0;
  std::string interface;
  IpAddress address;
  int port = 0;
  ALLCLEAR_FIELDS(id, interface, address, port)
};
struct OutgoingConnect {
  IpAddress source;
  IpAddress address;
  int port = 0;
  ALLCLEAR_FIELDS(source, address, port)
};
struct HearingStep {
  std::string token;
  std::vector<OutgoingProbe> probes;
  double wait_seconds = 0;
  std::vector<RouteLookup> lookups;
  bool accept_connections = false;  // From now on.
  std::vector<OutgoingConnect> connects;
  ALLCLEAR_FIELDS(token, probes, wait_seconds, lookups, accept_connections, connects)
};
struct Arrival {
  int id = 0;
  std::string interface;
  ALLCLEAR_FIELDS(id, interface)
};
struct NeighbourAnswer {
  int id = 0;
  std::string mac;
  bool fresh = false;
  ALLCLEAR_FIELDS(id, mac, fresh)
};
struct HearingReport {
  std::vector<Arrival> arrivals;
  std::vector<NeighbourAnswer> answers;
  std::vector<RouteLookup> lookups;
  Listening accepting;
  std::vector<size_t> unconnected;  // Places in `connects`.
  ALLCLEAR_FIELDS(arrivals, answers, lookups, accepting, unconnected)
};

// stream-receive: StreamRequest in, Listening and StreamReport out; any further message makes it stop
// waiting. stream-send: the same without Listening.
struct StreamRequest {
  std::string token;
  std::string interface;
  IpAddress address;
  IpAddress peer;
  int peer_port = 0;
  bool pinned = false;
  double seconds = 0;
  int packet_bytes = 0;
  int peer_login_port = 0;
  bool may_end_early = false;  // Once its rate is known.
  ALLCLEAR_FIELDS(token, interface, address, peer, peer_port, pinned, seconds, packet_bytes, peer_login_port,
                  may_end_early)
};
struct StreamReport {
  std::string error;
  int64_t bytes = 0;
  double seconds = 0;
  std::string left_by;
  bool stalled = false;
  std::optional<FailedConnect> failed_connect;
  double busy_share = 0;     // Of the time: running, or waiting for a core.
  double running_share = 0;  // Running.
  double window_share = 1;   // The sender waited for the receiver's window. Unmeasured counts as always.
  bool timed_out = false;
  std::optional<IpAddress> seen_as;
  ALLCLEAR_FIELDS(error, bytes, seconds, left_by, stalled, failed_connect, busy_share, running_share,
                  window_share, timed_out, seen_as)
};

// rdma: RdmaRequest in; then an RdmaMessage out, and one in, for each of these: the queue pair's address;
// that it is connected; the outcome, which the receiver gives once it has been told the sender's.
struct RdmaRequest {
  RdmaTrial trial;
  bool sends = false;
  ALLCLEAR_FIELDS(trial, sends)
};

struct RdmaMessage {
  std::string error;
  std::string address;  // In hex; only the other end reads it.
  RdmaTrial outcome;
  ALLCLEAR_FIELDS(error, address, outcome)
};

// devices: DeviceTrial in, and out with its results.

// rank: RankRequest in, then RankMessages both ways.
struct RankRequest {
  Engine engine = Engine::gloo;
  std::string library;
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;
  int64_t bytes = 0;
  double limit_seconds = 0;
  std::vector<Lane> lanes;  // Here by the peer's rank.
  bool ring = false;
  std::string runtime;  // ACL's library.
  bool device_buffers = false;
  int device = 0;           // The GPU, for those and for an engine that works on GPUs.
  std::string near_device;  // The PCI address of the one whose cores the rank should keep to.
  std::optional<Sweep> sweep;
  bool curve = false;
  bool load_gpu = false;  // Also measure that device by itself.
  ALLCLEAR_FIELDS(engine, library, rank, ranks, local_rank, bytes, limit_seconds, lanes, ring, runtime,
                  device_buffers, device, near_device, sweep, curve, load_gpu)
};
struct PeerMessage {
  int peer = 0;  // The addressee on the way to the controller, the sender on the way back.
  std::string text;
  ALLCLEAR_FIELDS(peer, text)
};
// With a report or an error, a rank's last. Otherwise its part of an exchange, answered once all have sent
// theirs.
struct RankMessage {
  std::vector<PeerMessage> messages;
  std::optional<RankReport> report;
  std::string error;
  bool library_failed_to_load = false;
  std::optional<RowTimings> row;      // Of a sweep; it needs no answer.
  bool device_failed = false;         // The error is the accelerator's, and not the library's.
  std::optional<RankReport> interim;  // With a row of a soak: the report, should the soak end here.
  ALLCLEAR_FIELDS(messages, report, error, library_failed_to_load, row, device_failed, interim)
};

// store: StoreRequest in, StoreReport out. If that isn't complete, the files follow on stdin, then a second
// report.
struct StoredFile {
  std::string name;
  int64_t bytes = 0;
  ALLCLEAR_FIELDS(name, bytes)
};
struct StoreRequest {
  std::string bundle;
  std::vector<StoredFile> files;
  ALLCLEAR_FIELDS(bundle, files)
};
struct StoreReport {
  std::string directory;
  bool complete = false;
  std::string error;
  ALLCLEAR_FIELDS(directory, complete, error)
};

// processes: ProcessRequest in, ProcessSurvey out.
struct ProcessRequest {
  Strings names;           // Executables to list even if nothing else points to them.
  std::vector<int> ports;  // Whose listeners to list, besides the usual ones.
  ALLCLEAR_FIELDS(names, ports)
};

// end: EndRequest in, EndReport out.
struct EndRequest {
  std::vector<JobProcess> processes;
  ALLCLEAR_FIELDS(processes)
};
struct Survivor {
  int pid = 0;
  std::string why;
  ALLCLEAR_FIELDS(pid, why)
};
struct EndReport {
  std::vector<Survivor> survivors;
  Strings removed_files;
  ALLCLEAR_FIELDS(survivors, removed_files)
};

// remote-shell: stands in for ssh under mpirun. The command goes out, and the same with its status comes
// back.
struct LaunchLine {
  std::string command;
  int status = 0;
  ALLCLEAR_FIELDS(command, status)
};

// What the processes that mpirun starts present to their agent.
inline std::string shell_ticket(const std::string& job, const std::string& host) {
  return job + " shell " + host;
}
inline std::string rank_ticket(const std::string& job, size_t rank) {
  return job + " rank " + std::to_string(rank);
}

}  // namespace allclear
