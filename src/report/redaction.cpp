#include "report/redaction.h"

#include "base/lists.h"
#include "inventory/hosts.h"
#include "model/each_field.h"
#include "report/pseudonyms.h"

namespace allclear {
namespace {

// Versions can look like IPv4 addresses.
bool is_version(const std::string& field) {
  return contains(field, "version") || field == "firmware" || field == "kernel";
}

// As NCCL_COMM_ID, NCCL_RAS_ADDR, NVSHMEM_BOOTSTRAP_UID_SESSION_ID and OMPI_MCA_orte_default_dash_host do.
bool names_hosts(const Setting& setting) {
  constexpr std::array kEndings = {"_comm_id", "_session_id", "_addr",    "_host",
                                   "_hosts",   "_hostid",     "_hostname"};
  return any(kEndings, [&](const char* ending) { return lower(setting.name).ends_with(ending); });
}

void replace_all(Snapshot& snapshot, Pseudonyms& pseudonyms) {
  // Rules look a library up by its name, which a user or a host may have too.
  const auto is_kept = [](const auto& owner, const std::string& key) {
    return is_version(key) || key == "date" ||
           (std::is_same_v<decltype(owner), const Library&> && key == "name");
  };
  change_each_text(
      snapshot, [&](auto& text) { text = pseudonyms.replace(text); }, is_kept);
}

// Gives a stand-in to each name that a snapshot holds.
class Namer {
 public:
  Namer(const Snapshot& snapshot, Pseudonyms& pseudonyms) : pseudonyms_(pseudonyms) {
    const auto taken = [&](const std::string& stem) {
      return any(snapshot.nodes, [&](const Node& node) { return lower(node.host.name).starts_with(stem); });
    };
    while (taken(stem_)) stem_ = "anonymous-" + stem_;
  }

  void name(const Node& node, size_t number) {
    const std::string own = stem_ + std::to_string(number);
    name(node.host, own);
    for (size_t i = 0; i < node.aliases.size(); ++i)
      name(node.aliases[i].host, fmt::format("{}-alias{}", own, i + 1));
    if (node.failure) {
      for (const std::string& line : node.failure->output) name_from_ssh(line, own);
    }
    if (!node.facts) return;
    const Facts& facts = *node.facts;
    name_host(facts.identity.host_name, own + "-name");
    name_user(facts.system.user);
    name_home(facts.system.home);
    pseudonyms_.add(facts.identity.boot_id, "boot-" + std::to_string(number));
    for (const JobProcess& process : facts.processes.value_or(ProcessSurvey{}).processes)
      name_user(process.user);
    for (const Interface& port : facts.interfaces) {
      if (port.mac.empty()) continue;
      // USB adapters are named after it.
      const std::string mac = pseudonyms_.replace(port.mac);
      for (const char* start : {"enx", "wlx"})
        pseudonyms_.add(start + replaced(port.mac, ":", ""), start + replaced(mac, ":", ""));
    }
  }

  void name(const Controller& controller) {
    name_host(controller.host_name, "controller");
    name_user(controller.user);
    name_home(controller.home);
  }

  // A node's undo record has all hosts of that repair, also those that this check didn't name.
  void name(const RepairedHost& repaired) {
    if (!repaired_.insert(repaired.argument).second) return;
    const std::string stand_in = fmt::format("repaired-{}{}", stem_, repaired_.size());
    if (const auto hosts = parse_host_arguments({repaired.argument})) {
      for (const Host& host : *hosts) name(host, stand_in);
    }
    name_host(repaired.host_name, stand_in + "-name");
  }

  // Such as a login node. The value is a list of HOST or HOST:PORT.
  void name(const Setting& setting) {
    if (!names_hosts(setting)) return;
    for (const std::string& entry : split(setting.value, ", ")) {
      const Strings parts = split(entry, ":");
      const bool is_ipv6 = std::ranges::count(entry, ':') > 1;
      if (is_ipv6 || parts.empty()) continue;
      other_hosts_.emplace(parts[0], other_hosts_.size() + 1);
      name_host(parts[0], fmt::format("other-{}{}", stem_, other_hosts_.at(parts[0])));
    }
  }

