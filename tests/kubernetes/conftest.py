"""A real Kubernetes on two lab nodes. scripts/test_kubernetes.sh runs these tests, outside CI."""

import json
import os
import shlex
from pathlib import Path

import pytest
from harness import ROOT, Lab
from images import IMAGE

PREFIX = Path(os.environ["ALLCLEAR_KUBERNETES"])
PYTORCH = Path(os.environ["ALLCLEAR_PYTORCH"])
ENVIRONMENT = f"export PATH=$PATH:{PREFIX}/bin KUBECONFIG=/run/kubernetes/admin\n"


class Kubernetes(Lab):
    def run(self, script, **options):
        return super().run(ENVIRONMENT + script, **options)

    def apply(self, manifest):
        self.sh(f"echo {shlex.quote(json.dumps(manifest))} | kubectl apply -f -")

    def pod(self, name, node, container=(), wait=True, **spec):
        """In the namespace `team`. Its label `app` is its name without the number."""
        main = {"name": "main", "image": IMAGE, "imagePullPolicy": "Never", **dict(container)}
        spec["containers"] = [*spec.get("containers", []), main]
        self.apply({"apiVersion": "v1", "kind": "Pod",
                    "metadata": {"name": name, "namespace": "team", "labels": {"app": name.rpartition("-")[0]}},
                    "spec": {"nodeName": node, "dnsPolicy": "Default", "terminationGracePeriodSeconds": 1, **spec}})
        if wait:
            self.sh(f"kubectl -n team wait --for condition=Ready --timeout 120s pod/{name}")


@pytest.fixture(scope="session")
def started_kubernetes(image_file):
    with Kubernetes("healthy", visible=[PREFIX, PYTORCH, image_file.parent]) as cluster:
        cluster.sh(f"{ROOT}/tests/lab/kubernetes_api.sh")
        for number in (1, 2):
            script = f"{ROOT}/tests/lab/kubernetes_node.sh {number} {image_file} {IMAGE}"
            cluster.sh(f"lab-on node{number} env PATH=$PATH {script}")
        cluster.until("[ $(kubectl get nodes | grep -cw Ready) = 2 ]", seconds=200)
        cluster.sh("kubectl create namespace team")
        yield cluster
    # containerd's own cgroups are the machine's, and are empty now.
    for top in Path("/sys/fs/cgroup").glob("*/k8s.io"):
        for directory, _, _ in os.walk(top, topdown=False):
            os.rmdir(directory)


@pytest.fixture
def kubernetes(started_kubernetes):
    yield started_kubernetes
    started_kubernetes.sh("kubectl -n team delete pods --all")
