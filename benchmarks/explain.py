#!/usr/bin/env python3
"""The cost of `allclear explain`, beside ripgrep's search for the same literals. Needs rg, time and 1 GB of /tmp."""

import random
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Callable

from measuring import ALLCLEAR, ROOT, median_seconds, output_of, show

MEGABYTE = 10**6
CASES = ROOT / "tests/cases"
DICE = random.Random(1)
START_UP = [line for line in (CASES / "gpu/g001.log").read_text().splitlines() if "NCCL INFO" in line]
FAILURES = [line for log in sorted(CASES.glob("*/*.log")) for line in log.read_text().splitlines()
            if any(word in line for word in ("WARN", "ERROR", "rror", "failed", "timeout"))]


def routine_line() -> str:
    """A job of 64 nodes that trains, with NCCL_DEBUG=INFO."""
    rank, step, kind = DICE.randrange(512), DICE.randrange(10**5), DICE.random()
    if kind < 0.15:
        return DICE.choice(START_UP).replace("gpu01", f"gpu{rank // 8:02}")
    if kind < 0.5:
        return (f"gpu{rank // 8:02}:{rank + 700}:{rank + 900} [{rank % 8}] NCCL INFO AllReduce: opCount {step:x} "
                f"sendbuff 0x7f{DICE.getrandbits(40):x} count {DICE.getrandbits(24)} datatype 7 op 0 [nranks=512]")
    if kind < 0.85:
        return (f"[rank{rank}]: 2025-03-11 14:02:{step % 60:02},441 INFO step {step} loss {DICE.random():.4f} "
                f"lr 1.9e-04 grad_norm {DICE.random():.3f} tokens/s {DICE.randrange(10**6)}")
    return f"\x1b[32mEpoch 4\x1b[0m: {step % 100}%|####      | {step}/99999 [30:12<41:20, 1.16it/s]\r"


def failing_line() -> str:
    return f"[rank{DICE.randrange(512)}]: {DICE.choice(FAILURES)}"


WARNINGS: dict[str, Callable[[], str]] = {
    "word for word": lambda: "gpu01:71:71 [0] NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory",
    "known": lambda: f"gpu01:71:{DICE.randrange(9999)} [0] NCCL WARN NET/IB: Got completion from peer 10.0.0.2<4711> "
                     "with status=12 opcode=0 len=0 vendor err 129 (Recv)",
    "nearly known": lambda: f"[rank{DICE.randrange(512)}]: WARNING: RuntimeError: CUDA error: rank failed to connect, "
                            "which may cause out of memory errors; retrying",
}


def write_log(path: Path, line: Callable[[], str], megabytes: int) -> None:
    block = "".join(line() + "\n" for _ in range(100_000)).encode()
    with path.open("wb") as file:
        while file.tell() < megabytes * MEGABYTE:
            file.write(block[:block.rfind(b"\n", 0, megabytes * MEGABYTE - file.tell()) + 1] or b"\n")
        file.write((CASES / "gpu/g005.log").read_bytes())


def cost(command: list[str], feeder: list[str] | None = None) -> tuple[float, float]:
    """CPU seconds and peak resident MiB. A child of this process would start with this one's peak."""
    source = subprocess.Popen(feeder, stdout=subprocess.PIPE) if feeder else None
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ended = subprocess.run(["/usr/bin/time", "-f", "%M", *command], stdin=source.stdout if source else None,
                           stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if source:
        source.wait()
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, int(ended.stderr) / 1024


def beside_ripgrep(title: str, log: Path, literals: Path, target: float) -> None:
    commands = [[ALLCLEAR, "explain", str(log)], ["rg", "-F", "-f", str(literals), str(log)]]
    rounds = [[cost(command) for command in commands] for _ in range(3)]
    ours, theirs = (statistics.median(each[i][0] for each in rounds) for i in (0, 1))
    show(f"{title}, CPU", f"{ours:.2f} s")
    show("rg -F -f with the same literals", f"{theirs:.2f} s")
    show("ratio", f"{ours / theirs:.2f}", f"target: at most {target}")
    show("peak resident", f"{max(each[0][1] for each in rounds):.1f} MiB", "target: under 64")


def main(folder: Path) -> None:
    log, literals = folder / "job.log", folder / "literals"
    literals.write_text(output_of(ALLCLEAR, "explain", "--cause", "literals"))
    small = median_seconds([[ALLCLEAR, "explain", str(CASES / "gpu/g007.log")]], 21)[0]
    show("a small log, wall", f"{small * 1000:.0f} ms", "target: at most 50")
    write_log(log, failing_line, 500)
    beside_ripgrep("500 MB of nothing but errors", log, literals, 10)
    for kind, line in WARNINGS.items():
        write_log(log, line, 500)
        beside_ripgrep(f"500 MB of one warning, {kind}", log, literals, 10)
    write_log(log, routine_line, 500)
    beside_ripgrep("500 MB of a training job's log", log, literals, 1.5)
    once, tenfold = (cost([ALLCLEAR, "explain"], ["cat", *[str(log)] * times]) for times in (1, 10))
    show("500 MB through a pipe, CPU", f"{once[0]:.2f} s")
    show("5 GB through a pipe, CPU", f"{tenfold[0]:.2f} s", "target: at most ten times that")
    show("peak resident", f"{tenfold[1]:.1f} MiB", "target: under 64")
    log.write_text("CUDA out of memory " * (100 * MEGABYTE // 19))
    seconds, resident = cost([ALLCLEAR, "explain", str(log)])
    show("one line of 100 MB", f"{seconds:.2f} s, {resident:.1f} MiB")


with tempfile.TemporaryDirectory() as temporary:
    main(Path(temporary))
