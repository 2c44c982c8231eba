#!/usr/bin/env python3
"""The cost of `allclear inspect`: its time beside py-spy's, what it takes from a job, and its growth on the model.

ALLCLEAR_PYTORCH names an environment with PyTorch, and PY_SPY the path of py-spy. LOOKS and LOOK_SECONDS say how
often, and for how long, a running job is looked at.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import ALLCLEAR, ROOT, in_lab, is_wanted, median_seconds, nodes, output_of, show

PROGRAMS = ROOT / "tests/programs/holdups"
INTERFACE = "enp1s0f1np1"


def ranks_seen() -> list[dict[str, str]]:
    report = subprocess.run([ALLCLEAR, "inspect", *nodes(), "--json"], stdout=subprocess.PIPE, text=True).stdout
    ranks: list[dict[str, str]] = json.loads(report)["jobs"][0]["ranks"]
    return ranks


def beside_py_spy() -> None:
    python = os.environ["ALLCLEAR_PYTORCH"] + "/bin/python"
    for number, node in enumerate(nodes()):
        torchrun = f"{python} -m torch.distributed.run --nnodes 2 --node-rank {number} --nproc-per-node 4"
        job = f"{torchrun} --master-addr node1 {PROGRAMS}/train.py sleep 5 /tmp"
        output_of("ssh", node, f"GLOO_SOCKET_IFNAME={INTERFACE} PYTHONDONTWRITEBYTECODE=1 setsid -f {job} &> /dev/null")
    while not Path("/tmp/ready-0").exists():
        time.sleep(1)
    ranks = ranks_seen()
    assert len(ranks) == 8

    def py_spy(options: str) -> list[str]:
        dumps = [f"ssh {rank['node']} {os.environ['PY_SPY']} dump {options} --pid {rank['pid']}" for rank in ranks]
        return ["sh", "-ec", "; ".join(dumps)]

    ours = ["sh", "-c", f"! {ALLCLEAR} inspect {' '.join(nodes())}"]
    times = median_seconds([ours, py_spy("--nonblocking"), py_spy("--native")], 3)
    show("inspect on 8 ranks of PyTorch", f"{times[0]:.2f} s", "target: under 5")
    show("py-spy dump --nonblocking of each, over ssh", f"{times[1]:.2f} s")
    show("py-spy dump --native of each, over ssh", f"{times[2]:.2f} s")


def disturbance() -> None:
    """Looks and pauses take turns, so that both see the same machine."""
    directory = Path(tempfile.mkdtemp())
    output_of("mpicc.openmpi", "-O2", "-g", str(ROOT / "benchmarks/steps.c"), "-o", str(directory / "steps"))
    log = directory / "log"
    steps: dict[bool, list[float]] = {True: [], False: []}
    stops = []
    saved = directory / "saved"
    seconds = os.environ.get("LOOK_SECONDS", "3")
    look = [ALLCLEAR, "inspect", "--seconds", seconds, "--save", str(saved)]
    blamed = 0
    mpirun = ["mpirun.openmpi", "-n", "2", str(directory / "steps"), str(log)]
    with subprocess.Popen(mpirun, stdin=subprocess.DEVNULL) as job:
        time.sleep(2)
        for _ in range(int(os.environ.get("LOOKS", 20))):
            for is_looked_at in (True, False):
                before, start = log.stat().st_size, time.monotonic()
                blamed += subprocess.call(look if is_looked_at else ["sleep", seconds], stdout=subprocess.DEVNULL)
                steps[is_looked_at].append((log.stat().st_size - before) / (time.monotonic() - start))
            stops += [rank["longest_stop_seconds"] for rank in json.loads(saved.read_text())["looks"][0]["ranks"]]
        assert job.poll() is None, "the job got a wrong sum"
        job.terminate()
    loss = 1 - statistics.median(steps[True]) / statistics.median(steps[False])
    show("speed that an MPI job of two ranks loses during a look", f"{100 * loss:.2f}%", "target: at most 1")
    show("looks that didn't say clear", f"{blamed} of {len(steps[True])}", "target: 0")
    show("longest stop of a thread", f"{1e6 * max(stops):.0f} us", "target: under 1000")


def model() -> None:
    output_of("cmake", "--build", str(ROOT / "build"), "--target", "inspecting_benchmark")
    for ranks in (2048, 8192, 32768):
        *report, seconds = output_of(str(ROOT / "build/inspecting_benchmark"), str(ranks)).splitlines()
        show(f"judging and reporting {ranks} ranks", f"{float(seconds):.2f} s, {len(report)} lines")


if in_lab("use switch:2", "time"):
    beside_py_spy()
if in_lab("use healthy", "disturbance"):
    disturbance()
if is_wanted("model") and "LAB_NODES" not in os.environ:
    model()
