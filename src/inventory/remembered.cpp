#include "inventory/remembered.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/lists.h"
#include "inventory/hostfile.h"
#include "model/tuning.h"

namespace allclear {
namespace {

std::string hostfile_line(const Host& host) {
  if (host.address) return host.address->text() + " " + host.name + "\n";
  const std::string login = host.user.empty() ? "" : host.user + "@";
  const std::string port = host.ssh_port ? fmt::format(" port={}", *host.ssh_port) : "";
  return login + host.name + port + "\n";
}

}  // namespace

std::string remembered_hosts_path() { return directory_of(tuning_path()) + "/hosts"; }

Result<Hosts> read_remembered_hosts() {
  const std::string path = remembered_hosts_path();
  return exists(path) ? read_hostfile(path) : Hosts{};
}

Strings remembered_host_arguments() { return mapped(read_remembered_hosts().value_or({}), host_argument); }

Status remember_hosts(const Hosts& hosts) {
  const std::string path = remembered_hosts_path();
  for (const std::string& directory : {directory_of(directory_of(path)), directory_of(path)})
    mkdir(directory.c_str(), 0700);
  const std::string heading = "# allclear uses these hosts when a command names none.\n";
  return replace_file(path, heading + join(mapped(hosts, hostfile_line), ""));
}

Status forget_hosts() {
  const std::string path = remembered_hosts_path();
  if (exists(path) && unlink(path.c_str()) != 0) return system_error(path);
  return Done{};
}

}  // namespace allclear
