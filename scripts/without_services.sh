#!/usr/bin/env bash
# Runs an installation, as root, so that its packages neither start nor enable their services.
# The lab starts its own sshd, Slurm and D-Bus, inside its namespaces.
set -euo pipefail

policy=/usr/sbin/policy-rc.d
preset=/run/systemd/system-preset/00-allclear.preset
made=()
trap 'rm -f "${made[@]}"' EXIT

# A policy that is there already is the administrator's.
if [[ ! -e $policy ]]; then
  made+=("$policy")
  printf '#!/bin/sh\nexit 101\n' >"$policy"
  chmod 755 "$policy"
fi
made+=("$preset")
mkdir -p "${preset%/*}"
echo 'disable *' >"$preset"

"$@"
