#include <cmath>

#include "base/lists.h"
#include "cluster/access/methods.h"

namespace allclear {
namespace {

Command ssh_shell(const Host& host, const Timeouts& timeouts) {
  Strings arguments = {"ssh", "-T", "-x", "-e", "none"};
  const auto option = [&](const std::string& text) { append(arguments, {"-o", text}); };
  option("BatchMode=yes");
  option(fmt::format("ConnectTimeout={}", static_cast<int>(std::ceil(timeouts.connect_seconds))));
  if (timeouts.job_silence_seconds) {
    // ssh must neither give up before we do, nor wait for a dead node for ever once we have gone.
    option(fmt::format("ServerAliveInterval={}", static_cast<int>(std::ceil(*timeouts.job_silence_seconds))));
    option("ServerAliveCountMax=1");
  }
  // What the user's configuration adds for interactive logins would open ports, or outlive us.
  option("ClearAllForwardings=yes");
  option("PermitLocalCommand=no");
  option("ControlMaster=no");
  if (timeouts.fresh_login) option("ControlPath=none");
  // Old versions lack RemoteCommand. The first IgnoreUnknown wins, so ours must cover the user's too.
  option("IgnoreUnknown=*");
  option("RemoteCommand=none");
  option("LogLevel=ERROR");  // A quieter level hides why a login failed; a louder one prints the banner.
  append(arguments, ssh_destination_options(host));
  if (!host.user.empty()) append(arguments, {"-l", host.user});
  // The remote command is one plain word, so it means the same to csh and fish. The script follows on stdin.
  append(arguments, {"--", host.name, "/bin/sh"});

  // A jump host's ssh doesn't inherit BatchMode. Without a terminal or an askpass program, it can't prompt
  // either.
  Environment environment = current_environment();
  environment["SSH_ASKPASS_REQUIRE"] = "never";
  environment.erase("DISPLAY");
  return {.arguments = arguments, .environment = environment};
}

}  // namespace

Strings ssh_destination_options(const Host& host) {
  Strings options;
  if (host.address)
    append(options, {"-o", "HostName=" + host.address->text(), "-o", "HostKeyAlias=" + host.name});
  if (host.ssh_port) append(options, {"-p", std::to_string(*host.ssh_port)});
  return options;
}

const AccessMethod kSshAccess = {.shell = ssh_shell, .sets_ssh_connection = true};

}  // namespace allclear
