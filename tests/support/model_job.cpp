#include "support/model_job.h"

#include <cmath>

#include "base/lists.h"

namespace allclear {
namespace {

constexpr int kSamplesInPeriod = 50;
constexpr int kFirstPid = 1000;

CodeFrame frame_from(const std::string& text) {
  const Strings halves = words(text);
  const Strings parts = split(halves.back(), ":");
  const std::string library = halves.size() > 1 ? halves[0] : "";
  if (parts.size() < 3) return {.function = halves.back(), .library = library};
  return {parts[2], parts[0], static_cast<int>(parse_integer(parts[1]).value_or(0)), library};
}

IpAddress address_of_node(int node) {
  return *IpAddress::parse(fmt::format("10.0.{}.{}", node / 250, node % 250 + 1));
}

}  // namespace

ModelJob::ModelJob(int ranks, int per_node, const RankLibraries& libraries, const std::vector<Stand>& usual)
    : per_node_(per_node) {
  for (int number = 0; number < ranks; ++number) {
    if (number % per_node == 0) {
      const NodeId node = inspection.looks.size();
      const Interface port{.name = "eth0", .addresses = {{address_of_node(number / per_node), 16}}};
      inspection.cluster.nodes.push_back(
          {.host = {.name = fmt::format("node{}", node + 1)}, .facts = Facts{.interfaces = {port}}});
      inspection.looks.push_back({.node = node, .ended = kEnd, .cpu_count = 64});
    }
    inspection.looks.back().ranks.push_back({.identity = {.launcher = "torchrun",
                                                          .job = "node1 29500",
                                                          .rank = number,
                                                          .size = ranks,
                                                          .local_size = per_node},
                                             .libraries = libraries,
                                             .program = "train.py",
                                             .executable = "/job/solver",
                                             .directory = "/job",
                                             .age_seconds = 7200,
                                             .cpus = "0-63",
                                             .cpu_count = 64,
                                             .process = {.pid = kFirstPid + number}});
    stand(number, usual);
  }
}

RankLook& ModelJob::rank(int number) {
  return *first(node_of(number).ranks,
                [&](const RankLook& look) { return look.process.pid == kFirstPid + number; });
}

void ModelJob::stand(int number, const std::vector<Stand>& stands) {
  ProcessLook& process = rank(number).process;
  ThreadLook thread;
  for (const Stand& stand : stands) {
    Place place{
        .state = stand.kernel.empty() ? ThreadState::running : ThreadState::sleeping,
        .kernel = stand.kernel,
        .samples = std::vector<int>(kPeriods, static_cast<int>(std::lround(stand.share * kSamplesInPeriod)))};
    for (const std::string& text : stand.frames) {
      process.frames.push_back(frame_from(text));
      (process.frames.back().library.empty() ? place.python : place.native)
          .push_back(process.frames.size() - 1);
    }
    if (stand.kernel.empty()) thread.cpu_seconds += stand.share * inspection.look_seconds;
    thread.places.push_back(place);
  }
  process.threads = {thread};
}

RecordedCall& ModelJob::record(int number, const std::string& operation, double age, bool finished,
                               int line) {
  RankLook& look = rank(number);
  if (!look.recording) look.recording.emplace();
  const CodeFrame site{"step", "/job/train.py", line, ""};
  add_once(look.process.frames, site);
  const auto id =
      static_cast<size_t>(std::ranges::find(look.process.frames, site) - look.process.frames.begin());
  if (age < inspection.look_seconds) ++look.recording->calls_during_look;
  std::vector<RecordedCall>& calls = look.recording->calls;
  return calls.emplace_back(RecordedCall{.group = "0",
                                         .sequence = 100 + std::ssize(calls),
                                         .operation = "gloo:" + operation,
                                         .elements = 8,
                                         .started = kEnd - age,
                                         .timeout_seconds = 600,
                                         .finished = finished,
                                         .python = {id}});
}

SocketLook& ModelJob::connect(int from, int to, double seconds) {
  const auto end = [&](int here, int there) {
    return SocketLook{address_of_node(here / per_node_),
                      2000 + here,
                      address_of_node(there / per_node_),
                      2000 + there,
                      0,
                      seconds,
                      seconds};
  };
  rank(to).sockets.push_back(end(to, from));
  return rank(from).sockets.emplace_back(end(from, to));
}

void ModelJob::remove(int number) {
  std::erase_if(node_of(number).ranks,
                [&](const RankLook& look) { return look.process.pid == kFirstPid + number; });
}

}  // namespace allclear
