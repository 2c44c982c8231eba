"""The random networks of the model's tests, in the real lab. ALLCLEAR_RANDOM_NETWORKS=100 runs them all."""

import os
import subprocess

import pytest
from harness import BUILD


@pytest.fixture(scope="session")
def scenarios(tmp_path_factory):
    directory = tmp_path_factory.mktemp("networks")
    subprocess.run([BUILD / "unit_tests", "--gtest_also_run_disabled_tests", "--gtest_filter=*WriteForTheLab"],
                   env={**os.environ, "ALLCLEAR_SCENARIOS": str(directory)}, check=True, stdout=subprocess.DEVNULL)
    return directory


# In 16, a switch port drops large frames in one direction only.
@pytest.mark.parametrize("seed", sorted({16, *range(int(os.environ.get("ALLCLEAR_RANDOM_NETWORKS", "3")))}))
def test_the_lab_agrees_with_the_model(lab, scenarios, seed):
    text = (scenarios / f"{seed}.lab").read_text()
    expected = set(filter(None, text.splitlines()[0].removeprefix("# ").split(",")))
    report = lab(text).run("allclear fix $LAB_NODES --json").report
    faults = [fault for fault in report.faults if fault[0] != "interface-wrong"]
    found = {f"{cause}: {node}" for cause, nodes in faults for node in nodes or [""]}
    assert found == expected, report
    assert {step["node"] for step in report["repairs"]} <= {fault.split(": ")[1] for fault in expected}
