#!/usr/bin/env python3
"""How often `check` blames the right node, or none, on idle and on busy processors."""

import collections
import contextlib
import json
import os
import subprocess

from measuring import ALLCLEAR, in_lab, nodes, show

RUNS = 20


def count_outcomes(what: str, spinners: int) -> None:
    outcomes: collections.Counter[str] = collections.Counter()
    with contextlib.ExitStack() as stack:
        for _ in range(spinners):
            stack.callback(stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"])).kill)
        for _ in range(RUNS):
            report = json.loads(subprocess.run([ALLCLEAR, "check", *nodes(), "--json"], capture_output=True).stdout)
            faults = [[each["cause"], *each["nodes"]] for each in report["findings"] if each["severity"] != "note"]
            outcomes[" ".join(sum(faults, [report["verdict"]]))] += 1
    for outcome, count in outcomes.most_common():
        show(f"{what}: {outcome}", f"{count} of {RUNS}")


EVEN = "use switch:4\nset */enp1s0f1np1 rate=200mbit"
SCENARIOS = {name: f"use {name}" for name in ("healthy", "shared-wire", "bare", "switch:8", "slow-link")}
SCENARIOS |= {"even": EVEN, "60-percent": EVEN + "\nset node3/enp1s0f1np1 rate=120mbit"}

for scenario, text in SCENARIOS.items():
    if in_lab(text, scenario):
        count_outcomes(scenario, 0)
        if len(nodes()) > 2:
            count_outcomes(f"{scenario}, busy", 2 * (os.cpu_count() or 1))
