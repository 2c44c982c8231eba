#pragma once

#include "base/result.h"
#include "model/finding.h"

// How commands speak and end.
namespace allclear {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

// To stdout. Returns `status`, unless the writing fails.
int print(std::string_view text, int status);
// One line on stderr, after "allclear: ".
void remark(std::string_view line);
// The same for each line of the error. Returns `status`.
int complain(const Error& error, int status = kExitUsage);
// For commands whose stdout is spoken for: errors in full, and a line for each warning.
void report_to_stderr(const Diagnosis& diagnosis);

// --json was asked for. If the command then ends without printing, finish_json() prints an object with its
// errors.
void promise_json(const std::string& verdict_on_error);
void finish_json();

// Ends this process the way that signal would have, so that a calling script stops too.
[[noreturn]] void die_by(int signal);

}  // namespace allclear
