"""A fault at a random moment of a check or a job. ALLCLEAR_SOAK_RUNS sets the number of seeds."""

import os
import random

import pytest
from harness import ROOT
from jobs import CONTROLLER, COUNT, assert_whole, start

SLOW = "use switch:3\nset */enp1s0f1np1 rate=200mbit"
AGENTS = "pgrep -f 'internal agen[t]$'"
# NODE is the victim.
FAULTS = {
    "kill-agent": f"lab-on NODE sh -c \"kill -KILL \\$({AGENTS} | shuf -n 1)\"",
    "kill-task": "lab-on NODE pkill -KILL -f '^allclear internal (survey|hear|stream|rank)'",
    "cut-fabric": "lab-on switch ip link set NODE.enp1s0f1np1 down",
    "cut-both": "lab-on switch sh -c 'ip link set NODE.enp1s0f1np1 down; ip link set NODE.enP7s7 down'",
    "freeze": "lab-on NODE bash -c 'kill -STOP -1'",
    "fill-tmp": "lab-on NODE sh -c 'mount -o remount,size=1m /tmp; cat /dev/zero > /tmp/test-full; true'",
    "garbage": "echo garbage NODE > /tmp/test-draft; mv /tmp/test-draft /tmp/test-spoil",
    "oversized": "echo oversized NODE > /tmp/test-draft; mv /tmp/test-draft /tmp/test-spoil",
}
LIMIT = 45
JOB = "sh -c 'setsid sleep 600 & sleep 2.5; touch /tmp/test-finished'"


@pytest.mark.parametrize("seed", range(int(os.environ.get("ALLCLEAR_SOAK_RUNS", 8))))
def test_no_hang_no_crash_no_leftover_and_no_false_clear(lab, seed):
    dice = random.Random(seed)
    fault = list(FAULTS)[seed % len(FAULTS)]
    victim = dice.choice(["node2", "node3"])
    is_check = dice.random() < 0.75
    cluster = lab(SLOW)
    spoiler = f"--exec 'python3 {ROOT}/tests/programs/spoiler.py {seed} lab-on {{host}}'"
    access = spoiler if fault in ("garbage", "oversized") else ""
    check = f"check $LAB_NODES {access} --json --timeout {LIMIT}"
    command = check if is_check else f"run $LAB_NODES {access} --lost-after 10 -- {JOB}"
    # The wait for ssh and for the agents' clean-up come on top of --timeout.
    outcome = cluster.run(f"""timeout -s KILL {LIMIT + 15} allclear {command} & controller=$!
        sleep {dice.uniform(0, 2.5):.2f}
        {FAULTS[fault].replace("NODE", victim)} 2> /dev/null
        wait $controller""")
    assert outcome.status in ((0, 1) if is_check else (0, 1, 255)), (fault, outcome)

    if is_check:
        report = outcome.report
        blamed = {node for _, nodes in report.faults for node in nodes}
        if report["verdict"] == "clear":
            proof = report["measurements"][0]
            assert (proof["ranks"], proof["wrong"], proof["network"]) == (3, 0, "fabric"), (fault, report)
            assert all(link["passed"] for link in report["links"]) and all(node["reached"] for node in report["nodes"])
        # Whoever is named, the victim is among them.
        assert not blamed or victim in blamed, (fault, victim, report)
    elif outcome.status == 0:
        assert all(cluster.on(node, "ls /tmp/test-finished") for node in cluster.nodes), (fault, outcome)

    cluster.on(victim, "kill -CONT -1; true")
    cluster.assert_nothing_left(seconds=30)


OUTAGES = {
    "management": ("lab-on switch ip link set NODE.enP7s7 down", "lab-on switch ip link set NODE.enP7s7 up"),
    "freeze": ("lab-on NODE bash -c 'kill -STOP -1'", "lab-on NODE bash -c 'kill -CONT -1'"),
    "controller": (f"kill -STOP {CONTROLLER}", f"kill -CONT {CONTROLLER}"),
    "logins": ("pkill -KILL -x ssh", "true"),
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("ALLCLEAR_SOAK_RUNS", 8)) // 2))
def test_a_job_survives_outages(lab, seed):
    dice = random.Random(seed)
    cluster = lab("switch:3")
    start(cluster, COUNT, dice.choice(["", "--mpi"]))
    for outage in (list(OUTAGES)[seed % len(OUTAGES)], dice.choice(list(OUTAGES))):
        fault, cure = OUTAGES[outage]
        script = f"sleep {dice.uniform(0, 1):.2f}; {fault}; sleep {dice.uniform(0, 14):.2f}; {cure}"
        cluster.run(script.replace("NODE", dice.choice(["node2", "node3"])))
    assert "lost" not in assert_whole(cluster).replace("--lost-after", "")
    cluster.assert_nothing_left(seconds=30)
