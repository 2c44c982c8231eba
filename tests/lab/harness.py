"""Drives a lab from outside, one shell script after another."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ALLCLEAR_BUILD", ROOT / "build"))
ALLCLEAR = BUILD / "allclear"
MIB = 1 << 20
SCRIPT_SECONDS = 240
# Whatever a node runs when nothing of ours is there.
RESIDENTS = {"init", "sshd", "ps", "harness"}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def report(self):
        try:
            return Report(json.loads(self.out))
        except ValueError:
            raise AssertionError(f"no JSON: {self}") from None


class Report(dict):
    """The object of --json, with short ways to ask the usual questions."""

    @property
    def faults(self):
        return [(f["cause"], f["nodes"]) for f in self["findings"] if f["severity"] != "note"]

    def segments(self, role):
        return {
            frozenset(f"{port['node']}/{port['interface']}" for port in segment["ports"])
            for segment in self["segments"]
            if segment["role"] == role
        }

    def env(self, node):
        return next(each["env"] for each in self["nodes"] if each["name"] == node)

    def __repr__(self):
        return json.dumps({key: self[key] for key in ("verdict", "findings", "measurements")}, indent=1)


def results_in(output, scenario):
    """An MPI job's lines. Recent UCX refuses link-local addresses and says so; Open MPI then uses its own TCP."""
    return sorted(line for line in output.splitlines() if scenario != "linklocal" or "UCX  WARN" not in line)


def without_progress(text):
    """A step that takes long says so on stderr, and on a busy machine any may."""
    return re.sub(r"^allclear: .*\.\.\.\n", "", text, flags=re.MULTILINE)


def clean_environment():
    """No settings of the developer's own MPI or NCCL, and no secrets, which `run` would name."""
    kept = ("PATH", "HOME", "USER", "LOGNAME", "TERM", "CI", "ALLCLEAR_", "LD_LIBRARY_PATH", "CUDA_", "PYTHON", "ASAN_")
    environment = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    # Nor the developer's own hosts. The lab drops XDG_CONFIG_HOME again, as each node has its own home.
    environment.pop("ALLCLEAR_HOSTS", None)
    return {**environment, "PATH": f"{BUILD}:{environment['PATH']}", "LC_ALL": "C.UTF-8",
            "XDG_CONFIG_HOME": f"{BUILD}/test-config"}


def run_here(script, **more):
    """Runs a script on this machine, or on the first node when called by serve()."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        status = subprocess.call(
            ["bash", "-c", script], stdin=subprocess.DEVNULL, stdout=out, stderr=err,
            timeout=SCRIPT_SECONDS, **more,
        )
        out.seek(0)
        err.seek(0)
        return Outcome(status, out.read().decode(errors="replace"), err.read().decode(errors="replace"))


class Lab:
    """A scenario by name, or the text of one."""

    def __init__(self, scenario, user=False, visible=()):
        self.shown = [ROOT, BUILD, *map(Path, visible)]
        self.file = tempfile.NamedTemporaryFile("w", suffix=".lab")
        self.file.write(scenario)
        self.file.flush()
        choice = ["--scenario-file", self.file.name] if " " in scenario else [scenario]
        command = [ROOT / "tests/lab/lab", *(["--user"] if user else []), *choice]
        self.process = subprocess.Popen(
            [sys.executable, *command, "--", sys.executable, __file__],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT,
            env={**clean_environment(), "LAB_BIND": ":".join(map(str, [BUILD, *visible]))},
        )
        self.nodes = [host.split(":")[0] for host in self.sh("echo $LAB_NODES").split()]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.file.close()

    def run(self, script, with_progress=False):
        print(json.dumps(script), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"the lab ended during: {script}"
        outcome = Outcome(**json.loads(answer))
        return outcome if with_progress else replace(outcome, err=without_progress(outcome.err))

    def sh(self, script):
        outcome = self.run(script)
        assert outcome.status == 0, f"{script}: {outcome}"
        return outcome.out

    def on(self, node, script):
        return self.sh(f"lab-on {node} bash -c {shlex.quote(script)}")

    def check(self, arguments="$LAB_NODES", env=""):
        outcome = self.run(f"{env} allclear check {arguments} --json")
        report = outcome.report
        assert outcome.status == (0 if report["verdict"] in ("clear", "usable") else 1)
        return report

    def until(self, condition, seconds=60):
        """Waits for a shell condition. If that is in vain, the failure shows what a background job has printed."""
        loop = shlex.quote(f"until {condition}; do sleep 0.02; done")
        self.sh(f"timeout {seconds} bash -c {loop} || {{ tail -c 2000 /tmp/test-out; false; }}")

    def logins(self, node):
        return self.sh(f"cat $LAB_DIR/{node}/sshd.log").count("Accepted publickey")

    def sent(self, node, interface):
        return int(self.on(node, f"cat /sys/class/net/{interface}/statistics/tx_bytes"))

    def leftovers(self, node):
        """The processes, listening ports and temporary files that the lab didn't make."""
        rows = [row.split(None, 3) for row in self.sh(f"lab-on {node} ps -eo stat=,comm=,pid=,args=").splitlines()]
        found = [row[3] for row in rows if row[1] not in RESIDENTS and "lab-on" not in row[3] and row[0][0] != "Z"]
        found += [row for row in self.on(node, "ss -Hlntup").splitlines() if "sshd" not in row]
        files = self.on(node, "find /tmp /dev/shm -mindepth 1 -maxdepth 1 ! -name 'test-*'").splitlines()
        return found + [each for each in files if not any(path.is_relative_to(each) for path in self.shown)]

    def assert_nothing_left(self, nodes=None, seconds=0):
        for node in nodes or self.nodes:
            for _ in range(seconds * 5):
                if not self.leftovers(node):
                    break
                self.sh("sleep 0.2")
            left = self.leftovers(node)
            assert left == [], (node, left)


def serve():
    Path("/proc/self/comm").write_text("harness")
    for line in sys.stdin:
        print(json.dumps(vars(run_here(json.loads(line)))), flush=True)


if __name__ == "__main__":
    serve()
