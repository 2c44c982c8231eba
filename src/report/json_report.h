#pragma once

#include "rules/assessment.h"
#include "rules/changes.h"
#include "rules/leftovers.h"
#include "schedule/bench_plan.h"

namespace allclear {

// What only some commands have.
struct JsonExtras {
  std::vector<FoundProcess> processes;
  StepsByNode repairs;
  bool applied = false;
  std::vector<Figure> figures;
  const History* history = nullptr;
};

// The public object of `--json`; docs/json.md describes it. Fields may be added, never changed.
std::string json_report(const Situation& situation, const Diagnosis& diagnosis, Verdict verdict,
                        const JsonExtras& extras);

// The same object for a command that could not do its work: the lists are empty, and `error` says why.
std::string json_error(const std::string& verdict, const std::string& error);

inline std::string json_report(const Assessment& assessment, const JsonExtras& extras = {}) {
  return json_report(assessment.situation, assessment.diagnosis, assessment.verdict, extras);
}

}  // namespace allclear
