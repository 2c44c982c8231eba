#pragma once

#include "cluster/access/access.h"

// First contact with a host, through the system's ssh, ssh-keygen and ssh-copy-id. All calls block.
namespace allclear {

enum class LoginState {
  works,
  host_key_unknown,
  key_refused,
  fails  // For a reason that setup doesn't mend, such as a host key that has changed.
};

// Logs in as every command does, without a question.
LoginState try_login(const Host& host, const Timeouts& timeouts);

// What the user's ssh configuration says for a host.
struct SshFiles {
  std::string known_hosts;
  Strings identities;  // Whether they exist or not.
};
Result<SshFiles> ssh_files_for(const Host& host);

struct HostKey {
  std::string entry;        // For known_hosts, as ssh itself writes it.
  std::string fingerprint;  // "ED25519 SHA256:..."
};
// Asks the host for its key. It trusts nothing, and offers no credentials.
Result<HostKey> fetch_host_key(const Host& host, const Timeouts& timeouts);
Status trust_host_key(const HostKey& key, const std::string& known_hosts);

bool agent_has_login_key();
// It has no passphrase. Never replaces a file.
Status make_login_key(const std::string& path);
// ssh-copy-id asks for the password itself. With an empty `identity`, it installs the keys of ssh-agent.
Status install_login_key(const Host& host, const std::string& identity);

}  // namespace allclear
