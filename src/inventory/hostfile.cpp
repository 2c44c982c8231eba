#include "inventory/hostfile.h"

#include <array>
#include <utility>

#include "base/files.h"
#include "base/lists.h"
#include "inventory/ranges.h"

namespace allclear {
namespace {

constexpr size_t kMaxFileBytes = size_t{16} << 20;
constexpr size_t kMaxErrorsShown = 10;
// With repeats. A line for each of 8 slots on the most hosts is this many.
constexpr size_t kMaxEntries = 8 * kMaxHosts;

constexpr std::array kSlotKeys = {"slots", "slot", "count", "cpu", "cpus"};
constexpr std::array kUserKeys = {"user", "username", "user_name"};
// These mean something to a launcher and nothing to us.
constexpr std::array kIgnoredKeys = {"max_slots", "slots_max", "max_count", "count_max", "max_cpu",
                                     "cpu_max",   "binding",   "ifhn",      "sockets",   "cores"};

// Without its comment, and with `slots = 2` and no-break spaces from web pages made regular.
std::string tidy(std::string_view line) {
  std::string text(trim(line.substr(0, std::min(line.find('#'), line.find("//")))));
  for (const std::string_view odd : {"\u00A0", "\uFEFF"}) {
    for (size_t at = text.find(odd); at != std::string::npos; at = text.find(odd, at)) {
      text.replace(at, odd.size(), odd.size(), ' ');
    }
  }
  std::string result;
  for (const std::string& word : words(text)) {
    if (!result.empty() && !result.ends_with('=') && !word.starts_with('=')) result += ' ';
    result += word;
  }
  return result;
}

Status apply_option(const std::string& option, Hosts& hosts) {
  std::string key = lower(option.substr(0, option.find('=')));
  std::replace(key.begin(), key.end(), '-', '_');
  const std::string_view value = after(option, "=");
  const std::string shown = printable(option.substr(0, 80));
  if (has(kSlotKeys, key) || key == "port") {
    const auto number = key == "port" ? parse_ssh_port(value) : parse_slots(value);
    if (!number)
      return Error{
          fmt::format("\"{}\" needs a number, such as {}", shown, key == "port" ? "port=2222" : key + "=2")};
    const auto field = key == "port" ? &Host::ssh_port : &Host::slots;
    for (Host& host : hosts) host.*field = *number;
  } else if (has(kUserKeys, key)) {
    if (const Status valid = check_user_name(value); !valid) return valid.error().within("\"" + shown + "\"");
    for (Host& host : hosts) host.user = value;
  } else if (!has(kIgnoredKeys, key)) {
    return Error{
        fmt::format("\"{}\" is not known; a host may be followed by slots=, port= and user=", shown)};
  }
  return Done{};
}

// "ADDRESS NAME ALIAS...", as opposed to a list that begins with an address.
bool is_etc_hosts_line(const Strings& fields) {
  const auto is_name = [](const std::string& field) {
    return !IpAddress::parse(field) && !parse_integer(field) &&
           field.find_first_of("=,@:[") == std::string::npos;
  };
  return fields.size() > 1 && IpAddress::parse(fields[0]) &&
         all(Strings(fields.begin() + 1, fields.end()), is_name);
}

Result<Hosts> parse_etc_hosts_line(const Strings& fields) {
  const IpAddress address = *IpAddress::parse(fields[0]);
  if (address.is_loopback() || !address.may_be_contacted() || fields[1].starts_with("ip6-")) return Hosts{};
  auto hosts = parse_host_list(fields[1], AfterColon::slots);
  if (hosts) hosts->front().address = address;
  return hosts;
}

// Slurm's hostfile repeats a name with name*N.
Result<Hosts> parse_entry(const std::string& entry) {
  auto hosts = parse_host_list(entry.substr(0, entry.find('*')), AfterColon::slots);
  if (!hosts || !contains(entry, "*")) return hosts;
  const auto slots = parse_slots(after(entry, "*"));
  if (!slots) return slots.error().within("\"" + printable(entry.substr(0, 80)) + "\"");
  for (Host& host : *hosts) host.slots = *slots;
  return hosts;
}

Result<Hosts> parse_line(const std::string& line) {
  if (const Strings fields = words(line); is_etc_hosts_line(fields)) return parse_etc_hosts_line(fields);
  const auto fields = split_host_list(line);
  if (!fields) return fields.error().within("\"" + printable(line.substr(0, 80)) + "\"");
  Hosts hosts;
  Hosts latest;  // Those that the next option belongs to.
  for (const std::string& field : *fields) {
    if (parse_integer(field)) {
      return Error{fmt::format("\"{0}\" is a number and no host; for slots, write slots={0}", field)};
    }
    if (!contains(field, "=")) {
      const auto entry = parse_entry(field);
      if (!entry) return entry.error();
      append(hosts, std::exchange(latest, *entry));
    } else if (latest.empty()) {
      return Error{fmt::format("\"{}\" needs a host in front of it", printable(field.substr(0, 80)))};
    } else if (const Status applied = apply_option(field, latest); !applied) {
      return applied.error();
    }
    if (hosts.size() > kMaxHosts) break;
  }
  append(hosts, latest);
  return hosts;
}

}  // namespace

Result<Hosts> parse_hostfile(std::string_view text, const std::string& name) {
  Hosts hosts;
  Strings errors;
  size_t number = 0;
  size_t entries = 0;
  for (const std::string& line : lines(text)) {
    ++number;
    const auto parsed = parse_line(tidy(line));
    if (parsed) {
      append(hosts, *parsed);
      entries += parsed->size();
    } else {
      errors.push_back(fmt::format("{}:{}: {}", name, number, parsed.error().message));
    }
    if (entries > kMaxEntries)
      return Error{fmt::format("{}:{}: more than {} entries, repeats included", name, number, kMaxEntries)};
    // A file with one line for each slot can be far longer than its list of hosts.
    if (hosts.size() > 2 * kMaxHosts) {
      hosts = merge_repeats(hosts);
      if (hosts.size() > kMaxHosts) break;
    }
    if (errors.size() == kMaxErrorsShown) break;
  }
  if (!errors.empty()) return Error{join(errors, "\n")};
  hosts = merge_repeats(hosts);
  if (hosts.size() > kMaxHosts) return Error{fmt::format("{}: more than {} hosts", name, kMaxHosts)};
  if (hosts.empty()) return Error{name + ": the file names no host"};
  return hosts;
}

Result<Hosts> read_hostfile(const std::string& path) {
  const auto text = read_user_text(path, kMaxFileBytes);
  if (!text) return text.error();
  return parse_hostfile(*text, path);
}

}  // namespace allclear
