#!/usr/bin/env bash
# Run on the first node of a root lab, starts etcd and Kubernetes' API server. There is no scheduler or controller.
# /run/kubernetes/admin and /run/kubernetes/visitor are kubeconfigs; the visitor has only the roles that a test gives.
set -euo pipefail
[[ -d /run/lab && $(</proc/1/comm) == init ]] || { echo "this runs only on a lab node" >&2 && exit 2; }
shared=/run/kubernetes
mkdir $shared

etcd --data-dir $shared/etcd --listen-client-urls http://127.0.0.1:2379 \
  --advertise-client-urls http://127.0.0.1:2379 &>$shared/etcd.log &
openssl genrsa -out $shared/accounts.key 2048 2>/dev/null
printf '%s\n' admin,admin,1,system:masters visitor,visitor,2 >$shared/tokens
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir $shared/certificates --advertise-address 10.0.0.1 \
  --token-auth-file $shared/tokens --authorization-mode RBAC --service-account-issuer https://lab \
  --service-account-key-file $shared/accounts.key --service-account-signing-key-file $shared/accounts.key \
  --service-cluster-ip-range 10.96.0.0/24 --disable-admission-plugins ServiceAccount,TaintNodesByCondition \
  --kubelet-preferred-address-types InternalIP &>$shared/api.log &

for user in admin visitor; do
  cat >$shared/$user <<END
{"apiVersion": "v1", "kind": "Config", "current-context": "lab",
 "clusters": [{"name": "lab", "cluster": {"server": "https://10.0.0.1:6443", "insecure-skip-tls-verify": true}}],
 "users": [{"name": "$user", "user": {"token": "$user"}}],
 "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "$user"}}]}
END
done
