"""Inside an allocation of a real Slurm."""

import re
import shlex

import pytest
from harness import ALLCLEAR, ROOT

SALLOC = "SLURM_CONF=$LAB_DIR/slurm/slurm.conf salloc --quiet"
# What a batch script for all tasks would have.
JOB = f"{SALLOC} -w 'node[2-4]' --ntasks-per-node 2 --cpus-per-task 2"


@pytest.fixture
def slurm(lab):
    def start(scenario="switch:4", gpus=0):
        cluster = lab(scenario)
        cluster.sh(f"SLURM_LAB_GPUS={gpus} tests/lab/slurm true")
        return cluster
    return start


def test_every_command_goes_through_srun(slurm, open_mpi):
    cluster = slurm()
    report = cluster.check("", env=f"{JOB} env SLURM_LABELIO=1")
    assert (report["verdict"], [node["name"] for node in report["nodes"]]) == ("clear", ["node2", "node3", "node4"])
    assert (report["measurements"][0]["engine"], report["measurements"][0]["network"]) == ("mpi", "fabric")
    assert report["nodes"][0]["survey"]["system"]["cpus"] >= 1
    places = cluster.sh(f"{JOB} allclear run -- sh -c 'echo $RANK $(hostname) $SLURM_PROCID'")
    assert sorted(places.splitlines()) == ["0 node2", "1 node3", "2 node4"]
    assert len(cluster.sh(f"{JOB} allclear run --mpi -- {open_mpi.all_gather}").splitlines()) == 3
    assert cluster.sh(f"""head -c 3000000 /dev/urandom > /tmp/test-in
                          {JOB} allclear run node3 -- cat < /tmp/test-in | cmp -n 3000000 - /tmp/test-in""") == ""
    assert "NCCL_SOCKET_IFNAME" in cluster.sh(f"{JOB} allclear env")
    assert "Nothing is left over" in cluster.sh(f"{JOB} allclear clean")
    assert "# Out of bounds values : 0 OK" in cluster.sh(f"{JOB} allclear bench all_gather -b 1M -e 1M --engine gloo")
    assert [cluster.logins(node) for node in cluster.nodes] == [0] * 4
    assert cluster.check("--ssh", env=JOB)["verdict"] == "clear" and cluster.logins("node2") == 1


def test_each_node_gets_all_its_gpus_however_they_were_asked_for(slurm):
    cluster = slurm("switch:2", gpus=4)
    for request, counts in (("--gpus=8", [4, 4]), ("--gpus=4", [1, 3]), ("--gres=gpu:2", [2, 2]),
                            ("--ntasks-per-node=4 --gpus-per-task=1", [4, 4]), ("-n5 --gpus-per-task=1", [1, 4])):
        out = cluster.sh(f"{SALLOC} -N2 {request} allclear run -- printenv CUDA_VISIBLE_DEVICES")
        assert sorted(len(line.split(",")) for line in out.splitlines()) == counts, request


def test_nothing_outlives_a_killed_controller(slurm):
    cluster = slurm()
    cluster.sh(f"{JOB} sh -c 'allclear run -- setsid -w sleep 1234; sleep 60' > /dev/null 2>&1 & sleep 0")
    cluster.until("lab-on node4 pgrep -fx 'sleep 1234'")
    cluster.sh("kill -KILL $(pgrep -f '^allclear run')")
    for node in cluster.nodes[1:]:
        cluster.until(f"! lab-on {node} pgrep -f '^sleep 1234|internal agen[t]'", seconds=30)


def test_the_nodes_to_exclude(slurm):
    cluster = slurm("use switch:4\nset */enp1s0f1np1 rate=400mbit\nset node3/enp1s0f1np1 rate=40mbit")
    outcome = cluster.run(f"{SALLOC} -N 4 allclear check --exclude-list")
    assert (outcome.status, outcome.out) == (1, "node3\n") and "link-slow" in outcome.err
    outcome = cluster.run(f"{SALLOC} -N 3 --exclude {outcome.out.strip()} allclear check --exclude-list")
    assert (outcome.status, outcome.out) == (0, ""), outcome.err


def test_a_prolog_checks_its_own_node_and_starts_no_step(alone):
    prolog = "SLURM_SCRIPT_CONTEXT=prolog_slurmd SLURM_JOB_ID=7 SLURM_JOB_NODELIST='a[1-2]'"
    report = alone(f"{prolog} allclear check --json").report
    assert (report["verdict"], len(report["nodes"])) == ("clear", 1)


def test_the_guides_prolog_drains_the_faulty_nodes_and_no_other(lab):
    guide = (ROOT / "docs/guides/slurm.md").read_text()
    prolog = re.search(r"```sh\n(#!/bin/sh\n.*?)```", guide, re.DOTALL)[1]
    prolog = prolog.replace("/usr/bin/allclear", "/tmp/test-allclear")
    cluster = lab("use switch:4\non switch ip link set node2.enp1s0f1np1 down")
    cluster.sh(f"printf %s {shlex.quote(prolog)} > $LAB_DIR/prolog; chmod +x $LAB_DIR/prolog")
    # On node4, allclear can't even start.
    for node in ("node1", "node2", "node3"):
        cluster.on(node, f"ln -s {ALLCLEAR} /tmp/test-allclear")
    cluster.sh("SLURM_LAB_PROLOG=$LAB_DIR/prolog tests/lab/slurm true")
    slurm = "export SLURM_CONF=$LAB_DIR/slurm/slurm.conf;"
    assert cluster.sh(f"{slurm} srun -w node3 hostname") == "node3\n"
    for node in ("node2", "node4"):
        cluster.sh(f"{slurm} sbatch --no-requeue -o /dev/null -w {node} --wrap true")
    cluster.until(f"{slurm} sinfo -h -t drain -o %N | grep -qxF 'node[2,4]'")
