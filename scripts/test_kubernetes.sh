#!/usr/bin/env bash
# Runs tests/kubernetes, on a real Kubernetes inside the lab. It needs root, micromamba, and the build of ./test.sh.
# Arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"
# shellcheck source=scripts/test_software.sh
source "$root/scripts/test_software.sh"

install_packages containerd runc containernetworking-plugins openssl
find_conda_software
conda_environment ALLCLEAR_KUBERNETES kubernetes kubelet kubernetes-{server,node,client}=1.34 etcd
cd "$root"
/usr/bin/python3 -m pytest tests/kubernetes "$@"
