"""Runs commands on the two emulated machines of softroce, which have a kernel of their own."""

import json
import subprocess

from harness import ALLCLEAR, ROOT, Report, clean_environment

CHECK = f"{ALLCLEAR} check node1 node2 --json --engine gloo --mpirun none --connect-timeout 120"


def reports(scenario, *commands, seconds=600):
    """Each command prints one report. A boot is slow, so they share one."""
    outcome = subprocess.run([ROOT / "tests/lab/softroce", scenario, "--", "bash", "-c", "\necho @\n".join(commands)],
                             capture_output=True, text=True, cwd=ROOT,
                             env={**clean_environment(), "SOFTROCE_TIMEOUT": str(seconds)})
    assert outcome.returncode in (0, 1), outcome
    print(outcome.stderr)
    return [Report(json.loads(text)) for text in outcome.stdout.split("@\n")]
