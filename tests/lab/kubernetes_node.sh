#!/usr/bin/env bash
# kubernetes_node.sh NUMBER IMAGE-FILE IMAGE: run on node 1 or 2 of a root lab, starts containerd and a kubelet.
# All their state is in the node's own tmpfs.
set -euo pipefail
[[ -d /run/lab && $(</proc/1/comm) == init ]] || { echo "this runs only on a lab node" >&2 && exit 2; }
number=$1 other=$((3 - $1)) shared=/run/kubernetes

for directory in /var/lib /var/log /run/containerd /run/netns; do
  mkdir -p $directory && mount -t tmpfs tmpfs $directory
done
mount --make-rshared /var/lib
mount --make-rshared /run/netns
state=/var/lib/lab
mkdir -p $state/cni

# The kubelet would set these for the whole machine. So it is shown files instead, and forbidden to write.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$state/$(basename "${setting%=*}")
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

cat >$state/cni/10.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
 "ipam": {"type": "host-local", "subnet": "10.244.$number.0/24"}}]}
END
sysctl -qw net.ipv4.ip_forward=1
ip route add 10.244.$other.0/24 via 192.168.100.$other

cat >$state/containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$3"
  restrict_oom_score_adj = true
  disable_apparmor = true
  disable_hugetlb_controller = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
    conf_dir = "$state/cni"
END
containerd --config $state/containerd.toml &>"$shared/containerd$number.log" &
until ctr version &>/dev/null; do sleep 0.3; done
ctr --namespace k8s.io images import "$2"

cat >$state/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: 10000
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
volumePluginDir: $state/plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
END
kubelet --config $state/kubelet.yaml --kubeconfig $shared/admin --node-ip "10.0.0.$number" \
  &>"$shared/kubelet$number.log" &
