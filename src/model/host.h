#pragma once

#include <optional>
#include <string>

#include "base/ip_address.h"
#include "base/text.h"
#include "model/codec.h"

namespace allclear {

// How to get a shell there, if not by plain ssh.
struct Access {
  bool srun = false;
  // A command that takes a program to run. With {host} it stands in for ssh; without, it runs on the node.
  std::string exec;
  std::string container;  // With kubectl, one of the pod's.
  std::string image;
  std::optional<int> slurm_gpus;  // What the allocation has on this node, if it didn't ask for them by node.
  bool kubectl = false;
  std::string pod_namespace;      // Empty: that of kubectl's context.
  bool sudo = false;              // In front of docker or podman.
  Strings mounts;                 // For an image, each as /FROM:/TO or /FROM:/TO:ro.
  Strings container_options;      // For an image, further arguments of `docker run`. They may hold secrets.
  std::string working_directory;  // For an image: mounted at its own path, on the nodes that have it.
  bool operator==(const Access&) const = default;
  ALLCLEAR_FIELDS(srun, exec, container, image, slurm_gpus, kubectl, pod_namespace, sudo, mounts)

  [[nodiscard]] bool replaces_ssh() const { return kubectl || exec.find("{host}") != std::string::npos; }
  // Whether the node's shell has to start another.
  [[nodiscard]] bool has_second_step() const {
    return !kubectl && (!container.empty() || !image.empty() || (!exec.empty() && !replaces_ssh()));
  }
};

// What Kubernetes says about a pod. All is empty for the pod that allclear itself runs in.
struct Pod {
  std::string machine;  // Kubernetes calls it the node.
  std::string container;
  std::string waiting;  // Why that container isn't running, such as ImagePullBackOff; empty if it is.
  bool host_network = false;
  std::string sidecar;  // The proxy of a service mesh.
  bool requests_rdma = false;
  Strings rdma_resources;  // Those that its machine offers, such as rdma/hca.
  bool operator==(const Pod&) const = default;
  ALLCLEAR_FIELDS(machine, container, waiting, host_network, sidecar, requests_rdma, rdma_resources)
};

// A machine or a pod, as the user named it.
struct Host {
  std::string name;
  std::string user;
  std::optional<int> ssh_port;
  std::optional<int> slots;
  std::optional<IpAddress> address;  // Where a file in the form of /etc/hosts says that the name is.
  Access access;
  std::optional<Pod> pod;
  bool operator==(const Host&) const = default;
  ALLCLEAR_FIELDS(name, user, ssh_port, slots, address, access, pod)
};

// As it would be typed: ops@node1:2222, or pod/worker-0.
std::string host_argument(const Host& host);
// "kubectl", with the namespace if one was named.
std::string kubectl_line(const Access& access);
// The options that ask for it, each with a space in front.
std::string access_options(const Access& access);

}  // namespace allclear
