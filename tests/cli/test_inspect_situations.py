"""inspect where ranks die or stop, links fail, memory is closed or libdw is absent; its outputs; run's use of it."""

import json
import os
import subprocess
import sys

import pytest
from emulated import reports
from harness import ALLCLEAR, ROOT
from holdups import GLOO, OPEN_MPI, PROGRAMS, TWO_NODES, Job, compiled, inspect, start
from sudo_password import PASSWORD, answering, require_password


def blamed(report):
    return [(each["cause"], each["ranks"], each["nodes"]) for each in report["findings"]]


def test_no_job_then_a_stopped_rank_then_a_cut_link(lab, tmp_path):
    cluster = lab("use switch:3\n", visible=[tmp_path])
    assert (inspect(cluster)["verdict"], inspect(cluster)["jobs"]) == ("unknown", [])
    start(cluster, Job("c-openmpi", "chatty", nodes=3), tmp_path)

    cluster.on("node2", "kill -STOP $(pgrep -x solver)")
    report = inspect(cluster, "--seconds 1")
    assert blamed(report) == [("rank-stuck", [1], ["node2"])] and "kill -CONT" in report["findings"][0]["fix"][0]
    assert cluster.on("node2", "ps -o stat= -C solver").startswith("T")

    cluster.on("node2", "kill -CONT $(pgrep -x solver)")
    cluster.sh("lab-on switch ip link set node3.enp1s0f1np1 down; sleep 2")
    report = inspect(cluster, "--seconds 1")
    assert [each["cause"] for each in report["findings"]] == ["link-down"] and "node3" in report["findings"][0]["nodes"]


def test_two_jobs_a_node_without_libdw_and_each_form_of_the_report(lab, here, tmp_path):
    cluster = lab(TWO_NODES + "hide node2 /usr/lib/*/libdw*\n", visible=[tmp_path])
    stuck = Job("c-openmpi", "sleep", ranks=2)
    for name, job in (("stuck", stuck), ("healthy", Job("mpi4py", "none", ranks=2))):
        (tmp_path / name).mkdir()
        start(cluster, job, tmp_path / name)
    report = inspect(cluster, f"--seconds 1 --save {tmp_path}/saved.json")
    assert {job["program"]: job["state"] for job in report["jobs"]} == {"solver": "hung", "solver.py": "running"}
    assert report["findings"][0]["location"]["line"] == stuck.line[1]
    assert here("allclear inspect --from saved.json --json").report == report

    shared = here("allclear inspect --from saved.json --redact --save shared.json --html page.html")
    assert shared.status == 1 and "Rank 1 on host2" in shared.out
    for text in (shared.out, (tmp_path / "shared.json").read_text(), (tmp_path / "page.html").read_text()):
        assert "node2" not in text and "192.168.100." not in text and "solver.c" in text

    watched = cluster.run("timeout 60 allclear inspect node1 --watch --seconds 1 | grep --max-count 2 -c 's, 20'")
    assert watched.out == "2\n"
    # One node alone shows who waits, and not for whom.
    assert cluster.run("allclear inspect node1 --seconds 1 --json").report["verdict"] == "unknown"
    assert not [each for each in cluster.leftovers("node2") if "allclear" in each]


def test_a_stored_inspection_opens(here):
    report = here(f"allclear inspect --from {ROOT}/tests/inspections/format-1.json --json").report
    assert blamed(report) == [("rank-stuck", [1], ["host2"])]
    assert report["findings"][0]["location"]["function"] == "__getitem__"
    outcome = here(f"allclear inspect --from {ROOT}/README.md")
    assert outcome.status == 2 and "not a saved inspection" in outcome.err


def test_a_call_that_a_stop_would_break_is_left_alone(lab, tmp_path):
    subprocess.run(["cc", "-O1", PROGRAMS / "poller.c", "-o", tmp_path / "poller"], check=True)
    cluster = lab("healthy", visible=[tmp_path])
    cluster.sh(f"RANK=0 WORLD_SIZE=1 setsid -f {tmp_path}/poller")
    cluster.sh(f"allclear inspect --seconds 2 --save {tmp_path}/saved.json || true")
    (rank,) = json.loads((tmp_path / "saved.json").read_text())["looks"][0]["ranks"]
    assert rank["stops"] == 0 and cluster.sh("pgrep -cx poller") == "1\n"


