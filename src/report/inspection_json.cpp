#include "inspect/phrases.h"
#include "report/inspection_report.h"
#include "report/json_parts.h"

namespace allclear {
namespace {

double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

Json frame_json(const CodeFrame& frame) {
  Json json = {{"file", frame.file}, {"line", frame.line}, {"function", frame.function}};
  if (!frame.library.empty()) json["library"] = frame.library;
  return json;
}

Json stack_json(const ProcessLook& process, const FrameIds& ids, const inspect::Rank& rank) {
  return list_of(ids, [&](size_t id) { return frame_json(inspect::shortened(process.frames.at(id), rank)); });
}

// At its commonest place.
Json thread_json(const ProcessLook& process, const ThreadLook& thread, const Place& place,
                 const inspect::Rank& rank) {
  const bool runs_python = !place.python.empty();
  return {{"name", thread.name},
          {"state", name_of(place.state)},
          {"stack", stack_json(process, runs_python ? place.python : place.native, rank)},
          {"native_stack", stack_json(process, place.native, rank)}};
}

Json threads_json(const ProcessLook& process, const inspect::Rank& rank) {
  Json threads = Json::array();
  for (const ThreadLook& thread : process.threads) {
    if (!thread.places.empty()) threads.push_back(thread_json(process, thread, thread.places[0], rank));
  }
  return threads;
}

Json rank_json(const inspect::Rank& rank) {
  const RankLook& look = *rank.look;
  Json json = {
      {"rank", rank.number}, {"node", rank.node_name}, {"pid", look.process.pid}, {"stack", Json::array()}};
  if (!rank.spots.empty()) {
    json.update(thread_json(look.process, *rank.thread, *rank.spot().place, rank));
    json["waiting"] = to_thousandths(rank.waiting_share());
  }
  json["threads"] = threads_json(look.process, rank);
  json["children"] = list_of(look.children, [&](const ProcessLook& child) {
    return Json{{"pid", child.pid}, {"threads", threads_json(child, rank)}};
  });
  return json;
}

Json job_json(const inspect::Job& job) {
  return {{"program", job.program},
          {"launcher", job.launcher},
          {"state", name_of(job.state)},
          {"judged", job.is_judged},
          {"age_seconds", to_thousandths(job.age_seconds)},
          {"still_seconds", job.still_seconds ? Json(to_thousandths(*job.still_seconds)) : Json()},
          {"remarks", job.remarks},
          {"ranks", list_of(job.ranks, rank_json)}};
}

}  // namespace

std::string inspection_json(const inspect::Judgement& judgement, const Diagnosis& unreached) {
  const Snapshot& cluster = judgement.inspection.cluster;
  std::vector<inspect::JobFinding> findings = judgement.findings;
  for (const Finding& finding : unreached.findings) findings.push_back({.finding = finding});
  const auto job_finding_json = [&](const inspect::JobFinding& found) {
    Json finding = finding_json(found.finding, cluster.names(found.finding.nodes));
    finding["ranks"] = found.ranks;
    finding["location"] = found.location ? frame_json(*found.location) : Json();
    return finding;
  };
  const auto node_json = [](const Node& node) {
    return Json{{"name", node.host.name}, {"reached", !node.failure}, {"env", Json::object()}};
  };
  Json json = empty_report(name_of(judgement.verdict));
  json.update({{"date", text_or_null(cluster.date)},
               {"nodes", list_of(cluster.nodes, node_json)},
               {"findings", list_of(findings, job_finding_json)},
               {"not_checked", gaps_json(judgement.not_checked)},
               {"seconds", to_thousandths(cluster.seconds)},
               {"jobs", list_of(judgement.jobs, job_json)}});
  return json_text(json);
}

}  // namespace allclear
