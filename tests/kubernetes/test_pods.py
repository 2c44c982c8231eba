"""Every command on real pods, through the real kubectl."""

import json
import os
import re
import shlex

from harness import BUILD, ROOT
from images import IMAGE

PODS = "--pods app=train --namespace team"
HANG = """import threading, torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.all_reduce(torch.ones(1))
print("joined", flush=True)
never = threading.Event()
if dist.get_rank() == 1:
    never.wait()
dist.all_reduce(torch.ones(1))
"""


def mounts_of(**paths):
    """The machine's directories, at the same paths inside: the volumes, and their mounts."""
    return ([{"name": name, "hostPath": {"path": str(path)}} for name, path in paths.items()],
            [{"name": name, "mountPath": str(path)} for name, path in paths.items()])


def start_workers(kubernetes, **options):
    kubernetes.pod("train-0", "node1", **options)
    kubernetes.pod("train-1", "node2", **options)


def start_pytorch_workers(kubernetes):
    pytorch = os.environ["ALLCLEAR_PYTORCH"]
    volumes, mounts = mounts_of(pytorch=pytorch, programs=ROOT / "tests/programs")
    container = {"volumeMounts": mounts, "env": [{"name": "PATH", "value": f"{pytorch}/bin:/bin"}],
                 "securityContext": {"capabilities": {"add": ["SYS_PTRACE"]}}}
    start_workers(kubernetes, volumes=volumes, container=container)


def finding_of(report, cause):
    found = [each for each in report["findings"] if each["cause"] == cause]
    assert found, repr(report)
    return found[0]


def from_guide(kubernetes, kind):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/kubernetes.md").read_text(), flags=re.S)
    text = next(block for block in blocks if f"kind: {kind}\n" in block)
    return json.loads(kubernetes.sh(f"echo {shlex.quote(text)} | kubectl create -n team --dry-run=client -o json -f -"))


def test_each_command(kubernetes):
    start_workers(kubernetes)
    report = kubernetes.check(PODS)
    assert (report["verdict"], report["measurements"][0]["ranks"]) == ("clear", 2)
    note = finding_of(report, "shm-too-small")
    assert "emptyDir" in note["fix"][0] and "pod train-1 is on the node node2" in note["evidence"][-1]

    assert kubernetes.run(f"allclear bench all_reduce {PODS} -b 1M -e 1M").status == 0
    assert "VLLM_HOST_IP=10.244.2." in kubernetes.sh(f"allclear env {PODS} --node pod/train-1")
    assert "Nothing is left over" in kubernetes.sh(f"allclear clean {PODS}")
    job = "mkdir -p ~/job; cd ~/job; echo 'echo $RANK $(uname -n)' > job.sh; allclear run"
    out = kubernetes.sh(f"{job} pod/train-1 pod/train-0 --namespace team --sync . -- sh job.sh")
    assert sorted(out.splitlines()) == ["0 train-1", "1 train-0"]
    assert kubernetes.run(f"allclear run {PODS} -- sh -c 'exit 7'").status == 7

    shared = kubernetes.sh(f"allclear check {PODS} --redact --json --save /tmp/test-saved; cat /tmp/test-saved")
    assert not re.search(r"train-\d|\bteam\b", shared)


def test_pytorch_and_ray(kubernetes):
    start_pytorch_workers(kubernetes)
    run = f"cd tests/programs; allclear run {PODS}"
    assert kubernetes.sh(f"{run} -- torchrun fit.py").count("of 2 has learnt 2.0") == 2
    out = kubernetes.sh(f"{run} --ray -- python ray_job.py")
    assert sorted(line.split()[0] for line in out.splitlines()) == ["train-0", "train-1"]


def test_inspect_names_the_pod_and_the_line(kubernetes):
    start_pytorch_workers(kubernetes)
    kubernetes.sh(f"""mkdir -p ~/hang; cd ~/hang; echo {shlex.quote(HANG)} > hang.py
        allclear run {PODS} --sync . -- torchrun hang.py &> /tmp/test-out & echo $! > /tmp/test-pid""")
    kubernetes.until("[ $(grep -c joined /tmp/test-out) = 2 ]", seconds=200)
    report = kubernetes.run(f"allclear inspect {PODS} --json").report
    kubernetes.sh("kill $(cat /tmp/test-pid)")
    assert report["verdict"] == "broken", dict(report)
    stuck = finding_of(report, "rank-stuck")
    assert (stuck["ranks"], stuck["nodes"], stuck["location"]["line"]) == ([1], ["train-1"], 7)


def test_a_job_ends_with_a_controller_that_is_killed(kubernetes):
    start_workers(kubernetes)
    kubernetes.sh(f"allclear run {PODS} -- sleep 987 &>/dev/null & echo $! > /tmp/test-pid")
    kubernetes.until("lab-on node2 pgrep -xf 'sleep 987'")
    kubernetes.sh("kill -9 $(cat /tmp/test-pid)")
    kubernetes.until("! lab-on node2 pgrep -xf 'sleep 987'")