  // Whoever has a home in some path, such as a colleague whose library is used.
  void name_owners(std::string_view whole) {
    for (const char* homes :
         {"/home/", "/homes/", "/home1/", "/home2/", "/users/", "/Users/", "/user/", "/u/"}) {
      for (std::string_view text = after(whole, homes); !text.empty(); text = after(text, homes))
        name_user(std::string(text.substr(0, text.find_first_of("/:\\\"' ,;"))));
    }
  }

 private:
  // ssh's configuration may have another user and name for a host than the one that was typed.
  void name_from_ssh(const std::string& line, const std::string& stand_in) {
    if (const Strings login = split(line.substr(0, line.find(": Permission denied (")), "@");
        contains(line, ": Permission denied (") && login.size() > 1) {
      name_user(login[0]);
      name_host(login.back(), stand_in + "-name");
    }
    for (const char* lead :
         {"connect to host ", "resolve hostname ", "ost key for ", "host key is known for "}) {
      const Strings rest = split(after(line, lead), " :[]");
      if (!rest.empty() && rest[0].find_first_not_of("0123456789abcdef") != std::string::npos)
        name_host(rest[0], stand_in + "-name");
    }
  }

  void name(const Host& host, const std::string& stand_in) {
    name_host(host.name, stand_in);
    name_user(host.user);
    pseudonyms_.add(host.access.container, "container");
    pseudonyms_.add(host.access.image, "image");
    if (host.access.pod_namespace != "default") pseudonyms_.add(host.access.pod_namespace, "namespace");
    if (host.pod && !host.pod->machine.empty()) name_host(host.pod->machine, stand_in + "-machine");
    for (size_t i = 0; i < host.access.mounts.size(); ++i)
      pseudonyms_.add(host.access.mounts[i], fmt::format("/redacted/mount{}", i + 1));
  }

  void name_host(const std::string& name, const std::string& stand_in) {
    if (name == "localhost" || IpAddress::parse(name)) return;
    const std::string domain(after(name, "."));
    pseudonyms_.add(name.substr(0, name.find('.')), stand_in);
    if (!domain.empty() && domain != "local" && domain != "localdomain")
      pseudonyms_.add("." + domain, fmt::format(".domain{}.example", ++domains_));
  }

  void name_home(const std::string& path) {
    if (split(path, "/").size() < 2 || !homes_.insert(path).second) return;
    pseudonyms_.add(path, "/redacted/home" + std::to_string(homes_.size()));
  }

  void name_user(const std::string& name) {
    if (name.empty() || name == "root" || !users_.insert(name).second) return;
    pseudonyms_.add(name, "user" + std::to_string(users_.size()));
  }

  Pseudonyms& pseudonyms_;
  std::string stem_ = "host";
  std::set<std::string> users_;
  std::set<std::string> homes_;
  std::set<std::string> repaired_;
  std::map<std::string, size_t> other_hosts_;
  size_t domains_ = 0;
};

}  // namespace

Snapshot redacted(Snapshot snapshot, const std::string& key) {
  return redacted(std::move(snapshot), key, "", [](Pseudonyms& /*pseudonyms*/) {});
}

Snapshot redacted(Snapshot snapshot, const std::string& key, std::string_view whole,
                  const std::function<void(Pseudonyms&)>& replace_rest) {
  forget_exec_templates(snapshot);
  Pseudonyms pseudonyms;
  replace_all(snapshot, pseudonyms);
  replace_rest(pseudonyms);
  pseudonyms.settle(key);
  Namer namer(snapshot, pseudonyms);
  for (size_t i = 0; i < snapshot.nodes.size(); ++i) namer.name(snapshot.nodes[i], i + 1);
  namer.name(snapshot.controller);
  for (const Node& node : snapshot.nodes) {
    if (!node.facts) continue;
    for (const RepairedHost& repaired : node.facts->administration.repaired_with) namer.name(repaired);
    for (const Setting& setting : node.facts->settings) namer.name(setting);
  }
  namer.name_owners(encode(snapshot));
  namer.name_owners(whole);
  replace_all(snapshot, pseudonyms);
  replace_rest(pseudonyms);
  return snapshot;
}

}  // namespace allclear
