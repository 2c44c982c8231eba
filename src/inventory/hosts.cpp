#include "inventory/hosts.h"

#include <cctype>
#include <map>

#include "base/lists.h"
#include "inventory/ranges.h"

namespace allclear {
namespace {

constexpr size_t kLongestItem = 65536;
constexpr int kLowestSshPort = 22;
constexpr int kMaxSlots = 1000000;

bool is_plain(std::string_view text, std::string_view extra) {
  return !text.empty() && text[0] != '-' && all(text, [&](const char& c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains(extra, {&c, 1});
  });
}

// With or without a zone: fe80::1%eth0.
bool is_ipv6(std::string_view text) {
  const std::string_view address = text.substr(0, text.find('%'));
  return contains(address, ":") && IpAddress::parse(address) &&
         (address == text || is_plain(after(text, "%"), "._-"));
}

Status check_host_name(std::string_view name) {
  if (name.size() > kLongestHostName)
    return Error{fmt::format("a host name has at most {} characters", kLongestHostName)};
  if (is_ipv6(name) || is_plain(name, "._-")) {
    const auto address = IpAddress::parse(name);
    if (address && !address->may_be_contacted()) return Error{"that address can't be a node's"};
    return Done{};
  }
  if (name.empty()) return Error{"the host name is missing"};
  if (name.starts_with("\u2013") || name.starts_with("\u2014")) {
    return Error{"this starts with a long dash, as pasted text often does; an option starts with --"};
  }
  return Error{"a host name has only letters, digits, dots, hyphens and underscores, and no hyphen in front"};
}

struct Pieces {
  std::string_view name;
  std::optional<std::string_view> number;
};

Pieces split_at_colon(std::string_view text) {
  if (is_ipv6(text)) return {text, std::nullopt};
  const size_t colon = text.rfind(':');
  const bool has_number = colon != std::string_view::npos && text.find(']', colon) == std::string_view::npos;
  Pieces pieces{text.substr(0, has_number ? colon : text.size()), std::nullopt};
  if (has_number) pieces.number = text.substr(colon + 1);
  const std::string_view name = pieces.name;
  if (name.starts_with('[') && name.ends_with(']') && is_ipv6(name.substr(1, name.size() - 2))) {
    pieces.name = name.substr(1, name.size() - 2);
  }
  return pieces;
}

Result<Hosts> with_each_name(const Host& model, std::string_view pattern) {
  const auto names = expand_ranges(pattern);
  if (!names) return names.error();
  Hosts hosts;
  for (const std::string& name : *names) {
    if (const Status valid = check_host_name(name); !valid) return valid.error();
    hosts.push_back(model);
    hosts.back().name = name;
  }
  return hosts;
}

Result<Hosts> parse_item(std::string_view item, AfterColon meaning) {
  if (item.size() > kLongestItem) return Error{"too long for a host"};
  if (item.starts_with("pod/") || item.starts_with("pods/"))
    return with_each_name({.access = {.kubectl = true}}, after(item, "/"));
  Host model;
  if (const size_t at = item.rfind('@'); at != std::string_view::npos) {
    model.user = item.substr(0, at);
    if (const Status valid = check_user_name(model.user); !valid) return valid.error();
    item.remove_prefix(at + 1);
  }
  const Pieces pieces = split_at_colon(item);
  if (pieces.number) {
    const bool is_port = meaning == AfterColon::ssh_port;
    const auto number = is_port ? parse_ssh_port(*pieces.number) : parse_slots(*pieces.number);
    if (!number) return number.error();
    if (is_port && *number < kLowestSshPort) {
      return Error{fmt::format(
          "here :{0} would be an ssh port, not mpirun's number of slots. Write just {1}: allclear starts one "
          "rank for each GPU by itself. A port looks like {1}:2222, and slots go in a --hostfile",
          *number, printable(pieces.name))};
    }
    std::optional<int>& field = is_port ? model.ssh_port : model.slots;
    field = *number;
  }
  return with_each_name(model, pieces.name);
}

std::string quoted(std::string_view text) {
  constexpr size_t most = 80;
  return fmt::format("\"{}{}\"", printable(text.substr(0, most)), text.size() > most ? "..." : "");
}

}  // namespace

Status check_user_name(std::string_view user) {
  if (is_plain(user, "._-@") && user.size() <= kLongestHostName) return Done{};
  return Error{
      "a user name has only letters, digits, dots, hyphens, underscores and @, and no hyphen in front"};
}

Result<int> parse_ssh_port(std::string_view text) {
  const auto port = parse_integer(text);
  if (!port || *port < 0 || *port > 65535) return Error{"an ssh port is a number up to 65535, such as 2222"};
  return static_cast<int>(*port);
}

Result<int> parse_slots(std::string_view text) {
  const auto slots = parse_integer(text);
  if (!slots || *slots < 0 || *slots > kMaxSlots) return Error{"the slots need a number, such as 2"};
  return static_cast<int>(*slots);
}

Result<Hosts> parse_host_list(std::string_view list, AfterColon meaning) {
  const auto items = split_host_list(list);
  if (!items) return items.error().within(quoted(list));
  Hosts hosts;
  for (const std::string& item : *items) {
    const auto parsed = parse_item(item, meaning);
    if (!parsed) return parsed.error().within(quoted(item));
    append(hosts, *parsed);
    if (hosts.size() > kMaxHosts) return Error{fmt::format("more than {} hosts", kMaxHosts)};
  }
  return hosts;
}

Result<Hosts> parse_host_arguments(const Strings& arguments) {
  Hosts hosts;
  for (const std::string& argument : arguments) {
    const auto parsed = parse_host_list(argument, AfterColon::ssh_port);
    if (!parsed) return parsed.error();
    // An unset shell variable must not turn into a check of this machine.
    if (parsed->empty()) return Error{quoted(argument) + " names no host"};
    append(hosts, *parsed);
    if (hosts.size() > kMaxHosts) return Error{fmt::format("more than {} hosts", kMaxHosts)};
  }
  return hosts;
}

Hosts merge_repeats(const Hosts& hosts) {
  Hosts merged;
  std::map<std::string, size_t> places;
  for (const Host& host : hosts) {
    const std::string key = fmt::format("{} {} {} {}", lower(host.name), host.user, host.ssh_port.value_or(0),
                                        host.access.kubectl);
    const auto [place, is_new] = places.emplace(key, merged.size());
    if (is_new) {
      merged.push_back(host);
    } else {
      std::optional<int>& slots = merged[place->second].slots;
      slots = std::min(slots.value_or(1) + host.slots.value_or(1), kMaxSlots);
    }
  }
  return merged;
}

}  // namespace allclear