def test_two_pods_on_one_machines_network_stay_two(kubernetes):
    start_workers(kubernetes, hostNetwork=True)
    kubernetes.pod("train-2", "node2", hostNetwork=True)
    for hosts, ranks in ((PODS, 3), ("pod/train-1 pod/train-2 --namespace team", 2)):
        report = kubernetes.check(hosts)
        assert (report["verdict"], len(report["nodes"])) == ("clear", ranks), report
        assert report["measurements"][0]["ranks"] >= ranks
    out = kubernetes.sh(f"allclear run {PODS} -- sh -c 'echo $RANK $VLLM_HOST_IP'")
    assert sorted(out.splitlines()) == ["0 192.168.100.1", "1 192.168.100.2", "2 192.168.100.2"]


def test_a_filter_between_pods_with_a_sidecar(kubernetes):
    """The filter is what a network plug-in makes of a NetworkPolicy; the lab's plug-in ignores those."""
    start_workers(kubernetes, containers=[{"name": "istio-proxy", "image": IMAGE, "imagePullPolicy": "Never"}])
    kubernetes.on("node2", """nft add table inet pods
        nft add chain inet pods forward '{ type filter hook forward priority 0; }'
        nft add rule inet pods forward ip daddr 10.244.2.0/24 tcp flags syn drop""")
    report = kubernetes.check(PODS)
    kubernetes.on("node2", "nft delete table inet pods")
    fix = " ".join(finding_of(report, "firewall")["fix"])
    assert report["verdict"] == "broken" and "sudo" not in fix
    assert "istio-proxy" in fix and "kubectl -n team get networkpolicy" in fix


def test_an_rdma_resource_that_the_pod_doesnt_request(kubernetes):
    start_workers(kubernetes)

    def offer(count):
        amounts = {"rdma/ib": count}
        patch = shlex.quote(json.dumps({"status": {"capacity": amounts, "allocatable": amounts}}))
        kubernetes.sh(f"kubectl patch node node2 --subresource status --patch {patch}")

    offer("8")
    report = kubernetes.check(PODS)
    offer("0")
    assert (report["verdict"], report.faults) == ("degraded", [("rdma-device-missing", ["train-1"])])
    assert "rdma/ib: 1" in report["findings"][0]["fix"][0] and "IPC_LOCK" in report["findings"][0]["fix"][0]


def test_pods_that_cannot_be_entered(kubernetes):
    kubernetes.pod("train-0", "node1")
    kubernetes.pod("train-1", "node2", container={"image": "localhost/absent:1"}, wait=False)
    kubernetes.until("kubectl -n team get pod train-1 | grep -q ErrImageNeverPull")
    report = kubernetes.check(PODS)
    assert report.faults == [("ssh-unreachable", ["train-1"])]
    assert report["findings"][0]["evidence"][0] == "train-1: ErrImageNeverPull"
    assert report["findings"][0]["fix"][0].endswith("kubectl -n team describe pod train-1")

    for arguments, complaint in (("--pods app=train", "--namespace names another"), ("pod/absent", "not found"),
                                 (f"{PODS} --container other", "only main")):
        outcome = kubernetes.run(f"allclear check {arguments}")
        assert outcome.status == 2 and complaint in outcome.err

    kubernetes.sh("""kubectl -n team create role viewer --verb get,list --resource pods
        kubectl -n team create rolebinding viewer --role viewer --user visitor""")
    report = kubernetes.check("pod/train-0 --namespace team", env="KUBECONFIG=/run/kubernetes/visitor")
    assert report.faults == [("ssh-auth", ["train-0"])] and "pods/exec" in report["findings"][0]["fix"][0]


def test_the_guides_init_container_gates_a_job(kubernetes):
    """The lab has no service accounts, so the guide's role goes to a user, whose kubeconfig the pod gets."""
    start_workers(kubernetes)
    kubernetes.apply(from_guide(kubernetes, "Role"))
    kubernetes.sh("""kubectl -n team create rolebinding allclear --role allclear --user visitor
        KUBECONFIG=/run/kubernetes/visitor kubectl config view --raw > /run/kubernetes/gate
        KUBECONFIG=/run/kubernetes/gate kubectl config set-context --current --namespace team""")
    tools = os.environ["ALLCLEAR_KUBERNETES"]
    volumes, mounts = mounts_of(build=BUILD, tools=tools, config="/run/kubernetes")
    variables = {"PATH": f"/bin:{BUILD}:{tools}/bin", "KUBECONFIG": "/run/kubernetes/gate"}
    gate = {**from_guide(kubernetes, "Pod")["spec"]["initContainers"][0], "image": IMAGE, "imagePullPolicy": "Never",
            "volumeMounts": mounts, "env": [{"name": name, "value": value} for name, value in variables.items()]}

    def outcome_of(name):
        kubernetes.pod(name, "node1", container={"command": ["sh", "-c", "true"]}, wait=False, initContainers=[gate],
                       volumes=volumes, restartPolicy="Never", hostNetwork=True)
        phase = f"kubectl -n team get pod {name} -o jsonpath={{.status.phase}}"
        kubernetes.until(f"sleep 1; {phase} | grep -qE 'Succeeded|Failed'", seconds=200)
        return kubernetes.sh(phase), kubernetes.sh(f"kubectl -n team logs {name} -c allclear")

    phase, log = outcome_of("launcher-0")
    assert phase == "Succeeded" and "CLEAR" in log, log
    kubernetes.on("node2", "ip route replace blackhole 10.244.1.0/24")
    phase, log = outcome_of("launcher-1")
    kubernetes.on("node2", "ip route replace 10.244.1.0/24 via 192.168.100.1")
    assert phase == "Failed" and "BROKEN" in log, log
