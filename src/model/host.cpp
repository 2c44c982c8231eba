#include "model/host.h"

namespace allclear {

std::string host_argument(const Host& host) {
  if (host.access.kubectl) return "pod/" + host.name;
  const std::string login = host.user.empty() ? "" : host.user + "@";
  const std::string name = host.address ? host.address->text() : host.name;
  if (!host.ssh_port) return login + name;
  return fmt::format("{}{}:{}", login, contains(name, ":") ? "[" + name + "]" : name, *host.ssh_port);
}

std::string kubectl_line(const Access& access) {
  return access.pod_namespace.empty() ? "kubectl" : "kubectl -n " + shell_quote(access.pod_namespace);
}

std::string access_options(const Access& access) {
  const auto option = [](const std::string& name, const std::string& value) {
    return value.empty() ? "" : " --" + name + " " + shell_quote(value);
  };
  std::string text = option("namespace", access.pod_namespace) + option("exec", access.exec) +
                     option("container", access.container) + option("image", access.image);
  for (const std::string& mount : access.mounts) text += option("mount", mount);
  return access.sudo ? text + " --sudo" : text;
}

}  // namespace allclear
