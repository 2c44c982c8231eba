#include "cli/output.h"

#include <unistd.h>

#include <csignal>

#include "base/descriptor.h"
#include "base/process.h"
#include "report/json_report.h"
#include "report/terminal_report.h"

namespace allclear {

namespace {

// What stdout is still owed.
struct PromisedJson {
  std::string verdict;
  Strings errors;
};
std::optional<PromisedJson> promised_json;

}  // namespace

void promise_json(const std::string& verdict_on_error) { promised_json = {verdict_on_error, {}}; }

void finish_json() {
  if (!promised_json) return;
  const std::string error =
      promised_json->errors.empty() ? "the command failed" : join(promised_json->errors, "\n");
  print(json_error(promised_json->verdict, error), 0);
}

int print(std::string_view text, int status) {
  promised_json.reset();
  const Status written = write_all(STDOUT_FILENO, text);
  return written ? status : complain(written.error().within("stdout"));
}

void remark(std::string_view line) { (void)write_all(STDERR_FILENO, "allclear: " + printable(line) + "\n"); }

int complain(const Error& error, int status) {
  if (promised_json) promised_json->errors.push_back(error.message);
  for (const std::string& line : split(error.message, "\n")) remark(line);
  return status;
}

void report_to_stderr(const Diagnosis& diagnosis) {
  Page page(Look::of(STDERR_FILENO));
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::error) write_finding(finding, page);
    if (finding.severity == Severity::warning)
      remark(fmt::format("warning: {}: {}", finding.cause, finding.summary));
  }
  (void)write_all(STDERR_FILENO, page.text());
}

void die_by(int signal) {
  if (promised_json) promised_json->errors.push_back("allclear " + describe_status(-signal));
  finish_json();
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  std::signal(signal, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  raise(signal);
  _exit(shell_status(-signal));
}

}  // namespace allclear
