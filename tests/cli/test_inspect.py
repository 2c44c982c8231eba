"""inspect on real jobs that it didn't start. ALLCLEAR_ALL_JOBS=1 adds many more than CI has time for."""

import os

import pytest
from holdups import TWO_NODES, Job, inspect, start

STUCK, MISMATCH, SLOW = "rank-stuck", "collective-mismatch", "rank-slow"
# The job, its cause, and words of the finding.
FAULTY = [
    (Job("ddp", "worker", ranks=2), STUCK, "in its data loader"),
    (Job("torchrun", "extra", ranks=2), MISMATCH, "called broadcast of 4 elements"),
    (Job("spawn", "slow", nodes=1, ranks=2, culprit=0), SLOW, "late by"),
    (Job("c-openmpi", "sleep"), STUCK, "MPI_Allreduce"),
    (Job("c-mpich", "uneven", ranks=2, nodes=1), MISMATCH, "MPI_Finalize"),
    (Job("fortran-openmpi", "sends", ranks=2), MISMATCH, "MPI_Send"),
    (Job("mpi4py", "extra", nodes=1), MISMATCH, "MPI_Barrier"),
]
MORE_FAULTY = [
    (Job("torchrun", "sleep", ranks=8, culprit=5), STUCK, "asleep"),
    (Job("torchrun", "extra", recorder=False), MISMATCH, "waits in broadcast"),
    (Job("ddp", "uneven", ranks=2, recorder=False), MISMATCH, "waits in barrier"),
    (Job("ddp", "slow", recorder=False), SLOW, "waits"),
    (Job("torchrun", "monitored", ranks=2), STUCK, "asleep"),
    (Job("torchrun", "loader"), STUCK, "asleep in its data loader"),
    (Job("ddp", "lock", culprit=0), STUCK, "waiting for a lock"),
    (Job("torchrun", "loop", ranks=2), STUCK, "busy"),
    (Job("torchrun", "fifo", ranks=2, culprit=0), STUCK, "/shard"),
    (Job("torchrun", "flock", ranks=2), STUCK, "a lock on"),
    (Job("torchrun", "build", ranks=2), STUCK, "lock file of a build"),
    (Job("torchrun", "exception", ranks=2), STUCK, "KeyError: label, raised at train.py"),
    (Job("ddp", "uneven", ranks=4, culprit=2), MISMATCH, "called barrier"),
    (Job("torchrun", "uneven", ranks=2, culprit=0), MISMATCH, "called barrier"),
    (Job("torchrun", "sends", ranks=2), MISMATCH, "blocking send"),
    (Job("ddp", "slow", ranks=4, culprit=3), SLOW, "sleeps"),
    (Job("torchrun", "slow-loader"), SLOW, "data loader"),
    (Job("torchrun", "slow-compute", ranks=2), SLOW, "computes"),
    (Job("srun", "sleep", ranks=4, culprit=2), STUCK, "asleep"),
    (Job("ray", "lock", nodes=1, culprit=2), STUCK, "waiting for a lock"),
    (Job("mpi4py", "sleep", ranks=4), STUCK, "MPI_Allreduce"),
    (Job("mpi4py", "slow"), SLOW, "sleeps"),
    (Job("mpi4py", "exception", ranks=2), STUCK, "KeyError"),
    (Job("c-openmpi", "loop", ranks=4, nodes=1), STUCK, "busy"),
    (Job("c-openmpi", "extra", ranks=8, culprit=6), MISMATCH, "MPI_Barrier"),
    (Job("c-openmpi", "uneven", ranks=4), MISMATCH, "MPI_Finalize"),
    (Job("c-openmpi", "slow-compute", ranks=2), SLOW, "computes"),
    (Job("c-mpich", "sleep", ranks=4, culprit=3), STUCK, "MPI_Allreduce"),
    (Job("c-mpich", "sends", ranks=2), MISMATCH, "MPI_Send"),
    (Job("c-mpich", "slow", ranks=2, nodes=1), SLOW, "sleeps"),
    (Job("fortran-mpich", "sleep"), STUCK, "MPI_Allreduce"),
    (Job("fortran-openmpi", "extra"), MISMATCH, "MPI_Barrier"),
]
HEALTHY = [
    (Job("torchrun", "checkpoint", ranks=2, culprit=0), "running"),
    (Job("c-openmpi", "chatty", ranks=2, nodes=1), "running"),
    (Job("c-mpich", "none", ranks=2), "running"),
]
MORE_HEALTHY = [
    (Job("ddp", "none", ranks=4), "running"),
    (Job("torchrun", "none", ranks=2), "running"),
    (Job("ddp", "none", recorder=False), "running"),
    (Job("torchrun", "evaluation", ranks=2, culprit=0), "running"),
    (Job("torchrun", "server"), "idle"),
    (Job("torchrun", "idle", ranks=2), "idle"),
    (Job("torchrun", "late"), "starting"),
    (Job("mpi4py", "none"), "running"),
    (Job("c-openmpi", "none", ranks=5), "running"),
    (Job("c-mpich", "chatty", ranks=2, nodes=1), "running"),
    (Job("fortran-openmpi", "none", ranks=4), "running"),
]
ALL = "ALLCLEAR_ALL_JOBS" in os.environ
LOOKS = 8 if ALL else 1


def named(cases):
    return [pytest.param(*case, id=str(case[0])) for case in cases]


@pytest.fixture
def running(lab, pytorch, tmp_path):
    def begin(job):
        cluster = lab(TWO_NODES, visible=[pytorch, tmp_path])
        if job.program == "srun":
            cluster.sh("tests/lab/slurm true")
        start(cluster, job, tmp_path, pytorch / "bin/python")
        cluster.sh("sleep 1")
        return cluster

    return begin


@pytest.mark.parametrize("job, cause, words", named(FAULTY + MORE_FAULTY * ALL))
def test_names_the_rank_the_cause_and_the_line(running, tmp_path, job, cause, words):
    report = inspect(running(job), f"--save {tmp_path}/saved.json")
    culprits = [0, 1] if job.fault == "sends" else [job.culprit]
    assert [(each["cause"], each["ranks"]) for each in report["findings"]] == [(cause, culprits)], report["jobs"]
    (finding,), (found,) = report["findings"], report["jobs"]
    location = finding["location"] and (finding["location"]["file"], finding["location"]["line"])
    assert location == job.line, report
    assert words in " ".join([finding["summary"], *finding["evidence"]]), report
    assert finding["nodes"] == sorted({job.node_of(rank) for rank in culprits})
    assert (report["verdict"], found["state"]) == (("degraded", "slow") if cause == SLOW else ("broken", "hung"))
    places = [(rank["rank"], rank["node"]) for rank in found["ranks"]]
    assert places == [(rank, job.node_of(rank)) for rank in range(job.ranks)]
    assert report["not_checked"] == []


@pytest.mark.parametrize("job, state", named(HEALTHY + MORE_HEALTHY * ALL))
def test_blames_nobody_in_a_healthy_job(running, tmp_path, job, state):
    cluster = running(job)
    for _ in range(LOOKS):
        report = inspect(cluster, f"--save {tmp_path}/saved.json")
        assert (report["verdict"], report["findings"]) == ("clear", []), report
        assert [(found["state"], len(found["ranks"])) for found in report["jobs"]] == [(state, job.ranks)]
