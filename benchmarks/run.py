#!/usr/bin/env python3
"""The cost of `allclear run`: start-up beside pdsh, output beside plain ssh, and how soon a lost node is noticed."""

import subprocess
import time

from measuring import ALLCLEAR, in_lab, median_seconds, nodes, output_of, peak_resident_mib, show

GIGABYTE_OF_LINES = "yes $(printf %099d 0) | head -c 1000000000"


def start_up() -> None:
    pdsh = ["pdsh", "-R", "ssh", "-w", ",".join(nodes()), "true"]
    ours, theirs = median_seconds([[ALLCLEAR, "run", *nodes(), "--", "true"], pdsh], 5)
    show("run -- true on 64 nodes, warm", f"{ours:.2f} s")
    show("pdsh true", f"{theirs:.2f} s")
    show("ratio", f"{ours / theirs:.2f}", "target: at most 1.2")


def relay() -> None:
    run = [ALLCLEAR, "run", "node2", "--", "sh", "-c", GIGABYTE_OF_LINES]
    counted = ["sh", "-c", 'test $("$@" | wc -c) = 1000000000', "sh"]
    ours, theirs = median_seconds([[*counted, *run], [*counted, "ssh", "node2", GIGABYTE_OF_LINES]], 3)
    show("1 GB of a rank's output", f"{1000 / ours:.0f} MB/s")
    show("the same through plain ssh", f"{1000 / theirs:.0f} MB/s")
    show("ratio", f"{theirs / ours:.2f}", "target: at least 0.5")
    peak = 0.0
    with subprocess.Popen(run, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            peak = max(peak, peak_resident_mib(str(job.pid), "node1"))
    show("the controller meanwhile, peak resident", f"{peak:.1f} MiB", "target: bounded")


def lost_node() -> None:
    command = [ALLCLEAR, "run", *nodes(), "--", "sh", "-c", "echo up; sleep 600"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        assert job.stdout is not None and job.stdout.read(6) == b"up\nup\n"
        output_of("lab-on", "switch", "ip", "link", "set", "node2.enP7s7", "down")
        start = time.monotonic()
        assert job.stderr is not None and any(b"node2" in line for line in job.stderr)
        show("from a cut link until run names the node", f"{time.monotonic() - start:.1f} s", "target: at most 15")
        job.kill()


if in_lab("use switch:64", "start-up"):
    start_up()
if in_lab("use healthy\nset */enP7s7 rate=none", "output"):
    relay()
    lost_node()
