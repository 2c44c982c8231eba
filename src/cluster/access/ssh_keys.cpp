#include "cluster/access/ssh_keys.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/captured_run.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/random.h"
#include "cluster/access/methods.h"

namespace allclear {
namespace {

constexpr double kKeyToolSeconds = 20;

Result<std::string> output_of(const Strings& arguments) {
  const auto run = run_captured({.arguments = arguments}, kKeyToolSeconds);
  if (!run) return run.error();
  if (run->status != 0) return Error{std::string(trim(run->errors))}.within(arguments[0]);
  return run->output;
}

// ssh's home directory is the account's, whatever HOME says.
std::string with_home(const std::string& path) {
  const passwd* account = getpwuid(getuid());
  if (account == nullptr) return path;
  return replaced(path.starts_with("~/") ? "%d" + path.substr(1) : path, "%d", account->pw_dir);
}

std::string user_at_host(const Host& host) {
  return host.user.empty() ? host.name : host.user + "@" + host.name;
}

// ssh keeps the first value that it gets for an option, so these go in front.
Result<CapturedRun> log_in_with(const Strings& options, const Host& host, const Timeouts& timeouts) {
  Command command = shell_command(host, timeouts);
  for (const std::string& option : options)
    command.arguments.insert(command.arguments.begin() + 1, {"-o", option});
  return run_captured(command, 2 * timeouts.connect_seconds);
}

Result<HostKey> read_host_key(const std::string& path) {
  const auto entry = read_file(path);
  const auto listing = output_of({"ssh-keygen", "-l", "-f", path});
  if (!entry || !listing) return Error{"ssh got no host key from it"};
  // "256 SHA256:... node2 (ED25519)"
  const Strings fields = split(*listing, " ()\n");
  if (fields.size() < 3) return Error{"ssh-keygen gave no fingerprint"};
  return HostKey{.entry = *entry, .fingerprint = fields.back() + " " + fields[1]};
}

// Without either, ssh would send empty passwords, and a host may lock the account for that.
bool can_ask_for_password() {
  const Descriptor terminal(open("/dev/tty", O_RDWR | O_CLOEXEC));
  return terminal || !get_variable("SSH_ASKPASS").empty();
}

}  // namespace

LoginState try_login(const Host& host, const Timeouts& timeouts) {
  const auto run = log_in_with({}, host, timeouts);
  if (!run) return LoginState::fails;
  const auto said = [&](const char* words) { return contains(run->errors, words); };
  if (run->status == 0) return LoginState::works;
  if (said("HAS CHANGED") || said("has changed") || said("REVOKED") || said("differs from the key"))
    return LoginState::fails;
  if (said("Host key verification failed")) return LoginState::host_key_unknown;
  return said("Permission denied (") ? LoginState::key_refused : LoginState::fails;
}

Result<SshFiles> ssh_files_for(const Host& host) {
  Strings command = {"ssh", "-G"};
  append(command, ssh_destination_options(host));
  command.push_back(user_at_host(host));
  const auto configuration = output_of(command);
  if (!configuration) return configuration.error();
  SshFiles files;
  for (const std::string& line : lines(*configuration)) {
    const Strings fields = words(line);
    if (fields.size() < 2) continue;
    if (fields[0] == "userknownhostsfile") files.known_hosts = with_home(fields[1]);
    if (fields[0] == "identityfile") files.identities.push_back(with_home(std::string(after(line, " "))));
  }
  return files;
}

Result<HostKey> fetch_host_key(const Host& host, const Timeouts& timeouts) {
  const std::string directory = "/tmp/allclear-" + random_hex(8);
  if (mkdir(directory.c_str(), 0700) != 0) return system_error(directory);
  const std::string path = directory + "/known_hosts";
  const auto run = log_in_with({"UserKnownHostsFile=" + path, "StrictHostKeyChecking=no",
                                "PreferredAuthentications=none", "ForwardAgent=no"},
                               host, timeouts);
  auto key = run ? read_host_key(path) : run.error();
  remove_tree(directory);
  return key;
}

Status trust_host_key(const HostKey& key, const std::string& known_hosts) {
  if (!known_hosts.starts_with('/')) return Error{"your ssh configuration names no file for known hosts"};
  mkdir(directory_of(known_hosts).c_str(), 0700);
  const std::string before = read_file(known_hosts).value_or("");
  const Descriptor file(open(known_hosts.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file) return system_error(known_hosts);
  const bool lacks_newline = !before.empty() && !before.ends_with('\n');
  return write_all(file.get(), (lacks_newline ? "\n" : "") + key.entry);
}

bool agent_has_login_key() { return static_cast<bool>(output_of({"ssh-add", "-L"})); }

Status make_login_key(const std::string& path) {
  if (exists(path) || exists(path + ".pub")) return Error{path + " or its .pub is there already"};
  mkdir(directory_of(path).c_str(), 0700);
  const auto made = output_of({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path});
  return made ? Status(Done{}) : made.error();
}

Status install_login_key(const Host& host, const std::string& identity) {
  if (!can_ask_for_password()) return Error{"there is no terminal to ask for its password on"};
  if (!identity.empty() && !exists(identity + ".pub"))
    return Error{fmt::format("your key has no public half. Make it with: ssh-keygen -y -f {0} > {0}.pub",
                             shell_quote(identity))};
  Strings command = {"ssh-copy-id"};
  if (!identity.empty()) append(command, {"-i", identity});
  append(command, ssh_destination_options(host));
  command.push_back(user_at_host(host));
  const auto child = spawn({.arguments = command, .streams = {-1, -1, STDERR_FILENO}});
  if (!child) return child.error();
  const int status = wait_for_exit(*child);
  if (status != 0) return Error{"ssh-copy-id " + describe_status(status)};
  return Done{};
}

}  // namespace allclear
