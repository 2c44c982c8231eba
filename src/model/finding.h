#pragma once

#include "base/lists.h"
#include "model/trials.h"

namespace allclear {

enum class Severity { error, warning, note };
constexpr auto names_of(Severity) { return std::array{"error", "warning", "note"}; }

enum class Confidence { proved, observed, likely, possible };
constexpr auto names_of(Confidence) { return std::array{"proved", "observed", "likely", "possible"}; }

enum class Verdict { clear, usable, degraded, broken };
constexpr auto names_of(Verdict) { return std::array{"clear", "usable", "degraded", "broken"}; }

struct Finding {
  std::string cause;
  Severity severity = Severity::warning;
  Confidence confidence = Confidence::observed;
  NodeIds nodes;  // The culprits, not the bystanders.
  std::string summary;
  Strings evidence;
  Strings fix;         // If a rule gives none, it comes from the repairs and the cause's file.
  std::string advice;  // Which of the fixes in that file apply.
  std::map<std::string, std::string> values;  // For their placeholders.
  std::vector<Port> ports;                    // What a repair should change.
  int mtu = 0;                                // To this.
  bool outbound = false;                      // Of a firewall.
  bool of_software = false;                   // What is installed or set is at fault, and not the machine.
};

struct Diagnosis {
  std::vector<Finding> findings;
  std::vector<NotChecked> not_checked;
  bool below_hardware = false;  // The job would get far less than what is cabled.

  [[nodiscard]] bool has(Severity severity) const {
    return any(findings, [&](const Finding& finding) { return finding.severity == severity; });
  }
};

}  // namespace allclear
