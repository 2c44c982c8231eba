"""Usage, reports and snapshots."""

import json

import pytest
from harness import ROOT

SNAPSHOTS = sorted((ROOT / "tests/snapshots").glob("*.json"))
FIXTURE = ROOT / "tests/snapshots/format1-crossed.json"


@pytest.mark.parametrize("arguments, complaint", [
    ("check node1:1", "slots"),
    ("check -- -oProxyCommand=touch", "host name"),
    ("check 'a;touch x' '$(touch x)'", "host name"),
    ("check -- -l@node", "user name"),
    ("check ''", "names no host"),
    ("check 'node[3-1]'", "backwards"),
    ("check 'n[0-999999999]'", "more than 65536"),
    ("check node1 –json", "long dash"),
    ("check --hostfile absent", "absent: No such file"),
    (f"check --hostfile {ROOT}/tests/samples/hostfile-malformed.txt", "hostfile-malformed.txt:2:"),
    ("check --hostfile /dev/zero", "larger than"),
    ("check --engine fast", "none of"),
    ("check --timeout -1", "positive"),
    ("check --save absent/file", "--save"),
    ("check --from /etc/passwd", "not a snapshot"),
    (f"check node1 --from {FIXTURE}", "can't be combined"),
    ("check --frobnicate", "--frobnicate"),
    ("", "name a command"),
])
def test_wrong_usage_exits_2_before_anything_is_reached(here, arguments, complaint):
    outcome = here(f"PATH=$(dirname $(command -v allclear)) allclear {arguments}; status=$?; ls; exit $status")
    assert (outcome.status, outcome.out) == (2, "")
    assert complaint in outcome.err


def test_a_snapshot_replays_to_the_same_report(lab):
    cluster = lab("linklocal")
    for form in ("", "--json"):
        live = cluster.run(f"allclear check $LAB_NODES --save /tmp/test-snapshot {form}")
        logins = cluster.logins("node2")
        replayed = cluster.run(f"allclear check --from /tmp/test-snapshot {form}")
        assert (replayed.status, replayed.out) == (live.status, live.out)
        assert cluster.logins("node2") == logins


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.stem)
def test_stored_snapshots_open_whole(here, path):
    expected = json.loads(path.with_suffix(".expected").read_text())
    outcome = here(f"allclear check --from {path} --json --save again.json")
    report = outcome.report
    assert [report["verdict"], [list(fault) for fault in report.faults]] == [expected["verdict"], expected["faults"]]
    assert [[m["engine"], m["transport"], m["ranks"]] for m in report["measurements"]] == expected["measurements"]

    def kept(old, new):
        if isinstance(old, dict):
            return all(kept(value, new[key]) for key, value in old.items())
        return all(kept(*pair) for pair in zip(old, new, strict=True)) if isinstance(old, list) else old == new

    assert kept(json.loads(path.read_text()), json.loads(here("cat again.json").out))


def test_a_newer_or_damaged_snapshot_is_refused(here):
    for edit, complaint in [
        ("""s/"allclear_snapshot":1/"allclear_snapshot":99/""", "format 99"),
        ("""s/"mtu":1500/"mtu":"big"/""", ".nodes.facts.interfaces.mtu should be a whole number"),
        ("""s/"node":1/"node":7/g""", "doesn't fit"),
        ("s/.\\{100\\}$//", "not a snapshot"),
    ]:
        outcome = here(f"sed '{edit}' {FIXTURE} > s.json; allclear check --from s.json")
        assert outcome.status == 2 and complaint in outcome.err


def test_colour_only_on_a_terminal(here):
    replay = f"allclear check --from {FIXTURE}"
    assert "\x1b[" in here(f"TERM=xterm script -qc '{replay}' /dev/null").out
    assert "\x1b" not in here(f"TERM=xterm NO_COLOR=1 script -qc '{replay}' /dev/null").out
    piped = here(replay).out
    assert "\x1b" not in piped and "═" in piped
    assert here(f"LC_ALL=C {replay}").out.isascii()


def test_what_a_node_reports_cannot_steer_the_terminal(here):
    outcome = here(rf"sed 's/enp1s0f1np1/\\u001b]0;x\\u0007/g' {FIXTURE} > s.json; allclear check --from s.json")
    assert "\x1b" not in outcome.out and r"\x1b]0;x\x07" in outcome.out


def test_progress_goes_to_stderr(lab):
    outcome = lab("dead-node").run("allclear check node1 node3 --connect-timeout 3 --json", with_progress=True)
    assert "reaching node3" in outcome.err
    assert outcome.report["schema"] == 1
