#include "cli/check.h"

#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "cluster/examine.h"
#include "report/html_report.h"
#include "report/json_report.h"
#include "report/markdown_report.h"
#include "report/node_lists.h"
#include "report/redaction.h"
#include "report/terminal_report.h"

namespace allclear {
namespace {

Status store(const char* option, const std::optional<std::string>& path,
             const std::function<std::string()>& text) {
  const Status stored = path ? replace_file(*path, text()) : Done{};
  return stored ? stored : stored.error().within(option);
}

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
  return store("--healthy", options.healthy, [&] { return std::move(text); });
}

Status check_files(const CheckOptions& options) {
  const NamedFile from{"--from", options.from};
  const NamedFile save{"--save", options.save};
  const NamedFile html{"--html", options.html};
  const NamedFile healthy{"--healthy", options.healthy};
  // A snapshot may replace a snapshot, and a hostfile a hostfile.
  Status status = check_outputs({save, html}, hostfiles_of(options.target));
  if (status) status = check_outputs({html, healthy}, {from, save});
  return status;
}

// The hostfile and the list are for use, and not for sharing, so they are never redacted.
int report(const CheckOptions& options, const Assessment& real, const Assessment& shown) {
  const Status saved = options.save ? save_snapshot(shown.situation.snapshot, *options.save) : Done{};
  const bool good = real.verdict == Verdict::clear || (real.verdict == Verdict::usable && !options.strict);
  int status = print(options.json           ? json_report(shown)
                     : options.markdown     ? markdown_report(shown)
                     : options.exclude_list ? exclude_list(real)
                                            : terminal_report(shown, Look::of(STDOUT_FILENO)),
                     good ? 0 : kExitFailed);
  if (options.exclude_list) report_to_stderr(shown.diagnosis);
  for (const Status& stored : {saved ? saved : saved.error().within("--save"), store_healthy(options, real),
                               store("--html", options.html, [&] { return html_report(shown); })}) {
    if (!stored) status = complain(stored.error());
  }
  return status;
}

}  // namespace

int run_check(const CheckOptions& options) {
  if (const Status files = check_files(options); !files) return complain(files.error());
  CheckRequest request = options.request;
  request.curve = options.html.has_value();
  const auto snapshot = options.from
                            ? load_snapshot(*options.from)
                            : examine_target(options.target, request,
                                             survey_for(options.target, request.program), Depth::proof);
  if (!snapshot) return complain(snapshot.error());
  const Assessment assessment(*snapshot);
  if (!options.redact) return report(options, assessment, assessment);
  Snapshot anonymous = *snapshot;
  // An old snapshot doesn't say where it was made, and that is most often here.
  if (anonymous.controller.host_name.empty()) anonymous.controller = this_controller();
  anonymous = redacted(std::move(anonymous), random_hex(16));
  return report(options, assessment, Assessment(anonymous));
}

}  // namespace allclear
