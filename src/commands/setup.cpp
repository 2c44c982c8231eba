#include "commands/setup.h"

#include "base/files.h"
#include "base/lists.h"
#include "cluster/access/ssh_keys.h"

namespace allclear {
namespace {

Status offer_host_key(const Host& host, const Timeouts& timeouts, const SshFiles& files,
                      const SetupDialogue& dialogue) {
  const auto key = fetch_host_key(host, timeouts);
  if (!key) return key.error();
  dialogue.tell(fmt::format("{} is new to this machine. The fingerprint of its host key is", host.name));
  dialogue.tell("  " + key->fingerprint);
  dialogue.tell(fmt::format("To compare, run this on {} itself: ssh-keygen -lf /etc/ssh/ssh_host_{}_key.pub",
                            host.name, lower(words(key->fingerprint)[0])));
  if (!dialogue.agrees(fmt::format("Trust this key for {}?", host.name)))
    return Error{"its host key wasn't trusted"};
  return trust_host_key(*key, files.known_hosts);
}

// The path of a key that ssh will offer to this host, or "" for those of ssh-agent.
Result<std::string> choose_login_key(const SshFiles& files, const SetupDialogue& dialogue) {
  // Servers refuse the older kinds first.
  Strings identities = files.identities;
  std::stable_partition(identities.begin(), identities.end(),
                        [](const std::string& path) { return path.ends_with("/id_ed25519"); });
  if (const std::string* existing = first(identities, is_regular_file)) return *existing;
  if (agent_has_login_key()) return std::string();
  if (identities.empty() || contains(identities[0], "%") || !identities[0].starts_with('/'))
    return Error{"the IdentityFile of your ssh configuration names no key that is there"};
  const std::string& path = identities[0];
  if (!dialogue.agrees(fmt::format("You have no login key. Make {}, without a passphrase?", path)))
    return Error{"there is no login key to install"};
  const Status made = make_login_key(path);
  if (!made) return made.error();
  dialogue.tell(fmt::format("Made the login key {}.", path));
  return path;
}

Status offer_login_key(const Host& host, const SshFiles& files, const SetupDialogue& dialogue) {
  const auto identity = choose_login_key(files, dialogue);
  if (!identity) return identity.error();
  dialogue.tell(
      fmt::format("Installing your login key on {}. ssh will ask for your password there.", host.name));
  return install_login_key(host, *identity);
}

}  // namespace

Result<bool> set_up_login(const Host& host, const Timeouts& timeouts, const SetupDialogue& dialogue) {
  if (!uses_ssh(host)) return false;
  LoginState state = try_login(host, timeouts);
  if (state == LoginState::works || state == LoginState::fails) return false;
  const auto files = ssh_files_for(host);
  if (!files) return files.error();
  if (state == LoginState::host_key_unknown) {
    const Status trusted = offer_host_key(host, timeouts, *files, dialogue);
    if (!trusted) return trusted.error();
    state = try_login(host, timeouts);
  }
  if (state == LoginState::key_refused) {
    const Status installed = offer_login_key(host, *files, dialogue);
    if (!installed) return installed.error();
  }
  return true;
}

}  // namespace allclear
