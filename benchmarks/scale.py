#!/usr/bin/env python3
"""How the cost of `check` grows: in the lab from 8 to 64 nodes, and on paper up to 4,096."""

import os
import resource
import statistics
import subprocess
import time
from pathlib import Path

from measuring import ALLCLEAR, ROOT, in_lab, is_wanted, nodes, output_of, show


def machine_seconds() -> float:
    user, nice, system, _, _, interrupts, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + interrupts + soft) / os.sysconf("SC_CLK_TCK")


def cost(hosts: list[str]) -> tuple[float, float, float]:
    """The controller with its ssh processes; the whole machine, which must be idle otherwise; wall time."""
    def clocks() -> list[float]:
        return [sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), machine_seconds(), time.monotonic()]

    before = clocks()
    output_of(ALLCLEAR, "check", *hosts, "--connect-timeout", "60")
    controller, machine, wall = (end - start for start, end in zip(before, clocks()))
    return controller, machine, wall


if in_lab("use switch:65", "lab"):
    # The first node is only the controller.
    sizes = [nodes()[1:9], nodes()[1:]]
    cost(sizes[1])
    small, large = ([statistics.median(each) for each in zip(*(cost(hosts) for _ in range(3)))] for hosts in sizes)
    for what, few, many in zip(("CPU of the controller", "CPU of all nodes too", "wall time"), small, large):
        show(f"{what}, 8 and 64 nodes", f"{few:.2f}, {many:.2f} s", f"ratio {many / few:.1f}")
if is_wanted("paper") and "LAB_NODES" not in os.environ:
    subprocess.run(["ninja", "-C", ROOT / "build", "scheduling_benchmark"], check=True)
    subprocess.run([ROOT / "build/scheduling_benchmark"], check=True)
    subprocess.run([ROOT / "build/unit_tests", "--gtest_brief=1", "--gtest_also_run_disabled_tests",
                    "--gtest_filter=SlowNodes.DISABLED_*"], check=True)
