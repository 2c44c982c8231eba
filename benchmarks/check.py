#!/usr/bin/env python3
"""The cost of `allclear check`: wall time beside mpirun, the agent's memory, and the executable's size."""

import json
import os
import subprocess
import tempfile

from measuring import ALLCLEAR, in_lab, median_seconds, nodes, output_of, peak_resident_mib, show

RUNS = 11


def wall_time() -> None:
    check = [ALLCLEAR, "check", *nodes(), "--json"]
    proof = json.loads(output_of(*check))["measurements"][0]
    assert proof["network"] == "fabric" and proof["wrong"] == 0
    ours, theirs = median_seconds([check, ["mpirun", "-H", ",".join(nodes()), "true"]], RUNS)
    show(f"warm check of 2 nodes, {proof['bytes'] >> 20} MiB through {proof['library']}", f"{ours:.2f} s")
    show("mpirun -H node1,node2 true", f"{theirs:.2f} s")
    show("ratio", f"{ours / theirs:.1f}", "target: at most 5")


def agent_memory() -> None:
    peaks: dict[str, float] = {}
    with subprocess.Popen([ALLCLEAR, "check", *nodes()], stdout=subprocess.DEVNULL) as check:
        while check.poll() is None:
            for pid in output_of("lab-on", "node2", "sh", "-c", "pgrep -f 'internal agen[t]$' || true").split():
                peaks[pid] = max(peaks.get(pid, 0), peak_resident_mib(pid, "node2"))
    assert len(peaks) == 2
    show("agent, peak resident, both of its processes", f"{sum(peaks.values()):.1f} MiB", "target: under 32")


def size() -> None:
    with tempfile.NamedTemporaryFile() as stripped:
        output_of("strip", "-o", stripped.name, ALLCLEAR)
        show("stripped executable", f"{os.path.getsize(stripped.name) / 1e6:.2f} MB", "target: under 6")


if in_lab("use healthy", "check"):
    wall_time()
    agent_memory()
    size()
