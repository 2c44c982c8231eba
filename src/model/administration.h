#pragma once

#include "base/ip_address.h"
#include "base/text.h"
#include "model/codec.h"

namespace allclear {

// What a repair must know about a node, and what it does there.

// A base chain of nftables.
struct FilterChain {
  std::string table;  // With its family: "inet filter".
  std::string name;
  std::string hook;
  ALLCLEAR_FIELDS(table, name, hook)
};

// A TCP connection that isn't a login, or a network file system.
struct NetworkUse {
  IpAddress peer;
  std::optional<IpAddress> local;
  std::string what;
  ALLCLEAR_FIELDS(peer, local, what)
};

enum class RepairKind {
  other,
  add_address,
  add_link_local,  // Only to find the port's cable.
  remove_address,
  set_mtu,
  add_route,
  add_rule,
  forwarding,  // A sysctl that a ring needs.
  switch_on,
  open_firewall,
  tell_manager,  // Hands the port's changes to NetworkManager or systemd-networkd, until reboot.
  persist,
  policy_routing,  // A table, a rule or an ARP setting for one port. No manager is told of it.
  preserve         // Sets an address or a route again that the port had before the repair.
};
constexpr auto names_of(RepairKind) {
  return std::array{"other",        "add-address", "add-link-local", "remove-address", "set-mtu",
                    "add-route",    "add-rule",    "forwarding",     "switch-on",      "open-firewall",
                    "tell-manager", "persist",     "policy-routing", "preserve"};
}

// One change to a node: a command for /bin/sh as root, or a file to write.
struct RepairStep {
  RepairKind kind = RepairKind::other;
  std::string cause;
  std::string port;
  std::string command;
  std::string undo;  // Empty if the undoing of an earlier step covers it.
  bool survives_reboot = false;
  std::optional<Cidr> added_address;
  std::optional<Cidr> removed_address;
  int mtu = 0;
  std::optional<Cidr> destination;   // Of a route or a rule. A rule without one prohibits.
  std::optional<IpAddress> gateway;  // Of a route.
  int priority = 0;                  // Of a rule.
  std::string profile;               // The manager's profile or file that it makes.
  std::string lasting_command;       // For --persist, where the tool has one; with its undoing.
  std::string lasting_undo;
  std::string path;
  std::string content;
  std::optional<std::string> earlier_content;  // Filled in on the node.
  ALLCLEAR_FIELDS(kind, cause, port, command, undo, survives_reboot, added_address, removed_address, mtu,
                  destination, gateway, priority, profile, lasting_command, lasting_undo, path, content,
                  earlier_content)
};

enum class NetworkManagerKind { network_manager, networkd };
constexpr auto names_of(NetworkManagerKind) { return std::array{"NetworkManager", "systemd-networkd"}; }

// A port whose manager runs now, and would take back what `ip` does to it.
struct ManagedPort {
  std::string port;
  NetworkManagerKind manager = NetworkManagerKind::network_manager;
  std::string profile;           // NetworkManager's active one, by UUID; none if it only watches the port.
  bool has_our_profile = false;  // From an earlier repair.
  Strings files;                 // networkd's file for the port, and its drop-ins.
  ALLCLEAR_FIELDS(port, manager, profile, has_our_profile, files)
};

inline std::string our_profile_for(const std::string& port) { return "allclear-" + port; }

struct RepairedHost {
  std::string argument;  // As the user named it.
  std::string host_name;
  bool operator==(const RepairedHost&) const = default;
  ALLCLEAR_FIELDS(argument, host_name)
};

// The tools that rule a node's network, what is using it, and what was repaired there.
struct Administration {
  std::string firewall;  // ufw or firewalld if one is on; else nft or iptables if it is installed.
  std::optional<std::vector<FilterChain>> chains;  // Only root may list them.
  std::string network_files;                       // netplan or NetworkManager, running or not.
  bool container = false;
  bool slurm_job = false;
  std::vector<NetworkUse> uses;
  std::vector<RepairStep> repairs;  // From the undo record, but for its files.
  bool has_undo_record = false;
  std::vector<RepairedHost> repaired_with;  // From that record too.
  std::vector<ManagedPort> managed;
  std::vector<IpAddress> neighbours;  // The IPv4 addresses that have answered on its wires.
  ALLCLEAR_FIELDS(firewall, chains, network_files, container, slurm_job, uses, repairs, has_undo_record,
                  repaired_with, managed, neighbours)
};

inline constexpr int kUndoFormat = 1;

// What `fix` has done to a node, oldest first. It is stored there.
struct UndoRecord {
  int allclear_undo = 0;
  std::string boot_id;
  std::vector<RepairStep> steps;
  std::vector<RepairedHost> hosts;  // All that were named when it was repaired.
  ALLCLEAR_FIELDS(allclear_undo, boot_id, steps, hosts)
};

// The name of the root process that makes repairs and takes them back. It is all that may outlive an agent.
inline constexpr const char* kKeeperName = "allclear-keeper";

enum class RepairAction {
  arm,      // Start the keeper. From now on, the end of this agent rolls everything back.
  probe,    // Ask on the wire whether the addresses that `steps` add are taken. As root, it needs no keeper.
  apply,    // Run `steps`.
  release,  // This agent may go. Unless another resumes within `seconds`, roll back.
  resume,   // The agent of a fresh login takes over.
  keep,     // Cancel the rollback.
  roll_back,
  undo  // Take back all that the record holds.
};
constexpr auto names_of(RepairAction) {
  return std::array{"arm", "probe", "apply", "release", "resume", "keep", "roll-back", "undo"};
}

// The task `repair`: RepairRequest in, RepairReport out.
struct RepairRequest {
  RepairAction action = RepairAction::arm;
  std::string token;
  std::optional<std::string> password;
  std::vector<RepairStep> steps;
  double seconds = 0;
  std::string agent;  // Its pid and start time; filled in on the node.
  std::vector<RepairedHost> hosts;
  ALLCLEAR_FIELDS(action, token, password, steps, seconds, agent, hosts)
};

struct RepairReport {
  std::string error;
  bool needs_password = false;
  std::string token;
  Strings done;                                 // What was run or written.
  std::optional<std::vector<IpAddress>> taken;  // None if they could not be probed.
  ALLCLEAR_FIELDS(error, needs_password, token, done, taken)
};

}  // namespace allclear
