"""inspect on PyTorch with NCCL, whose ranks spin while they wait, and run ahead of their GPU."""

import sys

import pytest
from holdups import TWO_NODES, Job, assert_recorder_is_read, inspect, start

# NCCL takes two ranks on one GPU only from different hosts.
NCCL = "export DEVICE=cuda NCCL_SOCKET_IFNAME=enp1s0f1np1 NCCL_HOSTID=$(hostname)"


@pytest.fixture(autouse=True)
def needs_pytorch(needs_gpu):
    pytest.importorskip("torch")


def looked_into(lab, job, directory):
    cluster = lab(TWO_NODES, visible=[directory])
    start(cluster, job, directory, sys.executable, prologue=NCCL)
    cluster.sh("sleep 2")
    return inspect(cluster, f"--save {directory}/saved.json")


@pytest.mark.parametrize("job, cause", [
    (Job("ddp", "loader", ranks=2), "rank-stuck"),
    (Job("torchrun", "extra", ranks=2), "collective-mismatch"),
    (Job("torchrun", "slow", ranks=2, culprit=0), "rank-slow"),
], ids=str)
def test_names_the_rank_and_the_line(lab, tmp_path, job, cause):
    report = looked_into(lab, job, tmp_path)
    found = [(each["cause"], each["ranks"], each["location"]["file"], each["location"]["line"])
             for each in report["findings"]]
    assert found == [(cause, [job.culprit], *job.line)], report["jobs"][0]["state"]


def test_a_stuck_rank_without_the_recorder(lab, tmp_path):
    job = Job("torchrun", "sleep", ranks=2, recorder=False)
    (finding,) = looked_into(lab, job, tmp_path)["findings"]
    assert (finding["cause"], finding["ranks"], finding["location"]["line"]) == ("rank-stuck", [1], job.line[1])


def test_nccl_is_asked_where_nothing_else_tells(lab, tmp_path):
    (finding,) = looked_into(lab, Job("torchrun", "extra", ranks=2, recorder=False), tmp_path)["findings"]
    assert finding["cause"] == "collective-mismatch" and "RAS" in " ".join(finding["evidence"])


def test_a_healthy_job(lab, tmp_path):
    report = looked_into(lab, Job("ddp", "none", ranks=2), tmp_path)
    assert (report["verdict"], report["jobs"][0]["state"]) == ("clear", "running"), report


def test_the_flight_recorder(lab, tmp_path):
    assert_recorder_is_read(lab("healthy", visible=[tmp_path]), sys.executable, tmp_path, "cuda")
