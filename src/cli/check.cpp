#include "cli/check.h"

#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "cluster/examine.h"
#include "report/html_report.h"
#include "report/json_report.h"
#include "report/markdown_report.h"
#include "report/node_lists.h"
#include "report/prometheus.h"
#include "report/redaction.h"
#include "report/terminal_report.h"
#include "rules/passive.h"

namespace allclear {
namespace {

// The user's own hostfile is rewritten only to take faulty nodes out of it, and is never emptied.
Status store_healthy(const CheckOptions& options, const Assessment& assessment) {
  if (!options.healthy) return Done{};
  std::string text = healthy_hostfile(assessment);
  const bool is_input = any(options.target.hostfiles,
                            [&](const std::string& path) { return is_same_file(path, *options.healthy); });
  const bool all_healthy = faulty_nodes(assessment.situation, assessment.diagnosis).empty();
  if (is_input && text.empty())
    remark("--healthy: no node is free of faults, so " + *options.healthy + " stays as it is");
  if (is_input && (text.empty() || all_healthy)) return Done{};
  return write_output("--healthy", options.healthy, [&] { return std::move(text); });
}

Status check_files(const CheckOptions& options) {
  const NamedFile from{"--from", options.from};
  const NamedFile baseline{"--baseline", options.baseline};
  const NamedFile save{"--save", options.save};
  const NamedFile html{"--html", options.html};
  const NamedFile healthy{"--healthy", options.healthy};
  const NamedFile prometheus{"--prometheus", options.prometheus};
  // --save may replace the snapshot of --from, and --healthy a hostfile.
  std::vector<NamedFile> inputs = hostfiles_of(options.target);
  inputs.push_back(baseline);
  const Status status = check_outputs({save, html, prometheus}, inputs);
  if (!status) return status.error();
  return check_outputs({html, healthy, prometheus}, {from, save, baseline});
}

Result<Snapshot> observe_or_load(const CheckOptions& options) {
  if (options.from) return load_snapshot(*options.from);
  CheckRequest request = options.request;
  request.curve = options.html.has_value();
  SurveyRequest survey = survey_for(options.target, request.program);
  survey.passive = request.passive;
  // Trying a port would take it for a moment.
  if (request.passive) survey.ports.clear();
  return examine_target(options.target, request, survey, Depth::proof);
}

Snapshot without_names(Snapshot snapshot) {
  // An old snapshot doesn't say where it was made, and that is most often here.
  if (snapshot.controller.host_name.empty()) snapshot.controller = this_controller();
  return redacted(std::move(snapshot), random_hex(16));
}

// The hostfile, the list and the gauges are for use, and not for sharing, so they are never redacted.
std::string text_for_stdout(const CheckOptions& options, const Assessment& real, const Assessment& shown,
                            const History* history) {
  if (options.json) return json_report(shown, {.history = history});
  if (options.markdown) return markdown_report(shown, history);
  if (options.exclude_list) return exclude_list(real);
  return terminal_report(shown, Look::of(STDOUT_FILENO), history);
}

int report(const CheckOptions& options, const Assessment& real, const Assessment& shown,
           const History* history = nullptr) {
  const Status saved = options.save ? save_snapshot(shown.situation.snapshot, *options.save) : Done{};
  const bool good = real.verdict == Verdict::clear || (real.verdict == Verdict::usable && !options.strict);
  const bool worse = history != nullptr && history->is_worse();
  int status = print(text_for_stdout(options, real, shown, history), good && !worse ? 0 : kExitFailed);
  if (options.exclude_list) report_to_stderr(shown.diagnosis);
  for (const Status& stored :
       {saved ? saved : saved.error().within("--save"), store_healthy(options, real),
        write_output("--html", options.html, [&] { return html_report(shown, history); }),
        write_output("--prometheus", options.prometheus, [&] { return prometheus_report(real, history); })}) {
    if (!stored) status = complain(stored.error());
  }
  return status;
}

int check_against_baseline(const CheckOptions& options, const std::string& path) {
  const auto baseline = load_snapshot(path);
  if (!baseline) return complain(baseline.error().within("--baseline"));
  const auto snapshot = observe_or_load(options);
  if (!snapshot) return complain(snapshot.error());
  Assessment assessment = assess_check(*snapshot);
  const auto history = compare_with_earlier(assess_check(*baseline), assessment);
  if (!history) return complain(history.error().within("--baseline " + path));
  return report(options, assessment, assessment, &*history);
}

}  // namespace

int run_check(const CheckOptions& options) {
  if (const Status files = check_files(options); !files) return complain(files.error());
  if (options.baseline) return check_against_baseline(options, *options.baseline);
  const auto snapshot = observe_or_load(options);
  if (!snapshot) return complain(snapshot.error());
  const Assessment assessment = assess_check(*snapshot);
  if (!options.redact) return report(options, assessment, assessment);
  const Snapshot anonymous = without_names(*snapshot);
  return report(options, assessment, assess_check(anonymous));
}

}  // namespace allclear
