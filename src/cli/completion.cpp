#include "cli/completion.h"

#include <set>

#include "base/environment.h"
#include "base/files.h"
#include "causes/catalogue.h"
#include "cli/output.h"
#include "inventory/remembered.h"
#include "model/sweep.h"
#include "report/settings_report.h"

namespace allclear {
namespace {

constexpr const char* kBashScript = R"sh(_allclear() {
  local choices
  if choices=$("$1" completion --for "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); then
    COMPREPLY=()
    [[ -z $choices ]] || mapfile -t COMPREPLY <<<"$choices"
    # Of user@host, bash may pass only the host, and still replace the @.
    [[ $2 != @* ]] || COMPREPLY=("${COMPREPLY[@]/#/@}")
  else
    compopt -o default 2>/dev/null
  fi
}
complete -F _allclear allclear
)sh";

constexpr const char* kZshScript = R"sh(#compdef allclear
_allclear() {
  local choices
  if choices=$(${(Q)words[1]} completion --for "${(@)words[2,CURRENT]}" 2>/dev/null); then
    compadd -- ${(f)choices}
  else
    _files
  fi
}
if [[ $funcstack[1] == _allclear ]]; then _allclear "$@"; else compdef _allclear allclear; fi
)sh";

constexpr const char* kFishScript = R"sh(function __allclear_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    $words[1] completion --for $words[2..-1] "$word" 2>/dev/null
    or __fish_complete_path "$word"
end
complete -c allclear -f -a '(__allclear_complete)'
)sh";

// None where the shell should offer files.
using Choices = std::optional<Strings>;

Strings lines_of_file(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  return mapped(lines(read_user_text(path, kMaxBytes).value_or("")),
                [](const std::string& line) { return line.substr(0, line.find('#')); });
}

// From ssh's files, /etc/hosts, `setup` and the variables that name hosts. No name server is asked.
Strings known_hosts() {
  Strings names;
  const std::string ssh = get_variable("HOME") + "/.ssh/";
  for (const std::string& line : lines_of_file(ssh + "config")) {
    const Strings parts = split(line, " \t=");
    if (!parts.empty() && lower(parts[0]) == "host")
      names.insert(names.end(), parts.begin() + 1, parts.end());
  }
  for (const std::string& line : lines_of_file(ssh + "known_hosts")) {
    const Strings parts = words(line);
    if (!parts.empty()) append(names, split(parts[0], ","));
  }
  for (const std::string& line : lines_of_file("/etc/hosts")) {
    const Strings parts = words(line);
    if (!parts.empty()) names.insert(names.end(), parts.begin() + 1, parts.end());
  }
  Hosts hosts = read_remembered_hosts().value_or({});
  for (const char* variable : {"ALLCLEAR_HOSTS", "SLURM_JOB_NODELIST"})
    append(hosts, parse_host_list(get_variable(variable), AfterColon::ssh_port).value_or({}));
  const Strings named = mapped(hosts, host_argument);
  // Patterns, hashed names and whatever a shell would act on are left out.
  std::erase_if(names, [](const std::string& name) {
    return shell_quote(name) != name || contains(name, ":") || name.starts_with('-') ||
           name.starts_with("ip6-");
  });
  append(names, named);
  return names;
}

Choices values_for(const OptionOutline& option, const std::string& word) {
  const std::string& kind = option.value;
  if (kind == "FILE" || kind == "DIR" || kind == "PATH" || kind.starts_with("FROM")) return std::nullopt;
  if (kind == "COLLECTIVE") return all_names<Collective>();
  if (kind == "FORMAT") return all_names<SettingsFormat>();
  if (kind == "CAUSE") return mapped(all_causes(), [](const Cause& cause) { return cause.id; });
  if (kind == "HOST" || kind == "NODE" || has(option.names, "--node")) {
    const std::string user = word.substr(0, word.rfind('@') + 1);
    return mapped(known_hosts(),
                  [&](const std::string& host) { return contains(host, "@") ? host : user + host; });
  }
  // Of "N|gpu", only gpu is a word to type.
  if (!contains(kind, "|")) return Strings{};
  return filtered(split(kind, "|"), [](const std::string& choice) { return choice == lower(choice); });
}

const OptionOutline* option_named(const CommandOutline& command, const std::string& name) {
  return first(command.options, [&](const OptionOutline& option) { return has(option.names, name); });
}

Strings long_options(const CommandOutline& command) {
  Strings names = {"--help"};
  for (const OptionOutline& option : command.options) {
    if (!option.group.empty() && !option.is_positional()) names.push_back(option.names.back());
  }
  return names;
}

// `before` are the words between the command and `word`.
Choices choices_after(const CommandOutline& command, const Strings& before, const std::string& word) {
  if (has(before, "--")) return std::nullopt;
  const OptionOutline* awaiting = nullptr;
  size_t positionals = 0;
  for (const std::string& each : before) {
    const OptionOutline* option = awaiting == nullptr ? option_named(command, each) : nullptr;
    if (awaiting == nullptr && !each.starts_with('-')) ++positionals;
    awaiting = option != nullptr && !option->value.empty() ? option : nullptr;
  }
  if (awaiting != nullptr) return values_for(*awaiting, word);
  if (word.starts_with('-')) return long_options(command);
  for (const OptionOutline& option : command.options) {
    if (!option.is_positional()) continue;
    if (option.repeats || positionals == 0) return values_for(option, word);
    --positionals;
  }
  return Strings{};
}

}  // namespace

int print_completion_script(const std::string& shell) {
  if (shell == "bash") return print(kBashScript, 0);
  if (shell == "zsh") return print(kZshScript, 0);
  if (shell == "fish") return print(kFishScript, 0);
  return complain({fmt::format("completion: \"{}\" is none of bash, zsh and fish", shell)});
}

int print_completions(const Outline& commands, Strings typed) {
  if (typed.empty()) return 0;
  // bash splits --engine=nccl into three words.
  const std::string word = typed.back() == "=" ? "" : typed.back();
  typed.pop_back();
  std::erase(typed, "=");
  Choices choices = mapped(commands, [](const CommandOutline& command) { return command.name; });
  if (!typed.empty()) {
    const CommandOutline* command =
        first(commands, [&](const CommandOutline& each) { return each.name == typed[0]; });
    if (command == nullptr) return 0;
    choices = choices_after(*command, Strings(typed.begin() + 1, typed.end()), word);
  }
  if (!choices) return kExitFailed;
  std::string text;
  for (const std::string& choice : std::set<std::string>(choices->begin(), choices->end())) {
    if (choice.starts_with(word)) text += choice + "\n";
  }
  return print(text, 0);
}

}  // namespace allclear
