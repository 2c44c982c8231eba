#!/usr/bin/env bash
# podman_node.sh IMAGE-FILE: run on a node of a root lab, gives it a Podman of its own with that image.
set -euo pipefail
[[ -d /run/lab && $(</proc/1/comm) == init ]] || { echo "this runs only on a lab node" >&2 && exit 2; }

for directory in /var/lib /run/{containers,libpod,crun,netns,lock}; do
  mkdir -p "$directory" && mount -t tmpfs tmpfs "$directory"
done
mount -t cgroup2 none /sys/fs/cgroup # crun refuses a machine's hybrid cgroups. It is told to make none.
cp -a /etc/containers /var/lib/etc-containers
mount --bind /var/lib/etc-containers /etc/containers
cat >/etc/containers/storage.conf <<END
[storage]
driver = "vfs"
runroot = "/run/containers/storage"
graphroot = "/var/lib/containers/storage"
END
cat >/etc/containers/containers.conf <<END
[containers]
cgroups = "disabled"
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "crun"
END
# The machine's own Docker is none of the lab's business.
if docker=$(command -v docker); then mount --bind /dev/null "$docker"; fi
podman load --quiet --input "$1"
