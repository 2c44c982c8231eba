"""What inspect reads from memory, against the interpreter's own word, py-spy, and PyTorch's own dump."""

import json
import os
from pathlib import Path

from holdups import PROGRAMS, assert_recorder_is_read, inspect

PYTHONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"]
# py-spy 0.4.2 can't read the last two, and misplaces a call that spans lines in the first.
BEYOND_PY_SPY = ("3.10", "3.14t", "3.15")


def test_python_stacks_of_every_version(lab, pythons, tmp_path):
    cluster = lab("healthy", visible=[pythons, tmp_path])
    programs = {version: pythons / version / "bin/python" for version in PYTHONS}
    programs["Debian's"] = "/usr/bin/python3"
    for rank, python in enumerate(programs.values()):
        script = f"{PROGRAMS}/threads.py {tmp_path}/ready-{rank}"
        cluster.sh(f"RANK={rank} WORLD_SIZE={len(programs)} setsid -f {python} {script}")
    cluster.until(f"[ $(ls {tmp_path} | grep -c ready-) = {len(programs)} ] && sleep 0.5")

    (job,) = inspect(cluster, f"--seconds 1 --save {tmp_path}/saved.json")["jobs"]
    for number, (version, rank) in enumerate(zip(programs, job["ranks"], strict=True)):
        main, *others = [[[Path(frame["file"]).name, frame["line"], frame["function"]] for frame in thread["stack"]]
                         for thread in rank["threads"]]
        assert sorted(others) == sorted(json.loads((tmp_path / f"ready-{number}").read_text())), version
        assert [frame[2] for frame in main].count("descend") == 21
        if version in BEYOND_PY_SPY:
            continue
        dump = json.loads(cluster.sh(f"{pythons}/py-spy/bin/py-spy dump --json --pid {rank['pid']}"))
        spied = [[[Path(frame["filename"]).name, frame["line"], frame["name"]] for frame in thread["frames"]]
                 for thread in dump]
        assert sorted([main, *others]) == sorted(spied), version

    for rank in json.loads((tmp_path / "saved.json").read_text())["looks"][0]["ranks"]:
        process = rank["process"]
        handled = [(place["exception"], [process["frames"][each]["function"] for each in place["raised_at"]])
                   for thread in process["threads"] for place in thread["places"] if place["exception"]]
        assert handled == [("KeyError: label", ["__getitem__", "recover"])], rank["executable"]


def test_the_flight_recorder(lab, pytorch, tmp_path):
    """ALLCLEAR_OTHER_PYTORCHS names further environments, as PATH does."""
    others = [Path(each) for each in os.environ.get("ALLCLEAR_OTHER_PYTORCHS", "").split(":") if each]
    for number, prefix in enumerate([pytorch, *others]):
        directory = tmp_path / str(number)
        directory.mkdir()
        assert_recorder_is_read(lab("healthy", visible=[prefix, tmp_path]), prefix / "bin/python", directory, "cpu")
