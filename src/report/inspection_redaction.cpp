#include <map>

#include "model/each_field.h"
#include "report/inspection_report.h"
#include "report/pseudonyms.h"
#include "report/redaction.h"

namespace allclear {
namespace {

// A launcher names a job after its host, which may be none of the nodes. Only which names are equal matters.
void number_jobs(Inspection& inspection) {
  std::map<std::string, size_t> numbers;
  for (NodeLook& look : inspection.looks) {
    for (RankLook& rank : look.ranks) {
      std::string& job = rank.identity.job;
      if (job.empty()) continue;
      numbers.emplace(job, numbers.size() + 1);
      job = fmt::format("job{}", numbers.at(job));
    }
  }
}

}  // namespace

Inspection redacted(Inspection inspection, const std::string& key) {
  // A log may hold anything, such as the user's data.
  for (NodeLook& look : inspection.looks) look.logs.clear();
  number_jobs(inspection);
  const std::string whole = encode(inspection);
  // The rules know these by name, and a user or a host may have such a name too.
  const auto is_kept = [](const auto& /*owner*/, const std::string& field) {
    return has(Strings{"cluster", "function", "kernel", "operation", "nccl_version"}, field);
  };
  inspection.cluster = redacted(inspection.cluster, key, whole, [&](Pseudonyms& pseudonyms) {
    change_each_text(
        inspection, [&](auto& text) { text = pseudonyms.replace(text); }, is_kept);
  });
  return inspection;
}

}  // namespace allclear
