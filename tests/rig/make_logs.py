#!/usr/bin/python3
"""Runs real jobs with a planted fault in the lab, and keeps their logs in tests/cases/rig.

    make_logs.py PYTORCH-PREFIX RAY-PREFIX [CASE...]

The prefixes are conda environments: one with pytorch, and one with ray-core and py-spy.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAB = HERE.parent / "lab"
CASES = HERE.parent / "cases/rig"
TORCHRUN = "torchrun --nproc-per-node 3 --master-addr node1"
SRUN = "srun -N3 --label python train.py"
LONG = "--steps 900 --pause 1"
OPEN_MPI = "mpicc.openmpi -g solver.c -o solver && mpirun.openmpi -H node1,node2,node3"
MPICH = "mpicc.mpich -g solver.c -o solver && mpirun.mpich -n 3"
STARTED = "until grep -qs 'step 3' log; do sleep 0.2; done"
BY_NODE = ("for n in 0 1 2; do lab-on node$((n + 1)) torchrun --nnodes 3 --node-rank $n --master-addr node1 "
           "train.py {} & done; wait")


def batch(options, command, meanwhile=":"):
    return (f"sbatch -Q -N3 {options} -o log --open-mode=append --wrap '{command}'; {STARTED}; {meanwhile}; "
            "while squeue -h | grep -q .; do sleep 1; done")


def signalled(name):
    return f"set -m; {TORCHRUN} train.py none 0 {LONG} & {STARTED}; kill -{name} %1; wait"


# name: (command, cause, the culprit's rank, what the finding must quote)
JOBS = {
    "torchrun-healthy": (f"{TORCHRUN} train.py none 0", "healthy", None, None),
    "torchrun-handled": (f"{TORCHRUN} train.py handled 0", "healthy", None, None),
    "torchrun-restarted": ("torchrun --standalone --nproc-per-node 2 --max-restarts 1 train.py first-attempt 1",
                           "healthy", None, None),
    "torchrun-handled-then-bug": (f"{TORCHRUN} train.py handled-then-bug 2", "rank-died", 2, "TypeError"),
    "torchrun-key": (f"{TORCHRUN} train.py key 1", "rank-died", 1, "KeyError: 'input_ids'"),
    "torchrun-worker": (f"{TORCHRUN} train.py worker 2", "rank-died", 2, "KeyError: 'input_ids'"),
    "torchrun-chained": (f"{TORCHRUN} --tee 3 train.py chained 1", "rank-died", 1, "manifest is unreadable"),
    "torchrun-shape": (f"{TORCHRUN} train.py shape 0", "rank-died", 0, "shapes cannot be multiplied"),
    "torchrun-own-import": (f"{TORCHRUN} train.py own-import 1", "rank-died", 1, "open_archive"),
    "torchrun-no-module": (f"{TORCHRUN} train.py no-module 2", "library-missing", 2, "flash_attn"),
    "torchrun-flag": (f"{TORCHRUN} train.py none 0 --warmup 9", "rank-died", None, "unrecognized arguments"),
    "torchrun-segv": (f"{TORCHRUN} train.py segv 2", "rank-died", 2, "-11"),
    "torchrun-kill": (f"{TORCHRUN} train.py kill 1", "rank-died", 1, "-9"),
    "torchrun-exit": (f"{TORCHRUN} train.py exit 1", "rank-died", 1, "exitcode"),
    "torchrun-memory": (f"{TORCHRUN} train.py memory 1", "host-out-of-memory", 1, "allocate"),
    "torchrun-disk": (f"{TORCHRUN} train.py disk 0", "disk-full", 0, "No space left"),
    "torchrun-loader": (f"{TORCHRUN} train.py loader 1", "rank-stuck", 1, "Timed out"),
    "torchrun-broadcast": (f"TORCH_DISTRIBUTED_DEBUG=DETAIL {TORCHRUN} train.py broadcast 2",
                           "collective-mismatch", 2, "BROADCAST"),
    "torchrun-interface": (f"GLOO_SOCKET_IFNAME=ib0 {TORCHRUN} train.py none 0", "interface-unknown", None, "ib0"),
    "torchrun-port": (f"python -m http.server 29500 >/dev/null 2>&1 & sleep 2; {TORCHRUN} --master-port 29500 "
                      "train.py none 0", "port-in-use", None, "in use"),
    "torchrun-interrupt": (signalled("INT"), "job-cancelled", None, None),
    "torchrun-hangup": (signalled("HUP"), "job-cancelled", None, None),
    "nodes-assertion": (BY_NODE.format("assertion 2"), "rank-died", 2, "not finite"),
    "nodes-segv": (BY_NODE.format("segv 1"), "rank-died", 1, "-11"),
    "srun-healthy": (f"{SRUN} none 0", "healthy", None, None),
    "srun-key": (f"{SRUN} key 2", "rank-died", 2, "KeyError"),
    "srun-segv": (f"{SRUN} segv 1", "rank-died", 1, "Segmentation fault"),
    "srun-loader": ("srun -N3 --label --kill-on-bad-exit python train.py loader 2", "rank-stuck", 2, "Timed out"),
    "srun-absent": ("SLURM_NTASKS=3 WORLD_SIZE=3 srun -n2 python train.py none 0", "rank-missing", None, "2/3"),
    "sbatch-time-limit": (batch("-t 1", f"{SRUN} none 0 {LONG}"), "time-limit", None, "TIME LIMIT"),
    "sbatch-cancelled": (batch("", f"{SRUN} none 0 {LONG}", "scancel 1"), "job-cancelled", None, "CANCELLED"),
    "sbatch-node-down": (batch("--no-requeue", f"{SRUN} none 0 {LONG}",
                               "scontrol update nodename=node3 state=down reason=test"), "node-failed", None, None),
    "openmpi-healthy": (f"{OPEN_MPI} ./solver none 0", "healthy", None, None),
    "openmpi-segv": (f"{OPEN_MPI} ./solver segv 2", "rank-died", 2, "Segmentation fault"),
    "openmpi-abort": (f"{OPEN_MPI} ./solver abort 1", "rank-died", 1, "mesh.dat"),
    "openmpi-assertion": (f"{OPEN_MPI} --tag-output ./solver assertion 1", "rank-died", 1, "Assertion"),
    "openmpi-exit": (f"{OPEN_MPI} ./solver exit 2", "rank-died", 2, None),
    "openmpi-size": (f"{OPEN_MPI} ./solver size 1", "collective-mismatch", None, "TRUNCATE"),
    "mpich-healthy": (f"{MPICH} ./solver none 0", "healthy", None, None),
    "mpich-abort": (f"{MPICH} ./solver abort 2", "rank-died", 2, "mesh.dat"),
    "mpich-assertion": (f"{MPICH} -prepend-rank ./solver assertion 1", "rank-died", 1, "Assertion"),
    "mpich-size": (f"{MPICH} ./solver size 2", "collective-mismatch", None, "truncated"),
    "ray-healthy": ("$RAY/bin/python actors.py none", "healthy", None, None),
    "ray-exception": ("$RAY/bin/python actors.py exception", "rank-died", None, "ZeroDivisionError"),
    "ray-segv": ("$RAY/bin/python actors.py segv", "rank-died", None, "SIGSEGV"),
    # These keep what they leave in dumps/, and not their log.
    "recorder-pickle-dumps": (f"{TORCHRUN} train.py stuck 1 --record dumps/trace_rank_", "rank-stuck", 1, None),
    "recorder-json-dumps": (f"{TORCHRUN} train.py stuck 2 --record dumps/rank.json", "rank-stuck", 2, None),
    "py-spy-dumps": (f"{TORCHRUN} train.py loader 1 --timeout 600 & {STARTED}; sleep 2; for pid in $(pgrep -P $!); do "
                     "$RAY/bin/py-spy dump --pid $pid "
                     ">dumps/rank$(grep -z ^RANK= /proc/$pid/environ | tr -dc 0-9).txt; done",
                     "rank-stuck", 1, "shards.py"),
}


def run(name, command, pytorch, ray):
    with tempfile.TemporaryDirectory() as temporary:
        job = Path(temporary) / "job"
        shutil.copytree(HERE, job)
        (job / "dumps").mkdir()
        slurm = [str(LAB / "slurm")] if name.startswith(("srun", "sbatch")) else []
        environment = dict(os.environ, PATH=f"{pytorch}/bin:{os.environ['PATH']}", RAY=ray, LAB_BIND=f"{pytorch}:{ray}",
                           MASTER_ADDR="node1", MASTER_PORT="29500", RAY_USAGE_STATS_ENABLED="0")
        subprocess.run([sys.executable, LAB / "lab", "switch:3", "--", *slurm, "timeout", "240", "bash", "-c",
                        f"exec >>log 2>&1 </dev/null; {command}"], cwd=job, env=environment, check=False)

        # A pickle holds the length of each path, so the stand-in is padded to the same.
        def anonymous(data):
            for path, stand_in in ((pytorch, "/opt/envs/train"), (ray, "/opt/envs/ray"), (str(job), "/home/ml/job")):
                padded = stand_in.ljust(len(path), "_")[:len(path)] if data.startswith(b"\x80") else stand_in
                data = data.replace(path.encode(), padded.encode())
            return data

        if name.endswith("-dumps"):
            (CASES / name).mkdir(exist_ok=True)
            for dump in (job / "dumps").iterdir():
                (CASES / name / dump.name).write_bytes(anonymous(dump.read_bytes()))
        else:
            (CASES / f"{name}.log").write_bytes(anonymous((job / "log").read_bytes()))


def index_entry(name, cause, rank, quote):
    entry = {"log": name if name.endswith("-dumps") else f"{name}.log", "cause": cause, "also": [], "confirmed": True,
             "decidable": True, "rank": rank, "quote": quote, "verdict": "clear" if cause == "healthy" else "broken"}
    return {key: value for key, value in entry.items() if value is not None}


def main(pytorch, ray, *chosen):
    CASES.mkdir(exist_ok=True)
    entries = [json.dumps(index_entry(name, *job[1:])) for name, job in JOBS.items()]
    (CASES / "index.json").write_text("[\n" + ",\n".join(entries) + "\n]\n")
    for name in chosen or JOBS:
        print(name, flush=True)
        run(name, JOBS[name][0], pytorch, ray)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