def test_run_names_a_hang_before_the_timeout_takes_the_evidence(lab, pytorch, tmp_path):
    cluster = lab(TWO_NODES, visible=[pytorch, tmp_path])
    script = f"{pytorch}/bin/python {PROGRAMS}/train.py extra 1 {tmp_path}"
    cluster.sh(f"set -m; {GLOO} TIMEOUT=40 allclear run $LAB_NODES -- {script} &> /tmp/test-out &")
    cluster.until("grep -q Fix: /tmp/test-out", seconds=120)
    out = " ".join(cluster.sh("cat /tmp/test-out").replace("allclear:", "").split())
    assert "is left running" in out and "collective-mismatch (observed)" in out and "train.py:" in out, out
    assert cluster.on("node2", "pgrep -cf 'train.p[y]'") == "1\n"


def test_under_yama_the_rank_is_named_and_root_sees_the_line(pytorch, tmp_path):
    """Root without the right to trace is an ordinary user to Yama. PyTorch takes minutes to load under emulation."""
    job = Job("c-openmpi", "sleep", ranks=2, nodes=1)
    directory = ALLCLEAR.parent / "programs/yama"
    directory.mkdir(parents=True, exist_ok=True)
    command = f"{OPEN_MPI} --mca pml ob1 --mca btl self,tcp -n 2 {compiled(job, directory)}"
    if "ALLCLEAR_ALL_JOBS" in os.environ:
        job = Job("torchrun", "sleep", ranks=2, nodes=1)
        command = f"env {GLOO} {pytorch}/bin/python -m torch.distributed.run --nproc-per-node 2 {PROGRAMS}/train.py"
    as_user = "setpriv --bounding-set=-sys_ptrace --inh-caps=-sys_ptrace"
    script = f"""echo 1 > /proc/sys/kernel/yama/ptrace_scope
        {as_user} setsid -f {command} sleep 1 /tmp &> /tmp/log
        until [ -e /tmp/ready-1 ]; do sleep 0.5; done; sleep 3
        {as_user} {ALLCLEAR} inspect --json"""
    closed, opened = reports("healthy", script, f"{ALLCLEAR} inspect --json", seconds=900)
    assert blamed(closed) == blamed(opened) == [("rank-stuck", [1], ["node1"])], (closed, opened)
    assert closed["findings"][0]["location"] is None and "--sudo" in closed["findings"][0]["fix"][0]
    assert opened["findings"][0]["location"]["line"] == job.line[1]


@pytest.mark.skipif(os.geteuid() != 0, reason="another user needs root")
def test_sudo_opens_another_users_job(lab, tmp_path):
    cluster = lab("healthy", visible=[tmp_path])
    cluster.sh(f"RANK=0 WORLD_SIZE=1 setsid -f {sys.executable} {PROGRAMS}/threads.py /tmp/test-up")
    cluster.until("test -e /tmp/test-up")
    cluster.sh("mount -t tmpfs -o mode=750 tmpfs /etc/sudoers.d; cp $(which allclear) /tmp/test-allclear")
    as_nobody = ("cd /; setpriv --reuid 65534 --regid 65534 --clear-groups"
                 " env HOME=/tmp /tmp/test-allclear inspect --seconds 1 --json")
    refused = cluster.run(f"{as_nobody} --sudo").report
    assert refused["jobs"] == [] and "only root" in refused["not_checked"][0]["what"]
    cluster.sh("echo 'nobody ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/test")
    (job,) = cluster.run(f"{as_nobody} --sudo").report["jobs"]
    assert "descend" in [frame["function"] for frame in job["ranks"][0]["stack"]]


@pytest.mark.skipif(os.geteuid() != 0, reason="another user needs root")
def test_sudos_password_is_asked_for_once_and_never_saved(lab, tmp_path):
    cluster = lab(TWO_NODES, visible=[tmp_path])
    stuck = Job("c-openmpi", "sleep", ranks=2)
    start(cluster, stuck, tmp_path)
    for node in cluster.nodes:
        require_password(cluster, node)
    look = "allclear inspect nobody@node1 nobody@node2 --seconds 1 --sudo --save /tmp/test-saved"
    refused = cluster.run(answering(look, "wrong")).out
    assert "only root" in refused and "solver.c" not in refused, refused
    out = cluster.run(answering(look, PASSWORD)).out
    assert out.count("Password") == 1 and f"solver.c:{stuck.line[1]}" in out, out
    assert PASSWORD not in out + cluster.sh("cat /tmp/test-saved")
