#pragma once

#include <optional>
#include <string>

#include "base/ip_address.h"
#include "model/codec.h"

namespace allclear {

// How to get a shell there, if not by plain ssh.
struct Access {
  bool srun = false;
  // A command that takes a program to run. With {host} it stands in for ssh; without, it runs on the node.
  std::string exec;
  std::string container;
  std::string image;
  std::optional<int> slurm_gpus;  // What the allocation has on this node, if it didn't ask for them by node.

  bool operator==(const Access&) const = default;
  ALLCLEAR_FIELDS(srun, exec, container, image, slurm_gpus)

  [[nodiscard]] bool replaces_ssh() const { return exec.find("{host}") != std::string::npos; }
  // Whether the node's shell has to start another.
  [[nodiscard]] bool has_second_step() const {
    return !container.empty() || !image.empty() || (!exec.empty() && !replaces_ssh());
  }
};

// A machine as the user named it.
struct Host {
  std::string name;
  std::string user;
  std::optional<int> ssh_port;
  std::optional<int> slots;
  std::optional<IpAddress> address;  // Where a file in the form of /etc/hosts says that the name is.
  Access access;

  bool operator==(const Host&) const = default;
  ALLCLEAR_FIELDS(name, user, ssh_port, slots, address, access)
};

// As it would be typed: ops@node1:2222.
std::string host_argument(const Host& host);
// The options that ask for it, each with a space in front.
std::string access_options(const Access& access);

}  // namespace allclear
